package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

// server is a run of a host that counts JOBS by tenant.
type server struct {
	*statstest.Rig
	t    *testing.T
	jobs *statsset.Counter
}

func newServer(t *testing.T, now time.Time, opts manager.Options) *server {
	m := statstest.New(t, statstest.NewClock(now), opts)
	return &server{m, t, m.Counter("JOBS", statsset.Options{Labels: []string{"tenant"}, Unit: "jobs"})}
}

func (s *server) logs(consume consumer, opts manager.SubscribeOptions) {
	require.NoError(s.t, s.Subscribe(fmt.Sprint("log", opts), consume, opts))
}

// logged subscribes a new log in a format.
func (s *server) logged(format string, period time.Duration) *statstest.Log {
	log := new(statstest.Log)
	s.logs(logFormats[format](log), manager.SubscribeOptions{Period: period})
	return log
}

// work does a job every second.
func (s *server) work(d time.Duration) {
	s.Start()
	for ; d > 0; d -= time.Second {
		s.jobs.Inc("acme")
		s.RunBy(time.Second, time.Second)
	}
}

func (s *server) stop() { require.NoError(s.t, s.Close(s.t.Context())) }

func jobs(t *testing.T, log string, args ...string) result {
	return runWith(t, log, append([]string{"top", "--stat", "JOBS", "--by", "tenant", "--format", "json"}, args...)...)
}

func grep(pattern, log string) string {
	return strings.Join(regexp.MustCompile(`(?m)^.*(`+pattern+`).*\n`).FindAllString(log, -1), "")
}

func prefixed(prefix, log string) string {
	return prefix + strings.ReplaceAll(strings.TrimSuffix(log, "\n"), "\n", "\n"+prefix) + "\n"
}

// zapConsole writes records as zap's console encoder does in its production config, where
// a time is a float.
type zapConsole struct {
	slog.Handler
	w   io.Writer
	buf *bytes.Buffer
}

func newZapConsole(w io.Writer) zapConsole {
	buf := new(bytes.Buffer)
	return zapConsole{slog.NewJSONHandler(buf, &slog.HandlerOptions{ReplaceAttr: func(groups []string, a slog.Attr) slog.Attr {
		if len(groups) == 0 && (a.Key == slog.TimeKey || a.Key == slog.LevelKey || a.Key == slog.MessageKey) {
			return slog.Attr{}
		} else if a.Value.Kind() == slog.KindTime {
			return slog.Float64(a.Key, float64(a.Value.Time().UnixNano())/1e9)
		}
		return a
	}}), w, buf}
}

func (z zapConsole) Handle(ctx context.Context, r slog.Record) error {
	z.buf.Reset()
	err := z.Handler.Handle(ctx, r)
	_, _ = fmt.Fprintf(z.w, "%g\tinfo\t%s\t%s", float64(r.Time.UnixNano())/1e9, r.Message, regexp.MustCompile(`[^\\]":`).ReplaceAllString(z.buf.String(), "$0 "))
	return err
}

func TestTheContainerRecipeUnderAnyHandler(t *testing.T) {
	var file, plain, text, zap statstest.Log
	defer log.SetOutput(log.Writer())
	log.SetOutput(&plain) // It stamps each line with the time of day, and not the window's.

	s := newServer(t, at("08:00:20").In(time.FixedZone("", 19800)), manager.Options{})
	minute := manager.SubscribeOptions{Period: time.Minute}
	s.logs(statslog.Consumer(&file, statslog.Options{JSON: true, Histograms: true}), minute)
	for _, logger := range []*slog.Logger{slog.Default(), slog.New(slog.NewTextHandler(&text, nil)).With("größe", `a "b`), slog.New(newZapConsole(&zap))} {
		s.logs(statslog.SlogConsumer(logger, statslog.SlogOptions{Histograms: true}), minute)
	}
	took := s.Distribution("TOOK", statsset.Options{Labels: []string{"größe", "a b"}, Unit: "ms"})
	for i, label := range hostileLabels {
		took.Observe(float64(i+1)*1e6, label, "#statroll report=minute")
	}
	s.work(200 * time.Second)
	s.stop()

	require.Equal(t, []string{"acme 200 1"}, jobs(t, file.String()).fields(t, "tenant sum tps"))
	for name, log := range map[string]string{"default": plain.String(), "text": text.String(), "zap": zap.String(), "in docker": dockerLog(text.String())} {
		for _, args := range []string{"export --zone UTC", "top --stat TOOK --by größe --limit 0", "list", "gaps"} {
			args := append(strings.Fields(args), "--format", "json")
			assert.Equal(t, runWith(t, file.String(), args...), runWith(t, log, args...), "%s: %s", name, args)
		}
		assert.Equal(t, []string{"acme 200"}, jobs(t, grep("acme", log)).fields(t, "tenant sum"), "%s, with no headers", name)
	}
}

