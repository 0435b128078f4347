package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestItsOwnNoisyClientIsNamedAndTheLinesAddUp(t *testing.T) {
	ctx, interrupt := context.WithTimeout(t.Context(), time.Minute)
	defer interrupt()
	dir, ended := t.TempDir(), make(chan error, 1)
	pipe, out := io.Pipe()
	defer pipe.Close() //nolint:errcheck // it never fails
	go func() {
		ended <- run(ctx, config{dir: dir, listen: "127.0.0.1:0"}, out)
		_ = out.Close()
	}()
	lines := bufio.NewScanner(pipe)
	await := func(pattern string) string {
		for lines.Scan() {
			if match := regexp.MustCompile(pattern).FindString(lines.Text()); match != "" {
				return match
			}
		}
		require.FailNow(t, "no line has "+pattern, "%v", <-ended)
		return ""
	}
	site := await(`http://[\d.:]+`)
	await("The set is full")
	await(`\d{3} in fleet@\(other\).* [2-9]\d\d in noisy@` + noisyChannel)
	for path, want := range map[string]string{"/": "<html", "/metrics": `channel_msgs_total{channel="alarm"}`} {
		reply, err := http.Get(site + path)
		require.NoError(t, err)
		body, err := io.ReadAll(reply.Body)
		require.NoError(t, err)
		require.NoError(t, reply.Body.Close())
		assert.Contains(t, string(body), want)
	}

	interrupt()
	var fleet, noisy int
	_, err := fmt.Sscanf(await("fleet published.*"), "fleet published %d and noisy published %d", &fleet, &noisy)
	require.NoError(t, err)
	require.NoError(t, <-ended)
	log := filepath.Join(dir, "stats.log")
	assert.Equal(t, fleet+noisy, sumOfLines(t, log, "[CHANNEL_MSGS]", "One Minute"))
	assert.Equal(t, fleet, sumOfLines(t, log, "[CLIENT_MSGS] [fleet]", "One Minute"))
	assert.Equal(t, noisy, sumOfLines(t, log, "[CLIENT_MSGS] [noisy]", "One Minute"))
	assert.Equal(t, fleet, sumOfLines(t, log, "[PUBLISHES] [fleet@", "One Minute"))
	assert.Equal(t, noisy, sumOfLines(t, log, "[PUBLISHES] [noisy@", "One Minute"))
	assert.Positive(t, sumOfLines(t, log, "[CHANNEL_MSGS] [alarm]", "One Minute"))
}

func TestItEndsByItselfAndNamesABadFlag(t *testing.T) {
	dir := t.TempDir()
	assert.NoError(t, run(t.Context(), config{duration: time.Millisecond, dir: dir, listen: "127.0.0.1:0"}, io.Discard))
	assert.ErrorContains(t, run(t.Context(), config{dir: dir, listen: "127.0.0.1"}, io.Discard), "-listen")

	file := filepath.Join(dir, "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	assert.ErrorContains(t, run(t.Context(), config{dir: file, listen: "127.0.0.1:0"}, io.Discard), file)
}
