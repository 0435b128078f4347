package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/statsset"
)

func labelled(unit string, labels ...string) statsset.Options {
	return statsset.Options{Unit: unit, Labels: labels}
}

// hosted runs a host for so many minutes, and then calls check with each of its logs.
func hosted(t *testing.T, start time.Time, minutes int, record func(h *host, minute int), check func(t *testing.T, log string)) {
	h := newHost(t, start)
	h.start(0)
	for minute := range minutes {
		record(h, minute)
		h.pass(time.Minute)
	}
	h.stop()
	for _, name := range logNames {
		t.Run(name, func(t *testing.T) { check(t, filepath.Join(h.dir, name)) })
	}
}

func addCalls(c *statsset.Counter, n int64, labels ...string) { c.AddN(n, n, labels...) }

func TestTheShareThatFailed(t *testing.T) {
	hosted(t, at("08:00"), 2, func(h *host, _ int) {
		jobs := h.Counter("JOBS", labelled("", "tenant", "command", "status"))
		addCalls(jobs, 90, "acme", "send", "ok")
		addCalls(jobs, 10, "acme", "send", "timeout")
		addCalls(jobs, 100, "acme", "index", "499")
		addCalls(jobs, 3, "tiny", "send", "failed")
		addCalls(h.Counter("DB_QUERIES", labelled("", "table", "op")), 50, "users", "get")
		addCalls(h.Counter("DB_QUERIES", labelled("", "table", "op")), 50, "users", "put")
		addCalls(h.Counter("DB_ERRORS", labelled("", "cause", "table")), 4, "lock", "users")
		addCalls(h.Counter("PUTS", labelled("", "topic")), 1, "a")
	}, func(t *testing.T, log string) {
		failures := func(fields string, args ...string) []string {
			return ask(t, fields+" calls failed share", append([]string{"top", "--failures", log}, args...)...)
		}
		assert.Equal(t, []string{"acme 400 20 0.05", "tiny 6 6 1"}, failures("tenant", "--by", "tenant"))
		assert.Equal(t, []string{"tiny 6 6 1", "acme 400 20 0.05"}, failures("tenant", "--by", "tenant", "--sort", "share"))
		assert.Equal(t, []string{"acme send 200 20 0.1", "acme index 200 0 0"}, failures("tenant command", "--label", "tenant=a*"))
		for _, args := range []string{"--stat DB_ERRORS", "--stat DB_QUERIES", "--by table"} {
			assert.Equal(t, []string{"users 200 8 0.04"}, failures("table", strings.Fields(args)...), args)
		}
		for args, want := range map[string]string{
			"--stat DB_QUERIES --by op":       "the keys of DB_ERRORS have no label op",
			"--stat DB_ERRORS --label cause=": "the keys of DB_QUERIES have no label cause",
			"--stat PUTS":                     "These do: JOBS, DB_ERRORS.",
			"--stat JOB":                      "Did you mean JOBS?",
			"--key acme*":                     "cannot go by key",
			"--label tenant=acne":             "Did you mean --label tenant=acme?",
			"--label tenant":                  "as in tenant=acme",
		} {
			got := run(t, append([]string{"top", "--failures", log}, strings.Fields(args)...)...)
			assert.Contains(t, got.stderr, want, args)
			assert.Equal(t, 1, got.status, args)
		}
		assert.Contains(t, run(t, "report", log).words(), "JOBS 26 6.4% acme@send@timeout 20 4.9% tiny@send@failed 6 1.5% DB_ERRORS 8 4.0%")
	})
}

