package core

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/timeline"
)

func TestHandleRepeatsAnAddThatMetAClosedCell(t *testing.T) {
	for name, add := range map[string]func(*CounterHandle){
		"inlined": func(h *CounterHandle) { h.AddOnce(5, (*CounterHandle).AddRest) },
		"by call": func(h *CounterHandle) { h.Add(5, 1) },
		"float":   func(h *CounterHandle) { h.AddFloat(5) },
		"after another writer found the set full": func(h *CounterHandle) {
			got := atomic.AddUint64((*uint64)(h.word), 5+cell.Once)
			h.entry.Store(nil)
			h.AddRest(5, got)
		},
	} {
		for _, closeCell := range []func(*rig){
			func(r *rig) { r.minutes(3) },
			func(r *rig) { r.set.EndKey([]string{"a"}, Retire) },
			func(r *rig) { r.set.EndKey([]string{"a"}, Delete) },
		} {
			r := newRig(Options{})
			h := r.set.CounterHandle([]string{"a"})
			closeCell(r)
			require.True(t, cell.WasClosed(atomic.LoadUint64((*uint64)(h.word))))
			add(h)
			require.EqualValues(t, 5, h.Read(timeline.SinceStart).Value(), name)
			require.Equal(t, map[string]int64{"a": 5}, r.minutes(1), name)
		}
	}
}

func TestHandleDoesNotRepeatAnAddThatCameBeforeTheClose(t *testing.T) {
	r := newRig(Options{})
	h := r.set.CounterHandle([]string{"a"})
	got := atomic.AddUint64((*uint64)(h.word), 1<<36+cell.Once)
	r.set.EndKey([]string{"a"}, Retire)
	h.entry.Store(nil)
	h.AddRest(1<<36, got)
	require.Equal(t, map[string]int64{"a": 1 << 36}, r.minutes(1))
}
