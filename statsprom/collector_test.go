package statsprom_test

import (
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/statsset"
)

var byTopic = []string{"topic"}

func TestGoldenScrape(t *testing.T) {
	running(t, func(t *testing.T, m *manager.Manager, c *statsprom.Collector) {
		gets := m.Counter("GROUP_GET_NUMS", statsset.Options{
			Labels: []string{"topic", "group"}, Unit: "messages", Help: "Messages read.", MaxKeys: 1,
		})
		gets.Add(32, "orders", "billing")
		gets.Add(16, "orders", "billing")
		gets.Add(5, "orders", "audit")
		m.Counter("TOPIC_PUT_SIZE", statsset.Options{Labels: byTopic, Unit: "bytes"}).Add(1<<40, "orders")
		m.Counter("GC_PAUSE", statsset.Options{Unit: "ms", Help: "Time paused,\nin all."}).Add(9)
		m.Distribution("PUT_RT", statsset.Options{Labels: byTopic, Unit: "ms", Buckets: []float64{0.3, 10}}).Observe(10, "orders")
		m.Gauge("slotsTotal", statsset.Options{Labels: []string{"supervisorId"}}).Set(4, "s1")
		m.Gauge("LAG", statsset.Options{Unit: "ms"}).SetFloat(1500.5)
		m.Gauge("a.b", statsset.Options{}).Set(1)
		m.Gauge("a-b", statsset.Options{}).Set(2)
		pass(35 * time.Second)
		enginesHelp := regexp.MustCompile(`# HELP .*\(STATROLL_.*\n`) // prose that is not this package's
		golden(t, "scrape.txt", enginesHelp.ReplaceAllString(scrapeText(t, c), ""))
	})
}

func TestScrapeIsAheadOfTheTick(t *testing.T) {
	running(t, func(t *testing.T, m *manager.Manager, c *statsprom.Collector) {
		puts := m.Counter("PUTS", statsset.Options{Labels: byTopic})
		puts.Add(3, "a")
		pass(25 * time.Hour / 2)
		puts.Add(4, "a")
		for range 2 {
			scrape(t, c).has(t, samples{`puts_total{topic="a"}`: 7, `puts_times_total{topic="a"}`: 2, `puts_all_total`: 7})
		}
		require.NoError(t, m.Close(t.Context()))
		scrape(t, c).has(t, samples{`puts_total{topic="a"}`: 7})
	})
}

func TestTimesBecomeSeconds(t *testing.T) {
	for _, unit := range []string{"ns", "us", "ms", "s"} {
		m := newManager(t)
		opts := statsset.Options{Unit: unit}
		n := int64(9 * time.Second / opts.TimeUnit())
		m.Counter("C", opts).Add(n)
		m.Gauge("G", opts).Set(n)
		m.Distribution("D", opts).ObserveDuration(250 * time.Millisecond)
		scrape(t, statsprom.NewCollector(m, statsprom.Options{})).has(t, samples{
			"c_seconds_total": 9, "c_seconds_times_total": 1, "g_seconds": 9,
			"d_seconds_sum": 0.25, `d_seconds_bucket{le="0.2"}`: 0, `d_seconds_bucket{le="0.3"}`: 1,
		})
	}
}

func TestOverflowRowIsNoRealKey(t *testing.T) {
	m := newManager(t)
	one := m.Counter("ONE", statsset.Options{Labels: byTopic, MaxKeys: 2})
	one.Add(1, "(other)")
	one.Add(2, `\x28other)`)
	one.Add(4, "late")
	two := m.Counter("TWO", statsset.Options{Labels: []string{"topic", "group"}, MaxKeys: 1})
	two.Add(1, "(other)", "(other)")
	two.Add(2, "late", "late")
	two.Add(4, "one label")
	none := m.Counter("NONE", statsset.Options{})
	none.Add(1)
	none.Add(2, "stray label")

	got := scrape(t, statsprom.NewCollector(m, statsprom.Options{}))
	assert.Equal(t, samples{`{topic="\\x28other)"}`: 1, `{topic="\\x5cx28other)"}`: 2, `{topic="(other)"}`: 4}, got.family("one_total"))
	assert.Equal(t, samples{`{group="\\x28other)",topic="\\x28other)"}`: 1, `{group="late",topic="(other)"}`: 2, `{group="(other)",topic="(other)"}`: 4}, got.family("two_total"))
	assert.Equal(t, samples{"": 3}, got.family("none_total"))
}

