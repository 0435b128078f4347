package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/internal/putbucket"
)

func (a *app) latency() *cobra.Command {
	o := &options{stats: []string{logline.PutLatency, logline.StoreRates}}
	cmd := command("latency", "Say when the broker was slow, and whether it was traffic or the disk",
		`Show the slow puts of each minute beside the put rate, and a histogram of all
puts, from store.log. Each source is judged by itself. Where there are more
minutes than --limit, those with the most slow puts are shown.

For other timings, such as GROUP_GET_LATENCY or CONSUME_RT, use "top" or "plot".`,
		`  statroll latency --around 03:07 logs/
  statroll latency --day yesterday --slow 500ms --over 0 logs/`)
	slow := lengthFlag(cmd, "slow", "100ms", "a put is slow from this bucket edge on")
	over := cmd.Flags().Int64("over", 20, "a minute is slow with more slow puts than this")
	complete(cmd, "over")
	o.limitFlag(cmd, 20, "minutes")

	var firstSlow int
	cmd.PreRunE = func(*cobra.Command, []string) error {
		firstSlow = slices.IndexFunc(putbucket.All[:], func(b putbucket.Bucket) bool { return b.From == slow.Duration })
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
		p := puts{session: s, firstSlow: firstSlow, over: *over}
		if err := p.read(); err != nil {
			return err
		}
		return s.write(render.Format(s.format), p.answer(), p.drawHistogram)
	})
}

// puts is what store.log says of the writes in the selected time.
type puts struct {
	*session
	firstSlow int
	over      int64

	minutes []*putMinute
	buckets [len(putbucket.All)]sum
}

type putMinute struct {
	source     *logindex.Source
	end, stamp int64
	dated      bool
	timed      bool
	all, slow  sum
	tps        highest
}

func (p *puts) isSlow(m *putMinute) bool { return m.slow.float() > float64(p.over) }

func (p *puts) read() error {
	type id struct {
		source *logindex.Source
		end    int64
	}
	minutes := make(map[id]*putMinute)
	var undated int64
	err := p.each(func(r *logindex.Record) {
		bucket := slices.IndexFunc(putbucket.All[:], func(b putbucket.Bucket) bool { return b.Key == r.Series.Key })
		if bucket < 0 && (r.Series.Key != logline.RateKeys[0] || !r.Dated) {
			return
		}
		at := id{r.Source, r.Minute()}
		if !r.Dated {
			// Each pasted line is a minute of its own, and begins with bucket 0.
			if bucket == 0 {
				undated++
			}
			at.end = math.MinInt64 + undated
		}
		// The engine's closing lines hold the part of a minute after the last whole one.
		if m := minutes[at]; m != nil && r.Stamp > max(m.stamp, at.end)+1 {
			at.end += 60
		}
		m := minutes[at]
		if m == nil {
			m = &putMinute{source: r.Source, end: at.end, stamp: r.Stamp, dated: r.Dated}
			minutes[at] = m
		}
		if bucket < 0 {
			m.tps.add(r.TPS, r.Has&logline.HasTPS != 0)
			return
		}
		m.timed = true
		m.all.add(r.Sum)
		p.buckets[bucket].add(r.Sum)
		if bucket >= p.firstSlow {
			m.slow.add(r.Sum)
		}
	})
	maps.DeleteFunc(minutes, func(_ id, m *putMinute) bool { return !m.timed })
	if err == nil && len(minutes) == 0 {
		return p.noRecords(logindex.Tally{Outside: 1})
	}
	p.minutes = slices.SortedFunc(maps.Values(minutes), inOrder)
	return err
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
	slices.SortStableFunc(worst, func(a, b *putMinute) int { return b.slow.compare(a.slow) })
	shown := limited(p.options, ans, worst)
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
	for _, source := range p.Sources {
		if verdict := p.verdict(source, edge); verdict != "" && len(p.Sources) > 1 {
			ans.remarks = append(ans.remarks, source.Name+": "+verdict)
		} else if verdict != "" {
			ans.remarks = append(ans.remarks, verdict)
		}
	}
	return ans
}

// busier is how many times the usual put rate counts as a rise in traffic.
const busier = 1.5

func (p *puts) verdict(source *logindex.Source, edge string) string {
	var minutes, slow int64
	var slowRates, otherRates []float64
	for _, m := range p.minutes {
		if m.source != source {
			continue
		}
		rates := &otherRates
		if minutes++; p.isSlow(m) {
			slow, rates = slow+1, &slowRates
		}
		if m.tps.seen {
			*rates = append(*rates, m.tps.max)
		}
	}
	if minutes == 0 {
		return ""
	}
	verdict := fmt.Sprintf("%d of %s had more than %d puts at %s or above.", slow, count(minutes, "minute"), p.over, edge)
	if len(slowRates) == 0 || len(otherRates) == 0 {
		return verdict
	}
	then, usually := median(slowRates), median(otherRates)
	cause := "no rise in traffic, so look at the disk"
	if then > busier*usually {
		cause = `traffic rose, and "compare" finds the topic`
	}
	return fmt.Sprintf("%s The median put rate was %s/s in those and %s/s in the others: %s.",
		verdict, render.Float(then), render.Float(usually), cause)
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[(len(values)-1)/2]/2 + values[len(values)/2]/2
}

func (p *puts) drawHistogram(w io.Writer) {
	var all sum
	var largest highest
	last := 0
	for i, n := range p.buckets {
		all.addSum(n)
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
