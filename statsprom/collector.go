package statsprom

import (
	"regexp"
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
	// Omit leaves out the stats in whose name it finds a match.
	Omit *regexp.Regexp
	// TotalsOnly leaves out the keys of the stats in whose name it finds a match.
	// They keep NAME_all, which for a gauge is the sum of its levels. A set declared
	// with NoTotal has no NAME_all, and so keeps its keys.
	TotalsOnly *regexp.Regexp
}

// Collector exports all of a manager's sets, with a series for each key. A
// stat's name becomes NAME, in snake case and ending in its unit. Times are
// converted to seconds.
//
//	counter       NAME_total, NAME_times_total
//	distribution  NAME, a histogram with both classic and native buckets
//	gauge         NAME, NAME_age_seconds
//
// A key's series counts from the key's creation, which is its created timestamp,
// and ends with its eviction or deletion. So a counter or distribution with
// labels also has NAME_all, which covers every key that it ever had. The overflow
// row has "(other)" in every label, or with open labels in statroll_key, which no
// real key does.
//
// Stats whose names collide all get a hash of their own name added, and are
// listed in statroll_name_collisions. Those that collide only in OpenMetrics are
// listed, and keep their names.
//
// It is safe for concurrent use, runs none of the host's code, and still reads
// after the manager's Close.
type Collector struct {
	m                *manager.Manager
	namespace        string
	omit, totalsOnly *regexp.Regexp

	marker     *prometheus.Desc
	firstNames *func() []string // familyNames, as of the first call; a pointer keeps Collector comparable
}

// NewCollector returns a collector of m's sets, those declared later included.
func NewCollector(m *manager.Manager, opts Options) *Collector {
	c := &Collector{m: m, namespace: namespacePrefix(opts.Namespace), omit: opts.Omit, totalsOnly: opts.TotalsOnly}
	names := sync.OnceValue(c.familyNames)
	c.marker, c.firstNames = newMarker(c), &names
	return c
}

// Collect sends every series as of this instant.
func (c *Collector) Collect(ch chan<- prometheus.Metric) { collect(ch, c.families(true), c.newDesc) }

func (c *Collector) families(withStarts bool) (families []family) {
	report := c.read(withStarts)
	collisions := newTable([]string{"stat", "renamed"})
	// Omitted stats take part in naming, so that a stat has one name in every collector.
	for i, name := range c.nameStats(report.Stats) {
		stat := &report.Stats[i]
		if matches(c.omit, stat) {
			continue
		}
		s := statFamilies{stat: stat, base: name.base, unit: unitOf(stat.Options), totalOnly: c.dropsKeys(stat), start: report.Start}
		families = append(families, s.all()...)
		if name.collided {
			collisions.add(1, keytext.ValidUTF8(stat.Name), name.renamed)
		}
	}
	return withSeries(append(families, collisions.family(c.namespace+collisionsFamily, collisionsHelp, gauge)))
}

// read returns every stat, with rows only where they are exported.
func (c *Collector) read(withStarts bool) *statsset.Report {
	keyed := manager.Query{Window: statsitem.SinceStart, Starts: withStarts}
	if c.omit == nil && c.totalsOnly == nil {
		return c.m.Read(keyed)
	}
	report := c.m.Read(manager.Query{Window: statsitem.SinceStart, NoRows: true})
	for i := range report.Stats {
		if stat := &report.Stats[i]; !matches(c.omit, stat) && !c.dropsKeys(stat) {
			keyed.Stats = append(keyed.Stats, stat.Name)
		}
	}
	if len(keyed.Stats) > 0 {
		for _, stat := range c.m.Read(keyed).Stats {
			*report.Stat(stat.Name) = stat
		}
	}
	return report
}

func (c *Collector) dropsKeys(stat *statsset.Stat) bool {
	return labelled(stat) && !stat.Options.NoTotal && matches(c.totalsOnly, stat)
}

func matches(pattern *regexp.Regexp, stat *statsset.Stat) bool {
	return pattern != nil && pattern.MatchString(stat.Name)
}
