package rollfile

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// roomy never rolls in a test.
var roomy = Options{MaxSize: 1 << 30, Backups: 5}

func tempLog(t *testing.T) string {
	return filepath.Join(t.TempDir(), "stats.log")
}

func open(t *testing.T, path string, opts Options) *File {
	t.Helper()
	f, err := Open(path, opts)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, f.Close()) })
	return f
}

func write(t *testing.T, f *File, texts ...string) {
	t.Helper()
	for _, text := range texts {
		n, err := f.Write([]byte(text))
		require.NoError(t, err)
		require.Equal(t, len(text), n)
	}
}

func put(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
}

// read returns a file's text as a reader that goes by content sees it: gzip is
// unpacked, and a masked file has none.
func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	if bytes.HasPrefix(data, []byte(maskedMagic)) {
		return ""
	}
	zr, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		require.NotEqual(t, gzipExt, filepath.Ext(path), "%s is not gzip", path)
		return string(data)
	}
	data, err = io.ReadAll(zr)
	require.NoError(t, err)
	return string(data)
}

// names lists the folder of a log. Backups sort before the log.
func names(t *testing.T, log string) []string {
	t.Helper()
	entries, err := os.ReadDir(filepath.Dir(log))
	require.NoError(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// texts reads every file in the folder of a log, in the order of names.
func texts(t *testing.T, log string) []string {
	t.Helper()
	var texts []string
	for _, name := range names(t, log) {
		texts = append(texts, read(t, filepath.Join(filepath.Dir(log), name)))
	}
	return texts
}

// packWhole takes the first step of compression.
func packWhole(b backup) error {
	src, err := os.Open(b.plain)
	if err != nil {
		return err
	}
	return errors.Join(b.pack(src, copyAll), src.Close())
}
