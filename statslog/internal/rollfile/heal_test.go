package rollfile

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var errFull = errors.New("disk full")

// faulty is a log on a disk with little room.
type faulty struct {
	handle
	room       int
	err        error // of a short write
	appendOnly bool
}

func (d *faulty) Write(p []byte) (int, error) {
	n, err := d.handle.Write(p[:min(len(p), d.room)])
	d.room -= n
	if err == nil && n < len(p) {
		err = d.err
	}
	return n, err
}

func (d *faulty) Truncate(size int64) error {
	if d.appendOnly {
		return os.ErrPermission
	}
	return d.handle.Truncate(size)
}

func limit(f *File, room int) *faulty {
	d := &faulty{handle: f.log, room: room, err: errFull}
	f.log = d
	return d
}

func TestShortWriteAtEveryByte(t *testing.T) {
	const first, report = "SUM: 1\n", "SUM: 700\nValue: 1048576\nSUM: 55\n"
	for room := range len(report) {
		path := tempLog(t)
		f := open(t, path, roomy)
		write(t, f, first)
		disk := limit(f, room)
		kept := report[:strings.LastIndex(report[:room], "\n")+1]

		n, err := f.Write([]byte(report))
		require.ErrorIs(t, err, errFull)
		require.Equal(t, len(kept), n)
		require.Equal(t, first+kept, read(t, path), "cut at once, not at the next write")

		_, err = f.Write([]byte(report))
		require.ErrorIs(t, err, errFull)

		disk.room = 100
		write(t, f, "SUM: 2\n")
		require.Equal(t, first+kept+"SUM: 2\n", read(t, path))
		require.EqualValues(t, 6-strings.Count(kept, "\n"), f.Lost())
	}
}

func TestShortWriteWithoutAnError(t *testing.T) {
	f := open(t, tempLog(t), roomy)
	limit(f, 6).err = nil
	_, err := f.Write([]byte("SUM: 700\n"))
	assert.ErrorIs(t, err, io.ErrShortWrite)
}

func TestLineInPartsIsLostWholeAndOnce(t *testing.T) {
	path := tempLog(t)
	f := open(t, path, roomy)
	write(t, f, "SUM: 1\nValue: 1")
	disk := limit(f, 1)
	for _, part := range []string{"04", "8\nValue: 2"} {
		_, err := f.Write([]byte(part))
		require.ErrorIs(t, err, errFull)
	}
	disk.room = 100
	write(t, f, "0", "", "48\nSUM: 2\n")
	assert.Equal(t, "SUM: 1\nSUM: 2\n", read(t, path))
	assert.EqualValues(t, 2, f.Lost())
}

func TestFragmentIsCutOnOpening(t *testing.T) {
	long := strings.Repeat("x", maxCut)
	for name, c := range map[string]struct {
		before, after string
		lost          int64
	}{
		"whole lines":      {"SUM: 1\n", "SUM: 1\n", 0},
		"half a line":      {"SUM: 1\nSUM: 7", "SUM: 1\n", 1},
		"nothing else":     {"Value: 10", "", 1},
		"unwritten blocks": {"SUM: 1\nSUM: 7" + strings.Repeat("\x00", 4096), "SUM: 1\n", 1},
		"the longest cut":  {long + "\n" + long, long + "\n", 1},
		"too long to cut":  {"a\n" + long + "7", "a\n" + long + "7!CUT\n", 1},
	} {
		t.Run(name, func(t *testing.T) {
			path := tempLog(t)
			put(t, path, c.before)
			f := open(t, path, roomy)
			assert.Equal(t, c.after, read(t, path))
			write(t, f, "SUM: 2\n")
			assert.Equal(t, c.after+"SUM: 2\n", read(t, path))
			assert.Equal(t, c.lost, f.Lost())
		})
	}
}

func TestTruncatedFromOutside(t *testing.T) {
	for size, want := range map[int64]struct {
		text string
		lost int64
	}{0: {"", 0}, 7: {"SUM: 1\n", 0}, 13: {"SUM: 1\n", 1}} {
		path := tempLog(t)
		f := open(t, path, Options{MaxSize: 16, Backups: 1})
		write(t, f, "SUM: 1\nSUM: 700\n")
		require.NoError(t, os.Truncate(path, size))
		write(t, f, "SUM: 2\n")
		assert.Equal(t, []string{want.text + "SUM: 2\n"}, texts(t, path), "no hole, and no early roll")
		assert.Equal(t, want.lost, f.Lost())
	}
}
