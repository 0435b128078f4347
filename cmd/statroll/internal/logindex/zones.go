package logindex

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// sampleZone keeps enough of a writer's stamps with an offset to tell its zone by: one a
// day, each change, and the latest.
func (w *writer) sampleZone(stamp logline.Stamp) {
	if !stamp.Zoned {
		return
	}
	n := len(w.offsets)
	if n >= 2 && w.offsets[n-1].Offset == w.offsets[n-2].Offset && stamp.Offset == w.offsets[n-1].Offset && stamp.Wall/86400 == w.offsets[n-2].Wall/86400 {
		n--
	}
	w.offsets = append(w.offsets[:n], stamp)
}

// zoneOf returns the zone that the stamps of some writers name, or nil. mixed says that
// they name several at once, of which it takes the first.
func zoneOf(writers []*writer) (zone *time.Location, mixed bool) {
	var stamps []logline.Stamp
	for _, w := range writers {
		stamps = append(stamps, w.offsets...)
	}
	if len(stamps) == 0 {
		return nil, false
	}
	first := stamps[0].Offset
	slices.SortStableFunc(stamps, func(a, b logline.Stamp) int { return cmp.Compare(a.Instant(), b.Instant()) })
	// An offset that another has within days of it, and on its far side, is no change of the clocks.
	const settled = 7 * 86400
	var changes []when.Change
	lastSeen := make(map[int32]int64)
	for i, stamp := range stamps {
		if seen, ok := lastSeen[stamp.Offset]; i > 0 && stamp.Offset != stamps[i-1].Offset {
			mixed = mixed || ok && stamp.Instant()-seen < settled || stamp.Instant() == stamps[i-1].Instant()
			changes = append(changes, when.Change{At: stamp.Instant(), Before: int64(stamps[i-1].Offset), After: int64(stamp.Offset)})
		}
		lastSeen[stamp.Offset] = stamp.Instant()
	}
	if mixed && len(writers) > 1 {
		zone, _ = zoneOf(writers[slices.IndexFunc(writers, func(w *writer) bool { return len(w.offsets) > 0 }):][:1])
		return zone, true
	}
	name := "UTC" + time.Unix(stamps[len(stamps)-1].Instant(), 0).In(time.FixedZone("", int(stamps[len(stamps)-1].Offset))).Format("-07:00")
	if i := slices.IndexFunc(writers, func(w *writer) bool { return strings.Contains(w.zoneName, "/") }); i >= 0 {
		name = writers[i].zoneName
	}
	if name = strings.TrimSuffix(name, "+00:00"); mixed || len(changes) == 0 {
		return time.FixedZone(name, int(first)), mixed
	}
	return when.ZoneWith(name, changes), false
}

// resolveZones sets the zone of the answer, and for each source that of the stamps which
// name none.
func (l *Log) resolveZones() {
	q := &l.query
	l.ZoneKnown = q.LogZone != nil || q.Zone != nil
	if l.Zone = cmp.Or(q.Zone, q.LogZone); l.Zone == nil {
		var all []*writer
		for _, s := range l.Sources {
			all = append(all, s.writers...)
		}
		var mixed bool
		if l.Zone, mixed = zoneOf(all); mixed {
			q.Note(fmt.Sprintf("the stamps name different zones, and times are shown in %s; --zone chooses another", l.Zone))
		}
		if l.zoneNamed = l.Zone != nil; !l.zoneNamed {
			l.Zone = l.guessZone()
		}
	}
	for _, s := range l.Sources {
		// A collector's stamps say nothing of the zone in which the server writes its own.
		own, _ := zoneOf(slices.DeleteFunc(slices.Clone(s.writers), func(w *writer) bool { return !w.namesZone }))
		declared := slices.ContainsFunc(s.writers, func(w *writer) bool { return w.run != "" })
		switch {
		case own != nil && (declared || q.LogZone == nil):
			s.zone = own
		case !l.ZoneKnown:
			s.zone = l.Zone
		case q.LogZone != nil:
			s.zone = q.LogZone
		default:
			s.zone = l.assumeZone(s)
		}
		s.findSecondPasses()
	}
}

// assumeZone returns the zone in which a source most likely wrote, and says so.
func (l *Log) assumeZone(s *Source) *time.Location {
	zone, name := likelyZone(slices.ContainsFunc(s.writers, (*writer).hasHostsStats))
	if slices.ContainsFunc(s.stretches, func(r *stretch) bool { return r.first.Dated && !r.first.Zoned }) {
		l.query.Note(fmt.Sprintf("the stamps of %s name no zone, and are taken to be in %s; --log-zone says otherwise", s.Name, name))
	}
	return zone
}

// offset returns the seconds by which a stamp of r is ahead of UTC.
func (r *stretch) offset(stamp logline.Stamp) int64 {
	if stamp.Zoned {
		return int64(stamp.Offset)
	}
	r = r.main
	change, near := when.ChangeNear(r.source.zone, stamp.Wall)
	if !near {
		return change.Before
	}
	// A writer may stamp the last minute before the change by the old clock.
	if change.Back() && r.after != nil && goesBack(change, r, r.after) && r.last.Wall-stamp.Wall < 86400 {
		return change.Before
	}
	return stamp.Wall - change.Instant(stamp.Wall, r.second && stamp.Wall-r.first.Wall < 86400)
}

func (r *stretch) instant(stamp logline.Stamp) int64 { return stamp.Wall - r.offset(stamp) }
