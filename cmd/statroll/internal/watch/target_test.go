package watch_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/cmd/statroll/internal/cli"
	"github.com/statroll/statroll/cmd/statroll/internal/watch"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// steady is a server that does 10 jobs a second, and a watch of it, on the test's own time.
type steady struct {
	*watch.Stepped
	t    *testing.T
	opts watch.Options

	mu           sync.Mutex
	now, started time.Time
	failing      bool
}

func newSteady(t *testing.T) *steady {
	s := &steady{t: t, now: noon, started: noon.Add(-time.Hour)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.failing {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprintf(w, "jobs_total %v\nprocess_start_time_seconds %d\n", 10*s.now.Sub(s.started).Seconds(), s.started.Unix())
	}))
	t.Cleanup(server.Close)
	s.opts = watch.Options{Dir: t.TempDir(), Targets: []string{"a=" + server.URL}}
	s.begin()
	return s
}

func (s *steady) begin() {
	s.Stepped = watch.NewStepped(s.t, s.opts)
	s.Scrape(s.now)
}

func (s *steady) set(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *steady) pass(d time.Duration) { s.set(func() { s.now = s.now.Add(d) }) }

func (s *steady) run(d time.Duration) {
	for range d / (10 * time.Second) {
		s.pass(10 * time.Second)
		s.Scrape(s.now)
	}
}

func (s *steady) fail(d time.Duration) {
	s.set(func() { s.failing = true })
	s.run(d)
	s.set(func() { s.failing = false })
}

// lines closes the watch, and returns a stat's minute lines in short.
func (s *steady) lines(stat string) (lines []string) {
	s.Close()
	log, err := os.ReadFile(filepath.Join(s.opts.Dir, "a", "stats.log"))
	require.NoError(s.t, err)
	for _, m := range regexp.MustCompile(`12:(\S+) INFO - \[`+stat+`\] \[(.*)\] Stats In One Minute, (.*) AVGPT: \S+(.*)`).FindAllStringSubmatch(string(log), -1) {
		lines = append(lines, strings.Join(strings.Fields(strings.Join(m[1:], " ")), " "))
	}
	return lines
}

func ask(t *testing.T, args ...string) string {
	t.Helper()
	var out, errs strings.Builder
	require.Zero(t, cli.Run(context.Background(), args, cli.Env{Stdout: &out, Stderr: &errs}), errs.String())
	assert.Empty(t, errs.String())
	return strings.Join(strings.Fields(out.String()), " ")
}

func TestAFewFailedScrapesLoseNothingAndChangeNoRate(t *testing.T) {
	s := newSteady(t)
	s.run(100 * time.Second)
	s.fail(30 * time.Second)
	s.run(110 * time.Second)
	assert.Equal(t, []string{
		"01:00 SUM: 600 TPS: 10.00", "02:00 SUM: 800 TPS: 10.00 SPAN: 80s", "03:00 SUM: 400 TPS: 10.00 SPAN: 40s", "04:00 SUM: 600 TPS: 10.00",
	}, s.lines("jobs_total"))
	assert.Contains(t, s.lines("STATROLL_SCRAPE_FAULTS")[0], "02:00 http_503 SUM: 3 ")
	assert.Contains(t, ask(t, "gaps", s.opts.Dir), "None.")
}

func TestAnOutageIsAGapWithItsCause(t *testing.T) {
	s := newSteady(t)
	s.run(90 * time.Second)
	s.fail(10 * time.Minute)
	s.run(90 * time.Second)
	assert.Equal(t, []string{
		"01:00 SUM: 600 TPS: 10.00", "01:30 SUM: 300 TPS: 10.00 SPAN: 30s", "12:00 SUM: 200 TPS: 10.00 SPAN: 20s", "13:00 SUM: 600 TPS: 10.00",
	}, s.lines("jobs_total"))
	assert.Regexp(t, `12:01:30 .*12:11:40 .*10m10s scrapes failed: http_503`, ask(t, "gaps", s.opts.Dir))
	assert.Regexp(t, "gap scrapes failed: http_503 No lines for 10m10s.*60 for http_503", ask(t, "report", s.opts.Dir))
}

func TestThePageKnowsWhileItsTargetIsDown(t *testing.T) {
	s := newSteady(t)
	list := func() string { return assert.HTTPBody(s.Page().ServeHTTP, http.MethodGet, "/api/stats", nil) }
	for _, outage := range []time.Duration{10 * time.Second, 10 * time.Minute} {
		s.run(time.Minute)
		assert.Contains(t, list(), "jobs_total")
		assert.NotContains(t, list(), `"down"`)
		s.fail(outage)
		assert.Contains(t, list(), `"down":"http_503: it answers 503 Service Unavailable"`)
	}
	s.run(10 * time.Second)
	assert.NotContains(t, list(), `"down"`)
}

