// Package when deals with the times in a log and those that people type.
//
// A wall time is a clock reading, in seconds from 1970-01-01 00:00 on that
// clock. An instant is a Unix time.
package when

import (
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Windows and small containers have no zone files.
)

var offsetForm = regexp.MustCompile(`^(?:GMT|UTC)?([+-])(\d\d?)(?::?([0-5]\d))?$`)

// Zone reads a zone's name, "local", or an offset such as +08:00 or GMT+8.
func Zone(name string) (*time.Location, error) {
	switch upper := strings.ToUpper(name); upper {
	case "LOCAL":
		return time.Local, nil
	case "UTC", "Z", "GMT":
		return time.UTC, nil
	default:
		if m := offsetForm.FindStringSubmatch(upper); m != nil {
			hours, _ := strconv.Atoi(m[2])
			minutes, _ := strconv.Atoi(m[3]) // Left out, they are 0.
			offset := hours*3600 + minutes*60
			if m[1] == "-" {
				offset = -offset
			}
			if hours <= 14 {
				return time.FixedZone(name, offset), nil
			}
		}
	}
	loc, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("unknown zone %q: use a name such as Europe/Berlin, an offset such as +08:00, UTC or local", name)
	}
	return loc, nil
}

// Change is a moment at which a zone sets its clocks forward or back.
type Change struct {
	At int64
	// Before and After are offsets in seconds east of UTC.
	Before, After int64
}

// Back reports whether the clocks go back.
func (c Change) Back() bool { return c.After < c.Before }

// Walls returns the wall times, from lo up to hi, that come twice or never.
func (c Change) Walls() (lo, hi int64) {
	return c.At + min(c.Before, c.After), c.At + max(c.Before, c.After)
}

// ChangeNear returns the change in loc within about a day of a wall time. If
// there is none, Before and After are both the offset in force.
func ChangeNear(loc *time.Location, wall int64) (Change, bool) {
	const day = 86400
	early := time.Unix(wall-day, 0).In(loc)
	_, before := early.Zone()
	_, after := time.Unix(wall+day, 0).In(loc).Zone()
	_, at := early.ZoneBounds()
	return Change{At: at.Unix(), Before: int64(before), After: int64(after)}, before != after
}

// Instant returns the moment of a wall time near c. Of one that comes twice it
// returns the first or the second, and for one that is skipped, c.At.
func (c Change) Instant(wall int64, second bool) int64 {
	switch lo, hi := c.Walls(); {
	case wall < lo:
		return wall - c.Before
	case wall >= hi:
		return wall - c.After
	case !c.Back():
		return c.At
	case second:
		return wall - c.After
	}
	return wall - c.Before
}

// ZoneWith returns a zone whose clocks change as given, in order, and at no other time.
func ZoneWith(name string, changes []Change) *time.Location {
	// Package time makes such a zone only from a file in the format of RFC 8536. That has an
	// empty block for old readers, and then the times, the offset after each, and the offsets.
	offsets := []int64{changes[0].Before}
	var times, indexes, records []byte
	for _, c := range changes {
		if !slices.Contains(offsets, c.After) {
			offsets = append(offsets, c.After)
		}
		times, indexes = binary.BigEndian.AppendUint64(times, uint64(c.At)), append(indexes, byte(slices.Index(offsets, c.After)+1))
	}
	// The first record is for the time before all changes, and none may refer to it.
	for _, offset := range append(offsets[:1:1], offsets...) {
		records = append(binary.BigEndian.AppendUint32(records, uint32(offset)), 0, 0)
	}
	head := append([]byte("TZif2"), make([]byte, 39)...)
	file := append(slices.Clone(head), head[:32]...)
	for _, count := range []int{len(changes), len(offsets) + 1, 1} {
		file = binary.BigEndian.AppendUint32(file, uint32(count))
	}
	zone, err := time.LoadLocationFromTZData(name, slices.Concat(file, times, indexes, records, []byte{0}))
	if err != nil { // It takes at most 255 offsets.
		return time.FixedZone(name, int(offsets[0]))
	}
	return zone
}

// ChangingZones returns one zone for each rule of daylight saving that is or
// lately was in use. A log names no zone, so a jump in its stamps is checked
// against these.
var ChangingZones = sync.OnceValue(func() (zones []*time.Location) {
	for _, name := range strings.Fields(`
		America/New_York Europe/Berlin Europe/London Europe/Helsinki Australia/Sydney Pacific/Auckland
		America/Santiago Africa/Cairo Asia/Jerusalem Asia/Beirut Asia/Gaza Africa/Casablanca America/Havana
		Atlantic/Azores America/Nuuk Europe/Chisinau Australia/Lord_Howe Pacific/Chatham Pacific/Easter
		America/Asuncion America/Mexico_City America/Sao_Paulo Asia/Tehran Asia/Amman`) {
		if loc, err := time.LoadLocation(name); err == nil {
			zones = append(zones, loc)
		}
	}
	return zones
})
