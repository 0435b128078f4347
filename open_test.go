package statroll_test

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

// serve records n, lets time pass and closes. A synctest bubble starts at
// midnight UTC, and fails if a goroutine is left in it.
func serve(t *testing.T, dir string, opts statroll.Options, n int64, lasts time.Duration) {
	t.Helper()
	opts.Manager.Location = time.UTC
	m, err := statroll.Open(dir, opts)
	require.NoError(t, err)
	m.Counter("PUTS", statsset.Options{Labels: []string{"topic"}}).Add(n, "orders")
	time.Sleep(lasts)
	require.NoError(t, m.Close(context.Background()))
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(text)
}

// assertNothingOpen checks, where the system can tell, that no file in dir is open.
func assertNothingOpen(t *testing.T, dir string) {
	t.Helper()
	if runtime.GOOS != "linux" {
		return
	}
	links, err := filepath.Glob("/proc/self/fd/*")
	require.NoError(t, err)
	for _, link := range links {
		target, _ := os.Readlink(link) // Glob's own has been closed
		assert.False(t, strings.HasPrefix(target, dir), "%s is open", target)
	}
}

func TestOpenPrintsMinutesAndCarriesTheHourOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "var", "logs")
		serve(t, dir, statroll.Options{}, 3, 90*time.Second)
		assert.Contains(t, read(t, dir, "stats.log"), "00:01:00 INFO - [PUTS] [orders] Stats In One Minute, SUM: 3 ")
		assert.FileExists(t, filepath.Join(dir, "stats.history"))
		assertNothingOpen(t, dir)

		time.Sleep(58 * time.Minute)
		serve(t, dir, statroll.Options{}, 4, time.Minute)
		assert.Contains(t, read(t, dir, "stats.log"), "01:00:00 INFO - [PUTS] [orders] Stats In One Hour, SUM: 7 ")
	})
}

func TestOpenPassesItsOptionsOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, history := t.TempDir(), filepath.Join(t.TempDir(), "kept")
		serve(t, dir, statroll.Options{
			Manager: manager.Options{HistoryFile: history, Source: map[string]string{"host": "a"}},
			Lines:   statslog.Options{JSON: true},
			File:    statslog.FileOptions{MaxSize: 1, NoGzip: true},
		}, 3, time.Second)
		assert.FileExists(t, history)
		assert.NoFileExists(t, filepath.Join(dir, "stats.history"))
		backups, err := filepath.Glob(filepath.Join(dir, "stats-*.log"))
		require.NoError(t, err)
		require.NotEmpty(t, backups)
		assert.Contains(t, read(t, backups[len(backups)-1]), `"source":{"host":"a"}`)
	})
}

func TestOpenThatFailsLeavesNothingOpenAndTheHistoryAsItWas(t *testing.T) {
	for cause, opts := range map[string]statroll.Options{
		"Tick":    {Manager: manager.Options{Tick: 7 * time.Second}},
		"MaxSize": {File: statslog.FileOptions{MaxSize: -1}},
	} {
		synctest.Test(t, func(t *testing.T) {
			dir := t.TempDir()
			serve(t, dir, statroll.Options{}, 3, time.Second)
			before := read(t, dir, "stats.history")
			time.Sleep(2 * time.Hour)

			m, err := statroll.Open(dir, opts)
			require.ErrorContains(t, err, cause)
			assert.Nil(t, m)
			assertNothingOpen(t, dir)
			assert.Equal(t, before, read(t, dir, "stats.history"))

			serve(t, dir, statroll.Options{}, 4, time.Second)
			assert.Contains(t, read(t, dir, "stats.log"), "[PUTS] [orders] Stats In One Hour, SUM: 3 ")
		})
	}
}

func TestOpenWhileTheOldProcessDrains(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, opts := t.TempDir(), statroll.Options{Manager: manager.Options{Location: time.UTC}}
		old, err := statroll.Open(dir, opts)
		require.NoError(t, err)
		old.Counter("PUTS", statsset.Options{Labels: []string{"topic"}}).Add(3, "orders")
		time.AfterFunc(90*time.Second, func() { assert.NoError(t, old.Close(context.Background())) })
		time.Sleep(time.Minute)
		serve(t, dir, opts, 4, time.Hour)
		assert.Contains(t, read(t, dir, "stats.log"), "01:00:00 INFO - [PUTS] [orders] Stats In One Hour, SUM: 7 TPS: 0.00 AVGPT: 3.50\n")
		assertNothingOpen(t, dir)
	})
}
