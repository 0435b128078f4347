package manager

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/statroll/statroll/internal/timeline"
)

// Options sets up a manager. The zero value is ready to use.
type Options struct {
	// Location is where hours and days end, and the zone of stamps. The default
	// is the local zone.
	Location *time.Location
	// HistoryFile carries the hour and the day in progress into the next run. It
	// is written every minute and on Close. While an earlier process still has it,
	// the manager works as usual, and adds that one's figures within a tick of its
	// end. Its folder is made if need be. If it names some other kind of file, the
	// manager warns, leaves that alone and runs without history. The default is none.
	HistoryFile string
	// Tick is how often keys are sampled. It divides a minute and is at least a
	// millisecond. The default is 10 seconds.
	Tick time.Duration
	// Source says where reports come from, under names such as "host" and
	// "cluster". Every report carries it.
	Source map[string]string
	// Clock replaces the system's clock.
	Clock Clock
	// Logger gets the engine's own warnings, on a goroutine of their own. The
	// default is [slog.Default].
	Logger *slog.Logger
}

// Clock tells the time, and must be quick and safe for concurrent use. The real
// and the mock clock of github.com/benbjohnson/clock both satisfy it. Rates use
// the monotonic reading of Now, if it has one.
type Clock interface {
	Now() time.Time
	After(d time.Duration) <-chan time.Time
}

func (o Options) withDefaults() (Options, error) {
	o.Tick = cmp.Or(o.Tick, 10*time.Second)
	if o.Tick < time.Millisecond || time.Minute%o.Tick != 0 {
		return o, fmt.Errorf("statroll: option Tick is %v, but must divide a minute and be at least 1ms", o.Tick)
	}
	o.Location = cmp.Or(o.Location, time.Local)
	o.Source = maps.Clone(o.Source)
	if o.Clock == nil {
		o.Clock = clock.New()
	}
	return o, nil
}

// instants returns a reader of both of the options' clocks.
func (o Options) instants() func() timeline.Instant {
	origin := o.Clock.Now()
	return func() timeline.Instant {
		now := o.Clock.Now()
		return timeline.Instant{Wall: now.Round(0), Mono: now.Sub(origin)}
	}
}
