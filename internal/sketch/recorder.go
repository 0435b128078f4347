package sketch

import (
	"bytes"
	"math"
	"slices"
)

// Recorder takes finite values. Its zero value is empty, and it is not safe for
// concurrent use.
type Recorder struct {
	count uint32
	zeros uint32
	// Moments are taken about the first value, which keeps their precision
	// without the division that Welford's method pays for each value.
	origin, offsets, squares float64
	min, max, last           float64
	positive, negative       pages
	exact                    []uint32
	carried                  *Histogram
}

// pages holds one sign's bins, a power of two to a page, made on first use.
type pages struct {
	first uint32
	list  []*[binsPerPage]uint32
}

// Add records at least one value and at most a few, and returns their sum. Edges
// are the ascending upper edges of the exact buckets, the same in every call. It
// allocates only for a power of two not seen before.
func (r *Recorder) Add(edges []float64, values ...float64) (sum float64) {
	if r.count == 0 || r.count > math.MaxUint32-uint32(len(values)) {
		r.begin(values[0], edges)
	}
	r.count += uint32(len(values))
	r.last = values[len(values)-1]

	for rest := values; len(rest) > 0; {
		n, part := r.addUsual(rest)
		if sum, rest = sum+part, rest[n:]; len(rest) > 0 {
			sum, rest = sum+r.addUnusual(rest[0]), rest[1:]
		}
	}
	if len(edges) > 0 {
		for _, v := range values {
			r.exact[bucketOf(v, edges)]++
		}
	}
	return sum
}

// addUsual records values for as long as they are positive, have a page and set
// no record, and returns how many that was and their sum. Its loop makes no call.
func (r *Recorder) addUsual(values []float64) (n int, sum float64) {
	if r.max <= 0 {
		return 0, 0
	}
	origin, first, list := r.origin, r.positive.first, r.positive.list
	// Positive floats are ordered as their bits are, so one comparison tests both ends.
	low := math.Float64bits(max(r.min, 0))
	span := math.Float64bits(r.max) - low
	var offsets, squares float64
	for ; n < len(values); n++ {
		v := values[n]
		bin := binOf(v)
		i := uint(bin>>binBits - first)
		if math.Float64bits(v)-low > span || i >= uint(len(list)) || list[i] == nil {
			break
		}
		list[i][bin%binsPerPage]++
		d := v - origin
		sum, offsets, squares = sum+v, offsets+d, squares+d*d
	}
	r.offsets, r.squares = r.offsets+offsets, r.squares+squares
	return n, sum
}

func (r *Recorder) addUnusual(v float64) float64 {
	d := v - r.origin
	r.offsets, r.squares, r.min, r.max = r.offsets+d, r.squares+d*d, min(r.min, v), max(r.max, v)
	switch bin := binOf(v) & (1<<16 - 1); {
	case bin == 0:
		r.zeros++
	case v < 0:
		r.negative.add(bin)
	default:
		r.positive.add(bin)
	}
	return v
}

// binOf returns a value's bin, with its sign as bit 16.
func binOf(v float64) uint32 { return uint32((math.Float64bits(v) + halfBin) >> binShift) }

func bucketOf(v float64, edges []float64) (i int) {
	for i < len(edges) && v > edges[i] {
		i++
	}
	return i
}

// begin starts a batch, when the recorder is empty or its counts are full.
func (r *Recorder) begin(v float64, edges []float64) {
	if r.count > 0 {
		r.carried = r.Take()
	}
	r.origin, r.min, r.max = v, v, v
	if r.exact == nil && len(edges) > 0 {
		r.exact = make([]uint32, len(edges)+1)
	}
}

// Carry takes over a histogram that was recorded elsewhere.
func (r *Recorder) Carry(s *Histogram) { r.carried = Merge(r.carried, s) }

// Empty reports whether the recorder holds no value.
func (r *Recorder) Empty() bool { return r.count == 0 && r.carried == nil }

// Peek returns what the recorder holds, or nil if it is empty.
func (r *Recorder) Peek() *Histogram {
	if r.count == 0 {
		return r.carried
	}
	n := float64(r.count)
	s := &Histogram{
		Count: int64(r.count), Min: r.min, Max: r.max, Last: r.last,
		mean: r.origin + r.offsets/n, m2: r.squares - r.offsets*r.offsets/n,
	}
	if r.exact != nil {
		s.Exact = make([]int64, len(r.exact))
		for i, c := range r.exact {
			s.Exact[i] = int64(c)
		}
	}
	var scratch [1024]byte
	w := binWriter{buf: scratch[:0]}
	for i, page := range slices.Backward(r.negative.list) {
		for j := binsPerPage - 1; page != nil && j >= 0; j-- {
			if page[j] > 0 {
				w.put(-r.negative.bin(i, j), int64(page[j]))
			}
		}
	}
	zeros := int64(r.zeros)
	if r.positive.first == 0 && len(r.positive.list) > 0 {
		// Once a subnormal value has made page 0, zeros land there.
		zeros += int64(r.positive.list[0][0])
	}
	if zeros > 0 {
		w.put(0, zeros)
	}
	for i, page := range r.positive.list {
		for j := 0; page != nil && j < binsPerPage; j++ {
			if bin := r.positive.bin(i, j); page[j] > 0 && bin > 0 {
				w.put(bin, int64(page[j]))
			}
		}
	}
	s.bins = bytes.Clone(w.buf)
	return Merge(r.carried, s)
}

// Take returns what the recorder holds and empties it, keeping its pages.
func (r *Recorder) Take() *Histogram {
	s := r.Peek()
	if r.count > 0 {
		r.positive.clear()
		r.negative.clear()
		clear(r.exact)
	}
	r.count, r.zeros, r.offsets, r.squares, r.carried = 0, 0, 0, 0, nil
	return s
}

func (p *pages) bin(page, offset int) int32 {
	return int32((int(p.first)+page)<<binBits + offset)
}

func (p *pages) add(bin uint32) {
	page := bin >> binBits
	if len(p.list) == 0 {
		p.first = page
	}
	if page < p.first {
		p.list = append(make([]*[binsPerPage]uint32, p.first-page), p.list...)
		p.first = page
	}
	i := int(page - p.first)
	for i >= len(p.list) {
		p.list = append(p.list, nil)
	}
	if p.list[i] == nil {
		p.list[i] = new([binsPerPage]uint32)
	}
	p.list[i][bin%binsPerPage]++
}

func (p *pages) clear() {
	for _, page := range p.list {
		if page != nil {
			clear(page[:])
		}
	}
}
