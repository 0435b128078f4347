package logindex

import (
	"cmp"
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

// This file is the adapter for RocketMQ, which spreads its lines over three logs and stamps
// them when its timers happen to fire. The catalog says what its stats are.

// Family is the stats that are written to one file, and so go missing together.
type Family uint8

// The families.
const (
	Keyed Family = iota
	Store
	Daily
	Gauges
	families
)

// FamilyOf returns the family of a stat's rows of that kind.
func FamilyOf(stat string, kind logline.Kind) Family {
	switch {
	case kind == logline.Gauge:
		return Gauges
	case stat == logline.StoreRates, stat == logline.PutLatency:
		return Store
	case stat == logline.DailyTotals:
		return Daily
	}
	return Keyed
}

// lateStamp is the longest step between two minutes' stamps with none missing.
// The store's "minute" is 61 seconds, so now and then it skips a clock minute.
const lateStamp = 90

// joinLateStamps closes the holes that late stamps leave between files.
func (s *Source) joinLateStamps() {
	var minutes []*segment
	for _, r := range s.stretches {
		for i := range r.segments {
			if p := &r.segments[i]; p.shape.window == logline.Minute && p.report == nil {
				minutes = append(minutes, p)
			}
		}
	}
	slices.SortFunc(minutes, func(a, b *segment) int { return cmp.Compare(a.first.Wall, b.first.Wall) })
	var latest [families]*segment
	for _, p := range minutes {
		before := latest[p.family]
		if before != nil && !p.shape.partial && p.first.Wall-before.last.Wall <= lateStamp {
			p.walls.From = min(p.walls.From, before.walls.To)
		}
		if before == nil || p.last.Wall > before.last.Wall {
			latest[p.family] = p
		}
	}
}
