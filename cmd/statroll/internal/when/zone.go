// Package when deals with the times in a log and those that people type.
//
// A wall time is a clock reading, in seconds from 1970-01-01 00:00 on that
// clock. An instant is a Unix time.
package when

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Windows and small containers have no zone files.
)

// RocketMQ returns the zone in which RocketMQ writes its stamps.
func RocketMQ() *time.Location { return time.FixedZone("GMT+8", 8*3600) }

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
