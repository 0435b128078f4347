package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Every section runs once, small. Each fails by itself if a library lost a record.
func TestSectionsRun(t *testing.T) {
	for _, section := range sections {
		t.Run(section.name, func(t *testing.T) {
			var out strings.Builder
			require.NoError(t, section.run(&out, settings{rounds: 1, shrink: 200}))
			require.Regexp(t, `\|---\|\n\| .*\d`, out.String())
		})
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
	counter, err := footprintOf(10_000, busy, counterKeys)
	require.NoError(t, err)
	require.LessOrEqual(t, counter.perKey, 550.0)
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
}
