package statsprom_test

import (
	"context"
	"math"
	"path/filepath"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/statsset"
)

func TestPitfallDeletedKeysLeaveTheScrape(t *testing.T) {
	m := newManager(t)
	gets := m.Counter("GETS", statsset.Options{Labels: []string{"topic", "group"}})
	gets.Add(1, "T", "g")
	gets.Add(2, "T2", "T")
	m.Distribution("RT", statsset.Options{Labels: []string{"queue", "topic"}}).Observe(1, "0", "T")
	m.Gauge("LAG", statsset.Options{Labels: []string{"queue", "topic", "group"}}).Set(1, "0", "T", "g")
	c := statsprom.NewCollector(m, statsprom.Options{})
	require.Contains(t, scrapeText(t, c), `topic="T"`)

	m.Delete("topic", "T")
	assert.NotContains(t, scrapeText(t, c), `topic="T"`)
	scrape(t, c).has(t, samples{`gets_total{group="T",topic="T2"}`: 2, "gets_all_total": 3, "rt_all_count": 1})
}

func TestPitfallAbandonedKeysLeaveTheScrape(t *testing.T) {
	running(t, func(t *testing.T, m *manager.Manager, c *statsprom.Collector) {
		puts := m.Counter("PUTS", statsset.Options{Labels: byTopic, IdleAfter: 30 * time.Minute})
		puts.Add(1000, "A")
		for range 32 {
			puts.Inc("B")
			pass(time.Minute)
		}
		got := scrape(t, c)
		assert.NotContains(t, got, `puts_total{topic="A"}`)
		assert.EqualValues(t, 32, got.family("puts_total").sum(), "A's total must not come back in the overflow row")
		got.has(t, samples{"puts_all_total": 1032})
	})
}

func TestPitfallTooManyKeys(t *testing.T) {
	m := newManager(t)
	puts := m.Counter("PUTS", statsset.Options{Labels: byTopic, MaxKeys: 1000})
	for i := range 5000 {
		puts.Inc(strconv.Itoa(i))
	}
	got := scrape(t, statsprom.NewCollector(m, statsprom.Options{})).family("puts_total")
	assert.Len(t, got, 1001)
	assert.EqualValues(t, 5000, got.sum())
}

func TestPitfallDeadHandleStillExports(t *testing.T) {
	running(t, func(t *testing.T, m *manager.Manager, c *statsprom.Collector) {
		puts := m.Counter("PUTS", statsset.Options{Labels: byTopic, IdleAfter: time.Minute})
		handle := puts.Item("A")
		pass(5 * time.Minute)
		require.Empty(t, scrape(t, c).family("puts_total"))
		handle.Add(5)
		puts.Add(2, "A")
		assert.Equal(t, samples{`{topic="A"}`: 7}, scrape(t, c).family("puts_total"))
	})
}

func TestPitfallLatencyHasNoRate(t *testing.T) {
	m := newManager(t)
	counter, spread := m.Counter("C", statsset.Options{Unit: "ms"}), m.Distribution("D", statsset.Options{Unit: "ms"})
	for _, ms := range []int64{10, 20, 900} {
		counter.Add(ms)
		spread.Observe(float64(ms))
	}
	scrape(t, statsprom.NewCollector(m, statsprom.Options{})).has(t, samples{
		"c_seconds_total": 0.93, "c_seconds_times_total": 3, "d_seconds_sum": 0.93, "d_seconds_count": 3,
	})
}

// A histogram of fixed edges cannot give 2%, but it must tell these apart and
// place each within one narrow bucket.
func TestPitfallBucketsTooCoarseForP99(t *testing.T) {
	m := newManager(t)
	rt := m.Distribution("RT", statsset.Options{Unit: "ms"})
	for i := range 1000 {
		if i < 980 {
			rt.Observe(0.2)
		} else {
			rt.Observe(40)
		}
	}
	scrape(t, statsprom.NewCollector(m, statsprom.Options{})).has(t, samples{
		`rt_seconds_bucket{le="0.00015"}`: 0, `rt_seconds_bucket{le="0.0002"}`: 980,
		`rt_seconds_bucket{le="0.03"}`: 980, `rt_seconds_bucket{le="0.05"}`: 1000,
	})
}

