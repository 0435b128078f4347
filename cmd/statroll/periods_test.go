package main

import (
	"cmp"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

// alsoSlog adds a log of slog's JSON to a running host. rename changes the records' time.
func (h *host) alsoSlog(path string, period time.Duration, rename func(slog.Attr) slog.Attr) {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	require.NoError(h.t, err)
	handler := slog.NewJSONHandler(file, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey && rename != nil {
			return rename(a)
		}
		return a
	}})
	consumer := statslog.SlogConsumer(slog.New(handler), statslog.SlogOptions{Histograms: true, RowsOnly: h.log.RowsOnly})
	require.NoError(h.t, h.Subscribe(path, consumer, manager.SubscribeOptions{Period: period, Cleanup: file.Close}))
}

// TestTotalsWithStartsAndClosesAtAnyFraction reads each log alone and all of them as
// copies. It also sets them beside a second subscription's longer periods.
func TestTotalsWithStartsAndClosesAtAnyFraction(t *testing.T) {
	for seed := range uint64(*seeds) {
		random := rand.New(rand.NewPCG(seed, 21))
		period := []time.Duration{time.Minute, 10 * time.Second, 5 * time.Minute, 0, 5 * time.Second, time.Minute}[seed%6]
		unit := cmp.Or(period, time.Minute)
		h, longer := newHost(t, at("08:57")), filepath.Join(t.TempDir(), "longer.log")
		h.log.RowsOnly = seed/6%3 == 1
		// Most moments are within two seconds of the end of a window, or of the moment before.
		some := func() time.Duration {
			now, off := h.clock.Now(), time.Duration(random.Int64N(int64(2*time.Second)))
			toEnd := now.Truncate(unit).Add(unit).Sub(now)
			return []time.Duration{off / 4, off, max(0, toEnd-off), toEnd + off, time.Duration(random.Int64N(int64(unit)))}[random.IntN(5)]
		}
		var recorded int64
		for range 6 {
			h.idle(some())
			h.start(period)
			h.alsoSlog(filepath.Join(h.dir, "slog.log"), period, nil)
			h.alsoSlog(longer, 6*unit, nil)
			puts := h.Counter("TOPIC_PUT_NUMS", statsset.Options{})
			for range 1 + random.IntN(4) {
				n := 1 + random.Int64N(1e6)
				puts.Add(n)
				recorded += n
				for left := some(); left > 0; {
					now := h.clock.Now()
					step := min(left, now.Truncate(unit).Add(unit).Sub(now))
					h.pass(step)
					left -= step
				}
			}
			h.stop()
		}
		in := func(name string) string { return filepath.Join(h.dir, name) }
		inputs := [][]string{{in("stats.log")}, {in("stats.jsonl")}, {in("slog.log")}, {longer}, {h.dir}, {"--one-source", h.dir, longer},
			{"--one-source", in("stats.jsonl"), longer}}
		for _, args := range inputs {
			got := top(t, append(args, "--by", "source")...)
			assert.Equal(t, []string{fmt.Sprint(recorded)}, got.fields(t, "sum"), "seed %d, period %s, %s: %s", seed, period, args, got.stderr)
			assert.NotContains(t, got.stderr, "warning")
		}
		// Text rounds spans to the second, which may hide that two periods are parts of a third.
		if got := top(t, "--one-source", in("stats.log"), longer, "--by", "source"); !strings.Contains(got.stderr, "may count twice") {
			assert.Equal(t, []string{fmt.Sprint(recorded)}, got.fields(t, "sum"), "seed %d, period %s, text: %s", seed, period, got.stderr)
		}
	}
}

func TestAClosingWindowBeginsWhereTheOneBeforeEnds(t *testing.T) {
	for _, period := range []time.Duration{0, time.Minute} {
		h := newHost(t, at("08:00"))
		h.start(period)
		puts := h.Counter("TOPIC_PUT_NUMS", statsset.Options{})
		for _, d := range []time.Duration{time.Minute, 24600 * time.Millisecond} {
			puts.Add(1)
			h.pass(d)
		}
		h.stop()
		for _, name := range logNames {
			starts := ask(t, "start", "export", "--stat", "TOPIC_PUT_NUMS", "--log-zone", "UTC", filepath.Join(h.dir, name))
			assert.Equal(t, []string{"2026-03-01T08:00:00Z", "2026-03-01T08:01:00Z"}, starts, "%s, period %s", name, period)
		}
	}
}

