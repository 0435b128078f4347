package statsotel

import (
	"maps"
	"reflect"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// exportedStat is what a consumer remembers of one set between reports.
type exportedStat struct {
	kind    statsset.Kind
	options statsset.Options

	descriptor
	isInstrument bool
	isLevel      bool
	dropped      bool
	temporality  metricdata.Temporality
	layout       layout

	// What has been seen once of a set that is no instrument decides its form for good.
	fell     bool // a counter's sum was negative
	hasTimes bool // a counter's times differed from its sum

	series map[string]*series // by key
}

// series is one key. It lives as long as the key does in its set, and then until its last
// figures have been sent.
type series struct {
	attrs  attribute.Set
	start  time.Time // of the window in which it began
	active time.Time // the end of the latest window with a record
	held   bool      // the set has the key

	// Of a counter or a distribution:
	total  figures           // since start, or for deltas since the last export
	unsent statsitem.Summary // the part of total that no export has delivered

	// Of a gauge:
	level, exported amount
	written         bool // since the last export
}

// maxDeparted is how many series of one set may wait for an export after their keys have gone.
const maxDeparted = 10_000

func newExportedStat(stat *statsset.Stat, exporter sdkmetric.Exporter) *exportedStat {
	e := &exportedStat{kind: stat.Kind, options: stat.Options, isLevel: stat.Kind == statsset.KindGauge, series: map[string]*series{}}
	e.descriptor, e.isInstrument = describe(stat)
	if e.temporality = exporter.Temporality(e.Kind); !e.isDelta() {
		e.temporality = metricdata.CumulativeTemporality
	}
	aggregation := exporter.Aggregation(e.Kind)
	if _, e.dropped = aggregation.(sdkmetric.AggregationDrop); e.Kind == histogramKind {
		e.layout = newLayout(aggregation, e.Edges, stat.Options.Buckets)
	}
	return e
}

func (e *exportedStat) isDeclaredAs(stat *statsset.Stat) bool {
	return e.kind == stat.Kind && reflect.DeepEqual(e.options, stat.Options)
}

func (e *exportedStat) isDelta() bool { return e.temporality == metricdata.DeltaTemporality }

// take adds a report's rows.
func (e *exportedStat) take(r *statsset.Report, stat *statsset.Stat) {
	if e.dropped {
		return
	}
	for _, s := range e.series {
		s.held = false
	}
	if e.isLevel {
		e.takeLevels(r, stat)
		return
	}
	for _, row := range stat.Rows {
		if isEmpty(row.Summary) {
			continue
		}
		e.seriesOf(r, stat, row.Key).add(r, row.Summary, &e.layout)
		if !e.isInstrument && e.Kind == counterKind {
			e.fell = e.fell || row.Value() < 0 || row.Times() < 0
			e.hasTimes = e.hasTimes || row.Value() != float64(row.Times())
		}
	}
	for row := range stat.AllRows() {
		if s := e.series[row.Key]; s != nil {
			s.held = true
		}
	}
	if s := e.series[statsset.OverflowKey]; s != nil {
		s.held = true
	}
	departed := 0
	for key, s := range e.series {
		if s.held {
			continue
		}
		if isEmpty(s.unsent) {
			delete(e.series, key)
		} else if departed++; departed > maxDeparted {
			delete(e.series, key)
			e.seriesOf(r, stat, statsset.OverflowKey).add(r, s.unsent, &e.layout)
		}
	}
}

func (e *exportedStat) takeLevels(r *statsset.Report, stat *statsset.Stat) {
	for _, row := range stat.Rows {
		s := e.seriesOf(r, stat, row.Key)
		s.level = amount{row.Sum(), row.Value()}
		// Ages are in whole seconds, and a window's length is not.
		s.written = s.written || row.Age() == 0 || row.Age() < r.Elapsed-time.Second/2
		e.Float = e.Float || !e.isInstrument && !row.Whole()
	}
	maps.DeleteFunc(e.series, func(_ string, s *series) bool { return !s.held })
}

func (e *exportedStat) seriesOf(r *statsset.Report, stat *statsset.Stat, key string) *series {
	if key == overflowKey && stat.Options.OpenLabels {
		key = statsset.OverflowKey // or two points would have the same attributes
	}
	s := e.series[key]
	if s == nil {
		s = &series{attrs: attributesOf(stat, key), start: r.Start, written: true}
		e.series[key] = s
	}
	s.held = true
	return s
}

func (s *series) add(r *statsset.Report, row statsitem.Summary, l *layout) {
	s.total.add(row, l)
	s.unsent, s.active = s.unsent.Append(row), r.End
}

func isEmpty(s statsitem.Summary) bool { return s.Times() == 0 && s.Value() == 0 }

// hasPoint reports whether the SDK would export a series now.
func (e *exportedStat) hasPoint(s *series, now time.Time) bool {
	switch {
	case e.isLevel:
		return !e.isDelta() || isObservable(e.Kind) || s.written || s.level != s.exported
	case !isEmpty(s.unsent):
		return true
	case e.Kind == observableCounterKind:
		// A run of the callbacks may have been due since, and has then left it out.
		return !e.isDelta() && now.Sub(s.active) < e.CallbackPeriod
	}
	return !e.isDelta()
}

// settle follows an export. Deltas are not offered twice, since a request that failed may
// have arrived.
func (e *exportedStat) settle(sent bool) {
	for key, s := range e.series {
		switch {
		case e.isLevel:
			s.exported, s.written = s.level, false
		case e.isDelta() && isEmpty(s.unsent):
			delete(e.series, key)
		case e.isDelta():
			s.total, s.unsent = figures{}, statsitem.Summary{}
		case sent:
			s.unsent = statsitem.Summary{}
		}
	}
}
