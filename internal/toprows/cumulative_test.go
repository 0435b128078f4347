package toprows_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/toprows"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

func bounded(c *toprows.Cumulative, m *manager.Manager) *statsset.Stat {
	r := read(m)
	c.Bound(r)
	return r.Stat("S")
}

func running(t *testing.T, test func(*testing.T, *manager.Manager)) {
	synctest.Test(t, func(t *testing.T) {
		m := statstest.NewManager(t, manager.Options{})
		m.Start()
		test(t, m)
	})
}

// figures is all that must never fall: sums added and subtracted, times, and a histogram's bins.
type figures map[string]float64

func figuresOf(s statsitem.Summary) figures {
	added, subtracted := s.Split()
	f := figures{"added": added.Value(), "subtracted": subtracted.Value(), "times": float64(s.Times())}
	for value, count := range s.Histogram() {
		f[fmt.Sprint("bin ", value)] = float64(count)
	}
	for i, count := range s.Buckets() {
		f[fmt.Sprint("bucket ", i)] = float64(count)
	}
	return f
}

// scraper adds up increases as Prometheus does, which cannot see what a series is born with.
type scraper struct {
	every    int // seconds
	last     map[string]figures
	byResult figures
}

func (s *scraper) see(t *testing.T, stat *statsset.Stat) {
	now := map[string]figures{}
	for _, row := range stat.Rows {
		now[row.Key] = figuresOf(row.Summary)
		if before, known := s.last[row.Key]; known {
			for name := range before {
				require.GreaterOrEqual(t, now[row.Key][name], before[name], "%s of %s", name, row.Key)
			}
			s.byResult.add(row.Key, now[row.Key], before)
		}
	}
	s.last = now
}

func (f figures) add(key string, now, before figures) {
	for name, value := range now {
		if value != before[name] {
			f[key[strings.LastIndexByte(key, '@')+1:]+" "+name] += value - before[name]
		}
	}
}

func TestIncreasesAddUpByLabelForEveryScraper(t *testing.T) {
	for seed := range uint64(statstest.Size(4, 2)) {
		running(t, func(t *testing.T, m *manager.Manager) {
			rng, n := rand.New(rand.NewPCG(seed, 1)), 1+int(seed)
			opts := statsset.Options{Labels: []string{"client", "queue", "result"}, MaxKeys: 10_000}
			var record func(amount int64, labels ...string)
			if seed%2 == 0 {
				record = m.Counter("S", opts).Add
			} else {
				opts.Buckets = []float64{3}
				d := m.Distribution("S", opts)
				record = func(amount int64, labels ...string) { d.Observe(float64(max(amount, 0)), labels...) }
			}
			c := toprows.NewCumulative(n, time.Minute)
			scrapers := []*scraper{{every: 60}, {every: 5 + rng.IntN(55)}}
			for _, s := range scrapers {
				s.byResult = figures{}
				s.see(t, bounded(c, m))
			}
			everNamed := map[string]bool{}
			for second := 1; second <= 1500; second++ {
				time.Sleep(time.Second)
				for i := range 4 {
					// Leaders change and come back, and a result first appears late. Queues begin to flood at half time.
					client, queue := fmt.Sprint("leader", (second/100*n+rng.IntN(n))%(4*n)), "q"
					if i < 2 {
						client = fmt.Sprint("c", second, "-", i)
					}
					if i < 2 && second > 300 {
						queue = client
					}
					if second <= 1200 {
						record(rng.Int64N(9)-1, client, queue, []string{"ok", "error", "late"}[rng.IntN(2+second/700)])
					}
				}
				for _, s := range scrapers {
					if second%s.every != 0 {
						continue
					}
					stat, named := bounded(c, m), 0
					s.see(t, stat)
					for _, row := range stat.Rows {
						if !keytext.IsFolded(row.Key, opts.Labels) {
							named++
							everNamed[row.Key] = true
						}
					}
					require.LessOrEqual(t, named, 2*n)
					require.Len(t, stat.Starts, len(stat.Rows))
				}
			}
			want := figures{}
			for _, row := range read(m).Stat("S").Rows {
				want.add(row.Key, figuresOf(row.Summary), nil)
			}
			for _, s := range scrapers {
				require.Equal(t, want, s.byResult, "seed %d, every %d s", seed, s.every)
			}
			require.Greater(t, len(everNamed), 3*n, "the leaders did change")
		})
	}
}

func TestTheFirstReadHasEverythingAtOnce(t *testing.T) {
	running(t, func(t *testing.T, m *manager.Manager) {
		counter := m.Counter("S", clientAndResult)
		for i := range 5 {
			counter.Add(int64(i+1), strconv.Itoa(i), "ok")
		}
		assert.Equal(t, map[string]float64{"4@ok": 5, "(other)@ok": 10}, values(bounded(toprows.NewCumulative(1, time.Minute), m).Rows))
	})
}

func TestALeaderIsReplacedStepByStep(t *testing.T) {
	running(t, func(t *testing.T, m *manager.Manager) {
		counter, c := m.Counter("S", clientAndResult), toprows.NewCumulative(1, time.Minute)
		counter.Add(10, "old", "ok")
		counter.Add(1, "new", "ok")
		bounded(c, m)
		for _, want := range []map[string]float64{
			{"old@ok": 10, "new@ok": 0, "(other)@ok": 101},
			{"old@ok": 10, "new@ok": 0, "(other)@ok": 201},
			{"new@ok": 100, "(other)@ok": 201},
		} {
			time.Sleep(30 * time.Second)
			counter.Add(100, "new", "ok")
			assert.Equal(t, want, values(bounded(c, m).Rows))
		}
	})
}

