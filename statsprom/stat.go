package statsprom

import (
	"cmp"
	"strings"
	"time"

	dto "github.com/prometheus/client_model/go"

	"github.com/statroll/statroll/internal/grouping"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// exportedStat turns one stat of a scrape into its families.
type exportedStat struct {
	*statsset.Stat
	instrument *instrument // nil for any other stat
	unit       unit
	help       string
	totalOnly  bool
	openKeys   *openKeys

	prefix, base string // the namespace, and the start of its families' names
	hashBytes    int    // how much of its name's hash collisions have added to base
	collided     bool
	prefixed     bool // it leaves its usual name to the host
}

func newExportedStat(stat *statsset.Stat, prefix string, totalOnly bool) *exportedStat {
	s := &exportedStat{Stat: stat, instrument: instrumentOf(stat), unit: unit{perBase: 1}, totalOnly: totalOnly, prefix: prefix}
	// The help is never empty, and names the stat so that a reader can find it in the log.
	origin := stat.Name
	if s.instrument == nil {
		s.unit = unitOf(stat.Options)
	}
	if s.unit.word == "" && stat.Options.Unit != "" {
		origin += ", in " + stat.Options.Unit
	}
	s.help = cmp.Or(strings.TrimSpace(stat.Options.Help), "A "+stat.Kind.String()+".") + " (" + origin + ")"
	if s.instrument != nil {
		s.help = cmp.Or(strings.TrimSpace(s.instrument.Description), s.help)
	}
	s.base = s.baseName()
	return s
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

// hasAll reports whether the stat has series for all its keys together, beside or in place of theirs.
func (s *exportedStat) hasAll() bool {
	return s.totalOnly || labelled(s.Stat) && !s.Options.NoTotal && s.Kind != statsset.KindGauge && s.instrument == nil
}

// families takes the time from which the total counts.
func (s *exportedStat) families(start time.Time) (all families) {
	total := rows{
		list: oneSeries(s.instrument.scopeLabels()), starts: []time.Time{start},
		summary: func(int) statsitem.Summary { return s.Total },
	}
	// Without labels the total is the only series: unlike the key's own figures
	// it is there from the start, and has the overflow row in it.
	if !labelled(s.Stat) && s.Kind != statsset.KindGauge {
		return s.familiesOf(total)
	}
	if !s.totalOnly {
		stat := s.Stat
		keys := rows{starts: s.Starts, summary: func(row int) statsitem.Summary { return stat.Rows[row].Summary }}
		if s.Options.OpenLabels {
			keys.list = s.openKeys.series(stat, s.instrument)
		} else {
			keys.list = fixedSeries(stat)
		}
		all = s.familiesOf(keys)
	}
	total.suffix, total.note = allSuffix, "All keys together, the evicted and deleted ones included."
	switch {
	case !s.hasAll():
		return all
	case s.Kind != statsset.KindGauge:
		return append(all, s.familiesOf(total)...)
	case grouping.Of(s.Name, s.Options.Unit) == grouping.Max:
		total.note = "The largest of all keys' levels."
		return families{s.family(total, gauge, "", "", func(of statsitem.Summary) float64 { return s.unit.toBase(of.Max()) })}
	}
	total.note = "The sum of all keys' levels."
	return families{s.family(total, gauge, "", "", s.value)}
}

func (s *exportedStat) familiesOf(r rows) (all families) {
	switch s.Kind {
	case statsset.KindDistribution:
		f := s.family(r, histogram, "", "", nil)
		f.summary, f.layout = r.summary, newLayout(s)
		return families{f}
	case statsset.KindGauge:
		if all = append(all, s.family(r, gauge, "", "", s.value)); s.instrument == nil {
			all = append(all, s.family(r, gauge, ageSuffix, "Seconds since it was last set.", age))
		}
		return all
	}
	add := func(suffix, note string, part func(statsitem.Summary) statsitem.Summary, figure func(statsitem.Summary) float64) {
		all = append(all, s.family(r, counter, suffix, note, func(of statsitem.Summary) float64 { return figure(part(of)) }))
	}
	if add(totalSuffix, "", added, s.value); s.instrument == nil {
		add(timesSuffix, "How many times it was recorded.", added, times)
	}
	if subtracted(s.Total).Value() != 0 {
		add(subtractedSuffix+totalSuffix, "Its negative amounts, negated.", subtracted, s.value)
	}
	if subtracted(s.Total).Times() != 0 && s.instrument == nil {
		add(subtractedSuffix+timesSuffix, "Its negative times, negated.", subtracted, times)
	}
	return all
}

func added(of statsitem.Summary) statsitem.Summary {
	part, _ := of.Split()
	return part
}

func subtracted(of statsitem.Summary) statsitem.Summary {
	_, part := of.Split()
	return part
}

func (s *exportedStat) value(of statsitem.Summary) float64 { return s.unit.toBase(of.Value()) }

func times(of statsitem.Summary) float64 { return float64(of.Times()) }

func age(of statsitem.Summary) float64 { return of.Age().Seconds() }

func (s *exportedStat) family(r rows, kind dto.MetricType, suffix, note string, figure func(statsitem.Summary) float64) family {
	help := strings.Join(strings.Fields(strings.ToValidUTF8(s.help+" "+note+" "+r.note, "\uFFFD")), " ")
	f := family{name: s.base + r.suffix + suffix, help: help, kind: kind, list: r.list, starts: r.starts}
	if figure != nil {
		f.value = func(row int) float64 { return figure(r.summary(row)) }
	}
	return f
}
