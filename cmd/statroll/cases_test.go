package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// The logs in testdata/cases are in shapes that operators have.

func TestCasesOfSeveralBrokers(t *testing.T) {
	t.Chdir("testdata/cases")
	assert.Equal(t, []string{"invoices 12610", "probe 1200"}, top(t, "kubectl-prefix.log").sums(t))
	assert.Equal(t, []string{"invoices@ledger mq-b-0 2026-06-01T10:03:00"}, ask(t, "key source last_active", "stopped", "kubectl-prefix.log"))
	assert.Equal(t, []string{"views 7560", "invoices 3960"}, top(t, "tail-headers.log").sums(t))
	assert.Equal(t, []string{"invoices@ledger mq-b"}, ask(t, "key source", "stopped", "flat"))
	assert.Empty(t, ask(t, "from", "gaps", "isolate"))
	assert.Equal(t, []string{"west_0 10878", "east_0 7278"}, ask(t, "source sum", "top", "--by", "source", "isolate"))
}

func TestCasesOfWrappedLines(t *testing.T) {
	t.Chdir("testdata/cases")
	for _, name := range []string{"docker-json.log", "kibana.csv", "rfc5424.log"} {
		got := top(t, name)
		assert.Equal(t, []string{"views 3780", "invoices 1980"}, got.sums(t), name)
		assert.Empty(t, got.stderr, name)
	}
	for _, name := range []string{"go-json.log", "go-unquoted.log"} {
		assert.Equal(t, []string{"invoices@ledger 1980"}, ask(t, "key sum", "top", "--stat", "PULL_TPS", name), name)
	}
	assert.Equal(t, []string{"invoices 1980"}, top(t, "v3-no-avgpt.log").sums(t))
	assert.Equal(t, []string{"__emit-count counter"}, ask(t, "stat kind", "list", "worker.log.metrics"))
	assert.Equal(t, []string{"parse 600"}, ask(t, "component sum", "top", "--stat", "__emit-count", "--by", "component", "worker.log.metrics"))
}

func TestCasesOfMissingLines(t *testing.T) {
	t.Chdir("testdata/cases")
	backlog := run(t, "backlog", "--format", "json", "dropped-lines")
	assert.Len(t, backlog.rows(t), 20)
	for _, row := range backlog.rows(t) {
		assert.InDelta(t, 1, number(t, row["ratio"]), 0.005, row["topic"])
	}
	stopped := run(t, "stopped", "--quiet", "2m", "--format", "json", "dropped-lines")
	assert.Empty(t, stopped.rows(t))
	report := run(t, "report", "--format", "json", "dropped-lines")
	assert.Empty(t, report.rows(t))
	for _, got := range []result{backlog, stopped, report, top(t, "dropped-lines")} {
		assert.Regexp(t, "warning: lines are missing.*discardingThreshold to 0 on the AsyncAppender", got.stderr)
	}

	under := top(t, "--day", "2026-06-01", "undercount")
	assert.Equal(t, []string{"invoices 900"}, under.sums(t))
	assert.Contains(t, under.stderr, "note: TOPIC_PUT_NUMS adds up to 900, but store.log and broker.log say 1,200.")
}

func TestCasesOfVerdicts(t *testing.T) {
	t.Chdir("testdata/cases")
	for _, command := range []string{"latency", "report"} {
		assert.Contains(t, run(t, command, "disk-not-traffic").words(), "not traffic: that rate was served with no slow put at 2026-06-01 10:09 to 10:11")
	}
	assert.Equal(t, []string{"stall invoices@ledger 2026-06-01T10:03:00 2026-06-01T10:15:00 7200"}, ask(t, "kind key start end size", "report", "recovered-stall"))
	assert.Contains(t, run(t, "plot", "--step", "20m", "spike").words(), "the peak is 100.00 in the minute ending 2026-06-01 10:37")
	assert.Equal(t, []string{"0@invoices@ledger 900000"}, ask(t, "key max", "top", "--stat", "GROUP_GET_FALL_TIME", "--sort", "max", "--limit", "1", "gauge-sort"))
	assert.Equal(t, []string{"0"}, ask(t, "age_seconds", "lag", "lag-age"))
	assert.Equal(t, []string{"2026-06-01T10:24:00 900"}, ask(t, "time puts", "latency", "idle-latency"))
	assert.Equal(t, []string{"900 3 null"}, ask(t, "worst_p99 worst_p99_times p99", "top", "--stat", "RPC", "p99"))
	assert.Regexp(t, `WORST P99 +OF CALLS.*\n.* 900.00 +3 `, run(t, "top", "--stat", "RPC", "p99").stdout)
}
