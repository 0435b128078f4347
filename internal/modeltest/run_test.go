package modeltest

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	_ "time/tzdata" // the test names zones that a machine may lack

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

var seeds = flag.Int("seeds", usualSeeds, "how many workloads the model test runs")

const (
	usualSeeds = 12
	steps      = 500
)

func TestModel(t *testing.T) {
	saw, ran := map[string]int{}, 0
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRun(t, seed, saw)
				for range steps {
					r.upset()
					r.step()
				}
				r.checkEverything()
				r.recoverAll()
				r.close()
				for _, recheck := range r.kept {
					recheck()
				}
				ran++
			})
		})
	}
	if ran < usualSeeds {
		return
	}
	for _, event := range []string{
		"a full set refuses a key", "a key is deleted", "a key is restored", "a crash", "a window ends in downtime",
		"a full counter set gives up a key", "a full distribution set gives up a key", "a full gauge set gives up a key",
		"a counter key expires", "a distribution key expires", "a gauge key expires",
		"last_minute", "last_hour", "last_day", "period", "a day is not 24 hours", "a gauge is printed", "a gauge has history",
		"a retired key is given up before its line", "a retired key is given up after its line", "a retired key comes back",
		"a key is given up before a tick has seen its writes",
		"a row keeps a label", "a folded row expires", "a value gets its share of places", "a key takes its increments back",
		"a decrement follows its increment", "a gauge at 0 prints no line", "a failing poll's levels expire",
		"a report is merged", "a report is retried", "a run leaves hours to the next",
	} {
		assert.Positive(t, saw[event], "no workload reached this: %s", event)
	}
}

// run is one workload: the engine, the model, and what drives both.
type run struct {
	*calendar
	sets        []*set // sorted by name
	firstMinute bool   // no minute has ended since the engine started
	// unprintedLevels has each gauge key's range in the finished minutes since its last line.
	unprintedLevels map[lineID]levels
	lastLevels      map[lineID]float64 // that its lines have shown

	t     *testing.T
	rand  *rand.Rand
	saw   map[string]int // how often each rare event has happened
	trace []string
	kept  []func() // checks of earlier reports, which must never change

	// These vary by seed, since some states are reached only while others are avoided.
	large   figures // a counter's largest write
	sparing bool    // keys are chosen to fit, so an eviction is the overflow row's first use

	opts  manager.Options
	clock *statstest.Clock
	m     *manager.Manager
	poll  poll
	// outputs has the subscriptions by their period, 0 being the minute, hour and day.
	outputs map[time.Duration]*output
	// unsteady has their twins, which outlast a restart, and faults decides what befalls those.
	unsteady map[time.Duration]*unsteady
	faults   *rand.Rand
}

func newRun(t *testing.T, seed int, saw map[string]int) *run {
	r := &run{t: t, rand: rand.New(rand.NewPCG(uint64(seed), 0)), saw: saw, unsteady: map[time.Duration]*unsteady{}, faults: newFaults(seed)}
	r.large, r.sparing = figures{sum: 1 << 42, times: 1 << 25}, seed%5 < 2
	if seed%2 == 0 { // one fits a packed slot, and two may not
		r.large = figures{sum: 1 << 39, times: 5 << 21}
	}
	// New York's clocks change on the day after each of these.
	date := []string{"2026-03-07", "2026-10-31"}[seed/3%2]
	zone, err := time.LoadLocation([]string{"UTC", "America/New_York", "Asia/Kathmandu"}[seed%3])
	require.NoError(t, err)
	at, err := time.ParseInLocation(time.DateOnly, date, zone)
	require.NoError(t, err)
	r.clock = statstest.NewClock(at.Add(20*time.Hour + r.upTo(4*time.Hour)))
	r.opts = manager.Options{
		Location: zone, Clock: statstest.Monotonic{Clock: r.clock}, Logger: slog.New(slog.DiscardHandler),
		Tick: pick(r, 10*time.Second, 10*time.Second, 5*time.Second, 30*time.Second),
	}
	if seed%4 != 3 {
		r.opts.HistoryFile = filepath.Join(t.TempDir(), "stats.history")
	}
	for _, d := range declarations {
		r.sets = append(r.sets, &set{declaration: d})
	}
	t.Cleanup(func() {
		for _, u := range r.unsteady {
			u.recover()
		}
		_ = r.m.Close(context.Background())
	})
	r.start(r.open(0))
	return r
}

func pick[T any](r *run, choices ...T) T { return choices[r.rand.IntN(len(choices))] }

func (r *run) oneIn(n int) bool { return r.rand.IntN(n) == 0 }

// upTo returns a whole number of milliseconds.
func (r *run) upTo(d time.Duration) time.Duration {
	return time.Duration(r.rand.Int64N(d.Milliseconds())) * time.Millisecond
}

func (r *run) notef(format string, args ...any) {
	r.trace = append(r.trace, r.clock.Now().Format("Jan 2 15:04:05.000 ")+fmt.Sprintf(format, args...))
}

func (r *run) failf(format string, args ...any) {
	r.t.Helper()
	r.t.Fatalf("%s\nat %v, with a tick of %v, after:\n%s", fmt.Sprintf(format, args...), r.now, r.opts.Tick,
		strings.Join(r.trace[max(len(r.trace)-30, 0):], "\n"))
}

