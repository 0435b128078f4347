package statsprom

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

// A registry fails every scrape once two of its collectors have a family of one name. It
// refuses such a collector at once, but only for the names that Describe sends. And it can
// unregister a collector only if those are the same each time, while sets may be declared
// at any time. So a Collector describes the sets that there were when it was first asked.

// describedHelp stands for the help of every family, since a registry remembers a name's help
// for good and the next manager's may differ. A host reads it in the error of a clash.
const describedHelp = "A stat of statroll has this name: set Namespace or Omit in statsprom.Options."

const lateWarning = "statsprom: a stat that may be named like one of the host's metrics was declared after the collector " +
	"was registered, so its families begin with statroll_; declare it first, or serve the registry with statsprom.Handler"

// usualNames matches the families that a host is likely to have from libraries.
var usualNames = regexp.MustCompile(`^(http|grpc|go|process|promhttp)_`)

// described is what a collector has told registries.
type described struct {
	descs []*prometheus.Desc
	stats map[string]bool
}

// Describe sends the names of the sets that were declared when it was first called. So
// registering fails if the host has one of them, and Unregister works.
//
// A registry cannot check a set that is declared later. If its name is one that libraries
// use, such as http_requests_total, it gets statroll_ in front.
func (c *Collector) Describe(ch chan<- *prometheus.Desc) {
	for _, desc := range c.describe() {
		ch <- desc
	}
}

func (c *Collector) describe() []*prometheus.Desc {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.described != nil {
		return c.described.descs
	}
	// The first name is this collector's alone, so that it is never taken for another.
	d, names := &described{stats: map[string]bool{}}, []string{fmt.Sprintf("statroll_collector_%p", c)}
	report := c.m.Read(manager.Query{NoRows: true})
	report.Stats = append(report.Stats, slices.DeleteFunc(lateOwnStats(), func(s statsset.Stat) bool { return report.Stat(s.Name) != nil })...)
	for _, s := range c.exported(report, nil) {
		if d.stats[s.Name], names = true, append(names, s.names()...); s.collided {
			names = append(names, c.namespace+collisionsFamily)
		}
	}
	for _, name := range names {
		d.descs = append(d.descs, prometheus.NewDesc(name, describedHelp, nil, nil))
	}
	c.described = d
	return d.descs
}

// lateOwnStats returns the stats that the engine declares only once it has something to count
// in them. A wrapping registerer works out each id anew from the name, so a pedantic registry
// behind one would fail its scrapes from then on, were they not described.
func lateOwnStats() []statsset.Stat {
	return []statsset.Stat{
		{Name: "STATROLL_CONSUMER_DELAYS", Kind: statsset.KindCounter, Options: statsset.Options{Labels: []string{"consumer", "cause"}}},
		{Name: "STATROLL_POINTS_REJECTED", Kind: statsset.KindCounter, Options: statsset.Options{Labels: []string{"consumer"}}},
		{Name: "STATROLL_LABEL_VALUES", Kind: statsset.KindGauge},
	}
}

// newDesc describes a family for a registry. A pedantic one fails a scrape over a Desc whose id was
// not described, so each gets that of the collector's own name. client_golang has no call for that.
// Should its field go, only pedantic registries would notice.
func (d *described) newDesc(name, help string, labels []string) *prometheus.Desc {
	desc := prometheus.NewDesc(name, help, labels, nil)
	if id := reflect.ValueOf(desc).Elem().FieldByName("id"); d != nil && id.Kind() == reflect.Uint64 {
		*(*uint64)(id.Addr().UnsafePointer()) = reflect.ValueOf(d.descs[0]).Elem().FieldByName("id").Uint()
	}
	return desc
}

// mayClash reports whether a registry has not checked a stat's name, and may well have it.
// An instrument keeps the name that its dashboards know. With nil, no registry is in use.
func (d *described) mayClash(s *exportedStat) bool {
	return d != nil && s.prefix == "" && s.instrument == nil && usualNames.MatchString(s.base) && !d.stats[s.Name]
}

func (s *exportedStat) addOwnPrefix() {
	s.prefix, s.prefixed, s.collided = "statroll_", true, true
	s.base = s.baseName()
}