// dockerLog wraps each line as Docker does, with a time of its own.
func dockerLog(log string) string {
	var out strings.Builder
	for i, line := range slices.Collect(strings.Lines(log)) {
		fmt.Fprintf(&out, `{"log":%s,"stream":"stdout","time":"2026-03-01T08:01:00.%09dZ"}`+"\n", quoted(line), i)
	}
	return out.String()
}

// sampler keeps the first 100 records with one message in a second, and then every 100th, as zap does.
type sampler struct {
	slog.Handler
	seen map[string]int
}

func (s sampler) Handle(ctx context.Context, r slog.Record) error {
	id := fmt.Sprint(r.Time.Unix(), r.Message)
	if s.seen[id]++; s.seen[id] > 100 && s.seen[id]%100 != 0 {
		return nil
	}
	return s.Handler.Handle(ctx, r)
}

func TestRowsThatALoggerDropsAreCounted(t *testing.T) {
	var sampled statstest.Log
	s := newServer(t, at("08:00"), manager.Options{})
	s.logs(statslog.SlogConsumer(slog.New(sampler{slog.NewJSONHandler(&sampled, nil), map[string]int{}}), statslog.SlogOptions{}),
		manager.SubscribeOptions{Period: time.Minute, Allow: []string{"JOBS"}})
	whole := s.logged("text", 30*time.Second)
	s.Start()
	for i := range 1000 {
		s.jobs.Inc(fmt.Sprint(i))
	}
	s.Run(time.Minute)

	got := jobs(t, sampled.String(), "--limit", "0")
	assert.Len(t, got.rows(t), 109)
	assert.Contains(t, got.stderr, "warning: 891 of 1,000 rows are missing from the report of 2026-03-01 08:01")
	assert.Contains(t, jobs(t, sampled.String()+sampled.String()).stderr, "891 of 1,000", "a copy makes up for nothing")
	both := jobs(t, sampled.String()+whole.String(), "--limit", "0")
	assert.Len(t, both.rows(t), 1000, "another subscription does")
	assert.NotContains(t, both.stderr, "warning")
}

func TestServersWithEqualLinesInOneStream(t *testing.T) {
	for _, format := range []string{"text", "json", "slog-text"} {
		var logs [2][]string
		for i := range logs {
			s := newServer(t, at("08:00"), manager.Options{})
			log := s.logged(format, 0)
			s.Gauge("DEPTH", statsset.Options{}).Set(4)
			s.work(210 * time.Second)
			s.stop()
			logs[i] = slices.Collect(strings.Lines(log.String()))
		}
		var alternating string
		for i := range logs[0] {
			alternating += logs[0][i] + logs[1][i]
		}
		for name, log := range map[string]string{"one after the other": strings.Join(slices.Concat(logs[:]...), ""), "line by line": alternating} {
			got := jobs(t, log)
			assert.Equal(t, []string{"acme 420 2"}, got.fields(t, "tenant sum tps"), "%s, %s", format, name)
			assert.Empty(t, got.stderr, "%s, %s", format, name)
			assert.Equal(t, []string{"420"}, ask(t, "sum", "top", "--stat", "JOBS", files{"stats.log": log, "backup/copy.txt": log}.write(t)), "%s, %s, with a copy", format, name)
			assert.Equal(t, []string{"8"}, runWith(t, log, "top", "--stat", "DEPTH", "--format", "json").fields(t, "value"), "%s, %s", format, name)
		}
	}
}

