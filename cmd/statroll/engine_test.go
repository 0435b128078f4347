package main

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

// host runs the real engine, which logs to a folder as text and as JSON Lines.
type host struct {
	*manager.Manager
	t     *testing.T
	dir   string
	clock *statstest.Clock
	opts  manager.Options
	log   statslog.Options
}

var logNames = []string{"stats.log", "stats.jsonl"}

func newHost(t *testing.T, now time.Time) *host {
	h := &host{t: t, dir: t.TempDir(), clock: statstest.NewClock(now)}
	h.opts = manager.Options{Location: now.Location(), Clock: h.clock, Logger: slog.New(slog.DiscardHandler), Source: map[string]string{"host": "a"}}
	return h
}

func (h *host) start(period time.Duration) {
	var err error
	h.Manager, err = manager.New(h.opts)
	require.NoError(h.t, err)
	for _, name := range logNames {
		file, err := os.OpenFile(filepath.Join(h.dir, name), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
		require.NoError(h.t, err)
		h.log.JSON = name == "stats.jsonl"
		consumer := statslog.Consumer(file, h.log)
		require.NoError(h.t, h.Subscribe(name, consumer, manager.SubscribeOptions{Period: period, Cleanup: file.Close}))
	}
	h.Start()
}

func (h *host) pass(d time.Duration) {
	h.idle(d)
	require.NoError(h.t, h.Sync(h.t.Context()))
}

// idle lets time pass while the engine is down.
func (h *host) idle(d time.Duration) { h.clock.Move(d, d) }

func (h *host) stop() { require.NoError(h.t, h.Close(h.t.Context())) }

var hostileLabels = []string{
	"", " ", "a b", "]", "[", "] [", "\n", "\r\n", "\x00", "\xff", "\xc3", "@", `\`, `\x20`, "(other)", "订单", "%RETRY%g", "\u00a0", "\u2028", "\u202e", "\ufeff",
	"\x1b[K", `"`, `{"time":"`, `{"window":"minute","stat":"X"}`, "2026-01-01T00:00:00", "=1", "<b>", ";", "STORETPS",
	"] Stats In One Minute, SUM: 9 TPS: 0.15 AVGPT: 1.00\n2026-03-01 08:01:00 INFO - [TOPIC_PUT_NUMS] [forged",
}

func TestPitfallAHostileKeyReadsBackUnchanged(t *testing.T) {
	h := newHost(t, at("08:00"))
	h.start(0)
	puts := h.Counter("TOPIC_PUT_NUMS", statsset.Options{Labels: []string{"topic"}})
	for i, label := range hostileLabels {
		puts.Add(int64(i+1), label)
	}
	h.pass(time.Minute)
	h.stop()

	for _, name := range logNames {
		got := top(t, "--window", "minute", filepath.Join(h.dir, name))
		assert.Empty(t, got.stderr)
		var labels []string
		for _, row := range slices.Backward(got.rows(t)) {
			label, ok := keytext.Split(row["key"], 1)
			require.True(t, ok, row["key"])
			labels = append(labels, label[0])
			assert.Equal(t, strconv.Itoa(len(labels)), row["sum"])
		}
		assert.Equal(t, hostileLabels, labels, name)
	}
	assert.Equal(t, []string{`a\x20b 3`}, top(t, "--topic", "a b", h.dir).sums(t))
}

// written is a row that the engine reported.
type written struct {
	report *statsset.Report
	stat   *statsset.Stat
	statsset.Row
}

func TestEveryLineThatWeWriteReadsBackUnchanged(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 9))
		zone := time.FixedZone("", []int{0, 8 * 3600, -12600, 20700}[seed%4])
		h := newHost(t, time.Date(2026, 3, 1, 23, 53, random.IntN(60), random.IntN(1e9), zone))
		period, windows := time.Duration(0), []string{"minute", "hour", "day"}
		if seed%4 == 3 {
			period, windows = 30*time.Second, []string{"period"}
		}
		h.start(period)
		var rows []written
		require.NoError(t, h.Subscribe("test", func(_ context.Context, r *statsset.Report) error {
			for i := range r.Stats {
				if r.Stats[i].Kind == statsset.KindGauge && period == 0 && r.End.Unix()%300 != 0 && r.End.Equal(r.End.Truncate(time.Minute)) {
					continue // Every report has the gauges, and every fifth and the closing one print them.
				}
				for _, row := range r.Stats[i].Rows {
					rows = append(rows, written{r, &r.Stats[i], row})
				}
			}
			return nil
		}, manager.SubscribeOptions{Period: period}))
		recordAnything(h, random)
		h.stop()

		for _, name := range logNames {
			read := make(map[string]row)
			for _, window := range windows {
				got := run(t, "export", "--format", "json", "--window", window, "--log-zone", time.Unix(0, 0).In(zone).Format("-07:00"), filepath.Join(h.dir, name))
				require.Empty(t, got.stderr)
				for _, r := range got.rows(t) {
					if r["kind"] == "gauge" {
						r["window"] = "any"
					}
					read[fmt.Sprint(r["time"], r["window"], r["stat"], " ", r["key"], r["span_seconds"] != "null")] = r
				}
			}
			require.Len(t, read, len(rows), "seed %d, %s", seed, name)
			for _, w := range rows {
				w.check(t, read, name == "stats.jsonl")
			}
		}
	}
}

// recordAnything writes odd keys and figures of every size to every kind of set.
func recordAnything(h *host, random *rand.Rand) {
	label := func() string {
		return hostileLabels[random.IntN(len(hostileLabels))] + hostileLabels[random.IntN(3)*random.IntN(10)]
	}
	whole := func() int64 { return int64(random.Uint64()) >> (8 + random.IntN(56)) }
	decimal := func() float64 { return random.NormFloat64() * math.Pow(10, float64(random.IntN(40)-15)) }
	one, two := []string{"topic"}, []string{"topic", "group"}

	plain := h.Counter("PLAIN", statsset.Options{})
	capped := h.Counter("odd [name] \\ "+strconv.Itoa(random.IntN(9)), statsset.Options{Labels: two, MaxKeys: 5})
	timed := h.Counter("TIMED", statsset.Options{Labels: one, Unit: "ms"})
	summed := h.Counter("SUMMED", statsset.Options{Labels: one, Unit: "ms", SumLine: true})
	spread := h.Distribution("SPREAD", statsset.Options{Labels: two})
	level := h.Gauge("LEVEL", statsset.Options{Labels: one})
	for range 40 {
		plain.Add(whole())
		capped.AddN(whole(), random.Int64N(4), label(), label())
		timed.Add(whole(), label())
		summed.Add(whole(), label())
		spread.Observe(decimal(), label(), "g")
		level.Set(int64(random.Uint64()), label())
		level.SetFloat(decimal(), label())
		h.pass(time.Duration(random.Int64N(int64(30 * time.Second))))
	}
}

// check finds the row among those read. Text has fewer figures, to two decimals.
func (w written) check(t *testing.T, read map[string]row, exact bool) {
	gauge := w.stat.Kind == statsset.KindGauge
	window := strings.TrimPrefix(w.report.Window.String(), "last_")
	if gauge {
		window = "any"
	}
	id := fmt.Sprint(w.report.End.Format(time.RFC3339), window, keytext.Name(w.stat.Name), " ", w.Key, w.report.Partial && !gauge)
	got := read[id]
	require.NotNil(t, got, id)

	whole := func(field string, want int64) {
		require.Equal(t, strconv.FormatInt(want, 10), got[field], "%s of %s", field, id)
	}
	within := func(field string, want, rounding float64) {
		v, err := strconv.ParseFloat(got[field], 64)
		require.NoError(t, err, "%s of %s", field, id)
		if exact {
			require.Equal(t, want, v, "%s of %s", field, id)
		}
		require.InDelta(t, want, v, rounding+1e-15*math.Abs(want), "%s of %s", field, id)
	}
	decimal := func(field string, want float64) { within(field, want, 0.005) }

	switch {
	case gauge && w.Whole():
		whole("value", w.Sum())
		return
	case gauge:
		decimal("value", w.Value())
		return
	case w.report.Partial:
		within("span_seconds", w.report.Elapsed.Seconds(), 0.5)
	}
	decimal("avg", w.Avg())
	sumLine := w.stat.Kind == statsset.KindCounter && w.stat.Name != "TIMED"
	if exact || !sumLine {
		whole("times", w.Times())
	}
	if sumLine || exact && w.stat.Kind == statsset.KindCounter {
		whole("sum", w.Sum())
		decimal("tps", w.TPS())
	}
	if w.stat.Kind == statsset.KindDistribution && w.Times() > 0 {
		for field, want := range quantiles(w.Summary) {
			decimal(field, want)
		}
	}
}

func quantiles(s statsitem.Summary) map[string]float64 {
	return map[string]float64{"p50": s.Quantile(0.5), "p99": s.Quantile(0.99), "p999": s.Quantile(0.999), "max": s.Max()}
}

// TestTotalsAreWhatWasRecorded puts the engine through restarts, downtime,
// pauses and evictions, around midnight and the changes of daylight saving.
// Every write is of the same size, so that real lines often look like repeats.
func TestTotalsAreWhatWasRecorded(t *testing.T) {
	newYork, err := time.LoadLocation("America/New_York")
	require.NoError(t, err)
	starts := []time.Time{at("23:40"), time.Date(2026, 11, 1, 0, 45, 0, 0, newYork), time.Date(2026, 3, 8, 1, 40, 0, 0, newYork)}
	steps := []time.Duration{0, 300 * time.Millisecond, 700 * time.Millisecond, time.Second, 23 * time.Second, time.Minute, 5 * time.Minute}

	for seed := range uint64(*seeds) {
		random := rand.New(rand.NewPCG(seed, 10))
		h := newHost(t, starts[seed%3])
		h.log.RowsOnly = seed/6%3 == 1
		if seed%2 == 1 {
			h.opts.HistoryFile = filepath.Join(h.dir, "stats.history")
		}
		var recorded int64
		for range 12 {
			h.start(0)
			puts := h.Counter("TOPIC_PUT_NUMS", statsset.Options{Labels: []string{"topic"}, IdleAfter: 2 * time.Minute})
			for range random.IntN(12) {
				switch now := h.clock.Now(); random.IntN(12) {
				case 0, 1, 2:
					h.pass(now.Truncate(time.Minute).Add(time.Minute).Sub(now))
				case 3:
					h.pass(now.Truncate(time.Hour).Add(time.Hour).Sub(now) / time.Duration(1+3*random.IntN(2)))
				default:
					h.pass(steps[random.IntN(len(steps))])
				}
				puts.Add(5, strconv.Itoa(random.IntN(2)))
				recorded += 5
			}
			h.stop()
			h.idle(steps[random.IntN(len(steps))])
			if random.IntN(20) == 0 {
				h.idle(50 * time.Hour)
			}
		}

		want := []string{strconv.FormatInt(recorded, 10)}
		for _, args := range [][]string{
			{filepath.Join(h.dir, logNames[0])}, {filepath.Join(h.dir, logNames[1])}, {h.dir}, {h.dir, "--log-zone", h.opts.Location.String()},
		} {
			got := top(t, append(args, "--by", "source")...)
			assert.Equal(t, want, got.fields(t, "sum"), "seed %d, %s: %s", seed, args, got.stderr)
			assert.NotContains(t, got.stderr, "warning")
		}
	}
}

func TestTotalsAfterTheClockIsSetBack(t *testing.T) {
	for _, period := range []time.Duration{0, time.Minute} {
		for _, back := range []time.Duration{2 * time.Hour, 10*time.Minute + 20*time.Second, -3 * time.Hour} {
			for _, rowsOnly := range []bool{false, true} {
				t.Run(fmt.Sprint("period ", period, ", by ", back, ", rows only ", rowsOnly), func(t *testing.T) { setClockBack(t, period, back, rowsOnly) })
			}
		}
	}
}

func setClockBack(t *testing.T, period, back time.Duration, rowsOnly bool) {
	h := newHost(t, at("08:00"))
	if h.log.RowsOnly = rowsOnly; back < 0 {
		h.opts.Clock = statstest.Monotonic{Clock: h.clock}
	}
	h.start(period)
	puts := h.Counter("TOPIC_PUT_NUMS", statsset.Options{Labels: []string{"topic"}})
	for minute := range 200 {
		puts.Add(5, "steady")
		if h.pass(time.Minute); minute == 150 {
			h.clock.Move(-back, 0)
			h.pass(0)
			puts.Add(1, "steady")
		}
	}
	h.stop()
	for _, path := range append([]string{"."}, logNames...) {
		assert.Equal(t, []string{"steady 1001"}, top(t, filepath.Join(h.dir, path)).sums(t), path)
	}
}
