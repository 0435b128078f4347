package manager_test

import (
	"context"
	"encoding/binary"
	"flag"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

// host is a series of runs that share a history file and a log.
type host struct {
	t    *testing.T
	path string
	log  *buffer
}

func newHost(t *testing.T) *host {
	return &host{t, filepath.Join(t.TempDir(), "state", "stats.history"), new(buffer)}
}

func (h *host) start(at time.Time) *rig {
	r := newRig(h.t, at, manager.Options{HistoryFile: h.path}, h.log)
	r.Start()
	return r
}

// crash returns a host with the files as they are at this instant.
func (h *host) crash() *host {
	next := newHost(h.t)
	next.write(h.read())
	for _, line := range h.log.lines() {
		_, _ = next.log.Write([]byte(line + "\n"))
	}
	return next
}

func (h *host) read() []byte {
	data, err := os.ReadFile(h.path)
	require.NoError(h.t, err)
	return data
}

func (h *host) write(data []byte) {
	require.NoError(h.t, os.MkdirAll(filepath.Dir(h.path), 0o755))
	require.NoError(h.t, os.WriteFile(h.path, data, 0o600))
}

func TestPitfallRestartZeroesTheDay(t *testing.T) {
	h := newHost(t)
	r := h.start(noon.Add(-12 * time.Hour))
	r.Counter("PUTS", byTopic).Add(1000, "orders")
	r.runBy(12*time.Hour, time.Hour)
	r.close()

	r = h.start(noon.Add(time.Hour))
	require.Nil(t, r.Read(manager.Query{}).Stat("PUTS"), "it is not declared yet")
	require.EqualValues(t, 1000, r.Read(manager.Query{Window: statsitem.ThisDay, Stats: []string{"PUTS"}}).Stats[0].Total.Sum())
	puts := r.Counter("PUTS", byTopic)
	puts.Add(42, "orders")
	require.EqualValues(t, 1042, read(t, &puts.Table, statsitem.ThisDay, "orders").Sum())
	require.EqualValues(t, 42, read(t, &puts.Table, statsitem.SinceStart, "orders").Sum())
	r.runBy(11*time.Hour, time.Hour)
	require.Equal(t,
		[]string{"2026-03-02 00:00:00 INFO - [PUTS] [orders] Stats In One Day, SUM: 1042 TPS: 0.01 AVGPT: 521.00 SPAN: 82800s"},
		h.log.lines("[PUTS]", "One Day"))
}

func TestRestartsAddUp(t *testing.T) {
	uptimes := []time.Duration{0, 3 * time.Second, 23 * time.Second, 4 * time.Minute, 70 * time.Minute}
	downtimes := []time.Duration{0, 2 * time.Second, 50 * time.Second, time.Hour, 9 * time.Hour, 75 * time.Hour}
	for seed := range uint64(3) {
		rng := rand.New(rand.NewPCG(seed, 8))
		h, at := newHost(t), noon.Add(11*time.Hour+59*time.Minute).In(zone(t, "Australia/Lord_Howe"))
		opts := statsset.Options{Labels: []string{"topic"}, MaxKeys: 4, IdleAfter: 2 * time.Hour}
		var sum, observed int64
		for range 40 {
			r := h.start(at)
			// Some runs never declare the sets, and must carry them all the same.
			for range 2 * rng.IntN(3) {
				n, times := awkwardAmount(rng)
				topic := strconv.Itoa(rng.IntN(6))
				r.Counter("C", opts).AddN(n, times, topic)
				r.Distribution("D", opts).Observe(float64(n), topic)
				sum, observed = sum+n, observed+1
				r.runBy(uptimes[rng.IntN(len(uptimes))], 20*time.Minute)
			}
			r.close()
			at = r.Now().Add(downtimes[rng.IntN(len(downtimes))])
		}
		h.start(at.Add(48 * time.Hour)).close()

		h.log.requireAddsUp(t, "C", sum)
		h.log.requireAddsUp(t, "D", observed)
		seen := map[string]bool{}
		for _, window := range []string{"One Hour", "One Day"} {
			for _, line := range h.log.lines(window) {
				id := line[:firstFigure.FindStringIndex(line)[0]]
				require.False(t, seen[id], "twice: %s", line)
				seen[id] = true
			}
		}
		require.Equal(t, h.log.lines("One Day"), h.log.lines("One Day", " 00:00:00 "))
	}
}

func TestWindowsThatEndedWhileDown(t *testing.T) {
	h := newHost(t)
	r := h.start(noon)
	for v := range 101 {
		r.Distribution("RT", statsset.Options{}).Observe(float64(v) / 2)
	}
	r.Gauge("G", byTopic).Set(1, "k")
	r.run(101 * time.Second)
	r.close()

	for range 2 {
		r = h.start(noon.Add(72 * time.Hour))
		for w := range statsitem.Period {
			require.Zero(t, r.Distribution("RT", statsset.Options{}).Total(w).Times(), "%v is from days ago", w)
		}
		require.Zero(t, r.Gauge("G", byTopic).Len())
		r.close()
	}
	const figures = "TIMES: 101 AVGRT: 25.00 P50: 25.00 P99: 50.00 P999: 50.00 MAX: 50.00"
	require.Equal(t, []string{
		"2026-03-01 12:01:00 INFO - [RT] [] Stats In One Minute, " + figures,
		"2026-03-01 13:00:00 INFO - [RT] [] Stats In One Hour, " + figures + " SPAN: 101s",
		"2026-03-02 00:00:00 INFO - [RT] [] Stats In One Day, " + figures + " SPAN: 101s",
	}, h.log.lines("[RT]"))
}

func TestRingsSurviveARestart(t *testing.T) {
	h := newHost(t)
	r := h.start(noon)
	puts := r.Counter("PUTS", byTopic)
	for i := range int64(30) {
		puts.Add(i<<38, "orders")
		r.runBy(7*time.Minute, 7*time.Minute)
	}
	r.close()
	next := h.start(r.Now())
	for _, w := range []statsitem.Window{statsitem.TrailingHour, statsitem.TrailingDay} {
		require.NotEmpty(t, puts.History(w, "orders"))
		require.Equal(t, puts.History(w, "orders"), next.Counter("PUTS", byTopic).History(w, "orders"))
	}
}

func TestCrashBeforeTheHourWasConsumed(t *testing.T) {
	h := newHost(t)
	r := h.start(noon.Add(59 * time.Minute))
	release := make(chan struct{})
	defer close(release)
	require.NoError(t, r.Subscribe("stuck", func(context.Context, *statsset.Report) error { <-release; return nil }, manager.SubscribeOptions{}))
	r.Counter("PUTS", byTopic).Add(60, "orders")
	for range 2 {
		r.clock.move(time.Minute, time.Minute)
		manager.StepAndWaitFor(r.Manager, "log")
	}

	h = h.crash()
	next, stuck := newRig(t, r.Now(), manager.Options{HistoryFile: h.path}, h.log), new(buffer)
	require.NoError(t, next.Subscribe("stuck", statslog.Consumer(stuck, statslog.Options{}), manager.SubscribeOptions{}))
	next.close()
	want := []string{"2026-03-01 13:00:00 INFO - [PUTS] [orders] Stats In One Hour, SUM: 60 TPS: 1.00 AVGPT: 60.00 SPAN: 60s"}
	require.Equal(t, want, stuck.lines("[PUTS]"))
	require.Equal(t, want, h.log.lines("[PUTS]", "One Hour"), "the log had it, and does not get it again")
}

func TestChangedProgram(t *testing.T) {
	before := statsset.Options{Labels: []string{"topic"}, Buckets: []float64{1}}
	for name, c := range map[string]struct {
		declare func(*rig)
		want    map[string]int64
	}{
		"labels": {
			func(r *rig) {
				r.Distribution("RT", statsset.Options{Labels: []string{"topic", "group"}}).Observe(9, "a", "g")
			},
			map[string]int64{"[RT] [(other)]": 3, "[RT] [a@g]": 1},
		},
		"kind": {
			func(r *rig) { r.Counter("RT", byTopic).Add(9, "old") },
			map[string]int64{"[RT_BEFORE_RESTART] [old]": 1, "[RT_BEFORE_RESTART] [new]": 2, "[RT] [old]": 9},
		},
		"cap": {
			func(r *rig) {
				r.Distribution("RT", statsset.Options{Labels: before.Labels, Buckets: before.Buckets, MaxKeys: 1}).Observe(9, "third")
			},
			map[string]int64{"[RT] [new]": 2, "[RT] [(other)]": 2},
		},
		"buckets": {
			func(r *rig) {
				rt := r.Distribution("RT", statsset.Options{Labels: before.Labels, Buckets: []float64{3, 6}})
				rt.Observe(9, "new")
				require.Equal(t, []int64{1, 2, 1}, rt.Total(statsitem.ThisDay).Buckets())
			},
			map[string]int64{"[RT] [old]": 1, "[RT] [new]": 3},
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			r := h.start(noon)
			rt := r.Distribution("RT", before)
			rt.Observe(2, "old")
			r.run(time.Minute)
			rt.Observe(5, "new")
			rt.Observe(5, "new")
			r.run(time.Minute)
			r.close()

			r = h.start(r.Now())
			r.run(time.Minute)
			c.declare(r)
			r.runBy(12*time.Hour, time.Hour)
			for _, window := range []string{"One Hour", "One Day"} {
				for line, want := range c.want {
					require.Equal(t, want, h.log.sum(t, line, window), "%s %s", line, window)
				}
			}
			require.Len(t, h.log.lines("- [RT", "One Day"), len(c.want))
			require.EqualValues(t, 1, own(r.Manager, "STATROLL_HISTORY_FAULTS", "changed"))
			require.Len(t, r.warnings.lines("differs from its history", "stat=RT"), 1)
		})
	}
}