func TestSlogRecordsWhateverBecameOfTheirTime(t *testing.T) {
	renames := map[string]func(slog.Attr) slog.Attr{
		"timestamp": func(a slog.Attr) slog.Attr { return slog.Attr{Key: "timestamp", Value: a.Value} },
		"unknown":   func(a slog.Attr) slog.Attr { return slog.Attr{Key: "logged", Value: a.Value} },
		"unix":      func(a slog.Attr) slog.Attr { return slog.Int64(a.Key, a.Value.Time().UnixMilli()) },
		"dropped":   func(slog.Attr) slog.Attr { return slog.Attr{} },
	}
	for i, period := range []time.Duration{0, time.Minute, 0, time.Minute} {
		h, dir := newHost(t, at("08:57:51").Add(300*time.Millisecond)), t.TempDir()
		h.log.Histograms, h.log.RowsOnly = true, i >= 2
		h.start(period)
		for name, rename := range renames {
			h.alsoSlog(filepath.Join(dir, name), period, rename)
		}
		took := h.Distribution("RT", statsset.Options{})
		for i, d := range []time.Duration{8700 * time.Millisecond, time.Minute, time.Minute, time.Minute, 24600 * time.Millisecond} {
			took.Observe(float64(i + 1))
			h.pass(d)
		}
		h.stop()

		answers := func(path string) []string {
			return append(ask(t, "time start times", "export", "--stat", "RT", path), ask(t, "times p50 p99", "top", "--stat", "RT", path)...)
		}
		want := answers(filepath.Join(h.dir, "stats.jsonl"))
		require.Equal(t, "5 3 5", want[5], strings.Join(want, "\n"))
		for name := range renames {
			assert.Equal(t, want, answers(filepath.Join(dir, name)), "%s, period %s", name, period)
		}
	}
}

func TestTwoPeriodsOfOneHostCountOnce(t *testing.T) {
	h := newHost(t, at("08:00:43").Add(400*time.Millisecond))
	h.start(10 * time.Second)
	h.alsoSlog(filepath.Join(h.dir, "slog.log"), time.Minute, nil)
	puts := h.Counter("TOPIC_PUT_NUMS", statsset.Options{})
	for range 507 {
		puts.Add(1)
		h.pass(200 * time.Millisecond)
	}
	h.stop()
	assert.Equal(t, []string{"507"}, top(t, "--by", "source", h.dir).fields(t, "sum"))
}

func TestALogBeginsWithItsMinutesAndNotWithItsClosingDay(t *testing.T) {
	h := newHost(t, at("16:03"))
	h.start(0)
	for _, d := range []time.Duration{time.Minute, time.Minute, 50 * time.Second} {
		h.pass(d)
	}
	h.stop()
	assert.Contains(t, run(t, "list", filepath.Join(h.dir, "stats.log")).stdout, "2026-03-01 16:03 to 16:05:50")
}

func TestBriefPeriodsThatMayCountTwiceAreNamed(t *testing.T) {
	dir := t.TempDir()
	const front = "2026-03-01 08:57:35 INFO - [JOBS] [a] Stats In "
	for name, text := range map[string]string{
		"short.log": front + "5 Seconds, SUM: 3 TPS: 10.00 AVGPT: 1.00 SPAN: 0s\n" + front + "5 Seconds, SUM: 6 TPS: 20.00 AVGPT: 1.00 SPAN: 0s\n",
		"long.log":  front + "30 Seconds, SUM: 9 TPS: 15.00 AVGPT: 1.00 SPAN: 1s\n",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	assert.Contains(t, run(t, "top", "--stat", "JOBS", "--one-source", dir).stderr, "may count twice")
}