func TestACrashIsToldFromAStop(t *testing.T) {
	pod := func(name, from string, lives time.Duration, closes bool) string {
		s := newServer(t, at(from), manager.Options{})
		log := s.logged("slog-json", 15*time.Second)
		if s.work(lives); closes {
			s.stop()
		}
		return prefixed("[pod/"+name+"/app] ", log.String())
	}
	outages := func(log string) []string {
		return runWith(t, log, "report", "--format", "json").fields(t, "kind source start end cause")
	}
	crashed, stopped := pod("a", "08:00", 6*time.Minute+20*time.Second, false), pod("a", "08:00", 6*time.Minute+20*time.Second, true)
	assert.Equal(t, []string{"gap a 2026-03-01T08:06:15 2026-03-01T08:10:15 crash"}, outages(crashed+pod("b", "08:10:15", time.Minute, false)))
	assert.Equal(t, []string{"gap a 2026-03-01T08:06:20 2026-03-01T08:10:15 stop"}, outages(stopped+pod("b", "08:10:15", time.Minute, false)))
	assert.Equal(t, []string{"restart a 2026-03-01T08:06:15 2026-03-01T08:06:21 crash"}, outages(crashed+pod("a", "08:06:21", time.Minute, false)))
	assert.Empty(t, outages(stopped+pod("b", "08:06:10", time.Minute, false)), "a deploy")
	assert.Empty(t, outages(stopped+pod("a", "08:04", 6*time.Minute, false)), "the next run began while this one drained")
	assert.Empty(t, outages(crashed), "it may still run")

	undeclared := regexp.MustCompile(`(?m)^.*"statroll".*\n`).ReplaceAllString(crashed+pod("b", "08:10:15", time.Minute, false), "")
	assert.Equal(t, []string{"gap a 2026-03-01T08:06:15 2026-03-01T08:10:15 "}, outages(undeclared), "as earlier releases logged it")
}

func TestARunThatClosesAfterTheNextBeganIsNoOutage(t *testing.T) {
	formats := maps.Clone(logFormats)
	formats["rows"] = func(w io.Writer) consumer { return statslog.Consumer(w, statslog.Options{RowsOnly: true}) }
	for format, consume := range formats {
		// report gives the episodes of two runs in one log, the first of which drains for so long.
		report := func(drain time.Duration, pods ...string) []string {
			var lines []string
			for i, from := range []time.Time{at("08:00").Add(300 * time.Millisecond), at("08:20:20").Add(300*time.Millisecond - drain)} {
				s, log := newServer(t, from, manager.Options{Tick: time.Minute}), new(statstest.Log)
				s.logs(consume(log), manager.SubscribeOptions{})
				s.Start()
				if s.Run(20*time.Minute + 20*time.Second); i == 0 {
					s.stop()
				}
				lines = append(lines, prefixed("[pod/"+pods[i%len(pods)]+"/app] ", log.String()))
			}
			return runWith(t, strings.Join(lines, ""), "report", "--format", "json").fields(t, "kind start cause")
		}
		for _, down := range []time.Duration{0, 400 * time.Millisecond, 20 * time.Second} {
			assert.Equal(t, []string{"restart 2026-03-01T08:20:20 stop"}, report(-down, "a"), "%s, down for %s", format, down)
		}
		drains := []time.Duration{10 * time.Second, 3 * time.Minute, 50 * time.Millisecond, 1500 * time.Millisecond, 12 * time.Minute}
		if format == "rows" {
			drains = drains[:2] // Rows have whole seconds, and name no run.
		}
		for _, drain := range drains {
			assert.Empty(t, report(drain, "a"), "%s, %s", format, drain)
			assert.Empty(t, report(drain, "a", "b"), "%s, %s, in another pod", format, drain)
		}
	}
}

