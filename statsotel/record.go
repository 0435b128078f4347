package statsotel

import (
	"math"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

type number interface{ int64 | float64 }

// recorder is a synchronous instrument, with the attributes that Bind gave it. A nil one
// keeps nothing.
type recorder struct {
	*syncStream
	bound  attribute.Set
	plain  atomic.Pointer[handle] // for a call without options
	isRoot bool                   // nothing is bound
}

// syncStream is what an instrument shares with those bound from it.
type syncStream struct {
	*stream
	cache *cache
	// filled says that a gauge set has been full. A handle on a key that has left the set
	// could then lose its write, or take the place of overflowKey.
	filled atomic.Bool

	carry carry // for the writes that have no handle

	mu      sync.Mutex // orders new keys of a gauge set, and guards:
	spilled float64    // the level that an up-down counter has added to overflowKey
}

// handle is one of the engine's three. The cache holds it by value, which spares a record
// one load from memory.
type handle struct {
	counter      *statsitem.Counter
	distribution *statsitem.Distribution
	gauge        *statsitem.Gauge
	*keyState
}

type keyState struct {
	key   string
	carry carry
}

func newRecorder(s *stream) *recorder {
	return &recorder{syncStream: &syncStream{stream: s, cache: newCache(s.table)}, bound: *attribute.EmptySet(), isRoot: true}
}

// bind makes no key: as in the SDK, a series begins with its first record.
func (r *recorder) bind(attrs []attribute.KeyValue) *recorder {
	if r == nil {
		return nil
	}
	return &recorder{syncStream: r.syncStream, bound: joined(r.bound, attrs)}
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
	if h := r.plain.Load(); h != nil && write(r.syncStream, h, v) {
		return
	}
	if h, found := measureUncached(r.syncStream, v, r.bound); found {
		r.plain.Store(&h)
	}
}

func measure[N number](r *recorder, v N, attrs attribute.Set) {
	if !r.isRoot {
		attrs = joined(r.bound, attrs.ToSlice())
	}
	if h, found := r.cache.byHash.Load(attrs.Equivalent()); !found || !write(r.syncStream, &h, v) {
		measureUncached(r.syncStream, v, attrs)
	}
}

// write records through a handle, unless that is not safe.
func write[N number](s *syncStream, h *handle, v N) (written bool) {
	switch {
	case s.kind == histogramKind:
		h.distribution.Observe(float64(v))
	case s.kind == counterKind && s.float:
		h.counter.AddFloat(h.carry.round(float64(v), s.scale))
	case s.kind == counterKind:
		h.counter.Add(int64(v))
	case s.filled.Load() && !s.table.Has(h.key):
		return false
	case s.kind == upDownKind && s.float:
		h.gauge.AddFloat(float64(v))
	case s.kind == upDownKind:
		h.gauge.Add(int64(v))
	case s.float:
		h.gauge.SetFloat(float64(v))
	default:
		h.gauge.Set(int64(v))
	}
	return true
}

// measureUncached is the only path that walks the attributes. It returns their handle, if
// the write reached a key of its own.
func measureUncached[N number](s *syncStream, v N, attrs attribute.Set) (handle, bool) {
	kept := s.filtered(attrs)
	h, found := s.cache.byHash.Load(kept.Equivalent())
	if !found || !write(s, &h, v) {
		key := keyOf(kept)
		if writeByKey(s, key, v); !s.table.Has(key) {
			return handle{}, false
		}
		h = s.newHandle(key)
		s.cache.put(kept.Equivalent(), h)
	}
	if attrs.Equivalent() != kept.Equivalent() {
		s.cache.put(attrs.Equivalent(), h)
	}
	return h, true
}

func (s *syncStream) newHandle(key string) handle {
	h := handle{keyState: &keyState{key: key}}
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

func writeByKey[N number](s *syncStream, key string, v N) {
	switch {
	case s.kind == histogramKind:
		s.distribution.Observe(float64(v), key)
	case s.kind == counterKind && s.float:
		s.counter.AddFloat(s.carry.round(float64(v), s.scale), key)
	case s.kind == counterKind:
		s.counter.Add(int64(v), key)
	case !finite(float64(v)):
		s.gauge.SetFloat(float64(v), key) // which only counts it
	default:
		writeLevel(s, key, v)
	}
}

// writeLevel writes to a key of a gauge set or, if that cannot be had, to overflowKey.
func writeLevel[N number](s *syncStream, key string, v N) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.admits(key) {
		key = overflowKey
		if s.countOverflow(); s.kind == upDownKind {
			s.spilled += float64(v)
		}
	}
	switch {
	case s.kind == gaugeKind:
		setLevel(s.gauge, key, v)
	case s.float:
		s.gauge.AddFloat(float64(v), key)
	default:
		s.gauge.Add(int64(v), key)
	}
}

// admits makes a key of a gauge set if it is new and may have a place. The caller holds s.mu.
func (s *syncStream) admits(key string) bool {
	if s.table.Has(key) {
		return true
	}
	// An increment that went to overflowKey must be followed there by its decrement.
	if s.filled.Load() && s.spilled != 0 {
		return false
	}
	// The set decides, since it may give up an idle key. Its last place is overflowKey's.
	s.gauge.Item(key)
	if keys := s.table.Len(); s.maxKeys > 0 && keys >= s.maxKeys {
		if s.filled.Store(true); keys > s.maxKeys && !s.table.Has(overflowKey) {
			s.table.Delete(key)
		}
	}
	return s.table.Has(key)
}

func setLevel[N number](g *statsset.Gauge, key string, v N) {
	if whole, ok := any(v).(int64); ok {
		g.Set(whole, key)
	} else {
		g.SetFloat(float64(v), key)
	}
}

// carry is what rounding has taken from a float counter's amounts, in units of its last
// decimal. Without it, amounts below half a unit would never add up.
type carry struct{ bits atomic.Uint64 }

// round returns an amount in whole units, and keeps the rest for the next one.
func (c *carry) round(v, scale float64) float64 {
	units := v * scale
	if units == math.Floor(units) || !finite(units) {
		return v
	}
	for {
		before := c.bits.Load()
		sum := units + math.Float64frombits(before)
		if whole := math.Floor(sum + 0.5); c.bits.CompareAndSwap(before, math.Float64bits(sum-whole)) {
			return whole / scale
		}
	}
}
