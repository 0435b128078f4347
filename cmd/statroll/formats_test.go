package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

type consumer = func(context.Context, *statsset.Report) error

// logFormats are the ways in which a host logs.
var logFormats = map[string]func(io.Writer) consumer{
	"text": func(w io.Writer) consumer { return statslog.Consumer(w, statslog.Options{Peaks: true}) },
	"json": func(w io.Writer) consumer { return statslog.Consumer(w, statslog.Options{JSON: true}) },
	"slog-text": func(w io.Writer) consumer {
		return statslog.SlogConsumer(slog.New(slog.NewTextHandler(w, nil)), statslog.SlogOptions{})
	},
	"slog-json": func(w io.Writer) consumer {
		return statslog.SlogConsumer(slog.New(slog.NewJSONHandler(w, nil)).WithGroup("stats"), statslog.SlogOptions{})
	},
}

// mortalFile takes no more lines once its process is dead.
type mortalFile struct {
	file *os.File
	dead *atomic.Bool
}

func (f mortalFile) Write(p []byte) (int, error) {
	if f.dead.Load() {
		return len(p), nil
	}
	return f.file.Write(p)
}

// randomHost is a server that logs in every format, with a subscription for each of its periods.
type randomHost struct {
	t         *testing.T
	random    *rand.Rand
	dir, name string
	clock     *statstest.Clock
	periods   []time.Duration
	history   string
	// jobs is what it has recorded, by tenant.
	jobs map[string]int64
}

// live runs the server once, and ends with a crash or a close.
func (h *randomHost) live(length time.Duration, crash bool) {
	m := statstest.New(h.t, h.clock, manager.Options{Tick: 5 * time.Second, HistoryFile: h.history, Source: map[string]string{"host": h.name}})
	var dead atomic.Bool
	for format, consume := range logFormats {
		for _, period := range h.periods {
			path := filepath.Join(h.dir, format, h.name, fmt.Sprint("stats-", period, ".log"))
			require.NoError(h.t, os.MkdirAll(filepath.Dir(path), 0o755))
			file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
			require.NoError(h.t, err)
			require.NoError(h.t, m.Subscribe(fmt.Sprint(format, period), consume(mortalFile{file, &dead}), manager.SubscribeOptions{Period: period, Cleanup: file.Close}))
		}
	}
	m.Start()
	jobs := m.Counter("JOBS", statsset.Options{Labels: []string{"tenant", "result"}, Unit: "jobs", Help: "Jobs that ended, 1 by 1."})
	took := m.Distribution("JOB_TIME", statsset.Options{Labels: []string{"tenant"}, Unit: "ms"})
	waited := m.Counter("WAITED", statsset.Options{Labels: []string{"tenant"}, Unit: "ms"})
	cpu := m.Counter("cpu.time", statsset.Options{OpenLabels: true, Unit: "s", SumLine: true, Decimals: 3})
	depth := m.Gauge("DEPTH", statsset.Options{Labels: []string{"tenant", "queue"}})
	for end := h.clock.Now().Add(length); h.clock.Now().Before(end); m.Run(time.Duration(5+h.random.IntN(10))*time.Second + 300*time.Millisecond) {
		for i, tenant := range []string{"acme", "b c", `"é=@`} {
			n, result := int64(50+h.random.IntN(10)), "ok"
			if i == 0 && h.clock.Now().UTC().Minute()%20/6 == 1 {
				result = "error"
			}
			jobs.AddN(n, n, tenant, result)
			h.jobs[tenant] += n
			took.Observe(float64(20*(i+1)), tenant)
			waited.Add(int64(3*(i+1)), tenant)
			cpu.AddFloat(0.25*float64(i+1), statsset.Key(statsset.Label{Name: "core", Value: strconv.Itoa(i), Type: statsset.LabelInt}))
			depth.Set(int64(10*i+h.random.IntN(5)+1), tenant, "q")
		}
	}
	if !crash {
		require.NoError(h.t, m.Close(h.t.Context()))
		return
	}
	// All that it recorded has been printed by then, and so the totals stay known.
	m.Run(time.Minute + time.Duration(h.random.IntN(60))*time.Second)
	saved, err := os.ReadFile(h.history)
	dead.Store(true)
	require.NoError(h.t, m.Close(h.t.Context()))
	if err == nil {
		require.NoError(h.t, os.WriteFile(h.history, saved, 0o600))
	}
}

