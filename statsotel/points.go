package statsotel

import (
	"math"
	"slices"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/statroll/statroll/internal/buckets"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// The suffixes of a counter's further metrics.
const (
	timesSuffix      = ".times"
	subtractedSuffix = ".subtracted"
)

const (
	// finestScale has buckets 2.2% wide, like the engine's bins. A finer one would only
	// add buckets that never fill.
	finestScale = 5
	// defaultMaxSize is the SDK's usual number of buckets.
	defaultMaxSize = 160
)

// layout is the buckets of a distribution's points. Without any it is exported as a sum.
type layout struct {
	explicit *buckets.Explicit
	maxSize  int // of exponential ones
	maxScale int32
	noMinMax bool
}

// newLayout follows the exporter, except that a histogram's own edges come before its. The
// SDK's default edges are for milliseconds, so a set that is no instrument gets those of its unit.
func newLayout(aggregation sdkmetric.Aggregation, edges []float64, opts statsset.Options) (l layout) {
	switch a := aggregation.(type) {
	case sdkmetric.AggregationSum:
		return l
	case sdkmetric.AggregationBase2ExponentialHistogram:
		l = layout{maxSize: int(a.MaxSize), maxScale: min(a.MaxScale, finestScale), noMinMax: a.NoMinMax}
		if l.maxSize <= 0 {
			l.maxSize = defaultMaxSize
		}
		return l
	case sdkmetric.AggregationExplicitBucketHistogram:
		l.noMinMax = a.NoMinMax
		if chosen, err := checkedEdges(a.Boundaries); edges == nil && err == nil && !slices.Equal(chosen, defaultEdges()) {
			edges = append([]float64{}, chosen...)
		}
	}
	l.explicit = buckets.NewExplicit(opts, edges)
	return l
}

// metrics returns the stat's metric, and for a counter those of its times and of what has
// been subtracted from it.
func (e *exportedStat) metrics(points []*point, r *statsset.Report) []pendingMetric {
	for _, p := range points {
		p.unsent = 0
	}
	main := metricdata.Metrics{Name: validText(e.Name), Description: validText(e.Description), Unit: validText(e.Unit)}
	switch {
	case len(points) == 0:
		return nil
	case e.source == fromCallbacks || e.isLevel():
		return []pendingMetric{e.pending(main, points, e.Float, func(p *point) amount { return p.value })}
	case e.Kind == histogramKind:
		return []pendingMetric{e.pending(main, points, e.Float, func(p *point) amount { return sumOfRow(p.row) })}
	}
	for _, p := range points {
		e.Float = e.Float || !p.row.Whole()
		e.hasTimes = e.hasTimes || !e.isInstrument && p.row.Value() != float64(p.row.Times())
	}
	metrics := e.counterMetrics(main, points, e.Float, sumOfRow)
	if e.hasTimes {
		times := metricdata.Metrics{Name: main.Name + timesSuffix, Description: "How many times " + main.Name + " was recorded.", Unit: "{time}"}
		metrics = append(metrics, e.counterMetrics(times, points, false, func(s statsitem.Summary) amount { return amount{whole: s.Times()} })...)
	}
	return slices.DeleteFunc(metrics, func(m pendingMetric) bool {
		taken := m.Name != main.Name && r.Stat(m.Name) != nil
		if taken {
			m.sent(0, m.points)
		}
		return taken
	})
}

func sumOfRow(s statsitem.Summary) amount { return amount{s.Sum(), s.Value()} }

// counterMetrics returns two metrics that never fall, whose difference is a counter's figure.
func (e *exportedStat) counterMetrics(m metricdata.Metrics, points []*point, float bool, figure func(statsitem.Summary) amount) []pendingMetric {
	split := func(p *point) (added, subtracted amount) {
		up, down := p.row.Split()
		if added, subtracted = figure(up), figure(down); added.below(amount{}) { // a delta is not split
			return amount{}, amount{}.minus(added)
		}
		return added, subtracted
	}
	var lessened []*point
	for _, p := range points {
		if _, subtracted := split(p); subtracted != (amount{}) {
			lessened = append(lessened, p)
		}
	}
	less := metricdata.Metrics{Name: m.Name + subtractedSuffix, Description: "What has been subtracted from " + m.Name + ".", Unit: m.Unit}
	return []pendingMetric{
		e.pending(m, points, float, func(p *point) amount { added, _ := split(p); return added }),
		e.pending(less, lessened, float, func(p *point) amount { _, subtracted := split(p); return subtracted }),
	}
}

func (e *exportedStat) pending(m metricdata.Metrics, points []*point, float bool, value func(*point) amount) pendingMetric {
	aggregation := dataPoints[int64]{e, value}.aggregation
	if float {
		aggregation = dataPoints[float64]{e, value}.aggregation
	}
	bucketBytes := 2 * e.layout.maxSize * maxVarintBytes
	if e.layout.explicit != nil {
		bucketBytes = 2 * 8 * (len(e.layout.explicit.Edges) + 1)
	}
	for _, p := range points {
		p.unsent++
	}
	return pendingMetric{
		Metrics: m, scope: e.Scope.scope(), points: len(points),
		once:  len(points) > 0 && e.isDelta() && !isGauge(e.Kind),
		bytes: func(i int) int { return attributeBytes(points[i].attrs) + bucketBytes },
		data:  func(from, to int) metricdata.Aggregation { return aggregation(points[from:to]) },
		sent: func(from, to int) {
			for _, p := range points[from:to] {
				if p.unsent, p.known = p.unsent-1, true; p.unsent == 0 {
					p.row = statsitem.Summary{} // its series would keep a histogram until the next export
				}
			}
		},
	}
}

// dataPoints makes the SDK's points. They share no slice with ours, since an exporter may
// keep or change them.
type dataPoints[N number] struct {
	*exportedStat
	value func(*point) amount
}

func (d dataPoints[N]) aggregation(points []*point) metricdata.Aggregation {
	switch {
	case d.layout.explicit != nil:
		return metricdata.Histogram[N]{Temporality: d.temporality, DataPoints: mapped(points, d.explicit)}
	case d.layout.maxSize > 0:
		return metricdata.ExponentialHistogram[N]{Temporality: d.temporality, DataPoints: mapped(points, d.exponential)}
	case isGauge(d.Kind):
		return metricdata.Gauge[N]{DataPoints: mapped(points, d.plain)}
	}
	return metricdata.Sum[N]{Temporality: d.temporality, IsMonotonic: !d.isLevel(), DataPoints: mapped(points, d.plain)}
}

func (d dataPoints[N]) plain(p *point) metricdata.DataPoint[N] {
	return metricdata.DataPoint[N]{Attributes: p.attrs, StartTime: p.start, Time: p.time(), Value: d.number(d.value(p))}
}

func (d dataPoints[N]) explicit(p *point) metricdata.HistogramDataPoint[N] {
	edges := d.layout.explicit.Edges
	h := metricdata.HistogramDataPoint[N]{
		Attributes: p.attrs, StartTime: p.start, Time: p.time(), Count: uint64(p.row.Times()), Sum: d.number(d.value(p)),
		Bounds: slices.Clone(edges), BucketCounts: make([]uint64, len(edges)+1),
	}
	d.layout.explicit.Count(h.BucketCounts, p.row)
	h.Min, h.Max = d.extrema(p)
	return h
}

func (d dataPoints[N]) exponential(p *point) metricdata.ExponentialHistogramDataPoint[N] {
	x := buckets.Exponential(p.row, d.layout.maxScale, 1)
	x.Fit(d.layout.maxSize)
	h := metricdata.ExponentialHistogramDataPoint[N]{
		Attributes: p.attrs, StartTime: p.start, Time: p.time(), Count: uint64(p.row.Times()), Sum: d.number(d.value(p)),
		Scale: x.Scale, ZeroCount: x.Zeros,
	}
	h.PositiveBucket.Offset, h.PositiveBucket.Counts = x.Positive.Dense()
	h.NegativeBucket.Offset, h.NegativeBucket.Counts = x.Negative.Dense()
	h.Min, h.Max = d.extrema(p)
	return h
}

// time is the point's end, unless the clock has been stepped back to before its start.
func (p *point) time() time.Time {
	if p.end.Before(p.start) {
		return p.start
	}
	return p.end
}

func (d dataPoints[N]) number(a amount) N {
	if _, whole := any(N(0)).(int64); whole {
		return N(a.whole)
	}
	return N(a.float)
}

func (d dataPoints[N]) extrema(p *point) (low, high metricdata.Extrema[N]) {
	if d.layout.noMinMax || !p.row.HasRange() {
		return low, high
	}
	extremum := func(v float64) metricdata.Extrema[N] {
		a := amount{math.MaxInt64, v} // which as a float has been rounded out of range
		if v < math.MaxInt64 {
			a.whole = int64(v)
		}
		return metricdata.NewExtrema(d.number(a))
	}
	return extremum(p.row.Min()), extremum(p.row.Max())
}
