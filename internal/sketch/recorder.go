package sketch

import (
	"encoding/binary"
	"math"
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

// pages holds one sign's bins, from the lowest to the highest that has had a value. It
// grows by pages of about a power of two.
type pages struct {
	first uint32 // the bin at index 0
	// The counts are in narrow until one passes 255, and from then on in wide.
	narrow []uint8
	wide   []uint32
}

func (p *pages) size() int { return len(p.narrow) + len(p.wide) }

const (
	pageBits    = 5
	binsPerPage = 1 << pageBits

	maxPages  = 64 // from the first to the last
	keptPages = 32 // by Reset
)

// Add records at least one value and at most a few, and returns sum plus each in
// turn. Edges are the ascending upper edges of the exact buckets, the same in every
// call. It allocates only for a value that has no page, and when a bin first passes 255. It may reorder values.
func (r *Recorder) Add(edges []float64, sum float64, values ...float64) float64 {
	if r.count == 0 || r.count > math.MaxUint32-uint32(len(values)) {
		r.begin(values[0], edges)
	}
	done := 0
	for done < len(values) {
		var n int
		if r.positive.wide != nil {
			n, sum = addUsual(r, r.positive.wide, values[done:], sum)
		} else {
			n, sum = addUsual(r, r.positive.narrow, values[done:], sum)
		}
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

// addUsual records values for as long as they are in the grid's tables, have a page,
// fit its counts and set no record, and returns how many that was. Its loop makes no call.
func addUsual[C uint8 | uint32](r *Recorder, counts []C, values []float64, sum float64) (int, float64) {
	if r.max <= 0 {
		return 0, sum
	}
	// Positive floats are ordered as their bits are. Loading those as integers, and holding
	// the table's address, spares the loop a few instructions.
	low, high := uint64(max(int64(math.Float64bits(r.min)), gridLow)), min(math.Float64bits(r.max), gridHigh-1)
	bits := unsafe.Slice((*uint64)(unsafe.Pointer(&values[0])), len(values))
	origin, first, addends := r.origin, uint64(r.positive.first), grid.addends[:]
	var offsets, squares float64
	n := 0
	for ; n < len(values); n++ {
		b := bits[n]
		if b < low || b > high {
			break
		}
		v, i := values[n], gridBin(b, addends)-first
		if i >= uint64(len(counts)) || unsafe.Sizeof(C(0)) == 1 && counts[i] == math.MaxUint8 {
			break
		}
		counts[i]++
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

// Count returns about how many values Add has been given since Reset.
func (r *Recorder) Count() int { return int(min(r.count, math.MaxInt32)) }

// Empty reports whether the recorder holds no value.
func (r *Recorder) Empty() bool { return r.count == 0 && r.carried == nil }

// Histogram returns what the recorder holds, or nil if it is empty.
func (r *Recorder) Histogram() *Histogram {
	if r.count == 0 {
		return r.carried
	}
	h := Histogram{Count: int64(r.count), Min: r.min, Max: r.max, Last: r.last}
	h.mean, h.m2 = r.central(h.Count)
	var w binWriter
	var counts [32]int64
	exact := counts[:0]
	for _, count := range r.exact {
		exact = append(exact, int64(count))
	}
	for i := r.negative.size() - 1; i >= 0; i-- {
		w.put(-int32(r.negative.first)-int32(i), r.negative.count(i))
	}
	w.put(0, int64(r.zeros))
	for i := 0; i < r.positive.size(); i += groupSize {
		if r.positive.wide != nil || binary.LittleEndian.Uint64(r.positive.narrow[i:]) != 0 {
			for j := i; j < i+groupSize; j++ {
				w.put(int32(r.positive.first)+int32(j), r.positive.count(j))
			}
		}
	}
	return Merge(r.carried, h.withData(w.bounded(), exact))
}

// Reset empties the recorder. It keeps the pages, unless they are many or did not suit the values.
func (r *Recorder) Reset() {
	for _, p := range []*pages{&r.positive, &r.negative} {
		if p.size() > keptPages*binsPerPage || r.missedPages {
			*p = pages{}
		}
		clear(p.narrow)
		clear(p.wide)
	}
	clear(r.exact)
	r.count, r.zeros, r.moments, r.carried, r.missedPages = 0, 0, moments{}, nil, false
}

func (p *pages) count(i int) int64 {
	if p.wide == nil {
		return int64(p.narrow[i])
	}
	return int64(p.wide[i])
}

func (p *pages) add(bin uint32) bool {
	if bin-p.first >= uint32(p.size()) && !p.extend(bin&^(binsPerPage-1)) {
		return false
	}
	i := bin - p.first
	if p.wide == nil && p.narrow[i] < math.MaxUint8 {
		p.narrow[i]++
		return true
	}
	if p.wide == nil {
		p.wide = make([]uint32, len(p.narrow))
		for i, count := range p.narrow {
			p.wide[i] = uint32(count)
		}
		p.narrow = nil
	}
	p.wide[i]++
	return true
}

// extend adds the page that begins with a bin, and those up to it, unless they are too many.
func (p *pages) extend(page uint32) bool {
	if p.size() == 0 {
		p.first = page
	}
	first := min(page, p.first)
	size := max(page+binsPerPage, p.first+uint32(p.size())) - first
	if size > maxPages*binsPerPage {
		return false
	}
	more := pages{first: first}
	if p.wide == nil {
		more.narrow = make([]uint8, size)
		copy(more.narrow[p.first-first:], p.narrow)
	} else {
		more.wide = make([]uint32, size)
		copy(more.wide[p.first-first:], p.wide)
	}
	*p = more
	return true
}

// Copy has room for a copy of any recorder. A reader fills it under the writers'
// lock, which takes no allocation, and builds the histogram afterwards.
type Copy struct {
	recorder Recorder
	narrow   [2][maxPages * binsPerPage]uint8
	wide     [2][maxPages * binsPerPage]uint32
	exact    [MaxEdges + 1]uint32
}

// Of replaces the copy with one of r.
func (c *Copy) Of(r *Recorder) {
	c.recorder = *r
	c.recorder.exact = c.exact[:copy(c.exact[:], r.exact)]
	for sign, p := range []*pages{&c.recorder.positive, &c.recorder.negative} {
		if p.narrow = c.narrow[sign][:copy(c.narrow[sign][:], p.narrow)]; p.wide != nil {
			p.wide = c.wide[sign][:copy(c.wide[sign][:], p.wide)]
		}
	}
}

// Histogram returns what was copied, or nil.
func (c *Copy) Histogram() *Histogram { return c.recorder.Histogram() }