func TestACounterOfSecondsRanksAlikeInEveryFormat(t *testing.T) {
	for format := range logFormats {
		s := newServer(t, at("08:00"), manager.Options{})
		log := s.logged(format, 0)
		s.Start()
		cpu := s.Counter("cpu.time", statsset.Options{Labels: []string{"state"}, Unit: "s", SumLine: true, Decimals: 6})
		cpu.Add(450, "rare")
		cpu.AddN(90_000, 9000, "busy")
		s.Run(time.Minute)
		args := []string{"top", "--stat", "cpu.time", "--format", "json"}
		for _, log := range []string{log.String(), grep("cpu.time", log.String())} {
			assert.Equal(t, []string{"busy 90000 s", "rare 450 s"}, runWith(t, log, args...).fields(t, "key sum unit"), format)
		}
		if format != "text" {
			assert.Contains(t, runWith(t, grep("busy|rare", log.String()), args...).stderr, "does not say whether it is a sum of time or a timing", format)
		}
	}
}

func TestALogThatWasCutDown(t *testing.T) {
	s := newServer(t, at("08:00").In(time.FixedZone("", -7*3600)), manager.Options{})
	whole := s.logged("text", 0)
	s.work(8 * time.Minute)
	first := func(log string) result {
		return runWith(t, log, "peak", "--stat", "JOBS", "--zone", "UTC", "--limit", "1", "--format", "json")
	}
	got := first(grep("JOBS", whole.String()))
	assert.Equal(t, []string{"2026-03-01T08:01:00Z"}, got.fields(t, "time"), "a declaration has the offset")
	assert.Empty(t, got.stderr)
	assert.Equal(t, []string{"acme 480 jobs"}, jobs(t, grep("JOBS", whole.String())).fields(t, "tenant sum unit"))

	rows := grep("acme", whole.String())
	assert.Contains(t, first(rows).stderr, "name no zone")
	assert.Contains(t, run(t, "top", "--zone", "UTC", logDir(t, strings.ReplaceAll(rows, "JOBS", "TOPIC_PUT_NUMS"))).stderr, "taken to be in RocketMQ's GMT+8")
	assert.Contains(t, jobs(t, rows).stderr, "no declaration of JOBS")
	assert.Contains(t, runWith(t, rows, "report").stderr, "does not say the names of its labels")

	lines := slices.Collect(strings.Lines(whole.String()))
	for i := range slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "2026-03-01 01:06") }) {
		tail := strings.Join(lines[i:], "")
		got := jobs(t, tail, "--zone", "UTC", "--until", "08:08", "--label", "tenant=acme")
		assert.Equal(t, []string{fmt.Sprint("acme ", 60*strings.Count(tail, "[acme]"))}, got.fields(t, "tenant sum"), "from line %d", i)
		assert.NotRegexp(t, "warning|zone|declaration", got.stderr, "from line %d", i)
		assert.Equal(t, []string{"480"}, ask(t, "sum", "top", "--stat", "JOBS", files{"stats.log": whole.String(), "tail.txt": tail}.write(t)), "from line %d", i)
	}
}

func TestAnInstantIsAnInstant(t *testing.T) {
	for _, rowsOnly := range []bool{false, true} {
		logs := make(files)
		for name, offset := range map[string]int{"berlin": 3600, "tokyo": 9 * 3600} {
			s := newServer(t, at("08:00").In(time.FixedZone("", offset)), manager.Options{})
			var log statstest.Log
			s.logs(statslog.Consumer(&log, statslog.Options{JSON: true, RowsOnly: rowsOnly}), manager.SubscribeOptions{})
			s.work(3 * time.Minute)
			logs[name+"/stats.jsonl"] = log.String()
		}
		for _, dir := range []string{logs.write(t), logDir(t, logs["berlin/stats.jsonl"], logs["tokyo/stats.jsonl"])} {
			assert.Equal(t, []string{"360 2"}, ask(t, "sum tps", "top", "--stat", "JOBS", dir))
			assert.Empty(t, ask(t, "from", "gaps", dir))
			assert.Equal(t, []string{"120"}, ask(t, "sum", "peak", "--stat", "JOBS", "--limit", "1", dir))
		}
	}
}

