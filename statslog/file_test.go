package statslog_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/statslog"
)

func TestFileBackupOptions(t *testing.T) {
	for name, c := range map[string]struct {
		opts    statslog.FileOptions
		backups int
		ext     string
	}{
		"defaults": {statslog.FileOptions{MaxSize: 2}, 5, ".gz"},
		"plain":    {statslog.FileOptions{MaxSize: 2, Backups: 2, NoGzip: true}, 2, ".log"},
		"none":     {statslog.FileOptions{MaxSize: 2, Backups: -1}, 0, ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir := filepath.Join(t.TempDir(), "new", "folder")
				f, err := statslog.OpenFile(filepath.Join(dir, "stats.log"), c.opts)
				require.NoError(t, err)
				require.FileExists(t, filepath.Join(dir, "stats.log"))
				_, err = f.Write(bytes.Repeat([]byte("a\n"), 10))
				require.NoError(t, err)
				require.NoError(t, f.Close())

				entries, err := os.ReadDir(dir)
				require.NoError(t, err)
				require.Len(t, entries, c.backups+1)
				for _, entry := range entries[:c.backups] {
					assert.Equal(t, c.ext, filepath.Ext(entry.Name()))
				}
			})
		})
	}
}

func TestFileRollsAt100MiBByDefault(t *testing.T) {
	path := filepath.Join(t.TempDir(), "stats.log")
	sparse, err := os.Create(path)
	require.NoError(t, err)
	_, err = sparse.WriteAt([]byte("\n"), 100<<20-3)
	require.NoError(t, err)
	require.NoError(t, sparse.Close())

	f, err := statslog.OpenFile(path, statslog.FileOptions{NoGzip: true})
	require.NoError(t, err)
	for _, want := range []int64{100<<20 - 1, 100 << 20, 1} {
		_, err = f.Write([]byte("\n"))
		require.NoError(t, err)
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, want, info.Size())
	}
	require.NoError(t, f.Close())
}

func TestOpenFileNamesWhatIsWrong(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "file")
	require.NoError(t, os.WriteFile(file, nil, 0o644))
	for path, want := range map[string]string{
		"":                                 "no file name",
		filepath.Join(dir, "logs") + "/":   "no file name",
		dir:                                "not a regular file",
		filepath.Join(file, "stats.log"):   "mkdir",
		filepath.Join(dir, "stats.log.gz"): "is for backups",
	} {
		_, err := statslog.OpenFile(path, statslog.FileOptions{})
		assert.ErrorContains(t, err, strconv.Quote(path))
		assert.ErrorContains(t, err, want)
	}
	_, err := statslog.OpenFile(file, statslog.FileOptions{MaxSize: -1})
	assert.ErrorContains(t, err, "MaxSize")
}

func TestFileAfterClose(t *testing.T) {
	path := filepath.Join(t.TempDir(), "stats.log")
	f, err := statslog.OpenFile(path, statslog.FileOptions{})
	require.NoError(t, err)
	require.NoError(t, f.Close())
	require.NoError(t, f.Close())
	require.NoError(t, os.Remove(path))

	n, err := f.Write([]byte("a\nb\n"))
	assert.ErrorIs(t, err, fs.ErrClosed)
	assert.Zero(t, n)
	assert.EqualValues(t, 2, f.Lost())
	assert.NoFileExists(t, path)
}
