package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/statroll/statroll/manager"
)

// steadyLogs returns, in each form, the log of a server that did a job a second and closed.
func steadyLogs(t *testing.T, ran time.Duration) map[string]string {
	s := newServer(t, at("08:00"), manager.Options{})
	text, json, periods := s.logged("text", 0), s.logged("json", 0), s.logged("slog-text", time.Minute)
	s.work(ran)
	s.stop()
	return map[string]string{"text": text.String(), "JSON": json.String(), "periods": periods.String(), "rows only": grep(`\] Stats `, text.String())}
}

func TestACloseOnAMinuteAddsNoSecond(t *testing.T) {
	for form, log := range steadyLogs(t, 3*time.Minute) {
		assert.Equal(t, []string{"180 1"}, runWith(t, log, "top", "--stat", "JOBS", "--format", "json").fields(t, "sum tps"), form)
		assert.Contains(t, runWith(t, log, "top", "--stat", "JOBS").stdout, "08:00 to 08:03\n", form)
	}
}

// A time that counts back from a close begins inside a minute.
func TestARateIsOverTheWindowsThatCount(t *testing.T) {
	for form, log := range steadyLogs(t, 6*time.Minute+24*time.Second) {
		ask := func(fields, args string) []string {
			return runWith(t, log, append(strings.Fields(args), "--stat", "JOBS", "--format", "json")...).fields(t, fields)
		}
		for _, span := range []string{"--since 2m", "--until 08:02:30", "--since 08:01:10 --until 08:04:50"} {
			assert.Equal(t, []string{"1"}, ask("tps", "top "+span), "%s, %s", form, span)
			assert.Equal(t, []string{"1 1"}, ask("tps baseline_tps", "compare "+span), "%s, %s", form, span)
			assert.Subset(t, []string{"1 false", "null true"}, ask("value gap", "plot "+span), "%s, %s", form, span)
		}
		assert.Regexp(t, `JOBS \d+( jobs)? 1.00 `, runWith(t, log, "report", "--since", "2m").words(), form)
	}

	hours := logDir(t, put("09:00", "a", "Hour", 3600), put("10:00", "a", "Hour", 3600))
	assert.Equal(t, []string{"3600 1"}, top(t, "--since", "08:30", hours).fields(t, "sum tps"), "the hour that is left out")
}

// A run that begins on a minute has no short window, so its first line could pass for a late one.
func TestAnOutageUpToAMinutesEndIsSeenWithoutHeaders(t *testing.T) {
	const (
		row    = "2026-03-01 08:%s INFO - [JOBS] [a] Stats In One Minute, SUM: %d TPS: 1.00 AVGPT: 1.00%s\n"
		closed = 45
	)
	before := fmt.Sprintf(row, "01:00", 60, "") + fmt.Sprintf(row, "01:45", closed, " SPAN: 45s")
	after := fmt.Sprintf(row, "03:00", 60, "") + fmt.Sprintf(row, "04:00", 60, "")
	for form, logs := range map[string]files{
		"one file": {"stats.log": before + after},
		"rolled":   {"stats-2026-03-01T08-02-30.000.log": before, "stats.log": after},
	} {
		dir := logs.write(t)
		assert.Equal(t, []string{"225 1"}, top(t, "--stat", "JOBS", dir).fields(t, "sum tps"), form)
		assert.Equal(t, []string{"restart stop 2026-03-01T08:01:45 2026-03-01T08:02:00"},
			run(t, "report", "--format", "json", dir).fields(t, "kind cause start end"), form)
	}
}
