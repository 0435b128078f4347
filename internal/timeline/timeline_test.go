package timeline_test

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/timeline"
)

func TestFinishedWindows(t *testing.T) {
	for name, c := range map[string]struct {
		from time.Duration // after noon
		do   func(*sampler)
		want []string
	}{
		"a start within a minute": {25 * time.Second, func(s *sampler) { s.run(100 * time.Second) }, []string{
			"minute 1 12:00:25 to 1 12:01:00, 35s of 1m0s", "minute 1 12:01:00 to 1 12:02:00, 1m0s",
		}},
		"midnight, finest first": {12*time.Hour - time.Minute, func(s *sampler) { s.run(time.Minute) }, []string{
			"minute 1 23:59:00 to 2 00:00:00, 1m0s", "hour 1 23:59:00 to 2 00:00:00, 1m0s of 1h0m0s", "day 1 23:59:00 to 2 00:00:00, 1m0s of 24h0m0s",
		}},
		"a tick a second late": {0, func(s *sampler) { s.move(61*time.Second, 61*time.Second); s.run(59 * time.Second) }, []string{
			"minute 1 12:00:00 to 1 12:01:00, 1m1s", "minute 1 12:01:00 to 1 12:02:00, 59s",
		}},
		"missed ticks": {0, func(s *sampler) { s.move(150*time.Minute+5*time.Second, 150*time.Minute+5*time.Second) }, []string{
			"minute 1 12:00:00 to 1 14:30:00, 2h30m5s of 1m0s", "hour 1 12:00:00 to 1 14:00:00, 2h30m5s of 1h0m0s",
		}},
		"a step forward": {0, func(s *sampler) { s.run(20 * time.Second); s.move(5*time.Minute, 0) }, []string{
			"minute 1 12:00:00 to 1 12:05:00, 20s of 1m0s",
		}},
		"a small step back": {0, func(s *sampler) { s.run(65 * time.Second); s.move(-15*time.Second, 0); s.run(70 * time.Second) }, []string{
			"minute 1 12:00:00 to 1 12:01:00, 1m0s", "minute 1 12:01:00 to 1 12:02:00, 1m15s of 1m0s",
		}},
		"a large step back": {0, func(s *sampler) { s.run(20 * time.Second); s.move(-30*time.Minute, 0); s.run(40 * time.Second) }, []string{
			"minute 1 11:30:00 to 1 11:31:00, 1m0s",
		}},
		"a monotonic clock that goes back": {0, func(s *sampler) { s.move(time.Minute, -time.Hour) }, []string{
			"minute 1 12:00:00 to 1 12:01:00, 0s of 1m0s",
		}},
		"a stop": {0, func(s *sampler) { s.run(23 * time.Second); s.stop(); s.finished = append(s.finished, s.Abandon()...) }, []string{
			"minute 1 12:00:00 to 1 12:00:23, 23s of 1m0s", "hour 1 12:00:00 to 1 12:00:23, 23s of 1h0m0s", "day 1 12:00:00 to 1 12:00:23, 23s of 24h0m0s",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(noon.Add(c.from), tick)
			c.do(s)
			assert.Equal(t, c.want, s.take())
		})
	}
}

func TestDaysOnWhichClocksChangeAreWhole(t *testing.T) {
	for midnight, hours := range map[string]int{"2026-03-08T00:00:00-05:00": 23, "2026-11-01T00:00:00-04:00": 25} {
		s, length := start(parse(t, midnight).In(zone(t, "America/New_York")), time.Minute), time.Duration(hours)*time.Hour
		s.run(length)
		count := map[timeline.Window]int{}
		for _, v := range s.finished {
			require.False(t, v.Partial(), describe(v))
			count[v.Window]++
		}
		assert.Equal(t, map[timeline.Window]int{timeline.LastMinute: 60 * hours, timeline.LastHour: hours, timeline.LastDay: 1}, count)
		assert.Equal(t, length, s.view(timeline.LastDay).Nominal)
		assert.Equal(t, length, s.view(timeline.TrailingDay).Elapsed)
	}
}

