package statsprom

import (
	"cmp"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/statroll/statroll/internal/baselines"
	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/toprows"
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
	// They keep NAME_all, which for a gauge is the sum of its levels, or the largest
	// of times and ratios. A set declared with NoTotal has none, and so keeps its keys.
	TotalsOnly *regexp.Regexp
	// Top, if positive, gives series only to that many of each stat's keys: those that
	// have lately been busiest, or a gauge's highest. The others are folded, keeping the
	// labels that have few values. No series falls, and for every scraper that comes at
	// least once a minute the increases add up to what was recorded.
	//
	// For that, a new series stays at 0 for 70 seconds, and one that is replaced stays as
	// long. So up to twice Top keys have series at a time.
	Top int
}

// scrapeInterval is the longest that Top allows for: a minute, and a scrape's usual timeout.
const scrapeInterval = 70 * time.Second

// Collector exports a manager's sets, but for those of [Import], with a series for each key. A
// stat's name becomes NAME, in snake case and ending in its unit. Times are
// converted to seconds.
//
//	counter       NAME_total, NAME_times_total
//	distribution  NAME, a histogram with both classic and native buckets
//	gauge         NAME, NAME_age_seconds
//
// No counter series falls: negative amounts count in NAME_subtracted_total. An
// OpenTelemetry instrument has the family and the labels that OpenTelemetry's
// Prometheus exporter gives it.
//
// A key's series counts from the key's creation, which is its created timestamp,
// and ends with its eviction or deletion. So a counter or distribution with
// labels also has NAME_all, which covers every key that it ever had. A folded
// label has the value "(other)", which no real key does.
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

	mu        sync.Mutex // makes scrapes take turns, and guards these:
	top       *toprows.Cumulative
	openKeys  map[string]*openKeys // by stat
	described *described           // nil until Describe is called
}

// NewCollector returns a collector of m's sets, those declared later included.
func NewCollector(m *manager.Manager, opts Options) *Collector {
	return &Collector{
		m: m, namespace: namespacePrefix(opts.Namespace), omit: opts.Omit, totalsOnly: opts.TotalsOnly,
		top: toprows.NewCumulative(opts.Top, scrapeInterval),
	}
}

// Collect sends every series as of this instant.
func (c *Collector) Collect(ch chan<- prometheus.Metric) {
	c.mu.Lock()
	registered := c.described
	c.mu.Unlock()
	c.scrape(registered).collect(c.m, registered, ch)
}

func (c *Collector) scrape(registered *described) (all families) {
	c.mu.Lock()
	defer c.mu.Unlock()
	report := c.read()
	c.top.Bound(report)
	for i := range report.Stats {
		if set, ok := c.m.Lookup(report.Stats[i].Name); ok {
			bridge.Shared[baselines.Totals](c.m).AddTo(set, &report.Stats[i])
		}
	}
	collisions, openBefore := newTable([]string{"stat", "renamed"}), c.openKeys
	c.openKeys = map[string]*openKeys{}
	for _, s := range c.exported(report, registered) {
		if s.Options.OpenLabels {
			s.openKeys = cmp.Or(openBefore[s.Name], &openKeys{marked: map[string]bool{}})
			c.openKeys[s.Name] = s.openKeys
		}
		all = append(all, s.families(report.Start)...)
		if s.collided {
			collisions.add(1, keytext.ValidUTF8(s.Name), s.renamed())
		}
	}
	return append(all, collisions.family(c.namespace+collisionsFamily, collisionsHelp, gauge)).withSeries()
}

// exported returns the stats that are not omitted, with their names.
func (c *Collector) exported(report *statsset.Report, registered *described) []*exportedStat {
	report.Stats = slices.DeleteFunc(report.Stats, isImported) // their registry has them already
	stats := make([]*exportedStat, len(report.Stats))
	for i := range report.Stats {
		stats[i] = newExportedStat(&report.Stats[i], c.namespace, c.dropsKeys(&report.Stats[i]))
		if !matches(c.omit, stats[i].Stat) && registered.mayClash(stats[i]) {
			stats[i].addOwnPrefix()
			c.m.WarnOnce(lateWarning, "stat", stats[i].Name)
		}
	}
	// Omitted stats take part in naming, so that a stat has one name in every collector.
	settleCollisions(stats, c.namespace+collisionsFamily)
	return slices.DeleteFunc(stats, func(s *exportedStat) bool { return matches(c.omit, s.Stat) })
}

// read returns every stat, with rows only where they are exported. Only with Starts do
// the rows count nothing twice when a key is evicted.
func (c *Collector) read() *statsset.Report {
	keyed := manager.Query{Window: statsitem.SinceStart, Starts: true}
	if c.omit == nil && c.totalsOnly == nil && !bridge.Shared[imports](c.m).any() {
		return c.m.Read(keyed)
	}
	report := c.m.Read(manager.Query{Window: statsitem.SinceStart, NoRows: true})
	for i := range report.Stats {
		if stat := &report.Stats[i]; !matches(c.omit, stat) && !c.dropsKeys(stat) && !isImported(*stat) {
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