func (r *run) must(err error) {
	if err != nil {
		r.t.Helper()
		r.failf("%v", err)
	}
}

// open makes a manager after a downtime and declares the sets. It returns the
// reports of the windows that ended meanwhile.
func (r *run) open(down time.Duration) (owed []report) {
	r.notef("open after %v", down)
	r.clock.Move(down, 0)
	if r.calendar == nil || r.opts.HistoryFile == "" {
		r.calendar, down = newCalendar(r.clock.Now(), r.opts.Tick), 0
	}
	for _, s := range r.sets {
		if s.keys == nil || r.opts.HistoryFile == "" || s.kind == statsset.KindGauge {
			for _, text := range append(s.rowKeys(), departedKey) {
				if s.keys != nil && r.opts.HistoryFile != "" {
					r.forget(s, text)
				}
			}
			s.keys, s.folded = map[string]*key{}, map[string]*key{}
		}
	}
	for _, v := range r.resume(down) {
		want := r.expect(v)
		want.restored = true
		owed = append(owed, want)
		r.saw["a window ends in downtime"]++
	}

	var err error
	r.m, err = manager.New(r.opts)
	r.must(err)
	r.firstMinute, r.outputs = true, map[time.Duration]*output{}
	r.unprintedLevels, r.lastLevels = map[lineID]levels{}, map[lineID]float64{}
	for _, s := range r.sets {
		s.declare(r.m)
	}
	for _, s := range r.sets {
		r.restored(s)
	}
	return owed
}

func (r *run) start(owed []report) {
	late := r.oneIn(3)
	if !late {
		r.subscribe(0)
	}
	if r.oneIn(2) {
		r.subscribeToPeriod()
		r.periods[0].current.extend(r.sinceStart)
	}
	r.addPoll()
	r.m.Start()
	if late {
		r.notef("subscribe after Start")
		r.subscribe(0)
	}
	r.sync()
	r.checkDeliveries(owed)
	r.followPoll(true)
}

func (r *run) close() {
	r.notef("close")
	checkUnsteady := r.closeManager()
	r.checkFinished(r.stop(r.opts.HistoryFile != ""))
	checkUnsteady()
	for _, s := range r.sets {
		for _, text := range s.rowKeys() {
			if k := s.row(text); k.noticed < 0 {
				k.noticed = r.age
			}
		}
	}
}

// moveClock moves the wall and the monotonic clock, and wakes the sampler once.
func (r *run) moveClock(wall, mono time.Duration) {
	r.planPoll()
	r.clock.Move(wall, mono)
	r.sync()

	r.expirePoll(mono)
	finished, ticked := r.move(wall, mono)
	r.checkFinished(finished)
	r.carryLevels()
	if ticked {
		minuteEnded := !r.rings[minutes].open
		r.firstMinute = r.firstMinute && !minuteEnded
		for _, s := range r.sets {
			if s.use != polled {
				r.expire(s, minuteEnded)
			}
		}
	}
	if wall < 0 {
		r.poll.aim(r.now)
	}
	for _, k := range r.poll.set.keys {
		if ticked && k.noticed < 0 {
			k.noticed = r.age
		}
	}
	r.followPoll(r.poll.pass(r.now))
}

// output is what one subscription has received and not yet had checked.
type output struct {
	mu         sync.Mutex
	deliveries []delivery
}

type delivery struct {
	report           *statsset.Report
	text, json, idle string // as lines, as JSON Lines, and as lines with PrintIdle
}

func (r *run) subscribe(period time.Duration) {
	out := new(output)
	r.outputs[period] = out
	var text, json, idle bytes.Buffer
	printText := statslog.Consumer(&text, statslog.Options{RowsOnly: true})
	printJSON := statslog.Consumer(&json, statslog.Options{JSON: true, RowsOnly: true})
	printIdle := statslog.Consumer(&idle, statslog.Options{PrintIdle: true, RowsOnly: true})
	r.must(r.m.Subscribe(fmt.Sprint("every ", period), func(ctx context.Context, got *statsset.Report) error {
		out.mu.Lock()
		defer out.mu.Unlock()
		text.Reset()
		json.Reset()
		idle.Reset()
		err := errors.Join(printText(ctx, got), printJSON(ctx, got), printIdle(ctx, got))
		out.deliveries = append(out.deliveries, delivery{got, text.String(), json.String(), idle.String()})
		return err
	}, manager.SubscribeOptions{Period: period}))
	r.subscribeUnsteady(period)
}

func (r *run) checkFinished(finished []view) {
	var reports []report
	for _, v := range finished {
		reports = append(reports, r.expect(v))
	}
	r.checkDeliveries(reports)
}

// checkDeliveries checks that the subscriptions have received just these reports.
func (r *run) checkDeliveries(reports []report) {
	for period, out := range r.outputs {
		out.mu.Lock()
		got := out.deliveries
		out.deliveries = nil
		out.mu.Unlock()
		for _, want := range reports {
			if own := want.name == statsitem.Period; own && want.length != period || !own && period != 0 {
				continue
			}
			if len(got) == 0 {
				r.failf("no report of the %v that ends at %v", want.name, want.end)
			}
			r.checkDelivery(want, got[0])
			r.unsteady[period].owe(got[0].report)
			got = got[1:]
		}
		if len(got) > 0 {
			r.failf("a report too many: the %v that ends at %v", got[0].report.Window, got[0].report.End)
		}
	}
}