func TestAnotherZoneOrAnEarlierClock(t *testing.T) {
	for _, next := range []time.Time{noon.Add(3 * time.Minute).In(zone(t, "Asia/Kathmandu")), noon.Add(-30 * time.Hour)} {
		h := newHost(t)
		r := h.start(noon)
		r.Counter("PUTS", byTopic).Add(1000, "orders")
		r.run(2 * time.Minute)
		r.close()
		r = h.start(next)
		r.Counter("PUTS", byTopic).Add(42, "orders")
		r.runBy(25*time.Hour, time.Hour)
		h.log.requireAddsUp(t, "PUTS", 1042)
	}
}

func soundFile(t *testing.T) []byte {
	h := newHost(t)
	r := h.start(noon)
	r.Counter("PUTS", byTopic).Add(1000, "orders")
	r.close()
	return h.read()
}

// sealed gives a file's header and payload their checksum.
func sealed(body []byte) []byte {
	return binary.LittleEndian.AppendUint32(body[:len(body):len(body)], crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)))
}

func TestDamagedFileIsSetAside(t *testing.T) {
	sound := soundFile(t)
	flipped := func(i int) []byte { data := append([]byte(nil), sound...); data[i] ^= 0x10; return data }
	h := newHost(t)
	for i, data := range [][]byte{{}, sound[:5], sound[:len(sound)-1], flipped(9), flipped(len(sound) / 2), sealed(sound[:len(sound)-9])} {
		h.write(data)
		r := h.start(noon)
		require.Zero(t, r.Counter("PUTS", byTopic).Len())
		r.close()
		aside := h.path + ".corrupt-" + strconv.Itoa(i+1)
		kept, err := os.ReadFile(aside)
		require.NoError(t, err)
		require.Equal(t, data, kept)
		require.EqualValues(t, 1, own(r.Manager, "STATROLL_HISTORY_FAULTS", "corrupt"))
		require.Len(t, r.warnings.lines(filepath.Base(aside)), 1)
	}
}