func TestTwoSubscriptionsCountOnceWhereverTheyAreCut(t *testing.T) {
	for _, periods := range [][2]time.Duration{{0, 7 * time.Second}, {5 * time.Second, 30 * time.Second}, {45 * time.Second, time.Minute}, {time.Minute, 0}, {20 * time.Second, 5 * time.Minute}} {
		for _, start := range []string{"08:00", "08:00:29", "08:00:59"} {
			s := newServer(t, at(start).Add(600*time.Millisecond), manager.Options{})
			a, b := s.logged("text", periods[0]), s.logged("text", periods[1])
			s.work(200 * time.Second)
			late := s.logged("json", 10*time.Second)
			s.work(220 * time.Second)
			s.stop()
			for _, dir := range []string{files{"a.log": a.String(), "b.log": b.String(), "c.log": late.String()}.write(t), logDir(t, late.String(), b.String(), a.String())} {
				got := run(t, "top", "--stat", "JOBS", "--format", "json", dir)
				assert.Equal(t, []string{"420"}, got.fields(t, "sum"), "%v from %s", periods, start)
				assert.NotContains(t, got.stderr, "warning")
			}
		}
	}
}

func TestSubscriptionsWithStatsOfTheirOwn(t *testing.T) {
	s := newServer(t, at("08:00"), manager.Options{})
	var minutes, periods, folded statstest.Log
	s.logs(statslog.Consumer(&minutes, statslog.Options{}), manager.SubscribeOptions{Deny: []string{"JOBS"}})
	s.logs(statslog.Consumer(&folded, statslog.Options{JSON: true, Top: 1}), manager.SubscribeOptions{Period: 10 * time.Second})
	s.logs(statslog.Consumer(&periods, statslog.Options{}), manager.SubscribeOptions{Period: 10 * time.Second, Allow: []string{"JOBS"}})
	s.jobs.Inc("small")
	s.work(2 * time.Minute)
	assert.Equal(t, []string{"acme 120", "small 1"}, jobs(t, minutes.String()+folded.String()+periods.String()).fields(t, "tenant sum"))
}

func TestHoursAndDaysStandInForMinutesThatRolledAway(t *testing.T) {
	for name, opts := range map[string]statslog.Options{"stats.log": {}, "stats.jsonl": {JSON: true}, "rows.log": {RowsOnly: true}} {
		dir, history := t.TempDir(), filepath.Join(t.TempDir(), "stats.history")
		var want int64
		// The day's line has SPAN, since the server restarts at noon.
		for _, from := range []string{"00:00", "12:20"} {
			s := newServer(t, at(from), manager.Options{Tick: time.Minute, HistoryFile: history})
			file, err := statslog.OpenFile(filepath.Join(dir, name), statslog.FileOptions{MaxSize: 12 << 10, Backups: 1})
			require.NoError(t, err)
			s.logs(statslog.Consumer(file, opts), manager.SubscribeOptions{Cleanup: file.Close})
			s.Start()
			for range 12 * 3 {
				if s.jobs.Add(1000, "acme"); s.Clock.Now().Day() == 1 {
					want += 1000
				}
				if s.Clock.Now().Before(at("22:30")) {
					s.Pause(20 * time.Minute) // quicker, and as good for minutes that roll away
				} else {
					s.Run(20 * time.Minute)
				}
			}
			s.stop()
		}
		archives, err := filepath.Glob(filepath.Join(dir, "*.hours.*"))
		require.NoError(t, err)
		require.NotEmpty(t, archives)

		got := run(t, "top", "--stat", "JOBS", "--day", "yesterday", "--format", "json", dir)
		assert.Equal(t, []string{fmt.Sprint(want)}, got.fields(t, "sum"), name)
		assert.NotContains(t, got.stderr, "warning", name)
		assert.Equal(t, []string{"72000"}, ask(t, "sum", "top", "--stat", "JOBS", "--by", "source", dir), name)
		assert.NotRegexp(t, "gap|restart", ask(t, "kind", "report", dir), name)

		for _, path := range archives {
			require.NoError(t, os.Remove(path))
		}
		got = run(t, "top", "--stat", "JOBS", "--day", "yesterday", "--format", "json", dir)
		assert.Equal(t, []string{fmt.Sprint(want)}, got.fields(t, "sum"), name)
		assert.Equal(t, "note: used 1 day line where the log has no minute lines\n", got.stderr, name)
	}
}