func TestAPausedWatchLeavesAGap(t *testing.T) {
	s := newSteady(t)
	s.run(time.Minute)
	s.pass(290 * time.Second)
	s.run(70 * time.Second)
	assert.Equal(t, []string{"01:00 SUM: 600 TPS: 10.00", "07:00 SUM: 600 TPS: 10.00"}, s.lines("jobs_total"))
	assert.Contains(t, ask(t, "gaps", s.opts.Dir), "the watch was paused")
}

func TestATargetThatIsNeverUpHasItsCauseInTheLog(t *testing.T) {
	s := newSteady(t)
	s.Close()
	require.NoError(t, os.RemoveAll(s.opts.Dir))
	s.set(func() { s.failing = true })
	s.begin()
	s.run(5 * time.Minute)
	assert.Contains(t, s.lines("STATROLL_SCRAPE_FAULTS")[0], "http_503")
	assert.Empty(t, s.lines("jobs_total"))
}

func TestARestartedTargetCountsFromItsStart(t *testing.T) {
	for outage, want := range map[time.Duration]string{0: "02:00", 10 * time.Minute: "12:00"} {
		s := newSteady(t)
		s.run(90 * time.Second)
		s.fail(outage)
		s.set(func() { s.started = s.now.Add(4 * time.Second) })
		s.run(30 * time.Second)
		assert.Equal(t, []string{"01:00 SUM: 600 TPS: 10.00", "01:30 SUM: 300 TPS: 10.00 SPAN: 30s", want + " SUM: 260 TPS: 10.00 SPAN: 26s"}, s.lines("jobs_total"))
		assert.Regexp(t, "1 episode .* (restart the target restarted|gap scrapes failed)", ask(t, "report", s.opts.Dir))
	}
}

func TestARestartLongAgoIsNoSpike(t *testing.T) {
	s := newSteady(t)
	s.run(time.Minute)
	s.set(func() { s.started = s.now.Add(time.Minute) })
	s.fail(290 * time.Second)
	s.run(70 * time.Second)
	assert.Equal(t, []string{"01:00 SUM: 600 TPS: 10.00", "07:00 SUM: 600 TPS: 10.00"}, s.lines("jobs_total"))
}

func TestARestartedWatchCountsOn(t *testing.T) {
	for away, want := range map[time.Duration]string{20 * time.Second: "02:00 SUM: 300 TPS: 10.00 SPAN: 30s", 320 * time.Second: "07:00 SUM: 100 TPS: 10.00 SPAN: 10s"} {
		s := newSteady(t)
		s.run(90 * time.Second)
		s.Close()
		s.pass(away)
		s.begin()
		s.run(10 * time.Second)
		assert.Equal(t, []string{"01:00 SUM: 600 TPS: 10.00", "01:30 SUM: 300 TPS: 10.00 SPAN: 30s", want}, s.lines("jobs_total"))
	}
}

func TestAKilledWatchLosesNothing(t *testing.T) {
	for _, cut := range []bool{false, true} {
		s := newSteady(t)
		s.run(100 * time.Second)
		// A copy of the folder is what a kill would leave.
		left := t.TempDir()
		require.NoError(t, os.CopyFS(left, os.DirFS(s.opts.Dir)))
		want := "02:00 SUM: 600 TPS: 10.00"
		if cut {
			require.NoError(t, os.Truncate(filepath.Join(left, "a", "scrape.history"), 100))
			want = "02:00 SUM: 100 TPS: 10.00 SPAN: 10s"
		}
		s.opts.Dir = left
		s.pass(10 * time.Second)
		s.begin()
		s.run(10 * time.Second)
		assert.Equal(t, []string{"01:00 SUM: 600 TPS: 10.00", want}, s.lines("jobs_total"))
	}
}

func TestAFamilyThatWasOmittedIsNoSpikeLater(t *testing.T) {
	s := newSteady(t)
	s.Close()
	s.opts.Import.Omit = regexp.MustCompile("jobs")
	s.begin()
	s.run(50 * time.Second)
	s.Close()
	s.opts.Import.Omit = nil
	s.pass(10 * time.Second)
	s.begin()
	s.run(time.Minute)
	assert.Equal(t, []string{"02:00 SUM: 600 TPS: 10.00"}, s.lines("jobs_total"))
}

func TestTheTableFitsTheScreenAndShowsWhatIsDown(t *testing.T) {
	up, down := newSteady(t), newSteady(t)
	up.run(time.Minute)
	down.fail(10 * time.Second)
	assert.Equal(t, "TARGET STATE BUSIEST STATS PER SECOND MEAN a down http_503, since 12:00:10 a up jobs_total 10.00",
		strings.Join(strings.Fields(watch.Table(80, 24, up.Stepped, down.Stepped)), " "))
	short := watch.Table(80, 4, up.Stepped, up.Stepped, up.Stepped, down.Stepped)
	assert.Equal(t, 4, strings.Count(short, "\n"))
	assert.Regexp(t, "(?s)http_503.*of 4 targets, 1 are down", short)
}