func TestNewerFileIsLeftAlone(t *testing.T) {
	body := soundFile(t)
	body[9] = 2
	newer, h := sealed(body[:len(body)-4]), newHost(t)
	h.write(newer)
	r := h.start(noon)
	r.Counter("PUTS", byTopic).Add(42, "orders")
	r.run(90 * time.Second)
	r.close()
	require.Equal(t, newer, h.read())
	h.log.requireAddsUp(t, "PUTS", 42)
	require.EqualValues(t, 1, own(r.Manager, "STATROLL_HISTORY_FAULTS", "newer"))
	require.Len(t, r.warnings.lines("newer version"), 1)
}

func TestUnusableHistoryPath(t *testing.T) {
	h := newHost(t)
	r := h.start(noon)
	r.run(time.Minute)
	for path, want := range map[string]string{
		h.path: "another process", filepath.Dir(h.path): "not a regular file", filepath.Join(h.path, "below"): "",
	} {
		_, err := manager.New(manager.Options{HistoryFile: path})
		require.ErrorContains(t, err, "HistoryFile "+strconv.Quote(path))
		require.ErrorContains(t, err, want)
	}
	r.close()
	h.start(noon).close()
}

var writeFixture = flag.Bool("write-history-fixture", false, "write testdata/version1.history, if it is missing")

