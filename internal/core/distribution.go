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

// Observe records to a distribution set.
func (s *Set) Observe(v float64, labels []string) {
	d := s.distributions
	if !finite(v) {
		d.refuse(NotFinite)
	} else if e := d.find(labels); e == nil || !e.body.cell.Observe(v, s.spec.Buckets) {
		d.write(labels, func(e *distributionEntry) bool { return e.body.cell.Observe(v, s.spec.Buckets) })
	}
}

// InUnit converts a duration to the set's unit.
func (s *Set) InUnit(d time.Duration) float64 { return float64(d) / s.unit }

// DistributionHandle is a statsitem.Distribution.
type DistributionHandle struct{ handle[distributionBody] }

// DistributionHandle returns a handle on a key of a distribution set.
func (s *Set) DistributionHandle(labels []string) *DistributionHandle {
	h := new(DistributionHandle)
	h.bind(s, &s.distributions.keySet, labels)
	return h
}

// Observe records to the handle's key.
func (h *DistributionHandle) Observe(v float64) {
	if e := h.entry.Load(); e == nil || !finite(v) || !e.body.cell.Stripe().TryObserve(v) {
		h.observeSlowly(v)
	}
}

func (h *DistributionHandle) observeSlowly(v float64) {
	try := func(e *distributionEntry) bool { return e.body.cell.Observe(v, h.set.spec.Buckets) }
	if !finite(v) {
		h.keys.refuse(NotFinite)
	} else if e := h.entry.Load(); e == nil || !try(e) {
		h.write(try)
	}
}

// InUnit converts a duration to the set's unit.
func (h *DistributionHandle) InUnit(d time.Duration) float64 { return h.set.InUnit(d) }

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
