package core

import (
	"strings"
	"sync/atomic"

	"github.com/statroll/statroll/internal/timeline"
)

// handle is a writer's hold on a key. It outlives the key's entry.
type handle[B any] struct {
	entry  atomic.Pointer[entry[B]] // nil while the key does not fit
	keys   *keyed[B]
	labels []string
}

func (h *handle[B]) bind(k *keyed[B], labels []string) {
	h.keys, h.labels = k, cloneLabels(labels)
	e, _ := k.own(labels)
	h.entry.Store(e)
}

// obtain is keyed.obtain, and remembers the key's own entry.
func (h *handle[B]) obtain() *entry[B] {
	e := h.keys.obtain(h.labels)
	own := e
	if e == h.keys.overflow {
		own = nil
	}
	if h.entry.Load() != own {
		h.entry.Store(own)
	}
	return e
}

func (h *handle[B]) read(w timeline.Window) Summary {
	var s Summary
	h.keys.engine.view(w, func(v *timeline.View) { s, _ = h.keys.readLabels(v, h.labels) })
	return s
}

func cloneLabels(labels []string) []string {
	out := make([]string, len(labels))
	for i, label := range labels {
		// One byte too many is enough to keep a key too long.
		out[i] = strings.Clone(label[:min(len(label), maxKeyBytes+1)])
	}
	return out
}
