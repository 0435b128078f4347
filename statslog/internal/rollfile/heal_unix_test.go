//go:build unix

package rollfile

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReopensAfterChangesFromOutside(t *testing.T) {
	for name, c := range map[string]struct {
		change func(path string) error
		files  []string
	}{
		"deleted":        {os.Remove, []string{"b\n"}},
		"moved":          {func(p string) error { return os.Rename(p, p+".1") }, []string{"b\n", "a\n"}},
		"folder deleted": {func(p string) error { return os.RemoveAll(filepath.Dir(p)) }, []string{"b\n"}},
		"folder moved":   {func(p string) error { return os.Rename(filepath.Dir(p), filepath.Dir(p)+".old") }, []string{"b\n"}},
		"replaced by one as long": {func(p string) error {
			if err := os.Rename(p, p+".1"); err != nil {
				return err
			}
			return os.WriteFile(p, []byte("x\n"), 0o644)
		}, []string{"x\nb\n", "a\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "logs", "stats.log")
			f := open(t, path, roomy)
			write(t, f, "a\n")
			require.NoError(t, c.change(path))
			write(t, f, "b\n")
			assert.Equal(t, c.files, texts(t, path))
			assert.Zero(t, f.Lost())
		})
	}
}

func TestMovedInTheMiddleOfALine(t *testing.T) {
	path := tempLog(t)
	f := open(t, path, roomy)
	write(t, f, "SUM: 1\nSUM: 7")
	require.NoError(t, os.Rename(path, path+".1"))
	write(t, f, "00\nSUM: 2\n")
	assert.Equal(t, []string{"SUM: 2\n", "SUM: 1\n"}, texts(t, path))
	assert.EqualValues(t, 1, f.Lost())
}

func TestCountsLinesWhileThePathIsBlocked(t *testing.T) {
	path := tempLog(t)
	f := open(t, path, roomy)
	require.NoError(t, os.Remove(path))
	require.NoError(t, os.Mkdir(path, 0o755))
	for _, part := range []string{"a\nb\nc", "c", "c\nd\n"} {
		_, err := f.Write([]byte(part))
		require.ErrorContains(t, err, path)
	}
	require.NoError(t, os.Remove(path))
	write(t, f, "e\n")
	assert.Equal(t, "e\n", read(t, path))
	assert.EqualValues(t, 4, f.Lost())
}

func TestFragmentThatCannotBeCutIsMarked(t *testing.T) {
	path := tempLog(t)
	f := open(t, path, roomy)
	disk := limit(f, 0)
	disk.appendOnly = true
	for _, disk.room = range []int{len("Value: 10"), 0, len("!C")} {
		_, err := f.Write([]byte("Value: 1048576\n"))
		require.ErrorIs(t, err, errFull)
		require.NotContains(t, read(t, path), "\n")
	}
	disk.room = 100
	write(t, f, "SUM: 2\n")
	assert.Equal(t, "Value: 10!C!CUT\nSUM: 2\n", read(t, path))
	assert.EqualValues(t, 3, f.Lost())
}

func TestLinkRollsItsTarget(t *testing.T) {
	link, target := tempLog(t), tempLog(t)
	put(t, target, "a\n")
	require.NoError(t, os.Symlink(target, link))
	write(t, open(t, link, Options{MaxSize: 2, Backups: 1}), "b\n")
	assert.Equal(t, []string{"a\n", "b\n"}, texts(t, target))
	assert.Equal(t, []string{"b\n"}, texts(t, link))
}

func TestModeOutlastsRolling(t *testing.T) {
	path := tempLog(t)
	f := open(t, path, Options{MaxSize: 2, Backups: 1, Gzip: true})
	require.NoError(t, os.Chmod(path, 0o600))
	write(t, f, "a\n", "b\n")
	require.NoError(t, f.Close())
	require.Len(t, names(t, path), 2)
	for _, name := range names(t, path) {
		info, err := os.Stat(filepath.Join(filepath.Dir(path), name))
		require.NoError(t, err)
		assert.EqualValues(t, 0o600, info.Mode().Perm(), name)
	}
}

func TestEveryLineIsKeptOrCountedWhileTheFolderIsMoved(t *testing.T) {
	const lines = 3000
	root := t.TempDir()
	path := filepath.Join(root, "logs", "stats.log")
	f := open(t, path, Options{MaxSize: 500, Backups: lines})
	var mover sync.WaitGroup
	for i := range lines {
		if i%100 == 0 {
			// It fails when the last move has just taken the folder.
			mover.Go(func() { _ = os.Rename(filepath.Dir(path), filepath.Join(root, strconv.Itoa(i))) })
		}
		_, _ = f.Write([]byte("SUM: 700\n")) // failures show in Lost
	}
	mover.Wait()
	require.NoError(t, f.Close())

	files, err := filepath.Glob(filepath.Join(root, "*", "*"))
	require.NoError(t, err)
	var all string
	for _, file := range files {
		all += read(t, file)
	}
	assert.Equal(t, strings.Repeat("SUM: 700\n", lines-int(f.Lost())), all)
	assert.Less(t, f.Lost(), int64(lines/10))
}
