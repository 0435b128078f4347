package statsotel

import (
	"math"
	"slices"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/statroll/statroll/statsitem"
)

// form is how a distribution is exported.
type form int

const (
	sumForm form = iota
	explicitForm
	exponentialForm
)

const (
	// finestScale has buckets 2.2% wide, like the engine's bins. A finer one would only
	// add buckets that never fill.
	finestScale = 5
	// coarsestScale holds every float in two or three buckets.
	coarsestScale = -10
	// defaultMaxSize is the SDK's usual number of buckets.
	defaultMaxSize = 160
)

// layout is the buckets of a set's points. Its zero value has none.
type layout struct {
	form     form
	noMinMax bool

	edges []float64
	exact bool // the set counts between these very edges

	maxScale int32
	maxSize  int
}

// newLayout follows the exporter, except that a histogram's own edges come before its.
func newLayout(aggregation sdkmetric.Aggregation, own, counted []float64) layout {
	l := layout{form: explicitForm, edges: defaultEdges()}
	switch a := aggregation.(type) {
	case sdkmetric.AggregationSum:
		return layout{}
	case sdkmetric.AggregationBase2ExponentialHistogram:
		l = layout{form: exponentialForm, noMinMax: a.NoMinMax, maxScale: min(max(a.MaxScale, coarsestScale), finestScale), maxSize: int(a.MaxSize)}
		if l.maxSize <= 0 {
			l.maxSize = defaultMaxSize
		}
		return l
	case sdkmetric.AggregationExplicitBucketHistogram:
		if edges, err := checkedEdges(a.Boundaries); err == nil {
			l.edges, l.noMinMax = edges, a.NoMinMax
		}
	}
	if own != nil {
		l.edges = own
	}
	l.exact = len(counted) > 0 && slices.Equal(l.edges, counted)
	return l
}

// figures adds up rows. Each row is put into buckets as it comes, so no bucket's count ever falls.
type figures struct {
	sum   amount // in both types, since a sum with decimals could outgrow a whole number of units
	times int64
	*spread
}

type spread struct {
	min, max float64
	counts   []uint64 // between explicit edges

	scale              int32
	zeros              uint64
	positive, negative metricdata.ExponentialBucket
}

func (f *figures) add(row statsitem.Summary, l *layout) {
	f.sum, f.times = f.sum.plus(amount{row.Sum(), row.Value()}), f.times+row.Times()
	if l.form == sumForm {
		return
	}
	if f.spread == nil {
		f.spread = &spread{min: row.Min(), max: row.Max(), scale: l.maxScale}
		if l.form == explicitForm {
			f.counts = make([]uint64, len(l.edges)+1)
		}
	}
	f.min, f.max = min(f.min, row.Min()), max(f.max, row.Max())
	if l.exact {
		for i, count := range row.Buckets() {
			f.counts[i] += uint64(count)
		}
		return
	}
	for value, count := range row.Histogram() {
		switch {
		case l.form == explicitForm:
			i, _ := slices.BinarySearch(l.edges, value)
			f.counts[i] += uint64(count)
		case value > 0:
			f.addExponential(&f.positive, value, uint64(count), l.maxSize)
		case value < 0:
			f.addExponential(&f.negative, -value, uint64(count), l.maxSize)
		default:
			f.zeros += uint64(count)
		}
	}
}

// addExponential lowers the scale until b's counts, which are dense, can reach magnitude.
func (s *spread) addExponential(b *metricdata.ExponentialBucket, magnitude float64, count uint64, maxSize int) {
	index := finestIndex(magnitude) >> (finestScale - s.scale)
	for len(b.Counts) > 0 && s.scale > coarsestScale && int(max(index, lastIndex(b))-min(index, b.Offset)) >= maxSize {
		s.positive, s.negative = halved(s.positive), halved(s.negative)
		s.scale, index = s.scale-1, index>>1
	}
	addAt(b, index, count)
}

// finestIndex returns the i for which v is above 2^(i/2^finestScale), and at most the next such edge.
func finestIndex(v float64) int32 {
	fraction, exponent := math.Frexp(v) // which keeps a power of two on its edge
	return int32(exponent<<finestScale+int(math.Ceil(math.Log2(fraction)*(1<<finestScale)))) - 1
}

func lastIndex(b *metricdata.ExponentialBucket) int32 { return b.Offset + int32(len(b.Counts)) - 1 }

func addAt(b *metricdata.ExponentialBucket, index int32, count uint64) {
	switch {
	case len(b.Counts) == 0:
		b.Offset, b.Counts = index, make([]uint64, 1)
	case index < b.Offset:
		b.Offset, b.Counts = index, append(make([]uint64, b.Offset-index), b.Counts...)
	case index > lastIndex(b):
		b.Counts = append(b.Counts, make([]uint64, index-lastIndex(b))...)
	}
	b.Counts[index-b.Offset] += count
}

// halved merges pairs of buckets, which is exact.
func halved(b metricdata.ExponentialBucket) (coarser metricdata.ExponentialBucket) {
	for i, count := range b.Counts {
		addAt(&coarser, (b.Offset+int32(i))>>1, count)
	}
	return coarser
}