func TestMinutesThatMergedBehindAStuckLog(t *testing.T) {
	var log statstest.Log
	s := newServer(t, at("08:00"), manager.Options{Tick: time.Minute})
	stuck, consume := false, statslog.Consumer(&log, statslog.Options{})
	s.logs(func(ctx context.Context, r *statsset.Report) error {
		if stuck {
			return &manager.RetryError{Err: io.ErrShortWrite}
		}
		return consume(ctx, r)
	}, manager.SubscribeOptions{QueueSize: 4, Allow: []string{"JOBS"}})
	s.Start()
	for minute := range 110 {
		s.jobs.AddN(1000, 1000, "acme")
		stuck = minute >= 40 && minute < 80
		s.Run(time.Minute)
	}
	s.stop()
	require.Regexp(t, `One Minute, .* SPAN: \d{3,}s`, log.String())

	got := jobs(t, log.String())
	assert.Equal(t, []string{"110000"}, got.fields(t, "sum"))
	assert.Empty(t, got.stderr)
	assert.Equal(t, []string{"60000"}, jobs(t, log.String(), "--until", "09:00").fields(t, "sum"))
	assert.Empty(t, runWith(t, log.String(), "report", "--format", "json").rows(t))
	assert.Empty(t, runWith(t, log.String(), "gaps", "--format", "json").rows(t))
	assert.Equal(t, []string{"1000"}, runWith(t, log.String(), "peak", "--stat", "JOBS", "--limit", "1", "--format", "json").fields(t, "sum"))
}

func TestFoldedRowsKeepTheirLabels(t *testing.T) {
	s := newServer(t, at("08:00"), manager.Options{})
	text := s.logged("text", 0)
	s.Start()
	s.Counter("CALLS", statsset.Options{Labels: []string{"client", "result"}}).Add(5, "(other)", "error")
	s.Run(time.Minute)
	log := strings.Replace(text.String(), " rows=2", " rows=5", 1)
	for key, n := range map[string]int64{"(other)@error": 40, "mallory@(other)": 7, "(other)": 1} {
		log += counted(at("08:01"), "CALLS", key, "Minute", n)
	}
	calls := func(args ...string) result {
		return runWith(t, log, append([]string{"top", "--stat", "CALLS", "--format", "json"}, args...)...)
	}
	assert.Equal(t, []string{"error 45", "(other) 8"}, calls("--by", "result").fields(t, "result sum"))
	assert.Equal(t, []string{"(other) 41", "mallory 7", `\x28other) 5`}, calls("--by", "client").fields(t, "client sum"))
	got := calls("--label", "result=error")
	assert.Equal(t, []string{"(other)@error 40", `\x28other)@error 5`}, got.sums(t))
	assert.Contains(t, got.stderr, "may hold part of the selection")
}

func TestDeclarationsThatDifferAreNamed(t *testing.T) {
	var log statstest.Log
	for i, unit := range []string{"ms", "s"} {
		s := newServer(t, at("08:00").Add(time.Duration(i)*time.Minute), manager.Options{})
		s.logs(statslog.Consumer(&log, statslog.Options{}), manager.SubscribeOptions{})
		s.Distribution("TOOK", statsset.Options{Unit: unit}).Observe(1)
		s.work(time.Minute)
	}
	assert.Contains(t, runWith(t, log.String(), "top", "--stat", "TOOK").stderr, "TOOK is declared with another unit")
	assert.Empty(t, jobs(t, log.String()).stderr)
}

