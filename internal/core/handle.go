package core

import (
	"strings"
	"sync/atomic"

	"github.com/statroll/statroll/internal/keytable"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
)

// handle lets a writer skip the lookup of a key. It outlives the key's entry.
type handle[B any] struct {
	entry  atomic.Pointer[entry[B]] // nil while the key does not fit
	keys   *keySet[B]
	set    *Set
	labels []string
}

func (h *handle[B]) bind(s *Set, keys *keySet[B], labels []string) {
	h.set, h.keys, h.labels = s, keys, cloneLabels(labels)
	e, _ := keys.getOrCreate(labels, 0)
	h.entry.Store(e)
}

// remember notes the entry that a write went to, if it is the key's own.
func (h *handle[B]) remember(e *entry[B]) {
	if e != nil && e.folded() {
		e = nil
	}
	if h.entry.Load() != e {
		h.entry.Store(e)
	}
}

// Read returns a window of the handle's key.
func (h *handle[B]) Read(w timeline.Window) summary.Summary {
	s, _ := h.set.Read(w, h.labels)
	return s
}

// Inline calls a closure. The compiler charges little for calling a parameter, and inlines a
// closure of any usual size that is called once, so the closure's body ends up in the host's code.
func Inline(record func(int64), n int64) { record(n) }

func cloneLabels(labels []string) []string {
	out := make([]string, len(labels))
	for i, label := range labels {
		// A key that is too long must stay so, and one byte too many is enough for that.
		out[i] = strings.Clone(label[:min(len(label), keytable.MaxBytes+1)])
	}
	return out
}
