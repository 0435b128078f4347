package main

import (
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
)

// Every section runs once, small. Each fails by itself if a library lost a record.
func TestSectionsRun(t *testing.T) {
	for _, section := range sections {
		t.Run(section.name, func(t *testing.T) {
			s := settings{rounds: 1, shrink: 200}
			if statstest.Race {
				// Works make millions of records however few their keys, so they are left to TestTwoWritersLoseNothing.
				s.shrink, s.works = 2000, "Through a handle"
				if section.name == "otel" || section.name == "middleware" || section.name == "memory" {
					t.Skip("too slow under the race detector")
				}
			}
			var out strings.Builder
			require.NoError(t, section.run(&out, s))
			require.Regexp(t, `\|---\|\n\| .*\d`, out.String())
		})
	}
}

func TestTwoWritersLoseNothing(t *testing.T) {
	const keys, each = 5, 300
	check := func(w work, all ...contender) {
		keys := min(w.keys, keys)
		picks := w.picks(keys, 0)[:each]
		for _, c := range all {
			c.record(everyKey(keys))
			var writers sync.WaitGroup
			for range 2 {
				writers.Go(func() { c.record(picks) })
			}
			writers.Wait()
			first, raced := w.worth(everyKey(keys), keys), w.worth(picks, 2*each)
			want := totals{first.sum + raced.sum, first.times + raced.times}
			if w.shape == gauge { // both writers end on the same level
				want = totals{sum: int64(picks[each-1])}
			}
			require.NoError(t, c.finish().check(c.library, want), w.name)
		}
	}
	for _, w := range works {
		check(w, contenders(w.input(min(w.keys, keys)))...)
	}
	for _, w := range otelWorks {
		o := newOtelOptions(min(w.sets, keys))
		check(work{name: w.name, keys: w.sets}, w.ours(newManager(manager.Options{}, nil), o), w.sdk(o))
	}
}

func TestLostRecordsAreNoticed(t *testing.T) {
	for _, c := range contenders(input{shape: byName, topics: topicNames(3)}) {
		c.record(everyKey(2))
		require.Error(t, c.finish().check(c.library, totals{3 * recordedValue, 3}))
	}
}

func TestOurRecordsDoNotAllocate(t *testing.T) {
	for _, w := range works {
		keys := min(w.keys, 1000)
		c, picks := ourContender(w.input(keys)), w.picks(keys, 0)[:chunk]
		c.record(picks)
		// Averaged over the runs, since the sampler allocates meanwhile.
		require.Zero(t, testing.AllocsPerRun(chunk-1, func() { c.record(picks[:1]); picks = picks[1:] }), w.name)
		c.finish()
	}
}

func TestSizeTargets(t *testing.T) {
	if statstest.Race {
		t.Skip("the targets are for the build that ships")
	}
	counter, err := footprintOf(10_000, busy, counterKeys)
	require.NoError(t, err)
	require.LessOrEqual(t, counter.perKey, 400.0)
	require.GreaterOrEqual(t, counter.returned, 0.9)

	once, err := footprintOf(10_000, writtenOnce, counterKeys)
	require.NoError(t, err)
	require.LessOrEqual(t, once.perKey, 240.0)
	once, err = footprintOf(2000, writtenOnce, distributionKeys)
	require.NoError(t, err)
	require.LessOrEqual(t, once.perKey, 600.0)

	history, err := historyOf(1000, 1)
	require.NoError(t, err)
	require.LessOrEqual(t, history.bytes, int64(256*1000))
	writes, err := writesOf(2000, false)
	require.NoError(t, err)
	require.LessOrEqual(t, writes.bytes, 47.5*2000)
}