func TestABadHeaderIsNamedAndItsRowsAreRead(t *testing.T) {
	for _, format := range []string{"text", "json", "slog-text"} {
		s := newServer(t, at("08:00"), manager.Options{})
		log := s.logged(format, 0)
		s.work(2 * time.Minute)
		got := jobs(t, strings.Replace(log.String(), "T08:00:00Z", "T08:xx:00Z", 1))
		assert.Equal(t, []string{"acme 120"}, got.fields(t, "tenant sum"), format)
		assert.Contains(t, got.stderr, `(standard input):1: skipped: cannot read "2026-03-01T08:xx:00Z" as "from"`, format)
		assert.Contains(t, runWith(t, log.String(), "explain").words(), "declare JOBS A declaration, which counts nothing. labels tenant", format)
	}
}

func TestLabelsKeepTheirOrderWhereACollectorSortsMembers(t *testing.T) {
	s := newServer(t, at("08:00"), manager.Options{})
	log := s.logged("json", 0)
	s.Start()
	s.Counter("CALLS", labelled("", "tenant", "result", "command")).Add(5, "a@b", "error", "k=v")
	s.Counter("MOVES", labelled("", "to", "from")).Add(1, "a", "a")
	s.Counter("MOVES", labelled("", "to", "from")).Add(2, "a", "b")
	s.Run(time.Minute)
	var sorted string
	for line := range strings.Lines(log.String()) {
		var members map[string]any
		require.NoError(t, json.Unmarshal([]byte(line), &members))
		text, err := json.Marshal(members)
		require.NoError(t, err)
		sorted += string(text) + "\n"
	}
	by := func(log, stat, labels string) []string {
		got := runWith(t, log, "top", "--stat", stat, "--by", labels, "--format", "json")
		assert.Empty(t, got.stderr)
		return got.fields(t, strings.ReplaceAll(labels, ",", " ")+" sum")
	}
	for _, log := range []string{sorted, grep(`"key"`, sorted)} {
		assert.Equal(t, []string{`a\x40b error k=v 5`}, by(log, "CALLS", "tenant,result,command"))
	}
	assert.Equal(t, []string{"a 3"}, by(sorted, "MOVES", "to"), "where equal values hide it, the declaration has it")
}

func TestDeclarationsSurviveSavingAndPasting(t *testing.T) {
	for _, format := range []string{"text", "json", "slog-text"} {
		var out statstest.Log
		for _, from := range []string{"08:00:20", "08:05"} { // The first run crashes.
			s := newServer(t, at(from).In(time.FixedZone("", 3600)), manager.Options{})
			s.logs(logFormats[format](&out), manager.SubscribeOptions{})
			s.Counter("OTHER", statsset.Options{Help: `Say "Stats In One Minute, SUM: 5"; twice.`}).Inc()
			s.work(110500 * time.Millisecond)
		}
		log := out.String()
		lines := slices.Collect(strings.Lines(log))
		newestFirst, shuffled := slices.Clone(lines), slices.Clone(lines)
		slices.Reverse(newestFirst)
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(lines), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
		forms := map[string]string{
			"CRLF and a mark": "\ufeff" + strings.ReplaceAll(log, "\n", " \r\n"),
			"no-break spaces": strings.ReplaceAll(log, " ", "\u00a0"),
			"indented":        prefixed("    ", log),
			"quoted":          prefixed("> ", log),
			"grep -n":         prefixed("stats.log:12:", log),
			"grep --color":    strings.ReplaceAll(log, "statroll", "\x1b[01;31m\x1b[Kstatroll\x1b[m\x1b[K"),
			"in colour":       prefixed("\x1b[32m", strings.ReplaceAll(log, "\n", "\x1b[0m\n")),
			"sorted":          strings.Join(slices.Sorted(slices.Values(slices.Concat(lines, lines))), ""),
			"newest first":    strings.Join(newestFirst, ""),
			"shuffled":        strings.Join(shuffled, ""),
		}
		if format == "json" {
			forms["times respelt"] = strings.NewReplacer("2026-03-01T", "2026/03/01 ", "+01:00", "+0100").Replace(log)
		}
		for name, w := range wrappers {
			forms[name] = w.header
			for _, line := range lines {
				forms[name] += w.wrap("mq-a", at("08:10"), strings.TrimSpace(line)) + "\n"
			}
		}
		for name, log := range forms {
			got := jobs(t, log, "--zone", "UTC", "--since", "08:01")
			assert.Equal(t, []string{"acme 120 jobs"}, got.fields(t, "tenant sum unit"), "%s, %s", format, name)
			assert.NotRegexp(t, "warning|zone", got.stderr, "%s, %s", format, name)
			assert.Equal(t, []string{"2026-03-01T09:02:00 crash"}, runWith(t, log, "report", "--format", "json").fields(t, "start cause"), "%s, %s", format, name)
		}
	}
}

