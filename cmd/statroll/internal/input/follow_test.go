package input

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFollow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "stats.log")
		appendTo := func(path, text string) {
			f, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
			require.NoError(t, err)
			_, err = f.WriteString(text)
			require.NoError(t, err)
			require.NoError(t, f.Close())
		}
		appendTo(path, "old\nhalf writ")
		follower, err := Follow(path, false)
		require.NoError(t, err)

		var mu sync.Mutex
		var got strings.Builder
		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan error)
		go func() {
			done <- follower.Run(ctx, func(text []byte) error {
				mu.Lock()
				defer mu.Unlock()
				got.Write(text)
				return nil
			})
		}()
		expect := func(want, why string) {
			time.Sleep(2 * pollEvery)
			synctest.Wait()
			mu.Lock()
			defer mu.Unlock()
			assert.Equal(t, want, got.String(), why)
			got.Reset()
		}
		expect("", "what was there")

		appendTo(path, "ten\none\ntw")
		expect("one\n", "whole new lines only")
		appendTo(path, "o\n")
		expect("two\n", "the rest of a line")

		require.NoError(t, os.Rename(path, path+".1"))
		appendTo(path, "")
		expect("", "renamed")
		appendTo(path+".1", "late\n")
		appendTo(path, "three\n")
		expect("late\nthree\n", "the old file to its end, then the new")

		require.NoError(t, os.Truncate(path, 0))
		appendTo(path, "four is longer than before\n")
		expect("four is longer than before\n", "truncated and outgrown")

		require.NoError(t, os.WriteFile(path, []byte(strings.Repeat("\x00", 27)+"five\n"), 0o644))
		expect("five\n", "truncated under a writer that keeps its offset")

		require.NoError(t, os.Remove(path))
		expect("", "deleted")
		appendTo(path, "six\n")
		expect("six\n", "made again")

		cancel()
		assert.NoError(t, <-done)
	})
}
