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

// sourceTotals adds up each source's records, which come in stretches of one source.
type sourceTotals struct {
	totals map[*logindex.Source]float64
	source *logindex.Source
	open   float64
}

func (t *sourceTotals) add(r *logindex.Record) {
	if r.Source != t.source {
		t.all()
		t.source = r.Source
	}
	t.open += r.Total()
}

func (t *sourceTotals) all() map[*logindex.Source]float64 {
	if t.totals == nil {
		t.totals = make(map[*logindex.Source]float64)
	}
	t.totals[t.source], t.open = t.totals[t.source]+t.open, 0
	return t.totals
}

// crossCheck sets one source's total beside what its other logs say.
type crossCheck struct {
	stat   string
	source *logindex.Source
	// span is the time in which store.log is compared, and days that for broker.log.
	span, days when.Range

	puts, daily float64
	// byRate is what the store's rates come to over so many minutes.
	byRate, minutes float64
	// slack allows for a minute of store.log that lies partly outside the span.
	slack float64
}

func (c *crossCheck) add(r *logindex.Record) {
	if c == nil {
		return
	}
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
// daily total may leave some out, so those two can only show that total is low.
func (c *crossCheck) caveat(total float64) string {
	const tolerance, enoughMinutes = 0.05, 30
	var logs []string
	store, margin := "", tolerance*total+c.slack
	wholly := len(c.source.Minutes(logindex.Store).Holes(c.span)) == 0
	switch off := c.byRate - total; {
	case c.minutes >= enoughMinutes && math.Abs(c.byRate-c.puts) > margin && (off > margin+c.byRate/c.minutes || -off > margin+c.byRate/c.minutes && wholly):
		store = "about " + render.Int(int64(math.Round(c.byRate))).String()
	case c.puts > total+margin:
		store = render.Int(int64(c.puts)).String()
	}
	daily := ""
	if c.daily > total*1.01 {
		daily = render.Int(int64(c.daily)).String()
	}
	switch {
	case store != "" && store == daily:
		logs = []string{"store.log and broker.log say " + store}
	case store == "" && daily == "":
		return ""
	default:
		logs = slices.DeleteFunc([]string{"store.log says " + store, "broker.log says " + daily}, func(s string) bool { return strings.HasSuffix(s, " ") })
	}
	return fmt.Sprintf("%s adds up to %s, but %s.", c.stat, render.Int(int64(total)), strings.Join(logs, " and "))
}

// crossChecks returns a check of a stat's whole total for each source, or nil.
func (s *session) crossChecks(stat string) map[*logindex.Source]*crossCheck {
	if _, ok := crossChecked[stat]; !ok || len(s.keys)+len(s.labels) > 0 {
		return nil
	}
	checks := make(map[*logindex.Source]*crossCheck)
	for _, source := range s.Sources {
		// Logs roll at different rates, so an open end is that of stats.log.
		if source.HasStat(s.Stat(stat)) {
			bounds := s.Covered(source, logindex.Keyed).Bounds()
			checks[source] = &crossCheck{stat: stat, source: source, span: s.span.Clip(bounds), days: s.bounded(bounds)}
		}
	}
	return checks
}

func (s *session) crossCheckCaveats(checks map[*logindex.Source]*crossCheck, totals map[*logindex.Source]float64) (caveats []string) {
	for _, source := range s.Sources {
		if c := checks[source]; c != nil && c.caveat(totals[source]) != "" {
			caveats = append(caveats, s.about(source, c.caveat(totals[source])))
		}
	}
	return caveats
}
