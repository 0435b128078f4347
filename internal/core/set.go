package core

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/internal/wire"
)

// Set is a statsset.Table. Its methods take the locks that they need.
type Set struct {
	// One of these three is set, so that a record makes no dynamic call.
	counters      *keyed[counterBody]
	distributions *keyed[distributionBody]
	gauges        *keyed[cell.Gauge]
	keys          keys // the same one

	engine *Engine
	spec   Spec
	unit   float64 // nanoseconds in the unit of observed durations
}

// keys is a keyed of any kind.
type keys interface {
	settle()
	sample(sampling)
	beginPeriod(*timeline.View)
	rest(minute *timeline.View)
	sweep(minute bool)
	losses() Losses

	size() int
	keys() iter.Seq[string]
	rows(v *timeline.View, idle bool) []Row
	total(*timeline.View) Summary
	readLabels(*timeline.View, []string) (Summary, bool)
	readText(*timeline.View, string) (Summary, bool)

	save(*wire.Writer) bool
	restore(*wire.Reader)
	redeclare(*Spec) (change string)

	deleteKey(labels []string) bool
	deleteFunc(match func(key string) bool) int
}

func (s *Set) init(e *Engine, spec Spec) {
	spec.Options = spec.Clone()
	s.engine, s.spec, s.unit = e, spec, float64(cmp.Or(spec.TimeUnit(), time.Millisecond))
	switch spec.Kind {
	case Counter:
		s.counters = newKeyed[counterBody](s, counterKind{})
		s.keys = s.counters
	case Distribution:
		s.distributions = newKeyed[distributionBody](s, distributionKind{spec.Buckets})
		s.keys = s.distributions
	case Gauge:
		s.gauges = newGauges(s)
		s.keys = s.gauges
	}
}

// Spec returns the declaration, which the caller must not change.
func (s *Set) Spec() *Spec { return &s.spec }

// Len returns the number of keys, without the overflow row.
func (s *Set) Len() int { return s.keys.size() }

// Read returns a window of the key with these labels.
func (s *Set) Read(w timeline.Window, labels []string) (summary Summary, found bool) {
	s.engine.view(w, func(v *timeline.View) { summary, found = s.keys.readLabels(v, labels) })
	return summary, found
}

// ReadKey returns a window of a printed key.
func (s *Set) ReadKey(w timeline.Window, key string) (summary Summary, found bool) {
	s.engine.view(w, func(v *timeline.View) { summary, found = s.keys.readText(v, key) })
	return summary, found
}

// Total returns a window of all keys together.
func (s *Set) Total(w timeline.Window) (summary Summary) {
	if s.gauges != nil {
		s.engine.settle([]*Set{s})
	}
	s.engine.view(w, func(v *timeline.View) { summary = s.keys.total(v) })
	return summary
}

// History visits the slots of a trailing window, oldest first, for a printed key
// or, given nil, for all keys together. Visit must not take a lock.
func (s *Set) History(w timeline.Window, key *string, visit func(start, end time.Time, s Summary)) {
	if s.gauges != nil {
		return
	}
	s.engine.mu.RLock()
	defer s.engine.mu.RUnlock()
	for _, v := range s.engine.line.History(w) {
		if key == nil {
			visit(v.Start, v.End, s.keys.total(&v))
		} else if summary, found := s.keys.readText(&v, *key); found {
			visit(v.Start, v.End, summary)
		}
	}
}

// DeleteKey deletes the key with these labels, and reports whether it existed.
func (s *Set) DeleteKey(labels []string) bool {
	s.engine.mu.Lock()
	defer s.engine.mu.Unlock()
	return s.keys.deleteKey(labels)
}

// DeleteFunc deletes the keys whose labels match, and returns how many.
func (s *Set) DeleteFunc(match func(labels []string) bool) int {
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
	// Compare in the printed form, where a separator only ever separates.
	wanted := keytext.Join("", value)[1:]
	return s.keys.deleteFunc(func(key string) bool {
		for range at {
			key = key[strings.IndexByte(key, keytext.Separator)+1:]
		}
		rest, ok := strings.CutPrefix(key, wanted)
		return ok && (rest == "" || rest[0] == keytext.Separator)
	})
}
