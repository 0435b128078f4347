package rollfile

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRollsAtLineEnds(t *testing.T) {
	for name, c := range map[string]struct{ writes, files []string }{
		"exactly full":         {[]string{"aaaa\n", "bbbb\n"}, []string{"aaaa\nbbbb\n"}},
		"one byte over":        {[]string{"aaaa\n", "bbbbb\n"}, []string{"aaaa\n", "bbbbb\n"}},
		"a write stays whole":  {[]string{"aaaa\n", "bb\ncc\n"}, []string{"aaaa\n", "bb\ncc\n"}},
		"a large write":        {[]string{"a\n", "bbb\nccc\nddd\neee\nfff\n"}, []string{"a\nbbb\nccc\n", "ddd\neee\n", "fff\n"}},
		"a large line":         {[]string{"a\nbbbbbbbbbbbb\nc\n"}, []string{"a\n", "bbbbbbbbbbbb\n", "c\n"}},
		"a line in parts":      {[]string{"aaaa\nbb", "bbbb", "b\nc\n"}, []string{"aaaa\nbbbbbbb\n", "c\n"}},
		"nothing, when filled": {[]string{"aaaaaaaaaaaa\n", ""}, []string{"aaaaaaaaaaaa\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			path := tempLog(t)
			f := open(t, path, Options{MaxSize: 10, Backups: 9, Gzip: true})
			write(t, f, c.writes...)
			require.NoError(t, f.Close())
			assert.Equal(t, c.files, texts(t, path))
			assert.Zero(t, f.Lost())
		})
	}
}

func TestExistingLogCountsTowardsTheSize(t *testing.T) {
	path := tempLog(t)
	put(t, path, "aaaa\n")
	f := open(t, path, Options{MaxSize: 10, Backups: 9})
	write(t, f, "bbbb\n", "c\n")
	assert.Equal(t, []string{"aaaa\nbbbb\n", "c\n"}, texts(t, path))
}

func TestAnyChunkingKeepsEveryLineWhole(t *testing.T) {
	const longest = 40
	for seed := range uint64(30) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var all string
		for i := range 60 {
			all += fmt.Sprintf("%0*d\n", rng.IntN(longest), i)
		}
		path, maxSize := tempLog(t), 1+rng.IntN(300)
		f := open(t, path, Options{MaxSize: int64(maxSize), Backups: 60})
		for rest := all; rest != ""; {
			n := min(rng.IntN(1<<rng.IntN(10)+1), len(rest))
			write(t, f, rest[:n])
			rest = rest[n:]
		}
		files := texts(t, path)
		require.Equal(t, all, strings.Join(files, ""), "seed %d", seed)
		for _, text := range files {
			require.True(t, strings.HasSuffix(text, "\n"), "seed %d", seed)
			require.LessOrEqual(t, len(text), maxSize+longest, "seed %d", seed)
		}
	}
}

func TestWritersRaceClose(t *testing.T) {
	const writers = 8
	path := tempLog(t)
	f := open(t, path, Options{MaxSize: 2000, Backups: 1 << 20, Gzip: true})
	var wg, busy sync.WaitGroup
	var kept [writers][]string
	busy.Add(writers)
	for w := range writers {
		wg.Go(func() {
			for i := 0; ; i++ {
				if i == 200 {
					busy.Done()
				}
				line := fmt.Sprintf("writer %d line %d\n", w, i)
				if _, err := f.Write([]byte(line)); err != nil {
					assert.ErrorIs(t, err, fs.ErrClosed)
					return
				}
				kept[w] = append(kept[w], line)
			}
		})
	}
	busy.Wait()
	wg.Go(func() { assert.NoError(t, f.Close()) })
	require.NoError(t, f.Close())
	files := texts(t, path)
	wg.Wait()

	var got [writers][]string
	for line := range strings.Lines(strings.Join(files, "")) {
		w := line[len("writer ")] - '0'
		got[w] = append(got[w], line)
	}
	assert.Equal(t, kept, got)
	assert.EqualValues(t, writers, f.Lost())
}

func TestLogThatCannotBeRenamedGrowsToTwiceTheSize(t *testing.T) {
	// The name leaves no room for a stamp.
	path := filepath.Join(t.TempDir(), strings.Repeat("n", 250))
	f := open(t, path, Options{MaxSize: 10, Backups: 9})
	write(t, f, "aaaa\n", "bbbb\n", "cccc\n", "dddd\n")
	_, err := f.Write([]byte("eeee\n"))
	require.ErrorAs(t, err, new(*os.LinkError))
	assert.Equal(t, []string{"aaaa\nbbbb\ncccc\ndddd\n"}, texts(t, path))
	assert.EqualValues(t, 1, f.Lost())
}

func TestRelativePathSurvivesChdir(t *testing.T) {
	path := tempLog(t)
	t.Chdir(filepath.Dir(path))
	f := open(t, filepath.Base(path), roomy)
	t.Chdir(t.TempDir())
	write(t, f, "a\n")
	assert.Equal(t, "a\n", read(t, path))
}
