package core

import (
	"bytes"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
)

// watchedTakes calls a hook before the sampler takes each key's figures.
type watchedTakes struct {
	windowedOps[counterBody]
	before func(key string)
}

func (w watchedTakes) take(e *counterEntry, withHistogram bool) cell.Delta {
	w.before(e.Text())
	return w.windowedOps.take(e, withHistogram)
}

func waitForBlockedReaders(n int) {
	for stacks := make([]byte, 1<<20); bytes.Count(stacks[:runtime.Stack(stacks, true)], []byte("[sync.RWMutex.RLock")) < n; {
		runtime.Gosched()
	}
}

func TestReadOfOneKeyIsAnsweredInTheMiddleOfATick(t *testing.T) {
	r := newRig(Options{})
	name := func(i int) string { return fmt.Sprintf("k%04d", i) }
	const keys = 3 * prefetchRun
	for _, n := range []int64{1, 20} {
		r.minutes(1)
		for i := range keys {
			r.add(n, name(i))
		}
	}
	// The last minute has 1 for each key, and this one 20.
	type answer struct{ last, current, total float64 }
	answers := map[int]chan float64{}
	read := func(slot, key int, w timeline.Window) {
		got := make(chan float64, 1)
		answers[slot] = got
		go func() {
			s, _ := r.set.Read(w, []string{name(key)})
			got <- s.Value()
		}()
	}
	var got []answer
	r.keys.windowedOps = watchedTakes{r.keys.windowedOps, func(key string) {
		switch key {
		case name(0):
			for i, key := range []int{prefetchRun - 1, prefetchRun} {
				read(3*i, key, timeline.LastMinute)
				read(3*i+1, key, timeline.ThisMinute)
				read(3*i+2, key, timeline.SinceStart)
			}
			waitForBlockedReaders(len(answers))
		case name(prefetchRun):
			got = []answer{{<-answers[0], <-answers[1], <-answers[2]}, {<-answers[3], <-answers[4], <-answers[5]}}
		}
	}}
	r.now = timeline.Instant{Wall: r.now.Wall.Add(time.Minute), Mono: r.now.Mono + time.Minute}
	r.Step(r.now, nil)
	require.Equal(t, []answer{{20, 0, 21}, {1, 20, 21}}, got, "the first key has been sampled, and the second not yet")

	last, _ := r.set.Read(timeline.LastMinute, []string{name(keys - 1)})
	require.Equal(t, 20.0, last.Value())
}

// Each read would wait for ever if it needed the history lock.
func TestReadsOfOneKeyDoNotWaitForTheHistoryLock(t *testing.T) {
	for _, keep := range []int{0, 5} {
		r := newRig(Options{KeepMinutes: keep})
		r.add(4, "a")
		r.minutes(1)
		handle := r.set.CounterHandle([]string{"a"})
		r.set.base.historyMu.Lock()
		byName, _ := r.set.Read(timeline.LastMinute, []string{"a"})
		minutes, _ := r.set.ReadMinutes(1, []string{"a"})
		require.Equal(t, []float64{4, 4, 4}, []float64{byName.Value(), minutes.Value(), handle.Read(timeline.ThisHour).Value()})
	}
}

func TestReadsOfOneKeyRaceTicksPeriodsAndRemovals(t *testing.T) {
	var elapsed atomic.Int64
	clock := func() timeline.Instant {
		d := time.Duration(elapsed.Load())
		return timeline.Instant{Wall: time.Date(2026, 3, 1, 11, 55, 0, 0, time.UTC).Add(d), Mono: d}
	}
	e := New(10*time.Second, time.UTC, clock)
	counter, distribution, gauge := new(Set), new(Set), new(Set)
	for s, kind := range map[*Set]summary.Kind{counter: summary.Counter, distribution: summary.Distribution, gauge: summary.Gauge} {
		e.Declare(s, NewSpec(kind.String(), kind, Options{Labels: []string{"topic"}}))
	}
	e.Begin(clock())
	const keys, steps = 3 * prefetchRun, 130
	name := func(i int) []string { return []string{fmt.Sprintf("k%04d", i)} }

	var done atomic.Bool
	var reader sync.WaitGroup
	reader.Go(func() {
		var totals [keys][2]int64
		for i := 0; !done.Load(); i = (i + 7) % keys {
			for j, s := range []*Set{counter, distribution} {
				total, _ := s.Read(timeline.SinceStart, name(i))
				minute, _ := s.ReadMinutes(1, name(i))
				if i%10 != 0 && (total.Times() < totals[i][j] || minute.Times() != 0 && minute.Times() != 12) {
					t.Errorf("key %d has %d after %d, and %d in a minute", i, total.Times(), totals[i][j], minute.Times())
				}
				totals[i][j] = total.Times()
			}
			gauge.Read(timeline.TrailingMinute, name(i))
		}
	})
	for step := range steps {
		for i := range keys {
			counter.Add(1, 1, name(i))
			distribution.Observe(float64(step), name(i))
			gauge.SetWhole(int64(step), name(i))
		}
		for _, s := range e.Sets() {
			s.EndKey(name(step%19*10), []Ending{Delete, Retire}[step%2])
		}
		if step == steps/2 {
			e.AddPeriod(5*time.Second, clock(), true)
		}
		elapsed.Add(int64(5 * time.Second))
		e.Step(clock(), nil)
	}
	done.Store(true)
	reader.Wait()
}
