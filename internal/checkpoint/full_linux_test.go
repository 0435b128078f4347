package checkpoint

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAppendThatRunsOutOfRoomLeavesTheFileAsItWas(t *testing.T) {
	const room = 1 << 20 // more than the test's own output takes
	f, good, _ := fileOf(t, first, "second")
	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: room, Max: limit.Max}))
	err := f.Append(make([]byte, room))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	require.ErrorIs(t, err, syscall.EFBIG)

	data, err := os.ReadFile(f.path)
	require.NoError(t, err)
	require.Equal(t, good, data)
	require.False(t, f.CanAppend(), "the next changes would not follow the file's")
}
