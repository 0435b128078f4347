package statsotel

import (
	"maps"
	"math"
	"slices"
	"time"

	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/statroll/statroll/statsset"
)

// timesSuffix names the metric that has a counter's times.
const timesSuffix = ".times"

// metrics returns what the set has to export, with its series in the order of their keys.
// Its deltas begin at from.
func (e *exportedStat) metrics(r *statsset.Report, from time.Time) []pendingMetric {
	m := pendingMetric{Metrics: metricdata.Metrics{Name: validText(e.Name), Description: validText(e.Description), Unit: validText(e.Unit)}}
	for _, key := range slices.Sorted(maps.Keys(e.series)) {
		if s := e.series[key]; e.hasPoint(s, r.End) {
			m.series = append(m.series, s)
		}
	}
	whole := points[int64]{e, from, r.End}
	if m.data = whole.aggregation; e.Float {
		m.data = points[float64]{e, from, r.End}.aggregation
	}
	if !e.hasTimes || r.Stat(e.Name+timesSuffix) != nil {
		return []pendingMetric{m}
	}
	times := pendingMetric{Metrics: metricdata.Metrics{Name: m.Name + timesSuffix, Unit: "{time}"}, series: m.series}
	times.Description = "How many times " + m.Name + " was recorded."
	times.data = func(all []*series) metricdata.Aggregation {
		return whole.sum(all, !e.fell, func(s *series) amount { return amount{whole: s.total.times} })
	}
	return []pendingMetric{m, times}
}

// points makes a set's data points. They share no slice with its series, since an exporter
// may keep or change them.
type points[N number] struct {
	*exportedStat
	from, to time.Time
}

func (p points[N]) aggregation(all []*series) metricdata.Aggregation {
	level := func(s *series) amount { return s.level }
	switch {
	case p.layout.form == explicitForm:
		return metricdata.Histogram[N]{Temporality: p.temporality, DataPoints: mapped(all, p.explicit)}
	case p.layout.form == exponentialForm:
		return metricdata.ExponentialHistogram[N]{Temporality: p.temporality, DataPoints: mapped(all, p.exponential)}
	case !p.isLevel:
		return p.sum(all, !p.fell, func(s *series) amount { return s.total.sum })
	case p.Kind == gaugeKind || p.Kind == observableGaugeKind:
		return metricdata.Gauge[N]{DataPoints: p.numbers(all, level)}
	case p.isDelta():
		return p.sum(all, false, func(s *series) amount { return s.level.minus(s.exported) })
	}
	return p.sum(all, false, level)
}

func (p points[N]) sum(all []*series, monotonic bool, value func(*series) amount) metricdata.Sum[N] {
	return metricdata.Sum[N]{Temporality: p.temporality, IsMonotonic: monotonic, DataPoints: p.numbers(all, value)}
}

func (p points[N]) numbers(all []*series, value func(*series) amount) []metricdata.DataPoint[N] {
	return mapped(all, func(s *series) metricdata.DataPoint[N] {
		start, end := p.span(s)
		return metricdata.DataPoint[N]{Attributes: s.attrs, StartTime: start, Time: end, Value: p.number(value(s))}
	})
}

func (p points[N]) explicit(s *series) metricdata.HistogramDataPoint[N] {
	point := metricdata.HistogramDataPoint[N]{
		Attributes: s.attrs, Count: uint64(s.total.times), Sum: p.number(s.total.sum),
		Bounds: slices.Clone(p.layout.edges), BucketCounts: slices.Clone(s.total.counts),
	}
	point.StartTime, point.Time = p.span(s)
	point.Min, point.Max = p.extrema(s)
	return point
}

func (p points[N]) exponential(s *series) metricdata.ExponentialHistogramDataPoint[N] {
	point := metricdata.ExponentialHistogramDataPoint[N]{
		Attributes: s.attrs, Count: uint64(s.total.times), Sum: p.number(s.total.sum),
		Scale: s.total.scale, ZeroCount: s.total.zeros, PositiveBucket: s.total.positive, NegativeBucket: s.total.negative,
	}
	point.PositiveBucket.Counts, point.NegativeBucket.Counts = slices.Clone(s.total.positive.Counts), slices.Clone(s.total.negative.Counts)
	point.StartTime, point.Time = p.span(s)
	point.Min, point.Max = p.extrema(s)
	return point
}

func (p points[N]) span(s *series) (start, end time.Time) {
	if start = s.start; p.isDelta() {
		start = p.from
	}
	if p.to.Before(start) { // the clock has been stepped back
		return start, start
	}
	return start, p.to
}

func (p points[N]) number(a amount) N {
	if _, whole := any(N(0)).(int64); whole {
		return N(a.whole)
	}
	return N(a.float)
}

func (p points[N]) extrema(s *series) (low, high metricdata.Extrema[N]) {
	if p.layout.noMinMax {
		return low, high
	}
	extremum := func(v float64) metricdata.Extrema[N] {
		a := amount{math.MaxInt64, v} // which as a float has been rounded out of range
		if v < math.MaxInt64 {
			a.whole = int64(v)
		}
		return metricdata.NewExtrema(p.number(a))
	}
	return extremum(s.total.min), extremum(s.total.max)
}