func TestViews(t *testing.T) {
	s := start(noon, tick)
	assert.Zero(t, s.view(timeline.LastMinute).Slots|s.view(timeline.TrailingDay).Slots, "before the first tick")
	s.run(2*day + 25*time.Minute + 34*time.Second)
	for w, want := range map[timeline.Window]string{
		timeline.SinceStart:     "1 12:00:00 to 3 12:25:34, 48h25m34s",
		timeline.SinceTick:      "3 12:25:30 to 3 12:25:34, 4s",
		timeline.ThisMinute:     "3 12:25:00 to 3 12:25:34, 34s",
		timeline.ThisHour:       "3 12:00:00 to 3 12:25:34, 25m34s",
		timeline.ThisDay:        "3 00:00:00 to 3 12:25:34, 12h25m34s",
		timeline.TrailingMinute: "3 12:24:30 to 3 12:25:30, 1m0s",
		timeline.TrailingHour:   "3 11:30:00 to 3 12:25:30, 55m30s",
		timeline.TrailingDay:    "2 13:00:00 to 3 12:25:30, 23h25m30s",
		timeline.LastMinute:     "3 12:24:00 to 3 12:25:00, 1m0s",
		timeline.LastHour:       "3 11:00:00 to 3 12:00:00, 1h0m0s",
		timeline.LastDay:        "2 00:00:00 to 3 00:00:00, 24h0m0s",
		timeline.Period:         "3 12:25:34 to 3 12:25:34, 0s",
	} {
		v := s.view(w)
		assert.Equal(t, want, describe(v), "window %d", w)
		assert.Equal(t, w <= timeline.ThisDay, v.Live, "window %d", w)
	}

	s.stop()
	s.now.Mono += time.Hour
	assert.Equal(t, 48*time.Hour+25*time.Minute+34*time.Second, s.view(timeline.SinceStart).Elapsed, "the running time has ended")
}

func TestTrailingMinuteForEachTick(t *testing.T) {
	for seconds, slots := range map[time.Duration]int{1: 6, 2: 6, 3: 5, 4: 5, 5: 6, 6: 5, 10: 6, 12: 5, 15: 4, 20: 3, 30: 2, 60: 1} {
		s := start(noon, seconds*time.Second)
		s.run(3 * time.Minute)
		assert.Equal(t, "1 12:02:00 to 1 12:03:00, 1m0s", describe(s.view(timeline.TrailingMinute)), "a tick of %d s", seconds)
		assert.Len(t, s.History(timeline.TrailingMinute), slots, "a tick of %d s", seconds)
	}
}

func TestTrailingWindowsLeaveOutWhatAPauseMadeOld(t *testing.T) {
	s := start(noon, tick)
	s.run(time.Hour)
	s.move(2*time.Hour, 2*time.Hour)
	assert.Equal(t, "1 13:00:00 to 1 15:00:00, 2h0m0s", describe(s.view(timeline.TrailingMinute)), "the newest slot counts however long")
	s.run(20 * time.Second)
	assert.Equal(t, "1 15:00:00 to 1 15:00:20, 20s", describe(s.view(timeline.TrailingMinute)))
	assert.Equal(t, "1 15:00:00 to 1 15:00:20, 20s", describe(s.view(timeline.TrailingHour)))
	assert.Equal(t, "1 12:00:00 to 1 15:00:20, 3h0m20s", describe(s.view(timeline.TrailingDay)))
}

func TestTrailingWindowsReachOverSlotsThatStepsMadeLong(t *testing.T) {
	s := start(noon, tick)
	for range 15 {
		s.run(5 * time.Minute)
		s.move(-5*time.Minute, 0)
	}
	s.run(10*time.Minute + 20*time.Second)
	assert.Equal(t, 85*time.Minute+20*time.Second, s.view(timeline.TrailingHour).Elapsed, "it covers the trailing minute")

	s = start(noon.Add(12*time.Hour), time.Minute)
	s.run(40 * time.Minute)
	s.move(-30*time.Minute, 0)
	s.run(23*time.Hour + 40*time.Minute)
	assert.Equal(t, day+20*time.Minute, s.view(timeline.TrailingDay).Elapsed, "it covers today")
}

func TestEachKindOfWindowCoversTheRunningTimeOnce(t *testing.T) {
	eachSeed(t, func(t *testing.T, random *rand.Rand, s *sampler) {
		for range 200 {
			s.wander(random)
		}
		s.stop()
		ran := map[timeline.Window]time.Duration{}
		for _, v := range append(s.finished, s.Abandon()...) {
			require.False(t, v.Start.After(v.End), describe(v))
			ran[v.Window] += v.Elapsed
		}
		all := s.now.Mono
		assert.Equal(t, map[timeline.Window]time.Duration{timeline.LastMinute: all, timeline.LastHour: all, timeline.LastDay: all}, ran)
		assert.Equal(t, all, s.Age())
	})
}