// increases adds up what Prometheus would make of successive scrapes: a series
// that falls has been reset, and here a new one counts from zero.
type increases struct {
	last samples
	sum  float64
}

func (in *increases) see(now samples) {
	for series, value := range now {
		if before := in.last[series]; value >= before {
			value -= before
		}
		in.sum += value
	}
	in.last = now
}

func TestEvictionDeletionAndOverflowCountNothingTwice(t *testing.T) {
	for seed := range uint64(statstest.Size(4, 1)) {
		running(t, func(t *testing.T, m *manager.Manager, c *statsprom.Collector) {
			random := rand.New(rand.NewPCG(seed, 0))
			opts := statsset.Options{Labels: byTopic, MaxKeys: 5, IdleAfter: time.Minute}
			puts := m.Counter("PUTS", opts)
			opts.Buckets = []float64{50}
			sizes := m.Distribution("SIZES", opts)
			seen := map[string]*increases{"puts_total": {}, "puts_all_total": {}, "sizes_sum": {}, "sizes_all_sum": {}}
			look := func() {
				got := scrape(t, c)
				for name, in := range seen {
					in.see(got.family(name))
				}
			}
			var recorded float64
			for range 60 {
				for range random.IntN(4) {
					n, topic := random.Int64N(100), strconv.Itoa(random.IntN(12))
					puts.Add(n, topic)
					sizes.Observe(float64(n), topic)
					recorded += float64(n)
				}
				look()
				m.Delete("topic", strconv.Itoa(random.IntN(24)))
				pass(time.Duration(random.IntN(40)) * time.Second)
				look()
			}
			for name, in := range seen {
				assert.Equal(t, recorded, in.sum, name)
			}
			own := scrape(t, c)
			assert.Positive(t, own[`statroll_evicted_total{stat="PUTS"}`])
			assert.Positive(t, own[`statroll_overflow_total{cause="full",stat="PUTS"}`])
		})
	}
}

func TestAllKeysKeepsWhatNoScrapeSaw(t *testing.T) {
	m := newManager(t)
	puts := m.Counter("PUTS", statsset.Options{Labels: byTopic})
	c := statsprom.NewCollector(m, statsprom.Options{})
	scrape(t, c).has(t, samples{"puts_all_total": 0})
	puts.Add(100, "a")
	puts.Delete("a")
	puts.Add(7, "a")
	scrape(t, c).has(t, samples{`puts_total{topic="a"}`: 7, "puts_all_total": 107, "puts_all_times_total": 2})
}

func TestScrapesBesideWritersAndTicks(t *testing.T) {
	m, err := manager.New(manager.Options{Tick: time.Millisecond})
	require.NoError(t, err)
	m.Start()
	defer func() { assert.NoError(t, m.Close(t.Context())) }()
	puts := m.Counter("PUTS", statsset.Options{Labels: byTopic})
	rt := m.Distribution("RT", statsset.Options{Labels: byTopic})
	c := statsprom.NewCollector(m, statsprom.Options{})

	const writers, writes = 4, 100_000
	var busy, scrapers sync.WaitGroup
	for range writers {
		busy.Go(func() {
			for i := range writes {
				topic := strconv.Itoa(i % 3)
				puts.Inc(topic)
				rt.Observe(float64(i%500), topic)
			}
		})
	}
	done := make(chan struct{})
	for range 2 {
		scrapers.Go(func() {
			var before samples
			for last := false; !last; {
				select {
				case <-done:
					last = true
				default:
				}
				now := scrape(t, c)
				for series, value := range before {
					assert.GreaterOrEqual(t, now[series], value, series)
				}
				before = now
			}
			assert.EqualValues(t, writers*writes, before.family("puts_total").sum())
			assert.EqualValues(t, writers*writes, before.family("rt_count").sum())
		})
	}
	busy.Wait()
	close(done)
	scrapers.Wait()
}

