package timeline_test

import (
	"math/rand/v2"
	"testing"
	"time"
	_ "time/tzdata" // the tests name zones that a machine may lack

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/internal/wire"
)

const (
	tick = 10 * time.Second
	day  = 24 * time.Hour
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func zone(t testing.TB, name string) *time.Location {
	t.Helper()
	loc, err := time.LoadLocation(name)
	require.NoError(t, err)
	return loc
}

func parse(t testing.TB, stamp string) time.Time {
	t.Helper()
	at, err := time.Parse(time.RFC3339Nano, stamp)
	require.NoError(t, err)
	return at
}

// sampler drives a timeline as the engine does.
type sampler struct {
	*timeline.Timeline
	every    time.Duration
	now      timeline.Instant
	finished []timeline.View
	onTick   func()
}

// start returns a sampler in the zone of at.
func start(at time.Time, every time.Duration) *sampler {
	now := timeline.Instant{Wall: at}
	return &sampler{Timeline: timeline.New(every, at.Location(), now), every: every, now: now, onTick: func() {}}
}

// move moves both clocks, and makes a tick if one is due.
func (s *sampler) move(wall, mono time.Duration) {
	s.now = timeline.Instant{Wall: s.now.Wall.Add(wall), Mono: s.now.Mono + mono}
	if s.Reached(s.now.Wall) {
		s.finished = append(s.finished, s.Advance(s.now)...)
		s.onTick()
	}
}

// run lets time pass, with every tick on time.
func (s *sampler) run(d time.Duration) {
	for d > 0 {
		next := min(d, s.Due().Sub(s.now.Wall))
		s.move(next, next)
		d -= next
	}
}

// wander runs on time, misses ticks or steps the clock.
func (s *sampler) wander(random *rand.Rand) {
	lengths := []time.Duration{time.Minute, 5 * time.Minute, 2 * time.Hour, 30 * time.Hour}
	d := time.Duration(random.Int64N(int64(lengths[random.IntN(len(lengths))])))
	switch random.IntN(8) {
	case 0:
		s.move(d, 0)
	case 1:
		s.move(-d, 0)
	case 2, 3:
		s.move(d, d)
	default:
		s.run(d % (4 * time.Minute))
	}
}

func (s *sampler) stop() {
	s.finished = append(s.finished, s.Stop(s.now)...)
	s.onTick()
}

func (s *sampler) encode() []byte {
	var w wire.Writer
	s.Encode(&w)
	return w.Buf
}

// resume returns the next run, which begins at the given time and in its zone.
func (s *sampler) resume(t testing.TB, at time.Time) *sampler {
	t.Helper()
	next, r := start(at, s.every), wire.NewReader(s.encode())
	next.Decode(r)
	require.NoError(t, r.Done())
	next.Resume(next.now, func(v timeline.View) { next.finished = append(next.finished, v) })
	return next
}

func (s *sampler) view(w timeline.Window) timeline.View { return s.View(w, s.now) }

var windowNames = map[timeline.Window]string{timeline.LastMinute: "minute", timeline.LastHour: "hour", timeline.LastDay: "day"}

// take returns the windows that have finished since the last call, as text.
func (s *sampler) take() (all []string) {
	for _, v := range s.finished {
		all = append(all, windowNames[v.Window]+" "+describe(v))
	}
	s.finished = nil
	return all
}

func describe(v timeline.View) string {
	text := v.Start.Format("2 15:04:05") + " to " + v.End.Format("2 15:04:05") + ", " + v.Elapsed.String()
	if v.Partial() {
		text += " of " + v.Nominal.String()
	}
	return text
}

func eachSeed(t *testing.T, test func(t *testing.T, random *rand.Rand, s *sampler)) {
	zones := []string{"UTC", "America/New_York", "Asia/Kathmandu", "Australia/Lord_Howe"}
	ticks := []time.Duration{tick, 3 * time.Second, 4 * time.Second, 20 * time.Second, time.Minute}
	for seed := range len(zones) * len(ticks) {
		name, every := zones[seed%len(zones)], ticks[seed%len(ticks)]
		t.Run(name+" "+every.String(), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			test(t, random, start(noon.Add(time.Duration(random.Int64N(int64(day)))).In(zone(t, name)), every))
		})
	}
}
