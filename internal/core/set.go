package core

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
)

// Set is a statsset.Table. Its exported methods take the locks that they need.
type Set struct {
	// One of these three is set, so that a record makes no dynamic call.
	counters      *windowed[counterBody]
	distributions *windowed[distributionBody]
	gauges        *gauges

	keys anySet // the same one
	base *base  // its own

	spec Spec
	unit float64 // nanoseconds in the unit of observed durations
}

// anySet is a set of any kind. A new kind embeds a keySet, which gives it the first
// group of methods, implements keyOps and the second group, and gets a case in Set.init.
type anySet interface {
	common() *base
	size() (keys, removed int)
	delete(labels []string) bool
	deleteFunc(match func(key string) bool) int
	// From here on the caller holds the history lock, for writing unless the method only reads.
	mergePending()
	sweep(minute bool)
	keys() iter.Seq[string]

	// sample takes what the cells hold. Given a minute that has just ended, it may
	// return that minute's rows, which are cheapest while each key is in the cache.
	sample(st *step, minute *timeline.View) (rows []Row, made bool)
	// endMinute puts idle keys to sleep, and beginPeriod clears a period. Both follow the report.
	endMinute(v *timeline.View)
	beginPeriod(v *timeline.View)
	// rows returns a window's rows, sorted by key. Without idle, which suits only a
	// window that has just finished, keys that have nothing to say may be left out.
	rows(v *timeline.View, idle bool) []Row
	total(v *timeline.View) summary.Summary
	read(v *timeline.View, key keyRef) (summary.Summary, bool)
}

func (s *Set) init(spec Spec, e *Engine) {
	spec.Options = spec.Clone()
	s.spec, s.unit = spec, float64(cmp.Or(spec.TimeUnit(), time.Millisecond))
	switch spec.Kind {
	case summary.Counter:
		s.counters = newWindowed[counterBody](&s.spec, counterOps{})
		s.keys = s.counters
	case summary.Distribution:
		s.distributions = newWindowed[distributionBody](&s.spec, distributionOps{spec.Buckets})
		s.keys = s.distributions
	case summary.Gauge:
		s.gauges = newGauges(&s.spec)
		s.keys = s.gauges
	}
	s.base = s.keys.common()
	s.base.clock, s.base.timeline, s.base.periods = e.clock, e.current.Load(), e.periodSizes()
}

// Spec returns the declaration, which the caller must not change.
func (s *Set) Spec() *Spec { return &s.spec }

// Len returns the number of keys, without the overflow row.
func (s *Set) Len() int {
	keys, _ := s.keys.size()
	return keys
}

// keyRef names a key by its labels, or the overflow row.
type keyRef struct {
	labels   []string
	overflow bool
}

// parse returns what a printed key refers to.
func (s *Set) parse(key string) (keyRef, bool) {
	labels, ok := keytext.Split(key, len(s.spec.Labels))
	return keyRef{labels, key == keytext.Overflow}, ok || key == keytext.Overflow
}

// Read returns a window of the key with these labels.
func (s *Set) Read(w timeline.Window, labels []string) (summary.Summary, bool) {
	return s.read(w, keyRef{labels: labels})
}

// ReadKey returns a window of a printed key.
func (s *Set) ReadKey(w timeline.Window, key string) (figures summary.Summary, found bool) {
	if ref, ok := s.parse(key); ok {
		return s.read(w, ref)
	}
	return figures, false
}

func (s *Set) read(w timeline.Window, key keyRef) (figures summary.Summary, found bool) {
	s.base.view(w, func(v *timeline.View) { figures, found = s.keys.read(v, key) })
	return figures, found
}

// Total returns a window of all keys together.
func (s *Set) Total(w timeline.Window) (total summary.Summary) {
	if s.gauges != nil {
		return s.scan(Query{Window: w, NoRows: true}, s.base.clock()).Total
	}
	s.base.view(w, func(v *timeline.View) { total = s.keys.total(v) })
	return total
}

// History visits the slots of a trailing window, oldest first, for a printed key
// or, given nil, for all keys together. Visit must not take a lock.
func (s *Set) History(w timeline.Window, key *string, visit func(start, end time.Time, s summary.Summary)) {
	if s.gauges != nil {
		return
	}
	s.base.historyMu.RLock()
	defer s.base.historyMu.RUnlock()
	for _, v := range s.base.timeline.History(w) {
		if key == nil {
			visit(v.Start, v.End, s.keys.total(&v))
		} else if ref, ok := s.parse(*key); ok {
			if figures, found := s.keys.read(&v, ref); found {
				visit(v.Start, v.End, figures)
			}
		}
	}
}

func (s *Set) mergePending() {
	s.base.historyMu.Lock()
	defer s.base.historyMu.Unlock()
	s.keys.mergePending()
}

// boundRemoved releases removed keys once they outnumber the living. Ticks do so
// too, but the host may remove keys faster, or have no sampler running.
func (s *Set) boundRemoved() {
	if keys, removed := s.keys.size(); removed > 1024+keys {
		s.mergePending()
	}
}

// DeleteKey deletes the key with these labels, and reports whether it existed.
func (s *Set) DeleteKey(labels []string) bool {
	defer s.boundRemoved()
	return s.keys.delete(labels)
}

// DeleteFunc deletes the keys whose labels match, and returns how many.
func (s *Set) DeleteFunc(match func(labels []string) bool) int {
	defer s.boundRemoved()
	return s.keys.deleteFunc(func(key string) bool {
		labels, _ := keytext.Split(key, len(s.spec.Labels))
		return match(labels)
	})
}

// DeleteLabel deletes the keys in which a label has a value, and returns how many.
func (s *Set) DeleteLabel(label, value string) int {
	at := slices.Index(s.spec.Labels, label)
	switch {
	case at < 0:
		return 0
	case len(s.spec.Labels) == 1:
		if s.DeleteKey([]string{value}) {
			return 1
		}
		return 0
	}
	defer s.boundRemoved()
	// In the printed form a separator only ever separates, so compare in that.
	wanted := keytext.Join("", value)[1:]
	return s.keys.deleteFunc(func(key string) bool {
		for range at {
			key = key[strings.IndexByte(key, keytext.Separator)+1:]
		}
		rest, ok := strings.CutPrefix(key, wanted)
		return ok && (rest == "" || rest[0] == keytext.Separator)
	})
}