func TestTwoManagersInOneRegistry(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	for i, namespace := range []string{"left", "right"} {
		m := newManager(t)
		puts := m.Counter("PUTS", statsset.Options{Labels: byTopic})
		puts.Add(int64(i+1), "a")
		puts.Add(10, "b")
		wrapped := prometheus.WrapRegistererWith(prometheus.Labels{"az": "1"}, registry)
		wrapped.MustRegister(statsprom.NewCollector(m, statsprom.Options{Namespace: namespace}))
	}
	scrape(t, registry).has(t, samples{
		`left_puts_total{az="1",topic="a"}`: 1, `left_puts_total{az="1",topic="b"}`: 10,
		`right_puts_total{az="1",topic="a"}`: 2, `right_statroll_ticks_all_total{az="1"}`: 0,
	})
}

func TestExtremeValuesStayFinite(t *testing.T) {
	m := newManager(t)
	m.Counter("C", statsset.Options{}).Add(math.MaxInt64)
	m.Gauge("G", statsset.Options{}).SetFloat(-math.MaxFloat64)
	d := m.Distribution("D", statsset.Options{Buckets: []float64{-math.MaxFloat64, math.MaxFloat64}})
	for _, v := range []float64{math.MaxFloat64, math.MaxFloat64, math.NaN(), math.Inf(1)} {
		d.Observe(v)
	}
	got := scrape(t, statsprom.NewCollector(m, statsprom.Options{}))
	got.has(t, samples{"c_total": math.MaxInt64, "g": -math.MaxFloat64, "d_count": 2})
	assert.Len(t, got.family("d_bucket"), 3)
	for series, value := range got {
		assert.False(t, math.IsNaN(value) || math.IsInf(value, 0), series)
	}
}

func TestACounterKeepsItsDecimals(t *testing.T) {
	m := newManager(t)
	cost := m.Counter("COST", statsset.Options{Labels: byTopic, Decimals: 6})
	cost.AddFloat(0.1, "a")
	cost.AddFloat(0.2, "a")
	cost.AddFloat(0.000004, "b")
	m.Counter("BUSY", statsset.Options{Unit: "ms", Decimals: 1}).AddFloat(2.5)
	scrape(t, statsprom.NewCollector(m, statsprom.Options{})).has(t, samples{
		`cost_total{topic="a"}`: 0.3, `cost_times_total{topic="a"}`: 2, `cost_total{topic="b"}`: 4e-6, "cost_all_total": 0.300004,
		"busy_seconds_total": 0.0025,
	})
}

func TestNoCounterSeriesFallsAfterARefund(t *testing.T) {
	running(t, func(t *testing.T, m *manager.Manager, c *statsprom.Collector) {
		charges := m.Counter("CHARGES", statsset.Options{Labels: byTopic})
		charges.Add(1000, "a")
		charges.Add(5, "b")
		assert.Empty(t, scrape(t, c).family("charges_subtracted_total"))
		charges.Add(-1, "a")
		for range 2 {
			scrape(t, c).has(t, samples{
				`charges_total{topic="a"}`: 1000, `charges_subtracted_total{topic="a"}`: 1, `charges_subtracted_total{topic="b"}`: 0,
				"charges_all_total": 1005, "charges_all_subtracted_total": 1, `charges_times_total{topic="a"}`: 2,
			})
			pass(time.Minute)
		}
		charges.AddN(-5, -1, "b")
		scrape(t, c).has(t, samples{`charges_times_total{topic="b"}`: 1, `charges_subtracted_times_total{topic="b"}`: 1})
	})
}

func TestACounterGoesOnPast64Bits(t *testing.T) {
	running(t, func(t *testing.T, m *manager.Manager, c *statsprom.Collector) {
		sent := m.Counter("SENT", statsset.Options{Labels: byTopic, Decimals: 6})
		for i := range 4 {
			sent.AddFloat(5e12, "a")
			want := float64(i+1) * 5e12
			scrape(t, c).has(t, samples{`sent_total{topic="a"}`: want, "sent_all_total": want})
			pass(time.Duration(i) * 10 * time.Second)
		}
	})
}

func TestABucketHoldsNothingAboveItsEdge(t *testing.T) {
	m := newManager(t)
	rt := m.Distribution("RT", statsset.Options{Unit: "s"})
	rt.ObserveDuration(20 * time.Millisecond)
	rt.Observe(1)
	rt.Observe(1.01)
	scrape(t, statsprom.NewCollector(m, statsprom.Options{})).has(t, samples{
		`rt_seconds_bucket{le="0.015"}`: 0, `rt_seconds_bucket{le="0.02"}`: 1, `rt_seconds_bucket{le="1"}`: 2, `rt_seconds_bucket{le="1.5"}`: 3,
	})
}
