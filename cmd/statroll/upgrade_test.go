package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll"
	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
)

// The folder has 300 ticks of testdata/upgrade/host, 240 of them in the day's last hour. This
// release adds 108 before midnight, and 12 after.
func TestAFolderOfTheLastReleaseCarriesOn(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/upgrade/logs")))
	clock, warnings := statstest.NewClock(at("23:42:00").UTC()), new(statstest.Log)
	m, err := statroll.Open(dir, statroll.Options{Manager: manager.Options{Location: time.UTC, Clock: clock, Logger: warnings.Logger()}})
	require.NoError(t, err)
	calls := m.Counter("CALLS", statroll.SetOptions{Labels: []string{"client", "result"}, MaxKeys: 2})
	took := m.Distribution("TOOK", statroll.SetOptions{Labels: []string{"client"}, Unit: "ms"})
	for tick := range 120 {
		calls.Add(7, "acme", "ok")
		calls.Add(1, "acme", "error")
		calls.Add(2, "d"+strconv.Itoa(tick), "ok")
		took.Observe(40, "acme")
		clock.Move(10*time.Second, 10*time.Second)
		require.NoError(t, m.Sync(t.Context()))
	}
	require.NoError(t, m.Close(t.Context()))
	assert.Empty(t, warnings.Lines("history"))

	log, err := os.ReadFile(filepath.Join(dir, "stats.log"))
	require.NoError(t, err)
	var atMidnight []string
	for _, row := range regexp.MustCompile(`00:00:00 INFO - \[(CALLS|TOOK)\] \[(.*)\] Stats In One (Hour|Day), \w+: (\d+)`).FindAllStringSubmatch(string(log), -1) {
		atMidnight = append(atMidnight, row[3]+" "+row[2]+" "+row[4])
	}
	assert.Equal(t, []string{
		"Hour (other) 480", "Hour (other)@ok 216", "Hour acme@error 348", "Hour acme@ok 2436", "Hour acme 348",
		"Day (other) 600", "Day (other)@ok 216", "Day acme@error 408", "Day acme@ok 2856", "Day acme 408",
	}, atMidnight)

	ask := func(args ...string) result { return run(t, append(args, "--format", "json", dir)...) }
	assert.ElementsMatch(t, []string{"acme@ok 2940", "(other) 600", "acme@error 420", "(other)@ok 240"}, ask("top", "--stat", "CALLS").sums(t))
	assert.Contains(t, ask("top", "--stat", "CALLS", "--by", "result").fields(t, "result sum"), "error 420", "the new declarations serve the old rows")
	assert.Equal(t, []string{"acme 420 40"}, ask("top", "--stat", "TOOK").fields(t, "key times avg"))
	assert.Len(t, ask("gaps").rows(t), 1)
}