func TestAgainstTheSameHoursYesterday(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	// The clocks go forward in between, so 09:00 comes again after 23 hours.
	hosted(t, time.Date(2026, 3, 28, 8, 0, 0, 0, berlin), 25*60, func(h *host, _ int) {
		now := h.Now().In(berlin)
		if now.Minute() != 0 {
			return
		}
		for tenant, factor := range map[string]int{"steady": 1, "worse": 1 + 2*(now.Day()-28)} {
			addCalls(h.Counter("JOBS", labelled("", "tenant")), int64(3600*now.Hour()*factor), tenant)
			for range 100 {
				h.Distribution("JOB_TIME", labelled("ms", "tenant")).Observe(float64(now.Hour()*factor), tenant)
			}
		}
	}, func(t *testing.T, log string) {
		against := func(fields, stat string) []string {
			return ask(t, "tenant "+fields, "compare", "--stat", stat, "--by", "tenant", "--since", "1h", "--against", "yesterday", "--zone", "Europe/Berlin", log)
		}
		assert.Equal(t, []string{"worse 27 9 3", "steady 9 9 1"}, against("tps baseline_tps ratio", "JOBS"))
		assert.Equal(t, []string{"worse 100 100 27 9 3 27 9 true", "steady 100 100 9 9 1 9 9 true"},
			against("times baseline_times avg baseline_avg ratio p99 baseline_p99 p99_estimated", "JOB_TIME"))
		assert.Contains(t, run(t, "compare", "--stat", "JOBS", "--against", "yesterday", "--zone", "Europe/Berlin", log).words(), "The log has only 2h of the baseline.")
		assert.Contains(t, run(t, "compare", "--stat", "JOBS", "--against", "7d", log).stderr, "to compare with")
		assert.Contains(t, run(t, "compare", "--against", "90m", log).stderr, "whole days")
	})
}

func TestOneBadLineDoesNotRankARoutesP99(t *testing.T) {
	hosted(t, at("08:00"), 10, func(h *host, minute int) {
		took := h.Distribution("RT", labelled("ms", "route", "zone"))
		for range 200 {
			took.Observe(10, "/blip", "a")
			took.Observe(50, "/slow", "a")
		}
		if minute == 3 {
			took.Observe(900, "/blip", "b")
		}
	}, func(t *testing.T, log string) {
		assert.Equal(t, []string{"/slow 50 50 null", "/blip 10 900 null"}, ask(t, "route p99_estimate worst_p99 p99", "top", "--stat", "RT", "--by", "route", "--sort", "p99", log))
	})
}

func TestGroupsOfAGaugeFollowTheOneRule(t *testing.T) {
	hosted(t, at("08:00"), 11, func(h *host, minute int) {
		depth, lag := h.Gauge("DEPTH", labelled("", "tenant", "queue")), h.Gauge("LAG", labelled("ms", "tenant", "queue"))
		for queue := range 100 {
			depth.Set(int64(2+minute/5%2), "acme", fmt.Sprint(queue))
			lag.Set(int64(queue), "acme", fmt.Sprint(queue))
		}
	}, func(t *testing.T, log string) {
		assert.Equal(t, []string{"acme 200 300"}, ask(t, "tenant value max", "top", "--stat", "DEPTH", "--by", "tenant", log))
		assert.Equal(t, []string{"acme 99 99"}, ask(t, "tenant value max", "top", "--stat", "LAG", "--by", "tenant", log))
		assert.Equal(t, []string{"200", "300"}, ask(t, "value", "plot", "--stat", "DEPTH", "--until", "08:10", log))
		assert.Contains(t, run(t, "top", "--stat", "LAG", "--by", "tenant", log).words(), "the highest of their levels")
	})
}

func TestHelpNamesTheColumnsOfEveryAnswer(t *testing.T) {
	queue := logDir(t, newStage(t, 1, at("08:00")).run(10, jobQueue))
	asked := make(map[string]bool)
	for _, line := range []string{
		"backlog --by source", "compare", "compare --stat JOB_TIME --since 5m", "explain TPS", "export", "gaps", "lag", "latency", "list", "peak", "peak --by key",
		"plot", "plot --stat JOB_TIME", "report", "stopped", "top", "top --stat JOB_TIME", "top --stat QUEUE_DEPTH", "top --stat STORETPS", "top --failures --by source",
	} {
		args := append(strings.Fields(line), "--format", "csv", filepath.Join(sampleDir, "broker-a/stats.log"), filepath.Join(sampleDir, "broker-a/store.log"))
		if n := len(args) - 2; args[0] == "explain" {
			args = args[:n]
		} else if strings.Contains(line, "_") || strings.Contains(line, "failures") {
			args = append(args[:n], queue)
		}
		header, _, _ := strings.Cut(run(t, args...).stdout, "\n")
		help := strings.NewReplacer(" (with --by source)", "", "stat, those of --by", "stat").Replace(run(t, args[0], "--help").words())
		columns := strings.ReplaceAll(header, ",", ", ") + " "
		if !strings.Contains(help, ": "+columns) {
			_, rest, _ := strings.Cut(columns, ", ")
			assert.Contains(t, help, ": those of --by, "+rest, line)
		}
		asked[args[0]] = header != ""
	}
	for _, name := range subcommands(t) {
		assert.Equal(t, asked[name] || name == "follow", strings.Contains(run(t, name, "--help").stdout, "Columns in JSON and CSV:"), name)
	}
}

