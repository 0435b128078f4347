package cell

import "sync/atomic"

// Parts is how many parts of a unit a Rounder tells apart.
const Parts = 1_000_000_000

// slack is how near to a whole number a key's sum counts as one, since three thirds in
// parts are not quite a unit.
const slack = Parts / 1_000_000

// Rounder rounds the fractions of a counter set's amounts up or down, so that each key's sum
// and the set's total both stay near the truth. Its zero value is ready.
//
// Keys that each rounded to the nearest would all err the same way: 10,000 times 0.4 would
// total 0. So a key's rest only bounds its error to less than a unit, and within that bound
// the direction is the one that makes the total right.
type Rounder struct {
	// Once writers have met at mu, each keeps its own share of owed. The total is then
	// right to within half a unit for each stripe in use.
	stripes atomic.Pointer[striped[counterStripe]]
	_       [linePair]byte
	mu      spinLock // until then it guards owed, and every key's rest
	owed    int64    // the parts that the total lacks
}

// Round returns 0 or 1 for a fraction, in parts. Rest is the parts that the key's sum lacks,
// which only the Rounder may touch.
func (r *Rounder) Round(rest *int32, parts int32) int64 {
	if r.stripes.Load() == nil {
		if !r.mu.tryLock() {
			r.stripe()
		}
		if r.stripes.Load() == nil {
			up := roundsUp(*rest+parts, r.owed+int64(parts))
			parts -= up * Parts
			*rest, r.owed = *rest+parts, r.owed+int64(parts)
			r.mu.unlock()
			return int64(up)
		}
		r.mu.unlock()
	}
	return roundStriped(r.stripes.Load(), rest, parts)
}

func roundStriped(s *striped[counterStripe], rest *int32, parts int32) int64 {
	owed := &s.pick().word
	for {
		old := atomic.LoadInt32(rest)
		up := roundsUp(old+parts, int64(owed.Load())+int64(parts))
		if left := parts - up*Parts; atomic.CompareAndSwapInt32(rest, old, old+left) {
			if add := uint64(int64(left)); owed.Load()+add != owed.Add(add) {
				s.resalt()
			}
			return int64(up)
		}
	}
}

// stripe takes the lock, and makes the stripes unless another writer has.
func (r *Rounder) stripe() {
	if r.mu.lock(); r.stripes.Load() == nil {
		s := newStriped[counterStripe]()
		s.pick().word.Store(uint64(r.owed))
		r.stripes.Store(s)
	}
}

// roundsUp returns 1 or 0, given what the key and the total would lack after rounding down.
// The answer cannot be predicted, so it comes from sign bits and not from branches.
func roundsUp(key int32, total int64) int32 {
	must, may, should := Parts-slack-1-int64(key), slack-int64(key), Parts/2-1-total
	return int32(uint64(must|may&should) >> 63)
}
