package logindex

import (
	"slices"
	"time"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// A stamp with no offset jumps where the clocks change. This file finds those jumps in
// lines that come without a header.

// goesBack reports whether the step from the end of a to the start of b is what
// the change leaves in a log.
func goesBack(c when.Change, a, b *stretch) bool {
	lo, hi := c.Walls()
	from, to := a.last.Wall, b.first.Wall
	if a.after == b {
		// The minutes on either side of the change may be missing.
		return lo <= to && from < hi+60
	}
	return a.after == nil && b.before == nil && lo <= to && to <= lo+60 && hi-60 <= from && from < hi+60
}

// findSecondPasses marks the stretches that start after the clocks went back.
func (s *Source) findSecondPasses() {
	for i, r := range s.stretches {
		change, near := when.ChangeNear(s.zone, r.first.Wall)
		lo, hi := change.Walls()
		if !r.first.Dated || r.main != r || !near || !change.Back() || r.first.Wall < lo || r.first.Wall >= hi {
			continue
		}
		switch {
		case r.before != nil && goesBack(change, r.before, r):
			r.second = true
		case r.after != nil && goesBack(change, r, r.after):
		case r.last.Wall >= hi:
			r.second = true
		default:
			r.second = continuesSecondPass(s.stretches[:i], r, lo)
		}
	}
}

// continuesSecondPass places a file that lies wholly inside the repeated hour.
// It goes to the first pass, unless that has got further and the second stops
// just before it. One that continues neither is a copy, and goes with its twin.
func continuesSecondPass(earlier []*stretch, r *stretch, lo int64) bool {
	first, second, twinIsSecond := lo-1, lo-1, false
	for _, e := range earlier[max(0, len(earlier)-maxPerStamp):] {
		if !e.first.Dated || e.main != e || e.isStores() != r.isStores() {
			continue
		}
		if e.second {
			second = max(second, e.last.Wall)
			twinIsSecond = twinIsSecond || e.first == r.first && e.last == r.last
		} else {
			first = max(first, e.last.Wall)
		}
	}
	start := r.first.Wall
	return first > start && (start-lateStamp <= second && second <= start || twinIsSecond)
}

// guessZone returns a zone whose clocks change where the stamps jump, or else
// UTC. Either way stamps show as written, but with the zone a repeated hour is
// no copy and a skipped one no gap.
func (l *Log) guessZone() *time.Location {
	// The jumps between stretches, and between the segments of one.
	type jump struct {
		a, b     *stretch
		from, to int64
	}
	var jumps []jump
	add := func(j jump) {
		if size := max(j.to-j.from, j.from-j.to); size >= 15*60 && size <= 63*60 && len(jumps) < 10_000 {
			jumps = append(jumps, j)
		}
	}
	for _, s := range l.Sources {
		ends := make(map[int64]*stretch)
		for _, r := range s.stretches {
			if end := r.last.Wall + 60; r.after == nil && r.main == r && end-floor(end, 1800) < 120 {
				ends[floor(end, 1800)] = r
			}
		}
		for _, r := range s.stretches {
			start := floor(r.first.Wall, 1800)
			for _, a := range []*stretch{r.before, ends[start+1800], ends[start+3600]} {
				if a != nil && a != r && r.main == r && a.last.Wall > r.first.Wall {
					add(jump{a, r, a.last.Wall, r.first.Wall})
				}
			}
			var last [families]*segment
			for i := range r.segments {
				if p := &r.segments[i]; p.shape.window == logline.Minute {
					if before := last[p.family]; before != nil {
						add(jump{from: before.last.Wall, to: p.first.Wall})
					}
					last[p.family] = p
				}
			}
		}
	}
	if len(jumps) == 0 {
		return time.UTC
	}

	best, most := time.UTC, 0
	for _, zone := range when.ChangingZones() {
		explained := 0
		for _, j := range jumps {
			change, near := when.ChangeNear(zone, j.to)
			lo, hi := change.Walls()
			if near && (j.a != nil && change.Back() && goesBack(change, j.a, j.b) ||
				j.a == nil && !change.Back() && lo-60 <= j.from && j.from <= lo && hi <= j.to && j.to <= hi+60) {
				explained++
			}
		}
		if explained > most && !l.runsThroughChange(zone) {
			best, most = zone, explained
		}
	}
	if most > 0 {
		l.query.Note("the stamps jump where daylight saving begins or ends, and are read so; --log-zone says otherwise")
	}
	return best
}

// runsThroughChange reports whether some log ticks on steadily through a change
// of the zone's clocks, and so cannot be in that zone.
func (l *Log) runsThroughChange(zone *time.Location) bool {
	for _, r := range l.stretches {
		for _, p := range r.segments {
			if p.shape.window != logline.Minute || p.family == Gauges {
				continue
			}
			for wall := p.first.Wall; wall <= p.last.Wall; wall += 86400 {
				change, near := when.ChangeNear(zone, wall)
				if lo, hi := change.Walls(); near && p.first.Wall < lo && p.last.Wall >= hi+60 {
					return true
				}
			}
		}
	}
	return false
}

// comesTwice reports whether clocks that go back may show this time twice. A
// log of hour lines alone has no jump to tell by.
func (l *Log) comesTwice(s *Source, wall int64) bool {
	zones := []*time.Location{s.zone}
	if !l.ZoneKnown && !l.zoneNamed {
		zones = when.ChangingZones()
	}
	return slices.ContainsFunc(zones, func(zone *time.Location) bool {
		change, near := when.ChangeNear(zone, wall)
		lo, hi := change.Walls()
		return near && change.Back() && lo <= wall && wall < hi
	})
}