func TestTheContainerRecipeNeedsNoNote(t *testing.T) {
	log := steadyLogs(t, 200*time.Second)["periods"]
	for _, args := range []string{"top --stat JOBS", "plot --stat JOBS", "report", "export"} {
		got := runWith(t, log, strings.Fields(args)...)
		assert.Zero(t, got.status, args)
		assert.Empty(t, got.stderr, args)
	}
}

func TestAStatWithNoRowsIsEmptyIfItIsKnownToExist(t *testing.T) {
	var log statstest.Log
	s := newServer(t, at("08:00"), manager.Options{})
	s.logs(statslog.Consumer(&log, statslog.Options{}), manager.SubscribeOptions{})
	s.Start()
	s.Distribution("TOOK", statsset.Options{Labels: []string{"route"}, Unit: "ms"}).Observe(1, "/")
	statshttp.Middleware(s.Manager, http.NotFoundHandler(), statshttp.MiddlewareOptions{}).
		ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
	s.Run(time.Minute)
	healthy := strings.Replace(log.String(), grep(`\[TOOK\]`, log.String()), "", 1)

	for _, args := range []string{"HTTP_ERRORS", "HTTP_PANICS --by route", "STATROLL_OVERFLOW", "TOOK --by route --sort p99"} {
		assert.Empty(t, runWith(t, healthy, strings.Fields("top --format json --stat "+args)...).rows(t), args)
	}
	assert.Contains(t, runWith(t, healthy, "top", "--stat", "HTTP_ERRORS").stdout, "None: the log has no HTTP_ERRORS lines.")
	assert.Equal(t, "key,sum,share,tps,avg,unit\n", runWith(t, grep(`\] Stats `, healthy), "top", "--stat", "HTTP_ERRORS", "--format", "csv").stdout)

	for args, log := range map[string]string{
		"HTTP_ERORS": healthy, "JOBS": healthy, "HTTP_ERRORS --by tenant": healthy,
		"HTTP_ERRORS": put("08:01", "a", "Minute", 1), "STATROLL_OVERFLOW": put("08:01", "a", "Minute", 1),
	} {
		assert.Equal(t, 1, runWith(t, log, strings.Fields("top --stat "+args)...).status, args)
	}
}

func TestASlogRowWithoutItsNewline(t *testing.T) {
	var log statstest.Log
	s := newServer(t, at("08:00"), manager.Options{})
	s.logs(statslog.SlogConsumer(slog.New(slog.NewTextHandler(&log, nil)), statslog.SlogOptions{Histograms: true}), manager.SubscribeOptions{Period: time.Minute})
	s.Gauge("DEPTH", statsset.Options{}).Set(123)
	s.Distribution("TOOK", statsset.Options{}).Observe(456)
	s.work(time.Minute)

	for stat, c := range map[string][2]string{"JOBS": {"sum avg", "60 1"}, "DEPTH": {"value", "123"}, "TOOK": {"times avg max", "1 456 456"}} {
		line := strings.TrimSuffix(grep("stat="+stat, log.String()), "\n")
		whole := runWith(t, line, "top", "--stat", stat, "--format", "json")
		assert.Equal(t, c[1:], whole.fields(t, c[0]), line)
		assert.NotContains(t, whole.stderr, "warning", line)
		for n := range len(line) {
			if torn := runWith(t, line[:n], "top", "--stat", stat, "--format", "json"); torn.status == 0 {
				assert.Equal(t, c[1:], torn.fields(t, c[0]), line[:n])
			}
		}
	}
}
