package storestats_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
	"github.com/statroll/statroll/storestats"
)

const scenarios = "testdata/conformance"

func TestConformance(t *testing.T) {
	entries, err := os.ReadDir(scenarios)
	require.NoError(t, err)
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return e.Type().IsRegular() })
	require.NotEmpty(t, entries)
	for _, entry := range entries {
		t.Run(entry.Name(), func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join(scenarios, entry.Name())
			got := replayScenario(t, dir)
			assert.Equal(t, readLines(t, dir, "want.log"), got)
		})
	}
}

type event struct {
	at            time.Duration
	op, stat, key string
	value, times  int64
}

// replay is one scenario's run. Keyed stats go through the plain engine, so the
// daily totals read sets that they do not own.
type replay struct {
	*engine
	dir string
	kit *storestats.Kit
}

// replayScenario returns what a scenario prints, in the form of want.log.
func replayScenario(t *testing.T, dir string) []string {
	r, log := &replay{engine: newEngine(t, midnight, ""), dir: dir}, new(buffer)
	var err error
	r.kit, err = storestats.NewWithoutBroker(r.m)
	require.NoError(t, err)
	subscribeAll(r.engine, log, statslog.Options{PrintIdle: true}, r.kit.Store, r.kit.Daily)
	r.start()

	events := readEvents(t, dir)
	// Only the runtime map needs the poll of each second, and days of them are slow.
	step := tick
	if slices.ContainsFunc(events, func(e event) bool { return e.op == "runtime" }) {
		step = time.Second
	} else if statstest.Race && events[len(events)-1].at >= day {
		step = 10 * time.Minute // these compare only hours and days
	}
	for _, e := range events {
		r.runBy(midnight.Add(e.at).Sub(r.clock.Now()), step)
		if e.op == "end" {
			break
		}
		r.apply(e)
	}
	return kept(t, log.lines(), readLines(t, dir, "keep.txt"))
}

func (r *replay) apply(e event) {
	keyed := statsset.Options{Labels: []string{"key"}, MaxKeys: -1, IdleAfter: -1}
	switch e.op {
	case "add":
		r.m.Counter(e.stat, keyed).AddN(e.value, e.times, e.key)
	case "add_rt":
		keyed.Unit = "ms"
		r.m.Counter(e.stat, keyed).AddN(e.value, e.times, e.key)
	case "set_moment":
		r.m.Gauge(e.stat, keyed).Set(e.value, e.key)
	case "del":
		r.delete(e.stat, e.key, func(key, name string) bool { return key == name })
	case "del_prefix":
		r.delete(e.stat, e.key+"@", strings.HasPrefix)
	case "del_infix":
		r.delete(e.stat, "@"+e.key+"@", strings.Contains)
	case "del_suffix":
		r.delete(e.stat, "@"+e.key, strings.HasSuffix)
	case "put":
		r.kit.Store.AddPuts(e.times, e.value)
	case "put_latency":
		for range e.times {
			r.kit.Store.ObservePut(time.Duration(e.value) * ms)
		}
	case "put_failed":
		r.kit.Store.AddFailures(e.value)
	case "get_found":
		r.kit.Store.AddFound(e.value)
	case "get_miss":
		r.kit.Store.AddMisses(e.value)
	case "get_transferred":
		r.kit.Store.AddTransferred(e.value)
	case "get_latency":
		r.kit.Store.ObserveGet(time.Duration(e.value) * ms)
	case "runtime":
		r.checkRuntime(fmt.Sprintf("runtime-%d.tsv", e.at.Milliseconds()))
	default:
		r.t.Fatalf("unknown operation %q", e.op)
	}
}

func (r *replay) delete(stat, part string, match func(key, part string) bool) {
	if set, found := r.m.Lookup(stat); found {
		set.DeleteFunc(func(labels []string) bool { return match(labels[0], part) })
	}
}

func (r *replay) checkRuntime(file string) {
	got := r.kit.Runtime().Map(nil)
	for _, line := range readLines(r.t, r.dir, file) {
		key, want, _ := strings.Cut(line, "\t")
		assert.Contains(r.t, got, key, file)
		assert.Equal(r.t, want, got[key], "%s: %s", file, key)
	}
	requireFigures(r.t, got) // with those that the files leave out
}

// kept turns the lines that a scenario compares into the form of want.log.
func kept(t *testing.T, lines, keep []string) (out []string) {
	// Stamps sort as text, and what follows them is replaced first.
	for i, message := range messages(lines) {
		wanted := slices.ContainsFunc(keep, func(part string) bool { return strings.Contains(message, part) })
		if wanted && !strings.HasPrefix(message, "[STATROLL_") {
			out = append(out, lines[i][:len(time.DateTime)]+"\t"+message)
		}
	}
	slices.Sort(out)
	for i, line := range out {
		stamp, err := time.Parse(time.DateTime, line[:len(time.DateTime)])
		require.NoError(t, err)
		out[i] = fmt.Sprint(stamp.Sub(midnight).Milliseconds()) + line[len(time.DateTime):]
	}
	return out
}

func readEvents(t *testing.T, dir string) (events []event) {
	number := func(column string) int64 {
		if column == "-" {
			return 0
		}
		n, err := strconv.ParseInt(column, 10, 64)
		require.NoError(t, err)
		return n
	}
	for _, line := range readLines(t, dir, "events.tsv")[1:] {
		c := strings.Split(line, "\t")
		require.Len(t, c, 6, line)
		events = append(events, event{time.Duration(number(c[0])) * ms, c[1], c[2], c[3], number(c[4]), number(c[5])})
	}
	return events
}

func readLines(t testing.TB, dir, name string) (lines []string) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	for line := range strings.Lines(string(data)) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	return lines
}
