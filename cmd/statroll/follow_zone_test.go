package main

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/statroll/statroll/cmd/statroll/internal/cli"
)

// firstWrite keeps what is written, and then ends the command.
type firstWrite struct {
	strings.Builder
	stop func()
}

func (w *firstWrite) Write(p []byte) (int, error) {
	w.stop()
	return w.Builder.Write(p)
}

func TestFollowShowsTheEnginesLinesAsExportDoes(t *testing.T) {
	dir := logDir(t, counted(at("08:01"), "HTTP_REQUESTS", `GET\x20/a@200`, "Minute", 1), counted(at("08:01"), "STATROLL_TICKS", "sampler", "Minute", 6))
	follow := func(format string) string {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		out := &firstWrite{stop: cancel}
		assert.Zero(t, cli.Run(ctx, []string{"follow", "--from-start", "--stat", "HTTP_*", "--zone", "UTC", "--format", format, dir}, cli.Env{Stdout: out, Stderr: out}))
		return out.String()
	}
	assert.Equal(t, ask(t, "time key", "export", "--stat", "HTTP_*", "--zone", "UTC", dir), result{stdout: "[" + follow("json") + "]"}.fields(t, "time key"))
	assert.Contains(t, follow("table"), "GET /a@200")
}
