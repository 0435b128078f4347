// Package topk picks the largest few of many items, in one pass and without holding the rest.
package topk

import "slices"

// List keeps the largest items that it has been offered.
type List[T any] struct {
	size    int
	compare func(a, b T) int
	heap    []T // once it is full, the smallest comes first
}

// New returns a list of at most size items. Of equal ones it keeps any.
func New[T any](size int, compare func(a, b T) int) *List[T] {
	return &List[T]{size: size, compare: compare}
}

// Offer adds an item. If that is one too many, it returns the smallest, which may be this one.
func (l *List[T]) Offer(item T) (left T, full bool) {
	if len(l.heap) < l.size {
		if l.heap = append(l.heap, item); len(l.heap) == l.size {
			slices.SortFunc(l.heap, l.compare) // a sorted list is a heap
		}
		return left, false
	}
	if l.size <= 0 || l.compare(item, l.heap[0]) <= 0 {
		return item, true
	}
	left = l.heap[0]
	at := 0
	for child := 1; child < len(l.heap); at, child = child, 2*child+1 {
		if child+1 < len(l.heap) && l.compare(l.heap[child+1], l.heap[child]) < 0 {
			child++
		}
		if l.compare(item, l.heap[child]) <= 0 {
			break
		}
		l.heap[at] = l.heap[child]
	}
	l.heap[at] = item
	return left, true
}

// Items returns those that are kept, in no order. It ends the list's use.
func (l *List[T]) Items() []T { return l.heap }