func TestAFloodIsOneEpisodeWithEachStatsOwnCount(t *testing.T) {
	hosted(t, at("08:00"), 30, func(h *host, minute int) {
		full := func(labels ...string) statsset.Options {
			return statsset.Options{Labels: labels, MaxKeys: 4, HotKeys: -1}
		}
		calls, opens := h.Counter("CALLS", full("client", "result")), h.Counter("OPENS", full("client"))
		for client := range 4 {
			addCalls(calls, 100, fmt.Sprint("old", client), "ok")
			opens.Inc(fmt.Sprint("old", client))
		}
		for i := 0; minute >= 15 && minute < 20 && i < 400; i++ {
			client := fmt.Sprint("c", minute, "-", i)
			if calls.Inc(client, []string{"ok", "error"}[i%2]); i < 30 {
				opens.Inc(client)
			}
		}
	}, func(t *testing.T, log string) {
		assert.Equal(t, []string{"failure CALLS 1000", "overflow CALLS 2000"}, ask(t, "kind stat size", "report", log))
		assert.Regexp(t, `2,000 writes went to \(other\) in 5m. The label client exploded, with about (1,[89]|2,[012])00 values. Also full: OPENS \(150 writes\).`, run(t, "report", log).words())
		assert.Equal(t, []string{"ok 13000", "error 1000"}, ask(t, "result sum", "top", "--stat", "CALLS", "--by", "result", log))
		assert.Equal(t, []string{"(other) 1000"}, ask(t, "client sum", "top", "--stat", "CALLS", "--by", "client", "--label", "result=error", log))
		assert.Equal(t, "(other) 2000 1000", ask(t, "client calls failed", "top", "--failures", log)[0])
	})
}

func TestWritesThatAFullGaugeDropped(t *testing.T) {
	hosted(t, at("08:00"), 10, func(h *host, minute int) {
		depth := h.Gauge("DEPTH", statsset.Options{Labels: []string{"queue"}, MaxKeys: 2, HotKeys: -1})
		depth.Set(9, "a")
		depth.Set(9, "b")
		for i := 0; minute == 6 && i < 70; i++ {
			depth.Set(1, fmt.Sprint("new", i))
		}
	}, func(t *testing.T, log string) {
		assert.Regexp(t, `overflow DEPTH 70 writes were dropped in 1m`, run(t, "report", log).words())
	})
}

func TestLargerBatchesAreNotSlowness(t *testing.T) {
	hosted(t, at("08:00"), 40, func(h *host, minute int) {
		for range 200 {
			h.Distribution("PER_FLUSH", statsset.Options{}).Observe(float64(level(5, 80, 20, 30)(minute)))
			h.Distribution("FLUSH", labelled("ms")).Observe(3)
		}
	}, func(t *testing.T, log string) { assert.Empty(t, ask(t, "kind", "report", log)) })
}

func TestThePageNamesItsServerAndZone(t *testing.T) {
	hosted(t, at("08:00").In(time.FixedZone("JST", 9*3600)), 2, func(h *host, _ int) { h.Counter("JOBS", labelled("", "queue")).Inc("a[0]") }, func(t *testing.T, log string) {
		path := filepath.Join(t.TempDir(), "report.html")
		require.Zero(t, run(t, "report", "--output", path, log).status)
		page, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Regexp(t, `<h1>Report of (host=)?a</h1>\n<p>2026-03-01 17:00 .*The zone is .*(JST|09)`, string(page))
		assert.Contains(t, string(page), "<td>a[0]</td>")
	})
}
