package core

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/keytable"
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

func TestSortEntriesAgreesWithComparing(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{0, 63, 64, 200, 5000} {
		list := make([]*counterEntry, size)
		for i := range list {
			// Few letters and a shared start make keys that agree for whole words, or end inside one.
			text := []byte("orders_region_")[:rng.IntN(3)*7]
			for range rng.IntN(20) {
				text = append(text, "ab\xc3"[rng.IntN(3)])
			}
			list[i] = &counterEntry{Key: keytable.Printed(string(text), 0)}
		}
		want := slices.SortedFunc(slices.Values(list), compareEntries)
		sortEntries(list)
		require.True(t, slices.EqualFunc(want, list, func(a, b *counterEntry) bool { return a.Text() == b.Text() }), size)
	}
}
