package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/cmd/statroll/internal/cli"
)

func TestFollowPrintsSelectedLinesAcrossRotation(t *testing.T) {
	dir := logDir(t, put("08:01", "a", "Minute", 1), put("08:01", "b", "Minute", 9), put("08:01", "a", "Hour", 9))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	out, stdout := io.Pipe()
	var stderr strings.Builder
	status := make(chan int, 1)
	go func() {
		status <- cli.Run(ctx, []string{"follow", "--from-start", "--topic", "a", "--format", "json", "--zone", "UTC", dir},
			cli.Env{Stdout: stdout, Stderr: &stderr})
		_ = stdout.Close()
	}()
	lines := bufio.NewScanner(out)
	expect := func(want string) {
		require.True(t, lines.Scan())
		assert.Equal(t, []string{want}, result{stdout: "[" + lines.Text() + "]"}.fields(t, "time key sum"))
	}

	expect("2026-03-01T00:01:00Z a 1")
	require.NoError(t, os.Rename(filepath.Join(dir, "stats.log"), filepath.Join(dir, "stats.1.log")))
	files{"stats.log": put("08:02", "a", "Minute", 2)}.writeTo(t, dir)
	expect("2026-03-01T00:02:00Z a 2")
	cancel()

	assert.False(t, lines.Scan())
	assert.Zero(t, <-status)
	assert.Empty(t, stderr.String())
}
