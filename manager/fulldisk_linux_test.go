package manager_test

import (
	"context"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// fillDisk makes the next save of the whole file meet a device that is always full.
func (h *host) fillDisk() { require.NoError(h.t, os.Symlink("/dev/full", h.path+".tmp")) }

func TestFullDiskForTheHistory(t *testing.T) {
	h := newHost(t)
	r := h.start(noon)
	puts := r.Counter("PUTS", byTopic)
	puts.Add(1000, "orders")
	r.run(time.Minute)
	// The journal needs no second file, so saves work until it is due to be rewritten.
	var good []byte
	want := int64(1000)
	for minute := 0; minute < 10 && own(r.Manager, "STATROLL_HISTORY_FAULTS", "save") < 3; minute++ {
		if _, err := os.Lstat(h.path + ".tmp"); err != nil {
			h.fillDisk()
		}
		if own(r.Manager, "STATROLL_HISTORY_FAULTS", "save") == 0 {
			good = h.read()
		}
		puts.Add(10, "orders")
		want += 10
		r.run(time.Minute)
	}
	require.Equal(t, good, h.read(), "a failed save leaves the last good file")
	require.EqualValues(t, 3, own(r.Manager, "STATROLL_HISTORY_FAULTS", "save"))
	require.Len(t, r.warnings.lines("could not be saved"), 1)
	r.run(time.Minute)
	require.NotEqual(t, good, h.read())

	// With nowhere to leave the day, Close prints it, and no later run does.
	h.fillDisk()
	require.ErrorIs(t, r.Close(context.Background()), syscall.ENOSPC)
	h.start(noon.Add(48 * time.Hour)).close()
	h.log.requireAddsUp(t, "PUTS", want)
}