func TestAFloodOfSingleWritesDisplacesNoLeader(t *testing.T) {
	running(t, func(t *testing.T, m *manager.Manager) {
		counter, c := m.Counter("S", clientAndResult), toprows.NewCumulative(1, time.Minute)
		counter.Inc("first", "ok")
		for i := range 20 {
			assert.Subset(t, []string{"first@ok", "(other)@ok"}, keysOf(bounded(c, m).Rows))
			counter.Inc(strconv.Itoa(i), "ok")
			time.Sleep(time.Minute)
		}
	})
}

func TestKeysThatFitKeepAllTheirCounts(t *testing.T) {
	running(t, func(t *testing.T, m *manager.Manager) {
		counter, c := m.Counter("S", clientAndResult), toprows.NewCumulative(2, 0)
		bounded(c, m)
		counter.Add(7, "a", "ok")
		assert.Equal(t, map[string]float64{"a@ok": 0}, values(bounded(c, m).Rows))
		time.Sleep(30 * time.Minute)
		assert.Equal(t, map[string]float64{"a@ok": 7}, values(bounded(c, m).Rows))

		counter.Add(3, "b", "ok")
		last := read(m)
		last.Last = true
		c.Bound(last)
		assert.Equal(t, map[string]float64{"a@ok": 7, "b@ok": 3}, values(last.Stat("S").Rows))
	})
}

func TestASeriesThatHasEndedStaysAwayForAnInterval(t *testing.T) {
	running(t, func(t *testing.T, m *manager.Manager) {
		counter, c := m.Counter("S", clientAndResult), toprows.NewCumulative(1, time.Minute)
		counter.Add(7, "a", "ok")
		bounded(c, m)
		counter.Delete("a", "ok")
		time.Sleep(61 * time.Second)
		require.Empty(t, bounded(c, m).Rows)
		counter.Add(2, "a", "ok")
		for _, want := range []map[string]float64{{}, {"a@ok": 0}, {"a@ok": 0}, {"a@ok": 2}} {
			time.Sleep(30 * time.Second)
			assert.Equal(t, want, values(bounded(c, m).Rows))
		}
	})
}

func TestALevelMustClearlyPassALeader(t *testing.T) {
	running(t, func(t *testing.T, m *manager.Manager) {
		g, c := m.Gauge("S", clientAndResult), toprows.NewCumulative(1, time.Minute)
		g.Set(10, "b", "ok")
		for _, level := range []int64{9, 14} {
			g.Set(level, "a", "ok")
			assert.Equal(t, map[string]float64{"b@ok": 10, "(other)@ok": float64(level)}, values(bounded(c, m).Rows))
		}
		g.Set(16, "a", "ok")
		assert.Equal(t, map[string]float64{"a@ok": 16, "(other)@ok": 10}, values(bounded(c, m).Rows))
	})
}

func BenchmarkBound100000Keys(b *testing.B) {
	m := statstest.NewManager(b, manager.Options{})
	counter, c := m.Counter("S", clientAndResult), toprows.NewCumulative(100, time.Minute)
	for i := range 100_000 {
		counter.Inc(strconv.Itoa(i/2), []string{"ok", "error"}[i%2])
	}
	for b.Loop() {
		bounded(c, m)
	}
}

// reportOf returns a read at some second, in which each of these keys has a count of 1.
func reportOf(second int, keys ...string) *statsset.Report {
	stat := statsset.Stat{Name: "S", Kind: statsset.KindCounter, Options: clientAndResult, Starts: make([]time.Time, len(keys))}
	for _, key := range slices.Sorted(slices.Values(keys)) {
		stat.Rows = append(stat.Rows, statsset.Row{Key: key, Summary: statsitem.Summary(summary.OfCounter(cell.Delta{Sum: 1, Times: 1}, 0, 0))})
	}
	return &statsset.Report{End: time.Unix(int64(second), 0), Stats: []statsset.Stat{stat}}
}

func TestTheLabelThatTheSetHasFoldedFoldsFirst(t *testing.T) {
	rows := toprows.Fold(reportOf(0, "(other)@a", "x@a", "x@b", "x@c", "x@d").Stat("S"), 1)
	assert.Equal(t, []string{"(other)@a", "(other)@b", "(other)@c", "(other)@d", "x@a"}, keysOf(rows))
}

func TestALabelStaysFoldedUntilAnotherClearlyHasMoreValues(t *testing.T) {
	c, keys := toprows.NewCumulative(1, time.Minute), []string{"a@1", "b@1", "c@1", "d@1"}
	for results := 2; results <= 7; results++ {
		keys = append(keys, fmt.Sprint("a@", results))
		r := reportOf(results, keys...)
		c.Bound(r)
		assert.Equal(t, results == 7, slices.Contains(keysOf(r.Stat("S").Rows), "b@(other)"), results)
	}
}

func TestFoldedSeriesStayBoundedWhileTheirValuesChange(t *testing.T) {
	c := toprows.NewCumulative(1, time.Minute)
	var last *statsset.Report
	for second := range 5 {
		var keys []string
		for i := range 1800 {
			keys = append(keys, fmt.Sprint(i, "@", second, "-", i/2))
		}
		last = reportOf(second, keys...)
		last.Last = second == 4
		c.Bound(last)
		require.LessOrEqual(t, len(last.Stat("S").Rows), 2*1000+1+2)
	}
	var sum float64
	for _, value := range values(last.Stat("S").Rows) {
		sum += value
	}
	assert.EqualValues(t, 5*1800, sum)
}
