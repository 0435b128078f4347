package core

import (
	"time"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/rings"
	"github.com/statroll/statroll/internal/timeline"
)

type distributionBody struct {
	cell  cell.Distribution
	rings rings.Distribution
	extra *extra
}

type distributionEntry = entry[distributionBody]

// Observe records to a distribution set, which may be nil.
func (s *Set) Observe(v float64, labels []string) {
	if s == nil {
		return
	}
	e := entryOf[distributionBody](s.distributions.table.Quick()(labels))
	if e == nil || !finite(v) || !e.body.cell.Stripe().TryObserve(v) {
		s.observeSlowly(v, labels)
	}
}

func (s *Set) observeSlowly(v float64, labels []string) {
	d := s.distributions
	if !finite(v) {
		d.refuse(NotFinite)
	} else if e := d.find(labels); e == nil || !e.body.cell.Observe(v, s.spec.Buckets) {
		d.write(labels, 1, func(e *distributionEntry) bool { return e.body.cell.Observe(v, s.spec.Buckets) })
	}
}

// ObserveDuration is Observe in the set's unit.
func (s *Set) ObserveDuration(d time.Duration, labels []string) {
	if s != nil {
		s.Observe(s.inUnit(d), labels)
	}
}

// inUnit converts a duration. A negative one comes from a clock that was stepped, and counts as 0.
func (s *Set) inUnit(d time.Duration) float64 { return float64(max(d, 0)) / float64(s.unit) }

// DistributionHandle is a statsitem.Distribution.
type DistributionHandle struct{ handle[distributionBody] }

// DistributionHandle returns a handle on a key of a distribution set. A nil set gives a nil handle.
func (s *Set) DistributionHandle(labels []string) *DistributionHandle {
	if s == nil {
		return nil
	}
	h := new(DistributionHandle)
	h.bind(s, &s.distributions.keySet, labels)
	return h
}

// Observe records to the handle's key.
func (h *DistributionHandle) Observe(v float64) {
	if h == nil {
		return
	}
	if e := h.entry.Load(); e == nil || !finite(v) || !e.body.cell.Stripe().TryObserve(v) {
		h.observeSlowly(v)
	}
}

func (h *DistributionHandle) observeSlowly(v float64) {
	if !finite(v) {
		h.keys.refuse(NotFinite)
		return
	}
	try := func(e *distributionEntry) bool { return e.body.cell.Observe(v, h.set.spec.Buckets) }
	if e := h.entry.Load(); e == nil || !try(e) {
		h.remember(h.keys.write(h.labels, 1, try))
	}
}

// ObserveDuration is Observe in the set's unit.
func (h *DistributionHandle) ObserveDuration(d time.Duration) {
	if h != nil {
		h.Observe(h.set.inUnit(d))
	}
}

type distributionOps struct{ edges []float64 }

func (distributionOps) open(e *distributionEntry)              { e.body.cell.Open() }
func (distributionOps) rings(e *distributionEntry) rings.Rings { return &e.body.rings }
func (distributionOps) extra(e *distributionEntry) **extra     { return &e.body.extra }

func (d distributionOps) close(e *distributionEntry, force bool) bool {
	return e.body.cell.Close(force, d.edges)
}

func (d distributionOps) take(e *distributionEntry, withHistogram bool) cell.Delta {
	return e.body.cell.Take(withHistogram, d.edges)
}

func (d distributionOps) peek(e *distributionEntry, withHistogram bool) cell.Delta {
	return e.body.cell.Peek(withHistogram, d.edges)
}

func (distributionOps) prefetch(run []*distributionEntry, _ *timeline.Timeline) int64 {
	return prefetchEntries(run)
}
