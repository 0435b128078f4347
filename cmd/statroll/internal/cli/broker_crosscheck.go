package cli

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// crossChecked holds, for a stat, its keys in STORETPS and in YESTERDAY.
var crossChecked = map[string]struct{ rate, daily string }{
	catalog.Puts: {logline.RateKeys[0], "put"},
	catalog.Gets: {logline.RateKeys[3], "get"},
}

var checkStats = []string{logline.StoreRates, logline.PutLatency, logline.DailyTotals}

// crossCheck sets one source's total beside what its other logs say.
type crossCheck struct {
	stat   string
	source *logindex.Source
	// span is the time in which store.log is compared, and days that for broker.log.
	span, days when.Range

	total, puts, daily float64
	// byRate is what the store's rates come to over so many minutes.
	byRate, minutes float64
	// slack allows for a minute of store.log that lies partly outside the span.
	slack float64
}

func (c *crossCheck) add(r *logindex.Record) {
	keys := crossChecked[c.stat]
	switch name := r.Series.Stat.Name; {
	case !r.Dated:
	case name == logline.DailyTotals:
		if r.Series.Key == keys.daily && c.days.Holds(r.Covers) {
			c.daily += r.Total()
		}
	case !c.span.Holds(r.Covers):
	case name == logline.PutLatency && c.stat == catalog.Puts:
		c.puts += r.Total()
	case name == logline.StoreRates && r.Series.Key == keys.rate && r.Has&logline.HasTPS != 0:
		// The engine's closing line comes early, and its rate is not of a whole minute.
		late := r.Stamp-r.Covers.To > 5
		if !late || !c.source.Engine {
			c.byRate, c.minutes = c.byRate+60*r.TPS, c.minutes+1
		}
		if late {
			c.slack = max(c.slack, 60*r.TPS)
		}
	}
}

// caveat is empty if the logs agree. A put holds at least one message, and a
// daily total may leave some out, so those two can only show that the total is low.
func (c *crossCheck) caveat() string {
	const tolerance, enoughMinutes = 0.05, 30
	whole := func(v float64) string { return render.Int(int64(v)).String() }
	var logs []string
	margin, wholly := tolerance*c.total+c.slack, len(c.source.Minutes(logindex.StoreLog).Holes(c.span)) == 0
	switch off := c.byRate - c.total; {
	case c.minutes >= enoughMinutes && math.Abs(c.byRate-c.puts) > margin && (off > margin+c.byRate/c.minutes || -off > margin+c.byRate/c.minutes && wholly):
		logs = []string{"store.log says about " + whole(math.Round(c.byRate))}
	case c.puts > c.total+margin:
		logs = []string{"store.log says " + whole(c.puts)}
	}
	switch daily := whole(c.daily); {
	case c.daily > c.total*1.01 && slices.Contains(logs, "store.log says "+daily):
		logs = []string{"store.log and broker.log say " + daily}
	case c.daily > c.total*1.01:
		logs = append(logs, "broker.log says "+daily)
	case logs == nil:
		return ""
	}
	return fmt.Sprintf("%s adds up to %s, but %s.", c.stat, whole(c.total), strings.Join(logs, " and "))
}

// crossChecks has a crossCheck for each source that has the whole of a stat which RocketMQ
// also counts in its other logs. For any other stat it has none.
type crossChecks struct {
	*session
	stat     *logindex.Stat
	bySource []*crossCheck
	// undated lines are in no span, and so leave nothing to compare.
	undated bool
}

func (s *session) crossChecks(stat *logindex.Stat) *crossChecks {
	cs := &crossChecks{session: s, stat: stat}
	if stat == nil || !stat.Selected || crossChecked[stat.Name].rate == "" || len(s.keys)+len(s.labels) > 0 {
		return cs
	}
	cs.bySource = make([]*crossCheck, len(s.AllSources))
	for _, source := range s.Sources {
		// Logs roll at different rates, so an open end is that of stats.log.
		if source.HasStat(stat) {
			bounds := s.Covered(source, logindex.Keyed).Bounds()
			cs.bySource[source.ID] = &crossCheck{stat: stat.Name, source: source, span: s.span.Clip(bounds), days: s.bounded(bounds)}
		}
	}
	return cs
}

// add takes the records of the stat, and those of checkStats.
func (cs *crossChecks) add(r *logindex.Record) {
	if cs.bySource == nil || !r.Selected {
		return
	}
	switch c := cs.bySource[r.Source.ID]; {
	case r.Series.Stat == cs.stat:
		c.total, cs.undated = c.total+r.Total(), cs.undated || !r.Dated
	case c != nil:
		c.add(r)
	}
}

func (cs *crossChecks) caveats() (caveats []string) {
	for _, c := range cs.bySource {
		if c != nil && !cs.undated && c.caveat() != "" {
			caveats = append(caveats, cs.about(c.source, c.caveat()))
		}
	}
	return caveats
}
