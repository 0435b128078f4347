package manager_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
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
	for seed := range uint64(statstest.Size(3, 1)) {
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
	}, h.log.lines("- [RT]"))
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
		require.NotEmpty(t, r.slots("PUTS", w, "orders"))
		require.Equal(t, r.slots("PUTS", w, "orders"), next.slots("PUTS", w, "orders"))
	}
}

func TestChangedProgram(t *testing.T) {
	before := statsset.Options{Labels: []string{"topic"}, Unit: "ms", Buckets: []float64{1}}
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
		"unit": {
			func(r *rig) {
				r.Distribution("RT", statsset.Options{Labels: before.Labels, Unit: "us"}).Observe(9, "old")
			},
			map[string]int64{"[RT_BEFORE_RESTART] [old]": 1, "[RT_BEFORE_RESTART] [new]": 2, "[RT] [old]": 1},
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
		r.runBy(49*time.Hour, time.Hour)
		h.log.requireAddsUp(t, "PUTS", 1042)
	}
}
