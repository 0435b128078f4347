package statsprom

import (
	"fmt"
	"reflect"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
)

// A registry can unregister a collector only if Describe sends something, and the
// same each time. But sets may be declared at any time. So a Collector describes
// one marker family, which is its alone and never has a series.
//
// An ordinary registry then takes whatever is collected. A pedantic one, as in
// client_golang's testutil, refuses a series unless the id of its Desc was
// described. The rest of this file is for that.

const markerHelp = "Identifies a collector to its registry."

func newMarker(c *Collector) *prometheus.Desc {
	return prometheus.NewDesc(fmt.Sprintf("statroll_collector_%p", c), markerHelp, nil, nil)
}

// Describe sends what a registry needs to tell this collector from any other, so
// that Unregister works. It does not list the families, since sets may be declared
// at any time.
func (c *Collector) Describe(ch chan<- *prometheus.Desc) {
	ch <- c.marker
	// A wrapping registerer, known by its unbuffered channel, works out each id anew
	// from the name. So it needs the names, as they were when it first asked.
	if cap(ch) == 0 {
		for _, name := range (*c.firstNames)() {
			ch <- prometheus.NewDesc(name, markerHelp, nil, nil)
		}
	}
}

// familyNames returns every name that the sets declared so far can take.
func (c *Collector) familyNames() []string {
	stats := c.m.Read(manager.Query{Window: statsitem.SinceStart, NoRows: true}).Stats
	names := []string{c.namespace + collisionsFamily}
	for i, name := range c.nameStats(stats) {
		if matches(c.omit, &stats[i]) {
			continue
		}
		for _, suffix := range c.suffixes(&stats[i]) {
			names = append(names, name.base+suffix)
		}
	}
	return names
}

// newDesc describes a family under the marker's id. client_golang has no call for
// that. Should its field go, only pedantic registries would notice.
func (c *Collector) newDesc(name, help string, labels []string) *prometheus.Desc {
	desc := prometheus.NewDesc(name, help, labels, nil)
	if id := reflect.ValueOf(desc).Elem().FieldByName("id"); id.Kind() == reflect.Uint64 {
		*(*uint64)(id.Addr().UnsafePointer()) = reflect.ValueOf(c.marker).Elem().FieldByName("id").Uint()
	}
	return desc
}
