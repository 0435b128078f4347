package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/cmd/statroll/internal/cli"
)

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func TestFollowPrintsSelectedLinesAcrossRotation(t *testing.T) {
	dir := logDir(t, put("08:01", "a", "Minute", 1), put("08:01", "b", "Minute", 9), put("08:01", "a", "Hour", 9))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var stdout, stderr lockedBuffer
	status := make(chan int)
	go func() {
		status <- cli.Run(ctx, []string{"follow", "--from-start", "--topic", "a", "--format", "json", "--zone", "UTC", dir},
			cli.Env{Stdout: &stdout, Stderr: &stderr, Getenv: os.Getenv})
	}()
	waitFor := func(lines int) {
		require.Eventually(t, func() bool { return strings.Count(stdout.String(), "\n") == lines }, time.Minute, 5*time.Millisecond)
	}

	waitFor(1)
	require.NoError(t, os.Rename(filepath.Join(dir, "stats.log"), filepath.Join(dir, "stats.1.log")))
	files{"stats.log": put("08:02", "a", "Minute", 2)}.writeTo(t, dir)
	waitFor(2)
	cancel()

	got := result{status: <-status, stdout: "[" + strings.Replace(stdout.String(), "\n", ",", 1) + "]"}
	assert.Equal(t, []string{"2026-03-01T00:01:00Z a 1", "2026-03-01T00:02:00Z a 2"}, got.fields(t, "time key sum"))
	assert.Empty(t, stderr.String())
}
