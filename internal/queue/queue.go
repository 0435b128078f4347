// Package queue runs the host's code away from the sampler: a bounded queue
// whose workers exist only while there is work.
package queue

import (
	"context"
	"slices"
	"sync"
)

// Queue is safe for concurrent use once its exported fields are set.
type Queue[T any] struct {
	// Size is how many items may wait, and Workers how many are handled at once.
	Size, Workers int
	Handle        func(T)

	mu      sync.Mutex
	items   []T
	running int
	idle    chan struct{} // closed when running drops to zero
	closed  bool
	last    func()
}

// Push adds an item without waiting. It reports whether that dropped one: the oldest of
// a full queue, or this one if the queue is closed.
func (q *Queue[T]) Push(item T) (dropped bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.closed:
		return true
	case q.running < q.Workers:
		q.spawn(func() { q.Handle(item) })
		return false
	}
	if q.items = append(q.items, item); len(q.items) <= q.Size {
		return false
	}
	q.items = slices.Delete(q.items, 0, 1)
	return true
}

func (q *Queue[T]) spawn(job func()) {
	if q.running++; q.running == 1 {
		q.idle = make(chan struct{})
	}
	go q.work(job)
}

// work gives each job a goroutine of its own, so that one which ends in
// runtime.Goexit takes nothing else with it.
func (q *Queue[T]) work(job func()) {
	defer func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		switch {
		case len(q.items) > 0:
			item := q.items[0]
			clear(q.items[:1])
			q.items = q.items[1:]
			go q.work(func() { q.Handle(item) })
		case q.running == 1 && q.last != nil:
			go q.work(q.last)
			q.last = nil
		default:
			if q.running--; q.running == 0 {
				close(q.idle)
			}
		}
	}()
	job()
}

// Close refuses further items. A worker calls last, if it is not nil, after the
// others have finished.
func (q *Queue[T]) Close(last func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	if q.running > 0 {
		q.last = last
	} else if last != nil {
		q.spawn(last)
	}
}

// Closed reports whether Close has been called.
func (q *Queue[T]) Closed() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.closed
}

// Idle reports whether no worker is left.
func (q *Queue[T]) Idle() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.running == 0
}

// Discard drops the items that are waiting.
func (q *Queue[T]) Discard() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.items = nil
}

// Wait blocks until no worker is left, or ctx ends.
func (q *Queue[T]) Wait(ctx context.Context) error {
	q.mu.Lock()
	idle, busy := q.idle, q.running > 0
	q.mu.Unlock()
	if !busy {
		return nil
	}
	select {
	case <-idle:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
