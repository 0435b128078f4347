package statsprom

import (
	"cmp"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// Options sets up a Collector. The zero value is ready to use.
type Options struct {
	// Namespace goes before every name, the engine's own included. It keeps the
	// names apart from others in the same registry.
	Namespace string
}

// Collector exports all of a manager's sets, with a series for each key. A
// stat's name becomes NAME, in snake case and ending in its unit. Times are
// converted to seconds.
//
//	counter       NAME_total, NAME_times_total
//	distribution  NAME, a histogram
//	gauge         NAME, NAME_age_seconds
//
// A key's series counts from the key's creation and ends with its eviction or
// deletion. So a counter or distribution with labels also has NAME_all, which
// covers every key that it ever had. The overflow row has "(other)" in every
// label, which no real key does.
//
// Stats whose names collide all get a hash of their own name added, and are
// listed in statroll_name_collisions. Those that collide only in OpenMetrics are
// listed, and keep their names.
//
// It is safe for concurrent use, runs none of the host's code, and still reads
// after the manager's Close.
type Collector struct {
	m         *manager.Manager
	namespace string

	marker     *prometheus.Desc
	firstNames func() []string // familyNames, as of the first call
}

// NewCollector returns a collector of m's sets, those declared later included.
func NewCollector(m *manager.Manager, opts Options) *Collector {
	c := &Collector{m: m, namespace: namespacePrefix(opts.Namespace)}
	c.marker, c.firstNames = newMarker(c), sync.OnceValue(c.familyNames)
	return c
}

// Collect sends every series as of this instant.
func (c *Collector) Collect(ch chan<- prometheus.Metric) {
	stats := c.m.Read(manager.Query{Window: statsitem.SinceStart}).Stats
	for i, name := range nameStats(c.namespace, stats) {
		stat := &stats[i]
		s := statScrape{c: c, ch: ch, stat: stat, base: name.base, unit: unitOf(stat.Options), labels: newLabeler(stat.Options.Labels)}
		switch stat.Kind {
		case statsset.KindCounter:
			s.counter()
		case statsset.KindDistribution:
			s.distribution()
		case statsset.KindGauge:
			s.gauge()
		}
		if name.collided {
			desc := c.newDesc(c.namespace+collisionsFamily, collisionsHelp, []string{"stat", "renamed"})
			ch <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, 1, keytext.ValidUTF8(stat.Name), name.renamed)
		}
	}
}

// statScrape sends one stat's part of a scrape.
type statScrape struct {
	c      *Collector
	ch     chan<- prometheus.Metric
	stat   *statsset.Stat
	base   string
	unit   unit
	labels labeler
}

const allKeysHelp = "All keys together, the evicted and deleted ones included."

func (s *statScrape) counter() {
	const timesHelp = "How many times it was recorded."
	suffix, help := "", ""
	if s.labelled() {
		sum, times := s.desc(totalSuffix, "", s.labels.names), s.desc(timesSuffix, timesHelp, s.labels.names)
		series := make(slab[counterSeries], 0, 2*len(s.stat.Rows))
		for row, labels := range s.labels.rows(s.stat) {
			s.ch <- series.add(counterSeries{identity{sum, labels}, s.unit.toBase(row.Value())})
			s.ch <- series.add(counterSeries{identity{times, labels}, float64(row.Times())})
		}
		suffix, help = allSuffix, allKeysHelp
	}
	// Without labels the total is the only series: unlike the key's own figures
	// it is there from the start, and has the overflow row in it.
	s.ch <- &counterSeries{identity{desc: s.desc(suffix+totalSuffix, help, nil)}, s.unit.toBase(s.stat.Total.Value())}
	s.ch <- &counterSeries{identity{desc: s.desc(suffix+timesSuffix, timesHelp+" "+help, nil)}, float64(s.stat.Total.Times())}
}

func (s *statScrape) distribution() {
	layout := newLayout(s.stat.Options, s.unit)
	suffix, help := "", ""
	if s.labelled() {
		desc := s.desc("", "", s.labels.names)
		series := make(slab[histogramSeries], 0, len(s.stat.Rows))
		for row, labels := range s.labels.rows(s.stat) {
			s.ch <- series.add(histogramSeries{identity{desc, labels}, layout, row})
		}
		suffix, help = allSuffix, allKeysHelp
	}
	s.ch <- &histogramSeries{identity{desc: s.desc(suffix, help, nil)}, layout, s.stat.Total}
}

func (s *statScrape) gauge() {
	level, age := s.desc("", "", s.labels.names), s.desc(ageSuffix, "Seconds since it was last set.", s.labels.names)
	series := make(slab[gaugeSeries], 0, 2*len(s.stat.Rows))
	for row, labels := range s.labels.rows(s.stat) {
		s.ch <- series.add(gaugeSeries{identity{level, labels}, s.unit.toBase(row.Value())})
		s.ch <- series.add(gaugeSeries{identity{age, labels}, row.Age().Seconds()})
	}
}

func (s *statScrape) labelled() bool { return len(s.labels.names) > 0 }

// desc describes one of the stat's families. Its help is never empty, and names
// the stat so that a reader can find it in the log.
func (s *statScrape) desc(suffix, note string, labels []string) *prometheus.Desc {
	opts := s.stat.Options
	origin := s.stat.Name
	if s.unit.word == "" && opts.Unit != "" {
		origin += ", in " + opts.Unit
	}
	help := cmp.Or(strings.TrimSpace(opts.Help), "A "+s.stat.Kind.String()+".") + " (" + origin + ") " + note
	help = strings.Join(strings.Fields(strings.ToValidUTF8(help, "\uFFFD")), " ")
	return s.c.newDesc(s.base+suffix, help, labels)
}
