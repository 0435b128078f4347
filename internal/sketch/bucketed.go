package sketch

import "math"

// Bucket is how many values lay above Lower, up to and including Upper. Either may be infinite.
type Bucket struct {
	Lower, Upper float64
	Count        int64
}

// noLast is the Last of a bucketed histogram. No value is infinite.
var noLast = math.Inf(1)

// Bucketed reports whether some of the values are known only by their buckets. Then Min and
// Max are no extremes, but only bound the quantiles, and Last and StdDev mean nothing.
func (h *Histogram) Bucketed() bool { return h.Last > math.MaxFloat64 }

// OfBuckets returns the histogram of ascending buckets that have values, or nil for none.
// Edges are those of the exact buckets.
func OfBuckets(edges []float64, buckets []Bucket) *Histogram {
	if len(buckets) == 0 {
		return nil
	}
	var w binWriter
	var counts [32]int64
	exact := counts[:0]
	if len(edges) > 0 {
		exact = append(exact, make([]int64, len(edges)+1)...)
	}
	h := Histogram{Min: math.MaxFloat64, Max: -math.MaxFloat64, Last: noLast}
	open := int32(math.MinInt32) // the bin that is being filled, which narrow buckets share
	for _, b := range buckets {
		within, bin, value := b.place()
		open, h.Count = max(open, bin), h.Count+b.Count
		w.put(open, b.Count)
		if h.Min, h.Max = min(h.Min, value), max(h.Max, value); len(edges) > 0 {
			exact[bucketOf(within, edges)] += b.Count
		}
	}
	return h.withData(w.bounded(), exact)
}

// Middle returns the value that stands for the bucket's. If it has only one edge, that is the value, as in Prometheus.
func (b Bucket) Middle() float64 {
	switch {
	case b.Upper > math.MaxFloat64:
		return min(max(b.Lower, -math.MaxFloat64), math.MaxFloat64/2)
	case b.Lower < -math.MaxFloat64:
		return b.Upper
	}
	return b.Lower/2 + b.Upper/2
}

// place returns a number within the bucket, the bin for its values, and what quantiles read there.
func (b Bucket) place() (within float64, bin int32, value float64) {
	switch within = b.Middle(); {
	case b.Upper > math.MaxFloat64:
		// Max brings a bin's value down to the edge, but nothing would bring it up.
		if bin = LastBinUpTo(within) + 1; ValueOf(bin) < within {
			bin++
		}
		return math.Nextafter(within, math.MaxFloat64), bin, within
	case b.Lower < -math.MaxFloat64:
		return within, LastBinUpTo(within), within
	}
	bin = BinOf(within)
	return within, bin, min(max(ValueOf(bin), b.Lower), b.Upper)
}
