package statslog

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// smallDisk takes as many bytes as it has room for.
type smallDisk struct {
	bytes.Buffer
	room int
}

func (d *smallDisk) Write(p []byte) (int, error) {
	n, _ := d.Buffer.Write(p[:min(len(p), d.room)])
	if d.room -= n; n < len(p) {
		return n, syscall.ENOSPC
	}
	return n, nil
}

func reportOfKeys(w statsitem.Window, keys int, stats ...string) *statsset.Report {
	r := &statsset.Report{Window: w}
	for _, name := range stats {
		stat := statsset.Stat{Name: name, Kind: statsset.KindCounter}
		for i := range keys {
			stat.Rows = append(stat.Rows, statsset.Row{Key: fmt.Sprintf("%05d", i)})
		}
		r.Stats = append(r.Stats, stat)
	}
	return r
}

// printKeys prints a line of 40 bytes or so for each row.
func printKeys(out *output, r *statsset.Report) error {
	return out.print(r, func() {
		for i := range r.Stats {
			for row := range out.track(r, &r.Stats[i], r.Stats[i].AllRows()) {
				out.endLine(fmt.Appendf(out.buf, "%s %s %32s", r.Stats[i].Name, row.Key, "."))
			}
		}
	})
}

func keyLines(t *testing.T, r *statsset.Report) string {
	var text strings.Builder
	require.NoError(t, printKeys(&output{w: &text}, r))
	return text.String()
}

func TestAFailedWriteIsResumedAtItsByte(t *testing.T) {
	hour := reportOfKeys(statsitem.LastHour, 2000, "A", "B")
	want := keyLines(t, hour)
	for _, room := range []int{4096, 41 * 100, 9973, flushSize + 23, len(want) - 1} {
		disk, tries := new(smallDisk), 0
		var retry *manager.RetryError
		for err := printKeys(&output{w: disk}, hour); err != nil; err = retry.Resume(t.Context()) {
			require.ErrorAs(t, err, &retry)
			require.ErrorIs(t, err, syscall.ENOSPC)
			whole := disk.String()[:strings.LastIndexByte(disk.String(), '\n')+1]
			require.Equal(t, want, whole+keyLines(t, retry.Rest), "the rest is what has no whole line yet")
			disk.room, tries = room, tries+1
		}
		require.Equal(t, want, disk.String())
		require.Greater(t, tries, 1)
	}
}

func TestAnotherReportEndsATornLineFirst(t *testing.T) {
	disk, minute := &smallDisk{room: 10}, reportOfKeys(statsitem.LastMinute, 1, "A")
	out := &output{w: disk}
	require.Error(t, printKeys(out, minute))
	disk.room = 1000
	require.NoError(t, printKeys(out, minute))
	require.Equal(t, strings.Repeat(keyLines(t, minute), 2), disk.String())
}

func TestWaitingLinesAreLostUntilWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "stats.log")
	file, err := OpenFile(path, FileOptions{})
	require.NoError(t, err)
	require.NoError(t, errors.Join(os.Remove(path), os.Mkdir(path, 0o755)))
	var retry *manager.RetryError
	require.ErrorAs(t, printKeys(&output{w: file}, reportOfKeys(statsitem.LastMinute, 3000, "A")), &retry)
	require.ErrorAs(t, retry.Resume(t.Context()), &retry)
	require.EqualValues(t, 3000, file.Lost())
	require.NoError(t, errors.Join(os.Remove(path), retry.Resume(t.Context()), file.Close()))
	require.Zero(t, file.Lost())
}

func TestWritersThatShareAPipeTearNoLine(t *testing.T) {
	r, w, err := os.Pipe()
	require.NoError(t, err)
	var writers sync.WaitGroup
	for _, name := range []string{"A", "B", "C"} {
		// Each has a descriptor of its own, as a process would, or Go would order the writes.
		own, err := os.OpenFile(fmt.Sprint("/proc/self/fd/", w.Fd()), os.O_WRONLY, 0)
		if err != nil {
			t.Skip("this system cannot open a pipe again:", err)
		}
		writers.Go(func() {
			assert.NoError(t, errors.Join(printKeys(&output{w: own}, reportOfKeys(statsitem.LastMinute, 20_000, name)), own.Close()))
		})
	}
	require.NoError(t, w.Close())
	text, err := io.ReadAll(r)
	writers.Wait()
	require.NoError(t, errors.Join(err, r.Close()))
	require.Len(t, text, 3*20_000*41)
	for line := range bytes.Lines(text) {
		require.Len(t, line, 41, "%q", line)
	}
}

func TestEachFileOpensWithTheHead(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "stats.log")
	file, err := OpenFile(path, FileOptions{MaxSize: 1000, Backups: 100, NoGzip: true})
	require.NoError(t, err)
	out := &output{w: file, head: func() []byte { return []byte("head\n") }}
	for _, keys := range []int{1, 1, 100} {
		require.NoError(t, printKeys(out, reportOfKeys(statsitem.LastMinute, keys, "A")))
	}
	require.NoError(t, os.Truncate(path, 0))
	require.NoError(t, errors.Join(printKeys(out, reportOfKeys(statsitem.LastMinute, 1, "A")), file.Close()))
	names, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	require.Greater(t, len(names), 3)
	for _, name := range names {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		require.True(t, bytes.HasPrefix(text, []byte("head\nA ")), name)
		require.Equal(t, 1, bytes.Count(text, []byte("head")), name)
	}
}
