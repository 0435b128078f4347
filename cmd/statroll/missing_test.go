package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func heartbeat(first, last string) string {
	return strings.ReplaceAll(steady(first, last, "minute", 6), "TOPIC_PUT_NUMS", "STATROLL_TICKS")
}

func TestALostLineIsNotAZero(t *testing.T) {
	dir := logDir(t, steady("08:01", "08:20", "whole", 60), steady("08:01", "08:10", "t", 120), steady("08:16", "08:20", "t", 120))
	got := top(t, "--key", "t", dir)
	assert.Equal(t, []string{"1800 2"}, got.fields(t, "sum tps"))
	assert.Contains(t, got.stderr, "lines are missing, at least 5 ")
	assert.Equal(t, []string{"2", "2", "null", "2"}, ask(t, "value", "plot", "--key", "t", "--step", "5m", dir))
	assert.Equal(t, []string{"2 2"}, ask(t, "tps baseline_tps", "compare", "--key", "t", "--since", "08:10", dir))
	assert.Empty(t, ask(t, "kind", "report", dir))
	assert.Empty(t, top(t, "--until", "08:10", dir).stderr, "no line of that time is lost")
}

func TestAKeyThatEndsAfterZerosIsIdle(t *testing.T) {
	dir := logDir(t, heartbeat("08:01", "08:30"), steady("08:01", "08:30", "t", 60),
		reads("08:01", "08:10", "t@g", 60), reads("08:11", "08:11", "t@g", 0), reads("08:21", "08:30", "t@g", 60))
	got := run(t, "backlog", "--format", "json", dir)
	assert.Equal(t, []string{"600"}, got.fields(t, "shortfall"))
	assert.Empty(t, got.stderr)
	assert.Equal(t, []string{"stall 2026-03-01T08:10:00 2026-03-01T08:20:00"}, ask(t, "kind start end", "report", dir))
}

func TestKeysThatNeverComeBack(t *testing.T) {
	log := steady("08:01", "08:20", "t", 60) + reads("08:01", "08:10", "t@a", 60)
	one := run(t, "stopped", "--format", "json", logDir(t, log))
	assert.Equal(t, []string{"t@a"}, one.fields(t, "key"))
	assert.Contains(t, one.stderr, "1 key ended with no line of zeros: deleted, or else lines are missing")

	log += reads("08:01", "08:10", "t@b", 60) + reads("08:01", "08:10", "t@c", 60)
	many := run(t, "stopped", "--format", "json", logDir(t, log))
	assert.Empty(t, many.rows(t))
	assert.Contains(t, many.stderr, "warning: lines are missing")

	log += reads("08:01", "08:05", "t@zeros", 60) + reads("08:09", "08:09", "t@zeros", 0)
	assert.Equal(t, []string{"t@zeros 720"}, ask(t, "key quiet_seconds", "stopped", logDir(t, log)), "quiet counts from the first zeros")
}

func TestOtherMayHoldPartOfASelection(t *testing.T) {
	dir := logDir(t, heartbeat("08:01", "08:30"), steady("08:01", "08:30", "t", 60),
		reads("08:01", "08:10", "t@g", 60), reads("08:11", "08:20", "(other)", 60), reads("08:21", "08:21", "(other)", 0), reads("08:21", "08:30", "t@g", 60),
		strings.ReplaceAll(steady("08:11", "08:20", "GROUP_GET_NUMS@full", 60)+steady("08:21", "08:21", "GROUP_GET_NUMS@full", 0), "TOPIC_PUT_NUMS", "STATROLL_OVERFLOW"))
	const note = "(other) of GROUP_GET_NUMS took writes in this time, and may hold part of the selection."
	assert.Equal(t, "note: "+note+"\n", run(t, "top", "--group", "g", dir).stderr)
	assert.Empty(t, run(t, "top", "--group", "g", "--until", "08:10", dir).stderr)
	assert.Empty(t, run(t, "top", "--stat", "GROUP_GET_NUMS", dir).stderr, "it has a row of its own")
	assert.Equal(t, []string{"1200 0"}, ask(t, "produced shortfall", "backlog", dir))
	assert.Empty(t, ask(t, "key", "stopped", "--until", "08:20", dir))
	assert.Equal(t, []string{"overflow 2026-03-01T08:10:00 2026-03-01T08:20:00"}, ask(t, "kind start end", "report", dir))
}

