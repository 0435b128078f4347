package statshttp

import (
	"encoding/json"
	"math"
	"net/http"

	"github.com/statroll/statroll/internal/rowjson"
	"github.com/statroll/statroll/internal/topk"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

const (
	// A figure has changed if it has risen by a half or fallen by a third, and by more than
	// chance would move it: this many standard deviations of a count.
	leastChange     = 1.0 / 3
	leastDeviations = 3
	// A mean needs this many calls on each side, and any figure this long a past.
	leastCalls       = 5
	leastPastSeconds = 30
	// A gauge's past is read slot by slot, so only that of its highest keys is.
	comparedLevels = 1000
)

type changesReply struct {
	statReply
	rowjson.Window
	Figure        string            `json:"figure"`
	BeforeSeconds float64           `json:"before_seconds"`
	By            []string          `json:"by,omitempty"`
	Rows          []json.RawMessage `json:"rows"`
}

// change is a key's figure now and before, with how much the difference matters.
type change struct {
	key               string
	now, before, size float64
}

var changingFigures = map[statsset.Kind][]string{
	statsset.KindCounter: {"tps", "avg"}, statsset.KindDistribution: {"tps", "avg"}, statsset.KindGauge: {"value"},
}

// changes answers with the keys or groups that differ most from the rest of their last hour.
func (h *handler) changes(r *http.Request) (any, error) {
	p := parseParams(r, "stat", "minutes", anyLabel, "by", "figure", "limit")
	table := p.table(h.m)
	if table == nil {
		return nil, p.err
	}
	kind := table.Kind()
	now := p.selection(table.Options())
	figure, limit := p.choice("figure", changingFigures[kind][0], changingFigures[kind]), p.number("limit", 0, maxRows, defaultRows)
	if now.Minutes > 0 && (kind == statsset.KindGauge || now.Minutes >= 60 || table.Options().KeepMinutes < 60) {
		p.bad("minutes must be under 60, for a counter or a distribution that keeps at least 60")
	}
	if p.err != nil {
		return nil, p.err
	}
	now.Stats, now.Window = []string{table.Name()}, statsitem.TrailingMinute
	hour := now
	if hour.Window = statsitem.TrailingHour; now.Minutes > 0 {
		hour.Minutes = 60
	}
	if kind == statsset.KindGauge {
		now = manager.Query{Stats: now.Stats, Window: now.Window, Keys: []string{""}} // for its bounds
		hour.Top, hour.History = comparedLevels, true
	}
	answers, err := h.read(now, hour)
	if err != nil {
		return nil, err
	}

	reply := changesReply{
		statReply: newStatReply(table, answers[0].Stat, now), Window: answers[0].window,
		Figure: figure, By: validNames(hour.By), Rows: []json.RawMessage{},
	}
	var changes []change
	if kind == statsset.KindGauge {
		changes, reply.BeforeSeconds = changedLevels(answers[1])
	} else if past := answers[1].window.Seconds - answers[0].window.Seconds; past >= leastPastSeconds && answers[0].window.Seconds > 0 {
		changes, reply.BeforeSeconds = changedCounts(answers[0], answers[1], figure == "avg"), past
	}
	largest := topk.New(min(limit, len(changes)), earlier)
	for i, c := range changes {
		largest.Offer(rank{figure: -c.size, row: int32(i)})
	}
	for _, i := range inOrder(largest) {
		row := rowjson.AppendKey([]byte{'{'}, answers[1].Options.Labels, changes[i].key)
		row = rowjson.AppendFloat(append(row, `,"now":`...), changes[i].now)
		reply.Rows = append(reply.Rows, append(rowjson.AppendFloat(append(row, `,"before":`...), changes[i].before), '}'))
	}
	return reply, nil
}

// relative returns the change as a part of the larger figure.
func (c change) relative() float64 {
	if c.now == c.before {
		return 0
	}
	return math.Abs(c.now-c.before) / max(math.Abs(c.now), math.Abs(c.before))
}

// changedCounts compares the rates or the means of a window with those of the rest of the hour
// around it. A change is as large as what it adds up to, so a busy key outranks a rare one.
func changedCounts(now, hour answer, means bool) (changes []change) {
	seconds, past := now.window.Seconds, hour.window.Seconds-now.window.Seconds
	joinRows(now.Rows, hour.Rows, func(key string, lately, whole statsitem.Summary) {
		sum, times := lately.Value(), float64(lately.Times())
		pastSum, pastTimes := whole.Value()-sum, float64(whole.Times())-times
		c := change{key: key}
		var events float64 // on which the difference rests
		if means {
			if events = min(times, pastTimes); events < leastCalls {
				return
			}
			c.now, c.before = sum/times, pastSum/pastTimes
			c.size = math.Abs(c.now-c.before) * times
		} else {
			if now.Kind == statsset.KindDistribution {
				sum, pastSum = times, pastTimes
			}
			c.now, c.before = sum/seconds, pastSum/past
			c.size = math.Abs(c.now - c.before)
			// Bytes and milliseconds come many to a call, and are no more certain for that.
			// An imported counter has only its sum to go by.
			if events = max(times, pastTimes*seconds/past); events == 0 || countsCalls(now.Stat) {
				events = max(events, math.Abs(c.now)*seconds, math.Abs(c.before)*seconds)
			}
		}
		if r := c.relative(); r >= leastChange && (means && r >= 0.9 || r*math.Sqrt(events) >= leastDeviations) {
			changes = append(changes, c)
		}
	})
	return changes
}

// changedLevels compares each level with the mean of those at which the hour's earlier slots ended.
func changedLevels(hour answer) (changes []change, pastSeconds float64) {
	for i, row := range hour.Rows {
		points := hour.Histories[i]
		if len(points) < 2 {
			continue
		}
		earlier := points[:len(points)-1]
		pastSeconds = max(pastSeconds, earlier[len(earlier)-1].End.Sub(earlier[0].Start).Seconds())
		c := change{key: row.Key, now: row.Value()}
		for _, p := range earlier {
			c.before += p.Value() / float64(len(earlier))
		}
		if c.size = math.Abs(c.now - c.before); c.relative() >= leastChange {
			changes = append(changes, c)
		}
	}
	return changes, pastSeconds
}
