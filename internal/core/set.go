package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/statroll/statroll/internal/cell"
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

	spec         Spec
	unit         time.Duration // of recorded durations
	scale        int64         // of a counter's amounts: 10 to the power of its decimals
	durationStep time.Duration // the length of that last decimal
	partsPerNano int32         // of such a step
	rounder      *cell.Rounder

	warn func(stat string, err error) // may be nil
}

// anySet is a set of any kind. A new kind embeds a keySet, which gives it the first
// group of methods, implements keyOps and the second group, and gets a case in Set.init.
type anySet interface {
	common() *base
	size() (keys, removed int)
	hotKeys() []string
	foldedLabels() []FoldedLabel
	endKey(labels []string, how Ending) bool
	endLabel(f field, value string, how Ending) int
	deleteFunc(match func(key string) bool) int
	// From here on the caller holds the history lock, for writing unless the method only reads.
	mergePending()
	advance(t *timeline.Timeline, sample bool)
	reviewOverflow(hourEnded bool)
	sweep(minute bool)
	list() keyList

	// sample takes what the cells hold. Given a minute that has just ended, it may
	// return that minute's rows, which are cheapest while each key is in the cache.
	sample(st *step, minute *timeline.View) (rows []Row, made bool)
	// endMinute puts idle keys to sleep, and beginPeriod clears a period. Both follow the report.
	endMinute(v *timeline.View)
	beginPeriod(v *timeline.View)
	dropPeriod(index int)
	// rows returns a window's rows, sorted by key. Without idle, which suits only a
	// window that has just finished, keys that have nothing to say may be left out.
	rows(v *timeline.View, idle bool) []Row
	// figuresAt returns the row of the key at an index of list, if rows with idle would have it.
	figuresAt(i int, v *timeline.View) (summary.Summary, bool)
	total(v *timeline.View) summary.Summary
	readSeries(v *timeline.View) []lingeringRow
}

func (s *Set) init(spec Spec, e *Engine) {
	spec.Options = spec.Clone()
	s.spec, s.unit, s.scale = spec, cmp.Or(spec.TimeUnit(), time.Millisecond), summary.Scale(spec.Decimals)
	s.durationStep = s.unit / time.Duration(s.scale)
	s.partsPerNano = int32(cell.Parts / max(s.durationStep, 1))
	switch spec.Kind {
	case summary.Counter:
		s.counters = newWindowed[counterBody](&s.spec, counterOps{})
		s.keys, s.rounder = s.counters, new(cell.Rounder)
	case summary.Distribution:
		s.distributions = newWindowed[distributionBody](&s.spec, distributionOps{spec.Buckets})
		s.keys = s.distributions
	case summary.Gauge:
		s.gauges = newGauges(&s.spec)
		s.keys = s.gauges
	}
	s.base = s.keys.common()
	s.base.clock, s.base.timeline, s.base.periods = e.clock, e.current.Load(), e.periodSizes()
	s.base.noteTime(e.current.Load().Last().Wall)
	s.base.mergedAt = s.base.now
}

// InitDiscarding makes s, which is unused, a set of no engine that keeps nothing.
func (s *Set) InitDiscarding(spec Spec) {
	s.init(spec, New(time.Minute, time.UTC, func() timeline.Instant { return timeline.Instant{Wall: time.Unix(0, 0)} }))
	s.base.discards = true
}

// WarnBy gives a set that is not yet declared a way to tell of a read that it cannot answer.
func (s *Set) WarnBy(warn func(stat string, err error)) { s.warn = warn }

// IsKey reports whether a set with these options could print a key so.
func (o Options) IsKey(key string) bool {
	if o.OpenLabels || key == keytext.Overflow {
		return key == keytext.Overflow || keytext.IsPairs(key)
	}
	parts, ok := keytext.Parts(key, len(o.Labels))
	return ok && !slices.ContainsFunc(parts, func(part string) bool {
		return part != keytext.Overflow && part != string(keytext.AppendValue(nil, keytext.Unescape(part), len(parts) > 1))
	})
}

// Spec returns the declaration, which the caller must not change.
func (s *Set) Spec() *Spec { return cmp.Or(s.base.renamed.Load(), &s.spec) }

// Len returns the number of keys, without the overflow row.
func (s *Set) Len() int {
	keys, _ := s.keys.size()
	return keys
}

// Read returns a window of the key with these labels.
func (s *Set) Read(w timeline.Window, labels []string) (figures summary.Summary, found bool) {
	return s.readKey(w, false, labels)
}

// Total returns a window of all keys together.
func (s *Set) Total(w timeline.Window) summary.Summary {
	if s.gauges != nil {
		r := s.prepare(&Query{Window: w, NoRows: true})
		r.scan(s.base.clock())
		return r.Total
	}
	now := s.base.clock()
	s.base.historyMu.RLock()
	defer s.base.historyMu.RUnlock()
	v := s.base.timeline.View(w, now)
	return s.keys.total(&v)
}

func (s *Set) mergePending() {
	now := s.base.clock()
	s.base.historyMu.Lock()
	defer s.base.historyMu.Unlock()
	s.base.noteTime(now.Wall)
	s.keys.mergePending()
}

// Has reports whether the set holds a key. It takes no lock.
func (s *Set) Has(labels []string) bool { return s.base.has(labels) }

// HotKeys returns the printed keys that hold a hot place, busiest first.
func (s *Set) HotKeys() []string { return s.keys.hotKeys() }
