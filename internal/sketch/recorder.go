package sketch

import (
	"math"
	"slices"
	"unsafe"
)

// Recorder takes finite values. Its zero value is empty, and it is not safe for
// concurrent use.
type Recorder struct {
	count uint32
	zeros uint32
	moments
	min, max, last     float64
	positive, negative pages
	exact              []uint32
	carried            *Histogram // older values
	missedPages        bool       // a value lay too far from the pages
}

// moments are taken about the first value, which keeps their precision without
// the division that Welford's method pays for each value.
type moments struct{ origin, offsets, squares float64 }

func (m *moments) add(v float64) {
	d := v - m.origin
	m.offsets, m.squares = m.offsets+d, m.squares+d*d
}

func (m *moments) central(count int64) (mean, m2 float64) {
	n := float64(count)
	return m.origin + m.offsets/n, m.squares - m.offsets*m.offsets/n
}

// pages holds one sign's bins, about a power of two to a page, made on first use.
type pages struct {
	first uint32
	list  []*page
}

type page [binsPerPage]uint32

const (
	pageBits    = 5
	binsPerPage = 1 << pageBits

	maxPages  = 64 // from the first to the last
	keptPages = 32 // by Reset
)

// Add records at least one value and at most a few, and returns sum plus each in
// turn. Edges are the ascending upper edges of the exact buckets, the same in every
// call. It allocates only for a value that has no page. It may reorder values.
func (r *Recorder) Add(edges []float64, sum float64, values ...float64) float64 {
	if r.count == 0 || r.count > math.MaxUint32-uint32(len(values)) {
		r.begin(values[0], edges)
	}
	done := 0
	for done < len(values) {
		var n int
		n, sum = r.addUsual(values[done:], sum)
		if done += n; done == len(values) || !r.addUnusual(values[done]) {
			break
		}
		sum, done = sum+values[done], done+1
	}
	r.count, r.last = r.count+uint32(done), values[len(values)-1]
	if len(edges) > 0 {
		for _, v := range values[:done] {
			r.exact[bucketOf(v, edges)]++
		}
	}
	// A value too far from the pages is packed at once, which is slower, with all after it.
	if rest := values[done:]; len(rest) > 0 {
		for _, v := range rest {
			sum += v
		}
		r.Carry(Of(edges, rest))
		r.missedPages = true
	}
	return sum
}

// addUsual records values for as long as they are in the grid's tables, have a page
// and set no record, and returns how many that was. Its loop makes no call.
func (r *Recorder) addUsual(values []float64, sum float64) (int, float64) {
	if r.max <= 0 {
		return 0, sum
	}
	// Positive floats are ordered as their bits are. Loading those as integers, and holding
	// the table's address, spares the loop a few instructions.
	low, high := uint64(max(int64(math.Float64bits(r.min)), gridLow)), min(math.Float64bits(r.max), gridHigh-1)
	bits := unsafe.Slice((*uint64)(unsafe.Pointer(&values[0])), len(values))
	origin, first, list, addends := r.origin, uint64(r.positive.first), r.positive.list, grid.addends[:]
	var offsets, squares float64
	n := 0
	for ; n < len(values); n++ {
		b := bits[n]
		if b < low || b > high {
			break
		}
		v, bin := values[n], gridBin(b, addends)
		i := bin>>pageBits - first
		if i >= uint64(len(list)) || list[i] == nil {
			break
		}
		list[i][bin%binsPerPage]++
		sum += values[n]
		d := v - origin
		offsets, squares = offsets+d, squares+d*d
	}
	r.offsets, r.squares = r.offsets+offsets, r.squares+squares
	return n, sum
}

// addUnusual records any value that can have a page.
func (r *Recorder) addUnusual(v float64) bool {
	switch bin := BinOf(v); {
	case bin == 0:
		r.zeros++
	case bin < 0 && !r.negative.add(uint32(-bin)), bin > 0 && !r.positive.add(uint32(bin)):
		return false
	}
	r.add(v)
	r.min, r.max = min(r.min, v), max(r.max, v)
	return true
}

