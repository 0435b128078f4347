package sketch

import (
	"maps"
	"slices"
)

// Sum merges many histograms without packing the bins again for each. Its zero
// value is empty.
type Sum struct {
	first *Histogram // the only one so far
	total Histogram  // without data
	exact []int64
	pages map[int32]*[binsPerPage]int64
}

// Add takes a histogram, which may be nil.
func (u *Sum) Add(s *Histogram) {
	switch {
	case s == nil:
		return
	case u.first == nil:
		u.first = s
		return
	case u.pages == nil:
		u.pages, u.total = map[int32]*[binsPerPage]int64{}, *u.first
		u.exact = u.first.AppendExact(nil)
		u.addBins(u.first)
	}
	u.total.absorb(s)
	u.exact = s.addExact(u.exact)
	u.addBins(s)
}

func (u *Sum) addBins(s *Histogram) {
	var page *[binsPerPage]int64
	var at int32
	for r := s.bins(); r.next(); {
		if page == nil || r.bin>>pageBits != at {
			at = r.bin >> pageBits
			if page = u.pages[at]; page == nil {
				page = new([binsPerPage]int64)
				u.pages[at] = page
			}
		}
		page[r.bin&(binsPerPage-1)] += r.count
	}
}

// Histogram returns the merged histogram, or nil.
func (u *Sum) Histogram() *Histogram {
	if u.pages == nil {
		return u.first
	}
	var w binWriter
	for _, at := range slices.Sorted(maps.Keys(u.pages)) {
		for i, count := range u.pages[at] {
			if count > 0 {
				w.put(at<<pageBits+int32(i), count)
			}
		}
	}
	return u.total.withData(w.bounded(), u.exact)
}
