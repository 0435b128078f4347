package rings

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/internal/wire"
)

// clock is a timeline that a test moves.
type clock struct {
	*timeline.Timeline
	now timeline.Instant
}

func newClock() *clock {
	now := timeline.Instant{Wall: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)}
	return &clock{timeline.New(10*time.Second, time.UTC, now), now}
}

func (c *clock) pass(d time.Duration) {
	c.now = timeline.Instant{Wall: c.now.Wall.Add(d), Mono: c.now.Mono + d}
	c.Advance(c.now)
}

func TestEveryLayoutHoldsItsLimitsAndNoMore(t *testing.T) {
	line := newClock()
	line.pass(10 * time.Second)
	layouts := 0
	for i := range 9 * 64 {
		r := ringLayout{width: uint8(i / 64), timesBits: uint8(i % 64)}
		if !r.valid() {
			continue
		}
		layouts++
		maxTimes, maxExcess := int64(1)<<r.timesBits-1, int64(1)<<(8*r.width-r.timesBits-1)-1
		for _, excess := range []int64{maxExcess, -maxExcess - 1} {
			p := newPacked(line.Tick(), maxUnit, layout{r, r, r, r, r})
			full, further := figures{maxTimes*maxUnit + excess, maxTimes}, excess>>63|1
			require.Zero(t, p.addToOwn(timeline.AllSlots, full), "%+v", r)
			require.True(t, p.setFine(3, full))
			require.False(t, p.setFine(3, full.plus(figures{maxUnit, 1})) || p.setFine(3, full.plus(figures{further, 0})))
			for _, more := range []figures{{maxUnit, 1}, {further, 0}, {-maxUnit, -1}, {1 << 62, 0}, {0, 1 << 32}} {
				require.Equal(t, timeline.Mask(1<<7), p.addToOwn(1<<7, more), "%+v takes %+v", r, more)
			}
			for slot := range timeline.Slots {
				if p.slot(slot) != full {
					t.Fatalf("%+v, slot %d: %+v, want %+v", r, slot, p.slot(slot), full)
				}
			}
		}
	}
	require.Equal(t, 6+14+22+5*30, layouts)
}

func TestPackedSlotsGrowWithoutLosingAnything(t *testing.T) {
	widths := map[uint8]bool{}
	for seed := range uint64(200) {
		rng, line := rand.New(rand.NewPCG(seed, 3)), newClock()
		var c Counter
		var plain wideSlots
		amount := rng.Int64N(1 << rng.IntN(34))
		for step := range 80 {
			line.pass([]time.Duration{10 * time.Second, time.Minute, time.Hour}[rng.IntN(3)])
			times := rng.Int64N(1 << rng.IntN(1+step/3))
			f := figures{times*amount + (rng.Int64N(3)-1)<<rng.IntN(1+step*int(seed%3)/3)*int64(seed%2), times}
			c.Add(line.Timeline, line.Heads()|timeline.Total, cell.Delta{Sum: f.sum, Times: f.times})
			plain.add(line.Timeline, line.Heads()|timeline.Total, f)
			for i, want := range plain.slots {
				if got := c.Sum(line.Timeline, 1<<i); got != (cell.Delta{Sum: want.sum, Times: want.times}) {
					t.Fatalf("seed %d, step %d, slot %d: %+v, want %+v", seed, step, i, got, want)
				}
			}
			if c.form() == packedForm {
				widths[c.packed().layout[0].width] = true
			}
		}
	}
	require.Len(t, widths, 8)
}

func TestMinuteThatFillsPendingAddsUp(t *testing.T) {
	for _, d := range []cell.Delta{{Sum: 1<<39 - 1, Times: 1}, {Sum: 1, Times: 1<<23 - 1}} {
		line := newClock()
		var c Counter
		for tick := range int64(18) {
			line.pass(10 * time.Second)
			c.Add(line.Timeline, line.Heads(), d)
			require.Equal(t, cell.Delta{Sum: (tick + 1) * d.Sum, Times: (tick + 1) * d.Times}, c.Sum(line.Timeline, 1<<line.Heads().Last()))
		}
		require.EqualValues(t, packedForm, c.form())
	}
}

func TestBusyKeyIsSmallAndSeldomPackedAnew(t *testing.T) {
	for spread, want := range map[int64]int{1: 176, 100_000: 288} {
		rng, line := rand.New(rand.NewPCG(4, 4)), newClock()
		var c Counter
		blocks := map[*packedSlots]bool{}
		for range 2 * 24 * 360 {
			line.pass(10 * time.Second)
			times := 900 + rng.Int64N(200)
			if c.Add(line.Timeline, line.Heads(), cell.Delta{Sum: 1000*times + rng.Int64N(spread) - spread/2, Times: times}); c.form() == packedForm {
				blocks[c.packed()] = true
			}
		}
		require.LessOrEqual(t, len(blocks), 12)
		require.LessOrEqual(t, headSize+len(c.packed().bytes()), want)
	}
}

func TestStoredLayoutIsChecked(t *testing.T) {
	for _, r := range []ringLayout{{width: 0, timesBits: 2}, {width: 9, timesBits: 2}, {width: 1, timesBits: 8}, {width: 8, timesBits: 32}, {width: 8, timesBits: 1}} {
		data := append([]byte{storedPacked, 1, 1, 2, 1, 2, 1, 2, 1, 2, r.width, r.timesBits}, make([]byte, 400)...)
		reader := wire.NewReader(data)
		new(Counter).Decode(reader, newClock().Timeline, 0)
		require.ErrorContains(t, reader.Err(), "layout", "%+v", r)
	}
}
