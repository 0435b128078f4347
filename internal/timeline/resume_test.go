package timeline_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/internal/wire"
)

// stopped returns a run from noon to 12:20:05.
func stopped() *sampler {
	s := start(noon, tick)
	s.run(20*time.Minute + 5*time.Second)
	s.stop()
	return s
}

func TestResume(t *testing.T) {
	const hour, today = "hour 1 12:00:00 to 1 13:00:00, 20m5s of 1h0m0s", "day 1 12:00:00 to 2 00:00:00, 20m5s of 24h0m0s"
	for name, c := range map[string]struct {
		at                 string
		finished           []string
		thisHour, lastHour string
		down               time.Duration
	}{
		"within the hour": {"2026-03-01T12:30:05Z", nil,
			"1 12:00:00 to 1 12:30:05, 20m5s", "1 12:30:05 to 1 12:30:05, 0s", 10 * time.Minute},
		"as the hour ends": {"2026-03-01T13:00:00Z", []string{hour},
			"1 13:00:00 to 1 13:00:00, 0s", "1 12:00:00 to 1 13:00:00, 20m5s of 1h0m0s", 39*time.Minute + 55*time.Second},
		"hours later": {"2026-03-01T15:20:05Z", []string{hour},
			"1 15:20:05 to 1 15:20:05, 0s", "1 14:00:00 to 1 15:00:00, 0s of 1h0m0s", 3 * time.Hour},
		"days later": {"2026-03-04T12:20:05Z", []string{hour, today},
			"4 12:20:05 to 4 12:20:05, 0s", "4 11:00:00 to 4 12:00:00, 0s of 1h0m0s", 3 * day},
		"with the clock set back": {"2026-03-01T12:10:00Z", nil,
			"1 12:00:00 to 1 12:10:00, 20m5s", "1 12:10:00 to 1 12:10:00, 0s", 0},
		"in a zone where neither ends as before": {"2026-03-01T17:55:05+05:30",
			[]string{"hour 1 17:30:00 to 1 17:50:05, 20m5s of 1h0m0s", "day 1 17:30:00 to 1 17:50:05, 20m5s of 24h0m0s"},
			"1 17:55:05 to 1 17:55:05, 0s", "1 17:30:00 to 1 17:50:05, 20m5s of 1h0m0s", 5 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			before := stopped()
			s := before.resume(t, parse(t, c.at))
			assert.Equal(t, c.finished, s.take())
			assert.Equal(t, c.thisHour, describe(s.view(timeline.ThisHour)))
			assert.Equal(t, c.lastHour, describe(s.view(timeline.LastHour)))
			assert.Equal(t, before.Age()+c.down, s.Age())
			assert.Zero(t, s.view(timeline.SinceStart).Elapsed+s.view(timeline.ThisMinute).Elapsed)

			s.Resume(s.now, func(v timeline.View) { t.Errorf("finished twice: %s", describe(v)) })
		})
	}
}

func TestResumeAfterACrashDropsTheOpenMinute(t *testing.T) {
	crashed := start(noon, tick)
	crashed.run(30 * time.Second)
	s := crashed.resume(t, noon.Add(40*time.Second))
	s.run(20 * time.Second)
	assert.Equal(t, []string{"minute 1 12:00:40 to 1 12:01:00, 20s of 1m0s"}, s.take())
	assert.Equal(t, 50*time.Second, s.view(timeline.ThisHour).Elapsed)
}

func TestResumeWithTheClockSetBackRepeatsNoHour(t *testing.T) {
	before := start(noon, tick)
	before.run(time.Hour + time.Minute)
	before.stop()
	s := before.resume(t, noon.Add(58*time.Minute))
	s.run(62 * time.Minute)
	hours := slices.DeleteFunc(s.take(), func(text string) bool { return text[0] != 'h' })
	assert.Equal(t, []string{"hour 1 13:00:00 to 1 14:00:00, 1h3m0s of 1h0m0s"}, hours)
}

