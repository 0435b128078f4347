package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/statroll/statroll/cmd/statroll/internal/episode"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/internal/putbucket"
)

// A common rule calls a minute slow with more than 20 puts at 100 ms or above.
const (
	defaultSlow = episode.SlowPut
	defaultOver = 20
)

func (a *app) latency() *cobra.Command {
	o := &options{stats: []string{logline.PutLatency, logline.StoreRates}}
	cmd := command("latency", "Say when the broker was slow, and whether it was traffic or the disk",
		`Show the slow puts of each minute beside the put rate, and a histogram of all
puts, from store.log. Each source is judged by itself. Where there are more
minutes than --limit, those with the most slow puts are shown.

Traffic is blamed only if the share of slow puts rose with the rate, and that
rate was not served well at another time or by another source.

For other timings, such as GROUP_GET_LATENCY or CONSUME_RT, use "top" or "plot".`,
		`  statroll latency --around 03:07 logs/
  statroll latency --day yesterday --slow 500ms --over 0 logs/`)
	slow := lengthFlag(cmd, "slow", defaultSlow.String(), "a put is slow from this bucket edge on")
	over := cmd.Flags().Int64("over", defaultOver, "a minute is slow with more slow puts than this")
	complete(cmd, "over")
	o.limitFlag(cmd, 20, "minutes")

	var firstSlow int
	cmd.PreRunE = func(*cobra.Command, []string) error {
		firstSlow = bucketFrom(slow.Duration)
		if *over < 0 {
			return errors.New("--over cannot be negative")
		}
		if firstSlow < 0 {
			edges := names(putbucket.All[1:], func(b putbucket.Bucket) string { return b.From.String() })
			return fmt.Errorf("--slow: the log's buckets begin at %s", alternatives(edges))
		}
		return nil
	}
	return a.question(cmd, o, func(s *session) error {
		if s.Stat(logline.PutLatency) == nil {
			return s.noStat(logline.PutLatency)
		}
		p := newPuts(s, firstSlow, *over)
		if err := s.eachOf(s.EachEverywhere, p.add); err != nil {
			return err
		}
		if p.finish(); len(p.minutes) == 0 {
			return s.noRecords(logindex.Tally{Outside: 1})
		}
		return s.write(render.Format(s.format), p.answer(), p.drawHistogram)
	})
}

// puts is what store.log says of the writes.
type puts struct {
	*session
	firstSlow int
	over      int64

	// minutes and buckets are of the selection, and everywhere of all the input.
	minutes, everywhere []*putMinute
	buckets             putBuckets

	byID    map[putMinuteID]*putMinute
	undated int64
}

type putMinuteID struct {
	source *logindex.Source
	end    int64
}

type putMinute struct {
	putMinuteID
	stamp                  int64
	dated, timed, selected bool
	all, slow              sum
	tps                    highest
}

func newPuts(s *session, firstSlow int, over int64) *puts {
	return &puts{session: s, firstSlow: firstSlow, over: over, byID: make(map[putMinuteID]*putMinute)}
}

func (p *puts) isSlow(m *putMinute) bool { return m.slow.float() > float64(p.over) }

func (p *puts) add(r *logindex.Record) {
	bucket := bucketOf(r.Series.Key)
	if bucket < 0 && (r.Series.Key != logline.RateKeys[0] || !r.Dated) {
		return
	}
	at := putMinuteID{r.Source, r.Minute()}
	if !r.Dated {
		// Each pasted line is a minute of its own, and begins with bucket 0.
		if bucket == 0 {
			p.undated++
		}
		at.end = math.MinInt64 + p.undated
	}
	// The engine's closing lines hold the part of a minute after the last whole one.
	if m := p.byID[at]; m != nil && r.Stamp > max(m.stamp, at.end)+1 {
		at.end += 60
	}
	m := p.byID[at]
	if m == nil {
		m = &putMinute{putMinuteID: at, stamp: r.Stamp, dated: r.Dated}
		p.byID[at] = m
	}
	if bucket < 0 {
		m.tps.add(r.TPS, r.Has&logline.HasTPS != 0)
		return
	}
	m.timed, m.selected = true, m.selected || r.Selected
	m.all.addLine(&r.Figures)
	if r.Selected {
		p.buckets[bucket].addLine(&r.Figures)
	}
	if bucket >= p.firstSlow {
		m.slow.addLine(&r.Figures)
	}
}

func (p *puts) finish() {
	p.everywhere = slices.DeleteFunc(slices.SortedFunc(maps.Values(p.byID), inOrder), func(m *putMinute) bool { return !m.timed })
	p.minutes = slices.DeleteFunc(slices.Clone(p.everywhere), func(m *putMinute) bool { return !m.selected })
}

func inOrder(a, b *putMinute) int {
	return cmp.Or(strings.Compare(a.source.Name, b.source.Name), cmp.Compare(a.end, b.end))
}

func (p *puts) answer() *answer {
	edge := putbucket.All[p.firstSlow].From.String()
	ans := &answer{
		heading: p.heading("Puts", logindex.Store),
		columns: []render.Column{
			p.sourceColumn(), minuteColumn(), numberColumn("put_tps", "MSGS/S"), {Title: " "}, numberColumn("puts", "PUTS"),
			numberColumn("slow_puts", ">="+edge), {Title: " "}, {Name: "slow", Title: " "},
		},
		caveats: p.gapCaveats(logindex.Store),
	}
	worst := slices.Clone(p.minutes)
	idle := func(m *putMinute) bool { return m.all == sum{} }
	if p.limit > 0 && len(worst) > p.limit && p.buckets.total() != (sum{}) {
		worst = slices.DeleteFunc(worst, idle)
	}
	slices.SortStableFunc(worst, func(a, b *putMinute) int { return b.slow.compare(a.slow) })
	shown := limited(p.options, ans, worst)
	ans.omitted = len(p.minutes) - len(shown)
	slices.SortFunc(shown, inOrder)

	var rate, slow highest
	for _, m := range shown {
		rate.add(m.tps.max, true)
		slow.add(max(m.slow.float(), float64(p.over)), true)
	}
	for _, m := range shown {
		var at render.Cell
		if m.dated {
			at = p.timeCell(m.end)
		}
		ans.add(render.Text(m.source.Name), at, render.Float(m.tps.value()), render.Bar(m.tps.max/rate.max, 10),
			m.all.cell(), m.slow.cell(), render.Bar(m.slow.float()/slow.max, 10), render.Bool(p.isSlow(m), "SLOW"))
	}
	ans.remarks = p.buckets.remarks()
	for _, source := range p.Sources {
		for _, verdict := range p.verdicts(source, edge) {
			ans.remarks = append(ans.remarks, p.about(source, verdict))
		}
	}
	return ans
}

func (p *puts) drawHistogram(w io.Writer) {
	all := p.buckets.total()
	var largest highest
	last := 0
	for i, n := range p.buckets {
		largest.add(n.float(), true)
		if n != (sum{}) {
			last = i
		}
	}
	ans := &answer{columns: []render.Column{{Title: "TOOK"}, numberColumn("", "PUTS"), numberColumn("", "SHARE"), {Title: " "}}}
	for i, n := range p.buckets[:last+1] {
		ans.add(render.Text(putbucket.All[i].Key), n.cell(), render.Percent(n.float()/all.float()), render.Bar(n.float()/largest.max, 30))
	}
	fmt.Fprintln(w)
	_ = writeRows(w, render.Table, p.screen, ans) // The caller's writer keeps the error.
}
