//go:build unix

package manager_test

import (
	"io/fs"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/fileaccess"
)

func TestHistoryFileKeepsItsModeAndOwner(t *testing.T) {
	h := newHost(t)
	access := func() fileaccess.Access {
		info, err := os.Stat(h.path)
		require.NoError(t, err)
		return fileaccess.Of(info, h.path)
	}
	h.firstRun()
	r := h.start(noon.Add(time.Hour))
	r.pause(0) // printing the hour that has ended starts a save, which must not race the first change
	for _, mode := range []fs.FileMode{0o600, 0o666} {
		require.NoError(t, os.Chmod(h.path, mode))
		if os.Getuid() == 0 {
			require.NoError(t, os.Chown(h.path, 1234, 5678))
		}
		want := access()
		r.run(time.Minute)
		require.Equal(t, want, access())
	}
	r.close()

	want := access()
	require.NoError(t, os.Truncate(h.path, 3))
	h.start(r.Now()).close()
	require.Equal(t, want, access(), "after the damaged file was set aside")
}