// TestVersion1Opens holds every later version to the first one's file.
func TestVersion1Opens(t *testing.T) {
	const fixture = "testdata/version1.history"
	gets := statsset.Options{Labels: []string{"topic", "group"}, MaxKeys: 2}
	rt := statsset.Options{Labels: []string{"topic"}, Unit: "ms", Buckets: []float64{10, 100}}
	h := newHost(t)
	if _, err := os.Stat(fixture); *writeFixture && err != nil {
		r := h.start(noon)
		for _, ms := range []float64{10, 20, 900} {
			r.Counter("GETS", gets).Add(1<<41, "orders", "billing")
			r.Counter("GETS", gets).AddN(-5, 2, "a b", "c@d")
			r.Counter("GETS", gets).Inc("over", "flow")
			r.Distribution("RT", rt).Observe(ms, "orders")
			r.run(45 * time.Minute)
		}
		r.close()
		require.NoError(t, os.WriteFile(fixture, h.read(), 0o644))
		h = newHost(t)
	}
	data, err := os.ReadFile(fixture)
	require.NoError(t, err)
	h.write(data)
	r := h.start(noon.Add(150 * time.Minute))
	require.Equal(t, []int64{1, 1, 1}, r.Distribution("RT", rt).Total(statsitem.ThisDay).Buckets())
	var hours []int64
	for _, p := range r.Counter("GETS", gets).History(statsitem.TrailingDay, "orders@billing") {
		hours = append(hours, p.Sum())
	}
	require.Equal(t, []int64{1 << 42, 1 << 41, 0}, hours)
	r.close()
	h.start(noon.Add(24 * time.Hour)).close()
	require.Equal(t, []string{
		"2026-03-02 00:00:00 INFO - [GETS] [(other)] Stats In One Day, SUM: 3 TPS: 0.00 AVGPT: 1.00 SPAN: 8100s",
		`2026-03-02 00:00:00 INFO - [GETS] [a\x20b@c\x40d] Stats In One Day, SUM: -15 TPS: -0.00 AVGPT: -2.50 SPAN: 8100s`,
		"2026-03-02 00:00:00 INFO - [GETS] [orders@billing] Stats In One Day, SUM: 6597069766656 TPS: 814453057.61 AVGPT: 2199023255552.00 SPAN: 8100s",
	}, h.log.lines("- [GETS]", "One Day"))
	require.Equal(t, []string{
		"2026-03-02 00:00:00 INFO - [RT] [orders] Stats In One Day, TIMES: 3 AVGRT: 310.00 P50: 20.00 P99: 900.00 P999: 900.00 MAX: 900.00 SPAN: 8100s",
	}, h.log.lines("- [RT]", "One Day"))
}

// FuzzHistory damages the payload behind a sound checksum. Whatever the reader
// accepts must also run, print and save.
func FuzzHistory(f *testing.F) {
	data, err := os.ReadFile("testdata/version1.history")
	require.NoError(f, err)
	f.Add(data[13 : len(data)-4])
	f.Add([]byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f})
	f.Fuzz(func(t *testing.T, payload []byte) {
		r := newRig(t, noon.Add(150*time.Minute), manager.Options{}, nil)
		if manager.Restore(r.Manager, payload) != nil {
			return
		}
		require.NoError(t, r.Subscribe("log", statslog.Consumer(new(buffer), statslog.Options{JSON: true}), manager.SubscribeOptions{}))
		r.Start()
		r.Distribution("RT", byTopic).Observe(1, "orders")
		r.pause(time.Minute)
		r.pause(30 * time.Hour)
		r.close()
		require.Empty(t, r.warnings.lines("consumer failed"))
	})
}