func TestTrailingWindowsNestAndAreTheirHistory(t *testing.T) {
	eachSeed(t, func(t *testing.T, random *rand.Rand, s *sampler) {
		for range 200 {
			s.wander(random)
			var shorter time.Duration
			for w := timeline.TrailingMinute; w <= timeline.TrailingDay; w++ {
				var sum timeline.View
				for _, slot := range s.History(w) {
					require.Zero(t, sum.Slots&slot.Slots)
					sum.Slots, sum.Elapsed, sum.End = sum.Slots|slot.Slots, sum.Elapsed+slot.Elapsed, slot.End
				}
				v := s.view(w)
				require.True(t, v.Slots == sum.Slots && v.Elapsed == sum.Elapsed && (v.Slots == 0 || v.End.Equal(sum.End)), "%+v is not %+v", v, sum)
				require.GreaterOrEqual(t, v.Elapsed, shorter, "window %d", w)
				shorter = v.Elapsed
			}
		}
		assert.Empty(t, s.History(timeline.LastHour))
	})
}

// key stores its figures as the engine's keys do. Only a write clears its slots.
type key struct {
	tick  int64
	slots [timeline.Slots]time.Duration
}

func (k *key) add(s *sampler, d time.Duration) {
	for i := range s.Reused(timeline.AllSlots, k.tick).Each() {
		k.slots[i] = 0
	}
	k.tick = s.Tick()
	for i := range s.Heads().Each() {
		k.slots[i] += d
	}
}

func (k *key) sum(s *sampler, slots timeline.Mask) (sum time.Duration) {
	for i := range (slots &^ s.Reused(slots, k.tick)).Each() {
		sum += k.slots[i]
	}
	return sum
}

// A key that records the running time must give each window's. One that is
// written seldom must read like one that is given zeros in between.
func TestReusedSlotsHoldNothing(t *testing.T) {
	eachSeed(t, func(t *testing.T, random *rand.Rand, s *sampler) {
		var clock, seldom, always key
		var recorded time.Duration
		onTick := func() {
			clock.add(s, s.now.Mono-recorded)
			recorded = s.now.Mono
			var d time.Duration
			if random.IntN(40) == 0 {
				d = 1 + time.Duration(random.IntN(1000))
				seldom.add(s, d)
			}
			always.add(s, d)
		}
		for range 200 {
			s.onTick = onTick
			if s.wander(random); random.IntN(20) == 0 {
				s.stop()
				s, recorded = s.resume(t, s.now.Wall.Add(time.Duration(random.Int64N(int64(day)))>>random.IntN(12))), 0
			}
			for w := timeline.ThisMinute; w <= timeline.LastDay; w++ {
				v := s.View(w, s.Last())
				require.Equal(t, v.Elapsed, clock.sum(s, v.Slots), "window %d", w)
				require.Equal(t, always.sum(s, v.Slots), seldom.sum(s, v.Slots), "window %d", w)
			}
			require.Zero(t, s.Reused(timeline.Total, 0))
		}
	})
}

func TestBeforeIsTheWindowThatFinishedBefore(t *testing.T) {
	s := start(noon, tick)
	s.run(2 * time.Minute)
	s.stop()
	require.Len(t, s.finished, 3)
	assert.Equal(t, s.finished[0].Slots, s.finished[1].Before)
	assert.Zero(t, s.finished[2].Before, "a stub of a window cannot show that a key went quiet")
}

func TestOpen(t *testing.T) {
	s := start(noon, tick)
	s.run(time.Hour)
	assert.Equal(t, s.view(timeline.ThisDay).Slots, s.Open(), "as an hour ends")
	s.run(5 * time.Second)
	s.move(tick, tick)
	assert.Equal(t, 4, bits.OnesCount64(uint64(s.Open())), "all but the finest ring, whose slot has ended")
	assert.Zero(t, s.Open()&(s.view(timeline.LastMinute).Slots|s.view(timeline.LastHour).Slots))
	assert.Equal(t, s.view(timeline.ThisHour).Slots, s.Newest(s.view(timeline.TrailingDay).Slots))
}

func TestMask(t *testing.T) {
	m := 1<<3 | 1<<40 | timeline.Total
	assert.Equal(t, []int{3, 40, timeline.Slots}, slices.Collect(m.Each()))
	assert.Equal(t, []int{3, timeline.Slots}, []int{m.First(), m.Last()})
}
