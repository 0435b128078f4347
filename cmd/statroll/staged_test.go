package main

import (
	"bytes"
	"flag"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

var (
	stagedSeeds = flag.Uint64("staged", 2, "the number of seeds with which each host is staged")
	stagedFrom  = flag.Uint64("staged-from", 0, "the first of those seeds")
)

// plant is an episode that a staged log is to hold.
type plant struct {
	// what is the kind of episode, or a way to bring one about.
	what, culprit string
	// from and to count minutes.
	from, to int
	factor   float64
}

// stage runs the real engine on made-up traffic with a daily curve.
type stage struct {
	*manager.Manager
	t      *testing.T
	random *rand.Rand
	clock  *statstest.Clock
	log    *bytes.Buffer
	// out is where the running manager's lines go.
	out    *switchable
	begin  time.Time
	plants []plant
	minute int
}

// switchable lets a run go on unheard, as if it had crashed.
type switchable struct{ to *bytes.Buffer }

func (s *switchable) Write(p []byte) (int, error) { return s.to.Write(p) }

func newStage(t *testing.T, seed uint64, begin time.Time) *stage {
	return &stage{t: t, random: rand.New(rand.NewPCG(seed, 24)), clock: statstest.NewClock(begin), log: new(bytes.Buffer), begin: begin}
}

func (s *stage) start() {
	var err error
	s.Manager, err = manager.New(manager.Options{
		Location: time.UTC, Clock: s.clock, Tick: time.Minute, Logger: slog.New(slog.DiscardHandler), Source: map[string]string{"host": "queue-1"},
	})
	require.NoError(s.t, err)
	s.out = &switchable{s.log}
	require.NoError(s.t, s.Subscribe("log", statslog.Consumer(s.out, statslog.Options{}), manager.SubscribeOptions{}))
	s.Start()
}

func (s *stage) passTo(minute float64) {
	d := s.begin.Add(time.Duration(minute * float64(time.Minute))).Sub(s.clock.Now())
	s.clock.Move(d, d)
}

// run returns the log of a server that is still running.
func (s *stage) run(minutes int, traffic func(*stage)) string {
	end := func(heard bool) {
		if !heard {
			s.out.to = new(bytes.Buffer)
		}
		require.NoError(s.t, s.Close(s.t.Context()))
	}
	s.start()
	for s.minute = 0; s.minute < minutes; s.minute++ {
		for _, p := range s.plants {
			if (p.what == "crash" || p.what == "stop") && p.from == s.minute {
				s.passTo(float64(p.from) + 0.05)
				end(p.what == "stop")
				s.minute = p.to
				s.passTo(float64(p.to) + 0.1)
				s.start()
			}
		}
		traffic(s)
		s.passTo(float64(s.minute + 1))
		require.NoError(s.t, s.Sync(s.t.Context()))
	}
	end(false)
	return s.log.String()
}

// during returns the factor of what is planted for a key with these labels, or usual.
func (s *stage) during(what string, usual float64, labels ...string) float64 {
	for _, p := range s.plants {
		if p.what == what && p.from <= s.minute && s.minute < p.to && (p.culprit == "" || slices.Contains(labels, p.culprit)) {
			if what == "climb" {
				return p.factor * float64(s.minute+1-p.from)
			}
			return p.factor
		}
	}
	return usual
}

// curve is a daily rhythm of ±70%.
func (s *stage) curve() float64 {
	now := s.clock.Now()
	return 1 - 0.7*math.Cos(2*math.Pi*float64(now.Hour()*60+now.Minute()-200)/1440)
}

// some returns a number of independent events.
func (s *stage) some(mean float64) (n int64) {
	if mean > 20 {
		return int64(max(0, math.Round(mean+math.Sqrt(mean)*s.random.NormFloat64())))
	}
	for left := mean - s.random.ExpFloat64(); left > 0; left -= s.random.ExpFloat64() {
		n++
	}
	return n
}

// calls returns a minute's calls, with noise of 10% besides that of chance, and how many of them fail.
func (s *stage) calls(rate, failing float64, labels ...string) (all, failed int64) {
	all = s.some(rate * s.curve() * s.during("spike", 1, labels...) * max(0, 1+0.1*s.random.NormFloat64()))
	return all, min(all, s.some(float64(all)*s.during("failure", failing, labels...)))
}

// logNormal holds factors around 1, since drawing each anew would take most of the test's time.
var logNormal = func() (factors [4096]float64) {
	for i := range factors {
		factors[i] = math.Exp(0.6 * math.Sqrt2 * math.Erfinv(2*(float64(i)+0.5)/float64(len(factors))-1))
	}
	return factors
}()

// time records calls, of which a share is 30 times as slow.
func (s *stage) time(observe func(float64), calls int64, usual, slowShare float64, labels ...string) {
	usual *= s.during("slow", 1, labels...)
	slow := s.some(float64(calls) * s.during("tail", slowShare, labels...))
	for i := range calls {
		took := usual * logNormal[s.random.Uint32()%uint32(len(logNormal))]
		if i < slow {
			took *= 30
		}
		observe(took)
	}
}

var stagedRoutes = []struct {
	name                           string
	rate, failing, took, slowShare float64
}{
	{"/items", 500, 0.001, 8, 0}, {"/search", 400, 0.004, 40, 0}, {"/cart", 120, 0.02, 15, 0}, {"/pay", 60, 0, 120, 0},
	// A cache that misses 1% of the time, a route that often fails, and a rare and slow one.
	{"/image", 250, 0, 2, 0.01}, {"/webhook", 8, 0.15, 30, 0}, {"/export", 0.2, 0.05, 9000, 0},
}

func httpServer(s *stage) {
	byRoute := func(unit string, more ...string) statsset.Options {
		return statsset.Options{Labels: append([]string{"route"}, more...), Unit: unit}
	}
	requests, errors := s.Counter("HTTP_REQUESTS", byRoute("", "status")), s.Counter("HTTP_ERRORS", byRoute(""))
	sent, latency := s.Counter("HTTP_RESPONSE_BYTES", byRoute("bytes")), s.Distribution("HTTP_LATENCY", byRoute("ms"))
	for _, r := range stagedRoutes {
		label := "route=" + r.name
		all, failed := s.calls(r.rate, r.failing, label)
		missing := min(all-failed, s.some(float64(all)/100))
		for status, n := range map[string]int64{"200": all - failed - missing, "404": missing, "503": failed} {
			requests.AddN(n, n, r.name, status)
		}
		errors.AddN(failed, failed, r.name)
		sent.AddN(int64(float64(all-failed)*2000*logNormal[1024+s.random.IntN(2048)]), all, r.name)
		s.time(latency.Item(r.name).Observe, all, r.took, r.slowShare, label)
	}
	s.Gauge("HTTP_IN_FLIGHT", statsset.Options{}).Set(s.some(4 * s.curve()))
	s.Gauge("CONNECTIONS", statsset.Options{}).Set(s.some(900 * s.curve()))
	s.Gauge("GOROUTINES", statsset.Options{}).Set(s.some(200*s.curve()) + int64(s.during("climb", 0)))
}

var (
	stagedTenants  = strings.Fields("acme globex initech hooli umbrella stark wayne wonka")
	stagedCommands = strings.Fields("send resize index")
)

func jobQueue(s *stage) {
	labels := func(unit string, more ...string) statsset.Options {
		return statsset.Options{Labels: append([]string{"tenant"}, more...), Unit: unit}
	}
	jobs, took := s.Counter("JOBS", labels("", "command", "result")), s.Distribution("JOB_TIME", labels("ms", "command"))
	enqueues, refusals := s.Counter("ENQUEUES", labels("")), s.Counter("ENQUEUE_ERRORS", labels(""))
	depth := s.Gauge("QUEUE_DEPTH", labels("jobs", "queue"))
	for rank, name := range stagedTenants {
		tenant, rate := "tenant="+name, 200/float64(1+rank)
		for i, command := range stagedCommands {
			all, failed := s.calls(rate, 0.002*float64(1+i), tenant, "command="+command)
			jobs.AddN(all-failed, all-failed, name, command, "ok")
			jobs.AddN(failed, failed, name, command, "error")
			s.time(took.Item(name, command).Observe, all, float64(20+40*i), 0, tenant, "command="+command)
		}
		all, _ := s.calls(3*rate, 0, tenant)
		refused := min(all, s.some(float64(all)*s.during("errors", 0, tenant)))
		enqueues.AddN(all, all, name)
		refusals.AddN(refused, refused, name)
		for _, queue := range []string{"default", "urgent"} {
			depth.Set(int64(rate/10*s.curve()*s.random.ExpFloat64()+s.during("climb", 0, tenant)), name, queue)
		}
	}
	for range 20 {
		s.Distribution("BATCH", statsset.Options{}).Observe(10 * s.during("batches", 1))
	}
}

// plantAll gives each a stretch of its own, in a random order. A climb comes last, and lasts.
func (s *stage) plantAll(culprits map[string][]string) (minutes int) {
	const stretch = 55
	between := func(lo, hi float64) float64 { return lo + (hi-lo)*s.random.Float64() }
	kinds := slices.DeleteFunc(strings.Fields("failure errors slow tail spike batches crash stop"), func(what string) bool { return culprits[what] == nil })
	s.random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
	for i, what := range append(kinds, "climb") {
		p := plant{what: what, culprit: culprits[what][s.random.IntN(len(culprits[what]))], from: 20 + i*stretch + s.random.IntN(10)}
		switch p.to = p.from + 8 + s.random.IntN(18); what {
		case "failure", "errors":
			p.factor = between(0.12, 0.6)
		case "slow", "spike", "batches":
			p.factor = between(4, 10)
		case "tail":
			p.factor = between(0.03, 0.04)
		case "crash", "stop":
			p.to = p.from + s.random.IntN(6)
		case "climb":
			p.to, p.factor = p.from+60, between(25, 100)
		}
		s.plants, minutes = append(s.plants, p), p.to
	}
	return minutes
}

// isFound reports whether a row of the report is a planted episode.
func (s *stage) isFound(p plant, r row) bool {
	within := 3
	switch p.what {
	case "crash", "stop":
		if r["cause"] != p.what {
			return false
		}
	case "climb":
		within = 10
		fallthrough
	default:
		if r["kind"] != strings.NewReplacer("errors", "failure", "tail", "slow").Replace(p.what) {
			return false
		}
	}
	near := func(field string, minute int) bool {
		stamp := strings.Replace(r[field][:len(time.DateTime)], "T", " ", 1)
		return at(stamp).Sub(s.begin.Add(time.Duration(minute)*time.Minute)).Abs() <= time.Duration(within)*time.Minute
	}
	return r["culprit"] == p.culprit && near("start", p.from) && near("end", p.to)
}

// check asserts that a report has what was planted, and no more.
func (s *stage) check(found []row) {
	for _, p := range s.plants {
		i := slices.IndexFunc(found, func(r row) bool { return s.isFound(p, r) })
		if p.what != "batches" && assert.GreaterOrEqual(s.t, i, 0, "%v after %v is not found", p, s.begin) {
			found = slices.Delete(found, i, i+1)
		}
	}
	assert.Empty(s.t, found, "episodes that were not planted")
}

func TestReportOnStagedHosts(t *testing.T) {
	each := func(label string, values ...string) []string {
		return strings.Fields(label + "=" + strings.Join(values, " "+label+"="))
	}
	none, tenants, commands := []string{""}, each("tenant", stagedTenants...), each("command", stagedCommands...)
	routes := each("route", "/items", "/search", "/cart", "/pay")
	hosts := map[string]struct {
		traffic  func(*stage)
		culprits map[string][]string
	}{
		"http": {httpServer, map[string][]string{"failure": append(none, routes...), "slow": routes, "tail": routes[:2], "spike": routes, "crash": none, "stop": none, "climb": none}},
		"queue": {jobQueue, map[string][]string{
			"failure": slices.Concat(tenants, commands), "errors": tenants, "slow": slices.Concat(tenants, commands), "tail": append(tenants[:1:1], commands...),
			"spike": tenants, "batches": none, "crash": none, "climb": tenants,
		}},
	}
	for name, host := range hosts {
		for seed := *stagedFrom; seed < *stagedFrom+*stagedSeeds; seed++ {
			t.Run(fmt.Sprint(name, " ", seed), func(t *testing.T) {
				report := func(log string) []row {
					got := runWith(t, log, "report", "--format", "json")
					assert.Empty(t, got.stderr)
					return got.rows(t)
				}
				calm := newStage(t, seed, at("00:00").Add(time.Duration(seed)*71*time.Minute))
				assert.Empty(t, report(calm.run(24*60, host.traffic)), "a calm day")

				s := newStage(t, seed, at("08:00").Add(time.Duration(seed%20)*13*time.Minute))
				s.check(report(s.run(s.plantAll(host.culprits), host.traffic)))
			})
		}
	}
}

const sampleQueue = "testdata/queue/stats.log.gz"

// TestSampleQueue checks the made-up log on which the manual's commands run. Its runs have
// random names, so -update writes it only if it is missing.
func TestSampleQueue(t *testing.T) {
	const today = 32 * 60
	s := newStage(t, 1, at("00:00"))
	s.plants = []plant{
		{"slow", "command=resize", today + 20, today + 35, 6}, {"failure", "tenant=globex", today + 50, today + 62, 0.5},
		{"crash", "", today + 75, today + 79, 0}, {"climb", "tenant=hooli", today + 85, today + 120, 40},
	}
	if _, err := os.Stat(sampleQueue); err != nil && updating() {
		// The minutes before 08:00 today have rolled away, and their hours and days are left.
		var kept strings.Builder
		old := false
		for line := range strings.Lines(s.run(today+120, jobQueue)) {
			if strings.Contains(line, "#statroll report=") {
				old = strings.Contains(line, "report=minute") && line < "2026-03-02 08:01"
			}
			if !old {
				kept.WriteString(line)
			}
		}
		files{sampleQueue: gzipped(t, kept.String())}.writeTo(t, ".")
	}
	s.check(run(t, "report", "--format", "json", sampleQueue).rows(t))
}
