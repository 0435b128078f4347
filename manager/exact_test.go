package manager_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// tally adds up the rows of a subscription's reports, by stat and window.
type tally struct {
	mu         sync.Mutex
	sum, times map[string]int64
	faults     []string
}

func (c *tally) consume(_ context.Context, r *statsset.Report) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sum == nil {
		c.sum, c.times = map[string]int64{}, map[string]int64{}
	}
	for _, stat := range r.Stats {
		name := fmt.Sprint(stat.Name, " ", r.Window)
		for i, row := range stat.Rows {
			c.sum[name] += row.Sum()
			c.times[name] += row.Times()
			if i > 0 && stat.Rows[i-1].Key >= row.Key {
				c.faults = append(c.faults, fmt.Sprint(name, ": out of order or twice: ", row.Key))
			}
			var binned int64
			for _, n := range row.Histogram() {
				binned += n
			}
			if stat.Kind == statsset.KindDistribution && binned != row.Times() {
				c.faults = append(c.faults, fmt.Sprint(name, ": ", row.Times(), " times but ", binned, " values"))
			}
		}
	}
	return nil
}

func awkwardAmount(rng *rand.Rand) (sum, times int64) {
	switch rng.IntN(10) {
	case 0:
		return 0, rng.Int64N(2)
	case 1:
		return -rng.Int64N(1 << 34), rng.Int64N(5) - 2
	case 2:
		return rng.Int64N(1 << 44), rng.Int64N(1 << 25)
	case 3:
		return 1<<30 - 1, 1<<10 - 1
	}
	return rng.Int64N(100), 1
}

// TestLinesAddUp races writers against the sampler, the cap, eviction, sleep,
// readers and held handles, past midnight.
func TestLinesAddUp(t *testing.T) {
	idleTimes := []time.Duration{10 * time.Second, 3 * time.Minute, 0, -1}
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := newRig(t, noon.Add(3*time.Second), manager.Options{}, new(buffer))
			opts := statsset.Options{Labels: []string{"topic", "group"}, MaxKeys: 12, IdleAfter: idleTimes[seed%4]}
			counter, dist := r.Counter("C", opts), r.Distribution("D", opts)
			tallies := map[time.Duration]*tally{0: {}}
			if seed >= 4 {
				tallies[7*time.Second], tallies[10*time.Minute] = new(tally), new(tally)
			}
			for period, c := range tallies {
				require.NoError(t, r.Subscribe("tally", c.consume, manager.SubscribeOptions{Period: period}))
			}
			r.Start()

			var sum, times, observed, observedSum, phase atomic.Int64
			var stop atomic.Bool
			var writers sync.WaitGroup
			for w := range uint64(4) {
				writers.Go(func() {
					rng := rand.New(rand.NewPCG(seed, w))
					held, heldDist := counter.Item("t0", "g"), dist.Item("t0", "g")
					for i := 0; !stop.Load(); i++ {
						// The busy keys drift, so that others fall idle and come back.
						topic := "t" + strconv.Itoa((int(phase.Load())+rng.IntN(5))%30)
						n, k := awkwardAmount(rng)
						if sum.Load() > 1<<62 { // however long the writers run, the expected sum must not wrap
							n %= 1 << 20
						}
						v := rng.Int64N(2000) - 500
						switch pick := rng.IntN(50); {
						case pick == 0:
							counter.AddN(n, k, topic)
							dist.Observe(float64(v))
						case pick < 10 && phase.Load()%8 == 0:
							held.AddN(n, k)
							heldDist.Observe(float64(v))
						default:
							counter.AddN(n, k, topic, "g")
							dist.Observe(float64(v), topic, "g")
						}
						sum.Add(n)
						times.Add(k)
						observed.Add(1)
						observedSum.Add(v)
						if i%16 == 0 {
							runtime.Gosched()
						}
					}
				})
			}
			rng := rand.New(rand.NewPCG(seed, 99))
			steps := []time.Duration{time.Second, 7 * time.Second, 10 * time.Second, 10 * time.Second, time.Minute, time.Minute, 25 * time.Minute}
			for step := range statstest.Size(600, 250) {
				r.pause(steps[rng.IntN(len(steps))])
				phase.Store(int64(step / 6))
				if step%5 == 0 {
					r.Read(manager.Query{Window: statsitem.Window(rng.IntN(int(statsitem.Period)))})
				}
				require.LessOrEqual(t, counter.Len(), opts.MaxKeys+counter.Options().HotKeys)
			}
			stop.Store(true)
			writers.Wait()
			require.Equal(t, sum.Load(), counter.Total(statsitem.SinceStart).Sum(), "the live total")
			r.close()

			require.Greater(t, r.Now().Day(), noon.Day())
			require.Positive(t, own(r.Manager, "STATROLL_EVICTED", "C"))
			require.NotEmpty(t, r.log.lines("[C] [(other)]"))
			r.log.requireAddsUp(t, "C", sum.Load())
			r.log.requireAddsUp(t, "D", observed.Load())
			for period, c := range tallies {
				require.Empty(t, c.faults)
				windows := []string{"period"}
				if period == 0 {
					windows = []string{"last_minute", "last_hour", "last_day"}
				}
				for _, w := range windows {
					require.Equal(t,
						[]int64{sum.Load(), times.Load(), observedSum.Load(), observed.Load()},
						[]int64{c.sum["C "+w], c.times["C "+w], c.sum["D "+w], c.times["D "+w]}, "%s of %v", w, period)
				}
			}
		})
	}
}