// bucketOf returns the index of the first edge that is not below v.
func bucketOf(v float64, edges []float64) (low int) {
	for high := len(edges); low < high; {
		if middle := int(uint(low+high) / 2); v > edges[middle] {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// begin starts a batch, when the pages are empty or their counts are full.
func (r *Recorder) begin(v float64, edges []float64) {
	if r.count > 0 {
		full := r.Histogram()
		r.Reset()
		r.carried = full
	}
	r.origin, r.min, r.max = v, v, v
	if r.exact == nil && len(edges) > 0 {
		r.exact = make([]uint32, len(edges)+1)
	}
}

// Carry takes over a histogram that was recorded elsewhere.
func (r *Recorder) Carry(h *Histogram) { r.carried = Merge(r.carried, h) }

// Empty reports whether the recorder holds no value.
func (r *Recorder) Empty() bool { return r.count == 0 && r.carried == nil }

// Histogram returns what the recorder holds, or nil if it is empty.
func (r *Recorder) Histogram() *Histogram {
	if r.count == 0 {
		return r.carried
	}
	h := Histogram{Count: int64(r.count), Min: r.min, Max: r.max, Last: r.last}
	h.mean, h.m2 = r.central(h.Count)
	var scratch [1024]byte
	var counts [32]int64
	w, exact := binWriter{buf: scratch[:0]}, counts[:0]
	for _, count := range r.exact {
		exact = append(exact, int64(count))
	}
	for i, page := range slices.Backward(r.negative.list) {
		for j := binsPerPage - 1; page != nil && j >= 0; j-- {
			if page[j] > 0 {
				w = w.put(-r.negative.bin(i, j), int64(page[j]))
			}
		}
	}
	if r.zeros > 0 {
		w = w.put(0, int64(r.zeros))
	}
	for i, page := range r.positive.list {
		for j := 0; page != nil && j < binsPerPage; j++ {
			if page[j] > 0 {
				w = w.put(r.positive.bin(i, j), int64(page[j]))
			}
		}
	}
	return Merge(r.carried, h.withData(w.bounded(), exact))
}

// Reset empties the recorder. It keeps the pages, unless they are many or did not suit the values.
func (r *Recorder) Reset() {
	for _, p := range []*pages{&r.positive, &r.negative} {
		if len(p.list) > keptPages || r.missedPages {
			p.list = nil
		}
		for _, page := range p.list {
			if page != nil {
				clear(page[:])
			}
		}
	}
	clear(r.exact)
	r.count, r.zeros, r.moments, r.carried, r.missedPages = 0, 0, moments{}, nil, false
}

func (p *pages) bin(page, offset int) int32 {
	return int32((int(p.first)+page)<<pageBits + offset)
}

func (p *pages) add(bin uint32) bool {
	at := bin >> pageBits
	if len(p.list) == 0 {
		p.first = at
	}
	if max(at+1, p.first+uint32(len(p.list)))-min(at, p.first) > maxPages {
		return false
	}
	if at < p.first {
		p.list, p.first = append(make([]*page, p.first-at), p.list...), at
	}
	i := int(at - p.first)
	for i >= len(p.list) {
		p.list = append(p.list, nil)
	}
	if p.list[i] == nil {
		p.list[i] = new(page)
	}
	p.list[i][bin%binsPerPage]++
	return true
}

// Copy has room for a copy of any recorder. A reader fills it under the writers'
// lock, which takes no allocation, and builds the histogram afterwards.
type Copy struct {
	recorder Recorder
	lists    [2][maxPages]*page
	pages    [2][maxPages]page
	exact    [MaxEdges + 1]uint32
}

// Of replaces the copy with one of r.
func (c *Copy) Of(r *Recorder) {
	c.recorder = *r
	c.recorder.exact = c.exact[:copy(c.exact[:], r.exact)]
	for sign, p := range []*pages{&c.recorder.positive, &c.recorder.negative} {
		for i, original := range p.list {
			if c.lists[sign][i] = nil; original != nil {
				c.pages[sign][i] = *original
				c.lists[sign][i] = &c.pages[sign][i]
			}
		}
		p.list = c.lists[sign][:len(p.list)]
	}
}

// Histogram returns what was copied, or nil.
func (c *Copy) Histogram() *Histogram { return c.recorder.Histogram() }
