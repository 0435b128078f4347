package rollfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBackupNames(t *testing.T) {
	for log, want := range map[string]string{
		"stats.log":          "stats-2000-01-01T08-01-00.000.log.gz",
		"worker.log.metrics": "worker.log-2000-01-01T08-01-00.000.metrics.gz",
		"stats":              "stats-2000-01-01T08-01-00.000.gz",
		".stats":             "-2000-01-01T08-01-00.000.stats.gz",
		"[ab].log":           "[ab]-2000-01-01T08-01-00.000.log.gz",
	} {
		synctest.Test(t, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), log)
			f := open(t, path, Options{MaxSize: 2, Backups: 1, Gzip: true})
			write(t, f, "a\n", "b\n")
			time.Sleep(8*time.Hour + time.Minute)
			write(t, f, "c\n")
			require.NoError(t, f.Close())
			assert.ElementsMatch(t, []string{want, log}, names(t, path))
		})
	}
}

func TestRollsInOneInstantKeepEveryBackup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := tempLog(t)
		f := open(t, path, Options{MaxSize: 1, Backups: 50, Gzip: true})
		var lines []string
		for i := range 51 {
			lines = append(lines, fmt.Sprintln(i))
		}
		write(t, f, lines...)
		require.NoError(t, f.Close())
		assert.Equal(t, lines, texts(t, path))
	})
}

func TestPrunesOldestFirstAfterTheClockStepsBack(t *testing.T) {
	path := tempLog(t)
	opts := Options{MaxSize: 2, Backups: 3, Gzip: true}
	f := open(t, path, opts)
	write(t, f, "a\n", "b\n", "c\n", "d\n")
	require.NoError(t, f.Close())

	synctest.Test(t, func(t *testing.T) { // back to the year 2000
		f := open(t, path, opts)
		write(t, f, "e\n", "f\n")
	})
	assert.Equal(t, []string{"c\n", "d\n", "e\n", "f\n"}, texts(t, path))
}

func TestLeavesOtherFilesAlone(t *testing.T) {
	const stamp = "1999-01-01T00-00-00.000"
	path := tempLog(t)
	others := []string{
		"stats-" + stamp + ".gz", "stats-" + stamp + ".json.gz", "stats-" + stamp + ".log.gz.bak",
		"stats-old-" + stamp + ".log.gz", "stats.log-" + stamp + ".metrics.gz", "mystats-" + stamp + ".log",
		".stats-" + stamp + ".log", ".store-" + stamp + ".log.gz.tmp", "stats-" + stamp + "-" + stamp + ".log",
		"stats-1999-01-01T00-00-00,000.log", "stats-old.log", "stats.1.log.gz",
	}
	for _, name := range append(others, "stats-"+stamp+".log.gz") {
		put(t, filepath.Join(filepath.Dir(path), name), "x\n")
	}
	folder := "stats-1998-01-01T00-00-00.000.log"
	require.NoError(t, os.Mkdir(filepath.Join(filepath.Dir(path), folder), 0o755))

	f := open(t, path, Options{MaxSize: 2, Gzip: true})
	write(t, f, "a\n", "b\n")
	require.NoError(t, f.Close())
	assert.ElementsMatch(t, append(others, folder, "stats.log"), names(t, path))
}

func TestCrashAtEachStepOfCompression(t *testing.T) {
	text := strings.Repeat("SUM: 700\n", 100)
	steps := []func(b backup) error{
		func(b backup) error { return os.WriteFile(b.plain, []byte(text), 0o644) },
		func(b backup) error { return os.WriteFile(b.temp, []byte(maskedMagic+"cut"), 0o644) },
		func(b backup) error { return os.Remove(b.temp) },
		packWhole,
		func(b backup) error { return os.Rename(b.temp, b.plain) },
		func(b backup) error { // publish, but for its rename
			if err := publish(b.plain, b.gzipped); err != nil {
				return err
			}
			return os.Rename(b.gzipped, b.plain)
		},
	}
	const replaced = 4
	for last := range steps {
		for _, compress := range []bool{true, false} {
			path, opts := tempLog(t), Options{MaxSize: 1 << 20, Backups: 1, Gzip: compress}
			b := newBackups(path, opts).at(time.Unix(0, 0).UTC())
			for _, step := range steps[:last+1] {
				require.NoError(t, step(b))
			}
			assert.Contains(t, []string{"", text}, strings.Join(texts(t, path), ""), "step %d", last)

			require.NoError(t, open(t, path, opts).Close())
			want := b.plain
			if compress || last >= replaced {
				want = b.gzipped
			}
			assert.Equal(t, []string{filepath.Base(want), "stats.log"}, names(t, path), "step %d", last)
			assert.Equal(t, text, read(t, want), "step %d", last)
		}
	}
}

func TestHalfUnpackedCopyDoesNotReplaceItsBackup(t *testing.T) {
	path, opts := tempLog(t), Options{MaxSize: 4, Backups: 1, Gzip: true}
	f := open(t, path, opts)
	write(t, f, "a\nb\n", "c\n")
	require.NoError(t, f.Close())
	put(t, filepath.Join(filepath.Dir(path), strings.TrimSuffix(names(t, path)[0], gzipExt)), "a\n")

	require.NoError(t, open(t, path, opts).Close())
	assert.Equal(t, []string{"a\n", "a\nb\n", "c\n"}, texts(t, path))
}
