package statsprom

import (
	"cmp"
	"strings"
	"time"

	dto "github.com/prometheus/client_model/go"

	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// statFamilies turns one stat into its families.
type statFamilies struct {
	stat      *statsset.Stat
	base      string
	unit      unit
	totalOnly bool
	start     time.Time // of the total
}

// rows is the series of some of a stat's families: its keys, or its total.
type rows struct {
	suffix, note string
	list         *seriesList
	summary      func(row int) statsitem.Summary
	starts       []time.Time
}

func labelled(stat *statsset.Stat) bool {
	return len(stat.Options.Labels) > 0 || stat.Options.OpenLabels
}

func (s *statFamilies) all() []family {
	stat := s.stat
	keys := func() rows {
		return rows{list: rowSeries(stat), starts: stat.Starts, summary: func(row int) statsitem.Summary { return stat.Rows[row].Summary }}
	}
	total := rows{list: oneSeries(), starts: []time.Time{s.start}, summary: func(int) statsitem.Summary { return stat.Total }}

	if stat.Kind == statsset.KindGauge {
		if s.totalOnly {
			total.suffix, total.note = allSuffix, "The sum of all keys' levels."
			return []family{s.family(total, gauge, "", "", s.value)}
		}
		keys := keys()
		return []family{
			s.family(keys, gauge, "", "", s.value),
			s.family(keys, gauge, ageSuffix, "Seconds since it was last set.", age),
		}
	}
	// Without labels the total is the only series: unlike the key's own figures
	// it is there from the start, and has the overflow row in it.
	if !labelled(stat) {
		return s.cumulative(total)
	}
	if stat.Options.NoTotal {
		return s.cumulative(keys())
	}
	total.suffix, total.note = allSuffix, "All keys together, the evicted and deleted ones included."
	if s.totalOnly {
		return s.cumulative(total)
	}
	return append(s.cumulative(keys()), s.cumulative(total)...)
}

// cumulative returns the families of a counter or a distribution.
func (s *statFamilies) cumulative(r rows) []family {
	if s.stat.Kind == statsset.KindDistribution {
		f := s.family(r, histogram, "", "", nil)
		f.summary, f.layout = r.summary, newLayout(s.stat.Options, s.unit)
		return []family{f}
	}
	return []family{
		s.family(r, counter, totalSuffix, "", s.value),
		s.family(r, counter, timesSuffix, "How many times it was recorded.", times),
	}
}

func (s *statFamilies) value(of statsitem.Summary) float64 { return s.unit.toBase(of.Value()) }

func times(of statsitem.Summary) float64 { return float64(of.Times()) }

func age(of statsitem.Summary) float64 { return of.Age().Seconds() }

func (s *statFamilies) family(r rows, kind dto.MetricType, suffix, note string, figure func(statsitem.Summary) float64) family {
	f := family{name: s.base + r.suffix + suffix, help: s.help(note + " " + r.note), kind: kind, list: r.list, starts: r.starts}
	if figure != nil {
		f.value = func(row int) float64 { return figure(r.summary(row)) }
	}
	return f
}

// help is never empty, and names the stat so that a reader can find it in the log.
func (s *statFamilies) help(note string) string {
	opts := s.stat.Options
	origin := s.stat.Name
	if s.unit.word == "" && opts.Unit != "" {
		origin += ", in " + opts.Unit
	}
	help := cmp.Or(strings.TrimSpace(opts.Help), "A "+s.stat.Kind.String()+".") + " (" + origin + ") " + note
	return strings.Join(strings.Fields(strings.ToValidUTF8(help, "\uFFFD")), " ")
}
