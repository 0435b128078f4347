package statshttp

import "container/heap"

// shortlist is a heap of the earliest ranks so far, with the latest of them on
// top. A full sort would cost more than reading the rows.
type shortlist []rank

func (s shortlist) Len() int           { return len(s) }
func (s shortlist) Less(i, j int) bool { return s[j].before(s[i]) }
func (s shortlist) Swap(i, j int)      { s[i], s[j] = s[j], s[i] }
func (s *shortlist) Push(r any)        { *s = append(*s, r.(rank)) }

func (s *shortlist) Pop() any {
	last := (*s)[len(*s)-1]
	*s = (*s)[:len(*s)-1]
	return last
}

// offer keeps r if it is among the earliest cap(*s) ranks.
func (s *shortlist) offer(r rank) {
	if len(*s) < cap(*s) {
		*s = append(*s, r) // heap.Push would allocate for each rank
		heap.Fix(s, len(*s)-1)
	} else if len(*s) > 0 && r.before((*s)[0]) {
		(*s)[0] = r
		heap.Fix(s, 0)
	}
}