func TestRestartsLoseNoRunningTime(t *testing.T) {
	eachSeed(t, func(t *testing.T, random *rand.Rand, s *sampler) {
		var all time.Duration
		var finished []timeline.View
		for range 30 {
			s = s.resume(t, s.now.Wall.Add(time.Duration(random.Int64N(int64(3*day)))>>random.IntN(16)-time.Minute))
			for range random.IntN(8) {
				s.wander(random)
			}
			s.stop()
			all, finished = all+s.now.Mono, append(finished, s.finished...)
		}
		ran := map[timeline.Window]time.Duration{}
		for _, v := range append(finished, s.Abandon()...) {
			ran[v.Window] += v.Elapsed
		}
		assert.Equal(t, map[timeline.Window]time.Duration{timeline.LastMinute: all, timeline.LastHour: all, timeline.LastDay: all}, ran)
	})
}

func TestDecodeGivesWhatWasEncoded(t *testing.T) {
	eachSeed(t, func(t *testing.T, random *rand.Rand, s *sampler) {
		s.run(time.Minute)
		for range 50 {
			s.wander(random)
			decoded, r := start(s.now.Wall, s.every), wire.NewReader(s.encode())
			decoded.Decode(r)
			require.NoError(t, r.Done())
			require.Equal(t, s.encode(), decoded.encode())
			require.Equal(t, s.Age(), decoded.Age())
			require.Equal(t, s.Open(), decoded.Open())
			for w := timeline.TrailingMinute; w <= timeline.LastDay; w++ {
				if want := s.View(w, s.Last()); want.Slots != 0 {
					got := decoded.View(w, decoded.Last())
					require.True(t, want.Slots == got.Slots && describe(want) == describe(got), "want %+v, got %+v", want, got)
				}
			}
		}
	})
}

func decode(data []byte) (*sampler, error) {
	s, r := start(noon.Add(time.Hour), tick), wire.NewReader(data)
	s.Decode(r)
	return s, r.Done()
}

func TestDecodeRefusesWhatIsOutOfRange(t *testing.T) {
	type fields struct {
		tick, opened int64
		at           time.Time
		age, elapsed time.Duration
		head         uint64
	}
	for want, change := range map[string]func(*fields){
		"":                             func(*fields) {},
		"a time is out of range":       func(f *fields) { f.at = noon.AddDate(200, 0, 0) },
		"the clock is out of range":    func(f *fields) { f.age = -1 },
		"a ring's head is outside it":  func(f *fields) { f.head = 2 },
		"a slot is out of range":       func(f *fields) { f.opened = f.tick + 1 },
		"an open slot was never begun": func(f *fields) { f.opened = 0 },
	} {
		f := fields{tick: 5, opened: 5, at: noon, age: time.Minute, elapsed: tick}
		change(&f)
		var w wire.Writer // as docs/history-file.md has it
		w.Int(f.tick)
		w.Time(f.at)
		w.Int(int64(f.age))
		for range 5 {
			w.Uint(f.head)
			w.Bool(true)
			w.Time(noon)
		}
		for range timeline.Slots {
			if w.Int(f.opened); f.opened != 0 {
				w.Int(0)
				w.Time(noon)
				w.Time(noon)
				w.Int(int64(f.elapsed))
			}
		}
		if _, err := decode(w.Buf); want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, want)
		}
	}
}

func TestDamagedEncodingsAreRefusedOrWork(t *testing.T) {
	whole, random := stopped().encode(), rand.New(rand.NewPCG(1, 0))
	accepted := 0
	for i := range whole {
		_, err := decode(whole[:i])
		require.Error(t, err, "cut to %d bytes", i)

		damaged := slices.Clone(whole)
		damaged[i] ^= 1 << random.IntN(8)
		s, err := decode(damaged)
		if err != nil {
			continue
		}
		accepted++
		s.Resume(s.now, func(timeline.View) {})
		s.run(2 * time.Minute)
		require.Equal(t, time.Minute, s.view(timeline.LastMinute).Elapsed, "with byte %d changed", i)
	}
	assert.Positive(t, accepted)
}