// TestHotKeyAddsUp drives one key hard enough to spill and to stripe, while it
// is sampled and deleted, and checks that a live total never goes back.
func TestHotKeyAddsUp(t *testing.T) {
	const writers, each = 8, 60_000
	r := start(t, noon)
	counter, dist := r.Counter("C", byTopic), r.Distribution("D", byTopic)
	var running atomic.Int32
	running.Store(writers)
	for range writers {
		go func() {
			defer running.Add(-1)
			h, d := counter.Item("hot"), dist.Item("hot")
			for range each {
				h.Add(3)
				d.Observe(2)
			}
		}()
	}
	var before int64
	for i := 0; running.Load() > 0; i++ {
		r.pause(10 * time.Second)
		total := counter.Total(statsitem.SinceStart)
		require.Equal(t, 3*total.Times(), total.Sum(), "a record was torn")
		require.GreaterOrEqual(t, total.Times(), before)
		if before = total.Times(); i%7 == 6 {
			r.Delete("topic", "hot")
		}
	}
	require.EqualValues(t, writers*each, counter.Total(statsitem.SinceStart).Times())
	require.EqualValues(t, 2*writers*each, dist.Total(statsitem.SinceStart).Sum())
}

func TestQuantilesOverNineDecades(t *testing.T) {
	r := newRig(t, noon, manager.Options{}, nil)
	dist := r.Distribution("RT", byTopic)
	rng := rand.New(rand.NewPCG(3, 4))
	var mu sync.Mutex
	var reports []*statsset.Report
	require.NoError(t, r.Subscribe("keep", func(_ context.Context, report *statsset.Report) error {
		mu.Lock()
		defer mu.Unlock()
		reports = append(reports, report)
		return nil
	}, manager.SubscribeOptions{}))
	r.Start()

	type observation struct {
		at    time.Time
		value float64
	}
	var all []observation
	for range 13 * 2 {
		for range 3 {
			for range 700 {
				v := 1e-3
				for range rng.IntN(9) {
					v *= 10
				}
				v *= 1 + 9*rng.Float64()
				dist.Observe(v, "orders")
				all = append(all, observation{r.Now(), v})
			}
			r.run(20 * time.Second)
		}
		r.runBy(29*time.Minute, 10*time.Minute)
	}
	r.close()

	checked := map[statsitem.Window]int{}
	for _, report := range reports {
		var sorted []float64
		for _, o := range all {
			if !o.at.Before(report.Start) && o.at.Before(report.End) {
				sorted = append(sorted, o.value)
			}
		}
		if len(sorted) == 0 {
			continue
		}
		slices.Sort(sorted)
		row := report.Stat("RT").Rows[0]
		require.EqualValues(t, len(sorted), row.Times())
		for _, permille := range []int{500, 990, 999} {
			rank := (permille*len(sorted) + 999) / 1000
			require.InEpsilon(t, sorted[rank-1], row.Quantile(float64(permille)/1000), 0.02)
		}
		require.Equal(t, sorted[len(sorted)-1], row.Max())
		checked[report.Window]++
	}
	require.Equal(t, map[statsitem.Window]int{statsitem.LastMinute: 26, statsitem.LastHour: 13, statsitem.LastDay: 2}, checked)
}
