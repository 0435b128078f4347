package sketch

import (
	"errors"
)

// Bin is a value, and how many observations it stands for.
type Bin struct {
	Value float64
	Count int64
}

// Figures is a histogram as an output shows it. Its floats are finite.
type Figures struct {
	Count                        int64
	Min, Max, Last, Mean, StdDev float64
	Bins                         []Bin   // ascending
	Exact                        []int64 // may be empty
	// Bucketed says that Min, Max and Last are not known. There must be Bins.
	Bucketed bool
}

// maxCount leaves room for packing a count, and for merging.
const maxCount = 1 << 60

// Histogram returns the histogram that has these figures, unless they contradict each other.
func (f Figures) Histogram() (*Histogram, error) {
	if f.Bucketed {
		f.Min, f.Max, f.Last = f.Bins[0].Value, f.Bins[len(f.Bins)-1].Value, noLast
	}
	counts := make([]int64, len(f.Bins))
	for i, b := range f.Bins {
		if counts[i] = b.Count; b.Value < f.Min || b.Value > f.Max || i > 0 && b.Value < f.Bins[i-1].Value {
			return nil, errors.New("the histogram's values must ascend, from min to max")
		}
	}
	switch {
	case f.Count <= 0 || f.Count >= maxCount || !addsUp(counts, f.Count):
		return nil, errors.New("the histogram's counts do not add up to times")
	case len(f.Exact) > 0 && !addsUp(f.Exact, f.Count):
		return nil, errors.New("the buckets' counts do not add up to times")
	case f.Last < f.Min || f.Last > f.Max && !f.Bucketed || f.StdDev < 0:
		return nil, errors.New("last must lie from min to max, and stddev must not be negative")
	}
	var w binWriter
	for _, b := range f.Bins {
		w.put(BinOf(b.Value), b.Count)
	}
	h := Histogram{Count: f.Count, Min: f.Min, Max: f.Max, Last: f.Last, mean: f.Mean, m2: f.StdDev * f.StdDev * float64(f.Count)}
	return h.withData(w.bounded(), f.Exact), nil
}

// addsUp reports whether the counts add up to total, with none negative.
func addsUp(counts []int64, total int64) bool {
	for _, count := range counts {
		if count < 0 || count > total {
			return false
		}
		total -= count
	}
	return total == 0
}
