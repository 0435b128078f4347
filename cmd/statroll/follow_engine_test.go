package main

import (
	"context"
	"strings"
	"testing"
	"time"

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

// followOnce returns what follow prints of the lines that are there.
func followOnce(t *testing.T, args ...string) string {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	out := &firstWrite{stop: cancel}
	assert.Zero(t, cli.Run(ctx, append([]string{"follow", "--from-start"}, args...), cli.Env{Stdout: out, Stderr: out}))
	return out.String()
}

func TestFollowShowsTheEnginesLinesAsExportDoes(t *testing.T) {
	dir := logDir(t, counted(at("08:01"), "HTTP_REQUESTS", `GET\x20/a@200`, "Minute", 1), counted(at("08:01"), "STATROLL_TICKS", "sampler", "Minute", 6))
	follow := func(format string) string {
		return followOnce(t, "--stat", "HTTP_*", "--zone", "UTC", "--format", format, dir)
	}
	note, rows, _ := strings.Cut(follow("json"), "\n")
	assert.Contains(t, note, "taken to be in this machine's zone")
	assert.Equal(t, ask(t, "time key", "export", "--stat", "HTTP_*", "--zone", "UTC", dir), result{stdout: "[" + rows + "]"}.fields(t, "time key"))
	assert.Contains(t, follow("table"), "GET /a@200")
}

func TestFollowPrintsPeriodsAsItDoesMinutes(t *testing.T) {
	dir := logDir(t, keyed(at("09:00"), "JOBS", "a", "In 60 Seconds, SUM: 6 TPS: 0.10 AVGPT: 1.00"), put("09:00", "a", "Minute", 1), put("09:00", "a", "Hour", 9))
	windows := func(args ...string) []string {
		rows := strings.TrimSpace(followOnce(t, append(args, "--format", "json", dir)...))
		return result{stdout: "[" + strings.ReplaceAll(rows, "\n", ",") + "]"}.fields(t, "window")
	}
	assert.Equal(t, []string{"period", "minute"}, windows())
	assert.Equal(t, []string{"minute"}, windows("--window", "minute"))
	assert.Equal(t, []string{"period", "minute", "hour"}, windows("--window", "all"))
}
