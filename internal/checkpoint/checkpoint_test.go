package checkpoint

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// first is long enough to leave room for a short journal.
const first = "the first payload, which has everything"

// fileOf saves the first payload, appends the others, and returns the file's size after each.
func fileOf(t *testing.T, payloads ...string) (f *File, data []byte, sizes []int) {
	f, err := Open(filepath.Join(t.TempDir(), "history"))
	require.NoError(t, err)
	for i, payload := range payloads {
		write := f.Save
		if require.Equal(t, i > 0, f.CanAppend()); i > 0 {
			write = f.Append
		}
		require.NoError(t, write([]byte(payload[:1]), []byte(payload[1:])))
		data, err = os.ReadFile(f.path)
		require.NoError(t, err)
		sizes = append(sizes, len(data))
	}
	return f, data, sizes
}

func parsed(t *testing.T, data []byte) string {
	_, payloads, err := Parse(data)
	require.NoError(t, err)
	return string(bytes.Join(payloads, []byte(" ")))
}

func TestTornRecordIsLeftOut(t *testing.T) {
	_, data, sizes := fileOf(t, first, "second", "third")
	require.Equal(t, first+" second third", parsed(t, data))
	for cut := sizes[1]; cut < len(data); cut++ {
		require.Equal(t, first+" second", parsed(t, data[:cut]))
		// After a power failure, a file can have its new size without all of the new bytes.
		require.Equal(t, first+" second", parsed(t, append(data[:cut:cut], make([]byte, len(data)-cut)...)))
		require.Equal(t, first+" second", parsed(t, bytes.Join([][]byte{data[:sizes[1]], make([]byte, cut+1-sizes[1]), data[cut+1:]}, nil)))
	}
}

func TestDamageBeforeTheLastRecordIsNoTear(t *testing.T) {
	_, data, sizes := fileOf(t, first, "second", "third")
	for i := range sizes[1] {
		damaged := bytes.Clone(data)
		damaged[i] ^= 0x10
		_, _, err := Parse(damaged)
		require.ErrorIs(t, err, ErrCorrupt, "byte %d", i)
	}
}

func TestRecordOfAnotherFileIsLeftOut(t *testing.T) {
	_, data, _ := fileOf(t, first)
	_, other, sizes := fileOf(t, "other", "second")
	require.Equal(t, first, parsed(t, append(data, other[sizes[0]:]...)))
}

func TestEarlierReleasesFindAJournalSound(t *testing.T) {
	_, data, sizes := fileOf(t, first, "second", "third")
	for _, size := range sizes {
		require.Equal(t, crc32.Checksum(data[:size-4], crc32.MakeTable(crc32.Castagnoli)), binary.LittleEndian.Uint32(data[size-4:]))
	}
}

func TestJournalIsBounded(t *testing.T) {
	long := strings.Repeat("x", 1000)
	f, _, _ := fileOf(t, long, long[:900], long[:100])
	require.False(t, f.CanAppend())
	require.NoError(t, f.Save([]byte(long)))
	require.True(t, f.CanAppend())
}

func TestNothingIsAppendedToAChangedFile(t *testing.T) {
	for name, change := range map[string]func(path string, data []byte) error{
		"removed": func(path string, _ []byte) error { return os.Remove(path) },
		"cut":     func(path string, data []byte) error { return os.Truncate(path, int64(len(data)-1)) },
		"replaced": func(path string, data []byte) error {
			require.NoError(t, os.WriteFile(path+".copy", data, 0o600))
			return os.Rename(path+".copy", path)
		},
	} {
		f, data, _ := fileOf(t, first)
		require.NoError(t, change(f.path, data))
		require.False(t, f.CanAppend(), name)
		require.Error(t, f.Append([]byte("second")), name)
	}
}
