package logindex

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// This file is the adapter for RocketMQ, which spreads its lines over three logs and stamps
// them when its timers happen to fire. The catalog says what its stats are.

// Family is the stats that are written to one file, and so go missing together.
type Family uint8

// The families.
const (
	Keyed Family = iota
	StoreLog
	BrokerLog
	Gauges
	families
)

// Logs are the families that print every minute, each into a log of its own. A source
// runs by the first that it has.
var Logs = []Family{Keyed, StoreLog}

// Log names the log of one of Logs.
func (f Family) Log() string { return [...]string{Keyed: "stats", StoreLog: "store"}[f] }

// HasMinutes reports whether the family is one of Logs.
func (f Family) HasMinutes() bool { return f <= StoreLog }

// familyOf returns the family of a stat's rows of that kind.
func familyOf(stat string, kind logline.Kind) Family {
	switch {
	case kind == logline.Gauge:
		return Gauges
	case stat == logline.StoreRates, stat == logline.PutLatency:
		return StoreLog
	case stat == logline.DailyTotals:
		return BrokerLog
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
		if before != nil && !p.shape.partial && !before.endsCut && p.first.Wall-before.last.Wall <= lateStamp {
			p.walls.From = min(p.walls.From, before.walls.To)
		}
		if before == nil || p.last.Wall > before.last.Wall {
			latest[p.family] = p
		}
	}
}

// storeRanThrough reports whether RocketMQ's store.log has lines for all of a hole in its stats.log.
func (s *Source) storeRanThrough(hole when.Range) bool {
	return !s.Engine && len(s.Running(StoreLog).Holes(hole)) == 0
}

func (r *stretch) isStores() bool { return r.segments[0].family == StoreLog }

func (s *Stat) isBrokers() bool { return catalog.IsBrokers(s.Name) }

// hasHostsStats reports whether a writer has stats that are neither RocketMQ's nor Storm's.
func (w *writer) hasHostsStats() bool {
	return !w.storm && slices.ContainsFunc(slices.Collect(maps.Keys(w.stats)), func(s *Stat) bool { return !s.isBrokers() })
}

// LikelyZone returns the zone of a stat's stamps that name none. engine says that other
// lines have shown this engine to write the log.
func (s *Stat) LikelyZone(engine bool) (zone *time.Location, name string) {
	return likelyZone(engine || !s.isBrokers())
}

func likelyZone(engine bool) (zone *time.Location, name string) {
	if engine {
		return time.Local, "this machine's zone"
	}
	return time.FixedZone("GMT+8", 8*3600), "RocketMQ's GMT+8"
}
