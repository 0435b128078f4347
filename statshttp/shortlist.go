package statshttp

import (
	"math/rand/v2"
	"slices"
)

// shortlist keeps the earliest ranks that it is offered, in linear time however
// many it keeps: a full sort would cost more than reading the rows.
type shortlist struct {
	keep  int
	ranks []rank // cut down to keep whenever it is full
	bar   rank   // once cut is set, keep ranks are known to come before this one
	cut   bool
}

func newShortlist(keep, offers int) *shortlist {
	const leastSpare = 256
	return &shortlist{keep: keep, ranks: make([]rank, 0, min(2*keep+leastSpare, offers))}
}

func (s *shortlist) offer(r rank) {
	if s.cut && s.bar.before(r) {
		return
	}
	if len(s.ranks) == cap(s.ranks) {
		s.trim()
	}
	s.ranks = append(s.ranks, r)
}

func (s *shortlist) trim() {
	if s.keep < len(s.ranks) {
		splitAt(s.ranks, s.keep)
		s.ranks, s.bar, s.cut = s.ranks[:s.keep], s.ranks[s.keep], true
	}
}

// sortedFrom returns the kept ranks in order, without the first offset.
func (s *shortlist) sortedFrom(offset int) []rank {
	s.trim()
	offset = min(offset, len(s.ranks))
	splitAt(s.ranks, offset)
	page := s.ranks[offset:]
	slices.SortFunc(page, func(a, b rank) int {
		if a.before(b) {
			return -1
		}
		return 1
	})
	return page
}

// splitAt moves the n earliest ranks to the front, by quickselect. Its pivots
// are random, because clients choose the keys and so their order.
func splitAt(ranks []rank, n int) {
	for n > 0 && n < len(ranks) {
		last, pick := len(ranks)-1, rand.IntN(len(ranks))
		ranks[pick], ranks[last] = ranks[last], ranks[pick]
		pivot, earlier := ranks[last], 0
		for i := range ranks[:last] {
			if ranks[i].before(pivot) {
				ranks[i], ranks[earlier] = ranks[earlier], ranks[i]
				earlier++
			}
		}
		ranks[earlier], ranks[last] = pivot, ranks[earlier]
		if n <= earlier {
			ranks = ranks[:earlier]
		} else {
			ranks, n = ranks[earlier+1:], n-earlier-1
		}
	}
}