// questions has a form of each command that reads logs, with the columns that only some formats fill.
var questions = map[string]string{
	"list": "", "gaps": "", "report": "", "stopped --stat * --quiet 1m": "",
	"top --stat JOBS --by tenant,source": "", "top --failures --by tenant": "", "top --stat JOBS --label result=error --zone Asia/Tokyo --since 50m": "",
	"top --stat JOB_TIME --by tenant": "", "top --stat WAITED": "", "top --stat cpu.time --by core": "", "top --stat DEPTH --by tenant": "age_seconds",
	"peak --stat JOBS": "", "plot --stat JOBS --by result": "", "plot --stat JOB_TIME": "", "plot --stat DEPTH": "",
	"compare --stat JOBS --since 10m": "", "export --zone UTC": "sum times tps min max age_seconds p50 p99 p999",
}

func TestEveryFormatOfARandomHostGivesTheSameAnswers(t *testing.T) {
	var zones []*time.Location
	for _, name := range []string{"UTC", "America/New_York", "Asia/Kathmandu", "Europe/Berlin"} {
		zone, err := time.LoadLocation(name)
		require.NoError(t, err)
		zones = append(zones, zone)
	}
	// Shortly before midnight in UTC, and before clocks go back in New York and forward in Berlin.
	starts := []time.Time{at("23:40"), at("2026-11-01 05:40"), at("2026-03-29 00:40")}
	hosts := max(2, *seeds/6)
	if testing.Short() {
		hosts = 2
	}
	for seed := range uint64(hosts) {
		random, dir := rand.New(rand.NewPCG(seed, 24)), t.TempDir()
		jobs, crashes := make(map[string]int64), 0
		for i := range 1 + seed%2 {
			start := starts[seed%3].Add(time.Duration(random.Int64N(int64(time.Minute)))).In(zones[(seed+i*(1+seed/2%3))%4])
			h := &randomHost{t: t, random: random, dir: dir, name: fmt.Sprint("server-", i), clock: statstest.NewClock(start), jobs: jobs}
			h.periods = [][]time.Duration{{0, 15 * time.Second}, {0, 45 * time.Second}, {time.Minute, 10 * time.Second}}[random.IntN(3)]
			if random.IntN(2) == 0 {
				h.history = filepath.Join(t.TempDir(), "stats.history")
			}
			for life := range 3 {
				crash := life < 2 && random.IntN(2) == 0
				if h.live(time.Duration(3+random.IntN(15))*time.Minute, crash); crash {
					crashes++
				}
				down := []time.Duration{0, 700 * time.Millisecond, 20 * time.Second, 4 * time.Minute}[random.IntN(4)]
				h.clock.Move(down, down)
			}
		}

		text := filepath.Join(dir, "text")
		for _, input := range []string{text, dir} { // All formats together are copies.
			assert.Equal(t, []string{fmt.Sprint(jobs["acme"])}, ask(t, "sum", "top", "--stat", "JOBS", "--label", "tenant=acme", "--by", "tenant", input), "seed %d", seed)
		}
		assert.Equal(t, crashes, strings.Count(strings.Join(ask(t, "cause", "report", "--limit", "0", text), " "), "crash"), "seed %d", seed)
		for question, uneven := range questions {
			args := append(strings.Fields(question), "--format", "json")
			want := run(t, append(args, text)...)
			assert.NotContains(t, want.stderr, "warning", "seed %d, %s", seed, question)
			for format := range logFormats {
				got := run(t, append(args, filepath.Join(dir, format))...)
				got.stdout = strings.ReplaceAll(got.stdout, filepath.Join(dir, format), text)
				assert.Equal(t, want.stderr, got.stderr, "seed %d, %s, %s", seed, question, format)
				assertSameRows(t, want.rows(t), got.rows(t), uneven, fmt.Sprintf("seed %d, %s, %s", seed, question, format))
			}
		}
	}
}

// assertSameRows allows for the two decimals of a text line. A column that is uneven may be null.
func assertSameRows(t *testing.T, want, got []row, uneven, what string) {
	t.Helper()
	if !assert.Len(t, got, len(want), what) {
		return
	}
	for i := range want {
		for name, a := range want[i] {
			b := got[i][name]
			if a == b || strings.Contains(uneven, name) && (a == "null" || b == "null" || name == "age_seconds") {
				continue
			}
			x, errA := strconv.ParseFloat(a, 64)
			y, errB := strconv.ParseFloat(b, 64)
			whole := !strings.Contains(a+b, ".")
			if errA != nil || errB != nil || whole || math.Abs(x-y) > 0.00501+0.002*math.Abs(x) {
				t.Errorf("%s: row %d has %s %q, and not %q: %v", what, i, name, b, a, want[i])
				return
			}
		}
	}
}