// storeMinutes is store.log for n minutes after a time, with so many slow puts in each.
func storeMinutes(after string, n int, perSecond, slow int64) (log string) {
	for i := range n {
		log += storeLines(at(after).Add(time.Duration(i+1)*time.Minute), float64(perSecond), [13]int64{0: 60*perSecond - slow, 5: slow})
	}
	return log
}

func TestTheStoreVouchesForATotal(t *testing.T) {
	// Batches of ten make a tenth as many puts as messages.
	store := strings.ReplaceAll(storeMinutes("08:00", 60, 1, 0), "put_tps 1.0", "put_tps 10.0")
	with := func(perMinute int64, args ...string) string {
		return top(t, append(args, files{"stats.log": steady("08:01", "09:00", "t", perMinute), "store.log": store}.write(t))...).stderr
	}
	assert.Empty(t, with(600))
	assert.Empty(t, with(600, "--since", "08:10", "--until", "08:50"))
	assert.Contains(t, with(400), "adds up to 24,000, but store.log says about 36,000.")
	assert.Contains(t, with(1200), "adds up to 72,000, but store.log says about 36,000.")
	assert.Empty(t, with(400, "--topic", "t"), "a part is no total")
}

func TestTrafficIsBlamedOnlyOnEvidence(t *testing.T) {
	calm, slow := storeMinutes("08:00", 20, 10, 0), storeMinutes("08:20", 5, 40, 100)
	verdict := func(logs files, args ...string) string {
		return run(t, append(append([]string{"latency"}, args...), logs.write(t))...).words()
	}
	assert.Contains(t, verdict(files{"store.log": calm + slow}), "traffic rose")
	assert.Contains(t, verdict(files{"store.log": storeMinutes("08:00", 19, 10, 0) + storeMinutes("08:19", 1, 40, 0) + slow}), "traffic rose", "the first minute only filled a queue")
	assert.Contains(t, verdict(files{"store.log": storeMinutes("06:00", 3, 45, 0) + calm + slow}, "--since", "08:00"),
		"not traffic: that rate was served with no slow put at 2026-03-01 06:01 to 06:03")
	assert.Contains(t, verdict(files{"a/store.log": calm + slow, "b/store.log": storeMinutes("08:20", 5, 40, 0)}, "--source", "a"), "not traffic: that rate was served by b with no slow put")
	assert.Contains(t, verdict(files{"store.log": storeMinutes("08:00", 20, 10, 10) + storeMinutes("08:20", 5, 40, 40)}), "the share of slow puts did not follow it: 1.67% against 1.67%")
	assert.Contains(t, verdict(files{"store.log": slow}), "no others to compare with")

	both := verdict(files{"store.log": calm + slow + storeMinutes("08:25", 20, 10, 0) + storeMinutes("08:45", 3, 10, 100)})
	assert.Regexp(t, "08:20 to 08:25: .*traffic rose.*08:45 to 08:48: .*look at the disk", both)
}

func TestAFlagThatCannotApplyIsRefused(t *testing.T) {
	dir := logDir(t, put("08:01", "a", "Minute", 1), storeLines(at("08:01"), 1, [13]int64{1}),
		keyed(at("08:01"), "GROUP_GET_FALL_SIZE", "0@t@g", "Every 5 Minutes, Value: 1"), keyed(at("08:01"), "RT", "k", "In One Minute, TIMES: 1 AVGRT: 1.00"))
	for _, line := range []string{
		"top --sort p99", "top --sort max", "top --stat GROUP_GET_FALL_SIZE --sort sum", "top --stat STORETPS --sort times", "top --stat RT --sort p99",
		"top --stat GROUP_GET_FALL_SIZE --window hour", "lag --window day", "report --window hour", "gaps --keep-repeats", "top --source a --one-source",
	} {
		got := run(t, append(strings.Fields(line), dir)...)
		assert.Equal(t, 1, got.status, line)
		assert.Contains(t, got.stderr, "cannot apply", line)
	}
	assert.Equal(t, []string{"get_found_tps", "get_miss_tps"}, ask(t, "key", "top", "--stat", "STORETPS", "--sort", "name", "--limit", "2", dir))
}