func TestPitfallStaleGaugeShowsItsAge(t *testing.T) {
	running(t, func(t *testing.T, m *manager.Manager, c *statsprom.Collector) {
		lag := m.Gauge("LAG", statsset.Options{Labels: byTopic})
		lag.Set(500, "stale")
		pass(time.Hour)
		lag.Set(500, "fresh")
		got := scrape(t, c)
		got.has(t, samples{`lag{topic="stale"}`: 500, `lag_age_seconds{topic="fresh"}`: 0})
		assert.InDelta(t, 3600, got[`lag_age_seconds{topic="stale"}`], 10)
	})
}

func TestPitfallRestartIsAnOrdinaryReset(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history")
	synctest.Test(t, func(t *testing.T) {
		for _, n := range []int64{1000, 42} {
			m, err := manager.New(manager.Options{Location: time.UTC, HistoryFile: path})
			require.NoError(t, err)
			c := statsprom.NewCollector(m, statsprom.Options{})
			assert.Zero(t, scrape(t, c).family("puts_total").sum())
			m.Start()
			m.Counter("PUTS", statsset.Options{Labels: byTopic}).Add(n, "a")
			pass(2 * time.Minute)
			scrape(t, c).has(t, samples{`puts_total{topic="a"}`: float64(n), "puts_all_total": float64(n)})
			require.NoError(t, m.Close(t.Context()))
		}
	})
}

func TestPitfallNothingIsBlankAtStart(t *testing.T) {
	running(t, func(t *testing.T, m *manager.Manager, c *statsprom.Collector) {
		m.Counter("C", statsset.Options{})
		m.Distribution("D", statsset.Options{Labels: byTopic}).Item("a")
		for _, wait := range []time.Duration{0, time.Second, 10 * time.Second} {
			pass(wait)
			got := scrape(t, c)
			got.has(t, samples{"c_total": 0, `d_count{topic="a"}`: 0, `d_sum{topic="a"}`: 0, "d_all_count": 0})
			for series, value := range got {
				assert.False(t, math.IsNaN(value) || math.IsInf(value, 0), series)
			}
		}
	})
}

func TestPitfallStuckCallbacksDoNotStallAScrape(t *testing.T) {
	running(t, func(t *testing.T, m *manager.Manager, c *statsprom.Collector) {
		release := make(chan struct{})
		defer close(release)
		require.NoError(t, m.Subscribe("stuck", func(context.Context, *statsset.Report) error { <-release; return nil }, manager.SubscribeOptions{}))
		require.NoError(t, m.Poll("stuck", func(context.Context, *manager.Batch) error { <-release; return nil }, manager.PollOptions{}))
		pass(100 * time.Minute)
		start := time.Now()
		got := scrape(t, c)
		assert.Zero(t, time.Since(start))
		assert.Positive(t, got[`statroll_consumer_delays_total{cause="merged",consumer="stuck"}`])
		assert.Positive(t, got[`statroll_poll_faults_total{cause="slow",poll="stuck"}`])
	})
}

// hostileTopics maps names that a client might invent to their label's text.
var hostileTopics = map[string]string{
	"a b": `a b`, "a]": `a]`, "a@b": `a@b`, "": ``, "<script>": `<script>`, "订单": `订单`,
	"a\"} 1\nforged 1": `a\"} 1\nforged 1`,
	"\xff":             `\\xff`, "\xfe": `\\xfe`, `\xff`: `\\x5cxff`, "\uFFFD": "\uFFFD",
}

func TestPitfallTopicNamesForgeNothing(t *testing.T) {
	m := newManager(t)
	gets := m.Counter("GETS", statsset.Options{Labels: []string{"topic", "group"}, Help: "Bad \xff help.", Unit: "\xff"})
	want := samples{}
	for topic, text := range hostileTopics {
		n := int64(len(want))
		gets.Add(n, topic, "g")
		want[`{group="g",topic="`+text+`"}`] = float64(n)
	}
	assert.Equal(t, want, scrape(t, statsprom.NewCollector(m, statsprom.Options{})).family("gets_total"))
}
