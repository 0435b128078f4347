package statsotel

import (
	"strings"
	"sync/atomic"
	"unsafe"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/statsitem"
)

type number interface{ int64 | float64 }

// recorder is a synchronous instrument, with the attributes that Bind gave it. A nil one
// keeps nothing.
type recorder struct {
	*stream
	bound  attribute.Set
	plain  atomic.Pointer[handle] // for a call without options
	isRoot bool                   // nothing is bound
}

// handle is one of the engine's three.
type handle struct {
	counter      *statsitem.Counter
	distribution *statsitem.Distribution
	gauge        *statsitem.Gauge
	key          string
}

func (h *handle) aim(s *bridge.Shortcut) {
	s.Aim((*bridge.CounterHandle)(h.counter), (*bridge.DistributionHandle)(h.distribution))
}

func newRecorder(s *stream) *recorder {
	s.cache = newCache(s.table)
	return &recorder{stream: s, bound: *attribute.EmptySet(), isRoot: true}
}

// bind makes no key: as in the SDK, a series begins with its first record.
func (r *recorder) bind(attrs []attribute.KeyValue) *recorder {
	if r == nil {
		return nil
	}
	return &recorder{stream: r.stream, bound: joined(r.bound, attrs)}
}

func add[N number](r *recorder, v N, opts []metric.AddOption) {
	switch {
	case r == nil:
	case len(opts) == 0:
		measurePlain(r, v)
	default:
		measure(r, v, withRaw(metric.NewAddConfig(opts).Attributes(), opts))
	}
}

func record[N number](r *recorder, v N, opts []metric.RecordOption) {
	switch {
	case r == nil:
	case len(opts) == 0:
		measurePlain(r, v)
	default:
		measure(r, v, withRaw(metric.NewRecordConfig(opts).Attributes(), opts))
	}
}

func measurePlain[N number](r *recorder, v N) {
	if h := r.plain.Load(); h != nil {
		write(r.stream, h, v)
	} else if h = measureUncached(r.stream, v, r.bound); h != nil {
		r.plain.Store(h)
	}
}

func measure[N number](r *recorder, v N, attrs attribute.Set) {
	if !r.isRoot {
		attrs = joined(r.bound, attrs.ToSlice())
	}
	x := r.cache.index.Load()
	i, found := x.find(attrs.Equivalent())
	switch shortcut := &x.slots[i].shortcut; {
	case !found:
		measureUncached(r.stream, v, attrs)
	case r.kind == counterKind && !r.float:
		if !shortcut.TryAdd(int64(v)) {
			write(r.stream, x.handles[i], v)
			x.handles[i].aim(shortcut)
		}
	case r.kind != histogramKind:
		write(r.stream, x.handles[i], v)
	case !shortcut.TryObserve(float64(v)):
		write(r.stream, x.handles[i], v)
		x.handles[i].aim(shortcut)
	}
}

func write[N number](s *stream, h *handle, v N) {
	switch {
	case s.kind == histogramKind:
		h.distribution.Observe(float64(v))
	case s.kind == counterKind && s.float:
		h.counter.AddFloat(float64(v))
	case s.kind == counterKind:
		h.counter.Add(int64(v))
	case s.kind == upDownKind && s.float:
		h.gauge.AddFloat(float64(v))
	case s.kind == upDownKind:
		h.gauge.Add(int64(v))
	case s.float:
		h.gauge.SetFloat(float64(v))
	default:
		h.gauge.Set(int64(v))
	}
}

// measureUncached is the only path that walks the attributes. It returns their handle, if
// the write reached a key of its own. A flood's writes all come here, so one that is folded
// takes no lock and leaves nothing behind.
func measureUncached[N number](s *stream, v N, attrs attribute.Set) (h *handle) {
	kept := s.filtered(attrs)
	filtered := kept.Len() < attrs.Len()
	if filtered {
		x := s.cache.index.Load()
		if i, found := x.find(kept.Equivalent()); found {
			h = x.handles[i]
		}
	}
	if h != nil {
		write(s, h, v)
	} else {
		// A set copies the labels that it keeps.
		text := appendKey(make([]byte, 0, keyRoom), kept)
		key := unsafe.String(unsafe.SliceData(text), len(text))
		if writeByKey(s, key, v); !s.table.Has(key) {
			return nil
		}
		h = s.newHandle(strings.Clone(key))
		s.cache.put(kept.Equivalent(), h)
	}
	if filtered {
		s.cache.put(attrs.Equivalent(), h)
	}
	return h
}

func (s *stream) newHandle(key string) *handle {
	h := &handle{key: key}
	switch s.kind {
	case counterKind:
		h.counter = s.counter.Item(key)
	case histogramKind:
		h.distribution = s.distribution.Item(key)
	default:
		h.gauge = s.gauge.Item(key)
	}
	return h
}

// writeByKey sets the level of a gauge, and adds to any other instrument.
func writeByKey[N number](s *stream, key string, v N) {
	switch {
	case s.distribution != nil:
		s.distribution.Observe(float64(v), key)
	case s.counter != nil && s.float:
		s.counter.AddFloat(float64(v), key)
	case s.counter != nil:
		s.counter.Add(int64(v), key)
	case !isGauge(s.kind) && s.float:
		s.gauge.AddFloat(float64(v), key)
	case !isGauge(s.kind):
		s.gauge.Add(int64(v), key)
	case s.float:
		s.gauge.SetFloat(float64(v), key)
	default:
		s.gauge.Set(int64(v), key)
	}
}

func (s *stream) writeAmount(key string, a amount) {
	if s.float {
		writeByKey(s, key, a.float)
	} else {
		writeByKey(s, key, a.whole)
	}
}
