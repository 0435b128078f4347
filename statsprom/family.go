package statsprom

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
)

const (
	counter   = dto.MetricType_COUNTER
	gauge     = dto.MetricType_GAUGE
	histogram = dto.MetricType_HISTOGRAM
)

// family is the series of one name, or those of one scope where the instruments of several
// have that name. It never changes, so scrapes can share it.
type family struct {
	name, help string
	kind       dto.MetricType
	list       *seriesList

	// These take a series' row. A histogram has summary and layout in place of value.
	value   func(row int) float64
	summary func(row int) statsitem.Summary
	layout  *layout
	// starts holds when each row began to count. It may be nil.
	starts []time.Time
}

// families is a scrape. It is also an unchecked collector of it.
type families []family

func (all families) withSeries() families {
	return slices.DeleteFunc(all, func(f family) bool { return len(f.list.series) == 0 })
}

func (families) Describe(chan<- *prometheus.Desc) {}

func (all families) Collect(ch chan<- prometheus.Metric) { all.collect(nil, nil, ch) }

// collect gives a registry the families of one of m's collectors, which m must not import. It
// takes what the registry was told, or nil if that was every family.
func (all families) collect(m *manager.Manager, d *described, ch chan<- prometheus.Metric) {
	bridge.Shared[imports](m).noteExported(all)
	for i := range all {
		f := &all[i]
		descs := make([]*prometheus.Desc, len(f.list.shapes))
		for j, shape := range f.list.shapes {
			descs[j] = d.newDesc(f.name, f.help, shape.names)
		}
		metrics, pairs := make([]metric, len(f.list.series)), f.list.pairs()
		for j, s := range f.list.series {
			metrics[j] = metric{family: f, desc: descs[s.shape], labels: s.of(pairs), row: int(s.row)}
			ch <- &metrics[j]
		}
	}
}

// metric stands in for client_golang's constant metrics, which check and allocate
// each label of each series.
type metric struct {
	family *family
	desc   *prometheus.Desc
	labels []*dto.LabelPair
	row    int
}

func (m *metric) Desc() *prometheus.Desc { return m.desc }

func (m *metric) Write(out *dto.Metric) error {
	f := m.family
	out.Label = m.labels
	var created *timestamppb.Timestamp
	if f.kind != gauge && f.starts != nil {
		created = timestamppb.New(f.starts[m.row])
	}
	if f.kind == histogram {
		out.Histogram = f.layout.histogram(f.summary(m.row))
		out.Histogram.CreatedTimestamp = created
		return nil
	}
	value := f.value(m.row)
	if f.kind == counter {
		out.Counter = &dto.Counter{Value: &value, CreatedTimestamp: created}
	} else {
		out.Gauge = &dto.Gauge{Value: &value}
	}
	return nil
}

// table is a family in the making, for series that are not simply a stat's rows.
type table struct {
	list   *seriesList
	values []float64
	starts []time.Time // for each value, or nil
}

func newTable(labels []string) *table { return &table{list: newSeriesList(labels, 0)} }

func (t *table) add(v float64, labels ...string) {
	t.list.add(0, labels)
	t.values = append(t.values, v)
}

// family ends the table.
func (t *table) family(name, help string, kind dto.MetricType) family {
	return family{
		name: name, help: help, kind: kind, list: t.list.sorted(), starts: t.starts,
		value: func(row int) float64 { return t.values[row] },
	}
}
