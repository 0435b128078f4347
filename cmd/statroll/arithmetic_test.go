package main

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestPitfallMinuteHourAndDayLinesAddedTogether(t *testing.T) {
	var log strings.Builder
	for t := at("00:01"); !t.After(at("2026-03-02 00:00")); t = t.Add(time.Minute) {
		log.WriteString(counted(t, "TOPIC_PUT_NUMS", "orders", "Minute", 10))
		if t.Minute() == 0 {
			log.WriteString(counted(t, "TOPIC_PUT_NUMS", "orders", "Hour", 600))
		}
	}
	dir := logDir(t, log.String(), put("2026-03-02 00:00", "orders", "Day", 14400))
	for _, args := range [][]string{{dir}, {"--day", "yesterday", dir}, {"--window", "hour", dir}, {"--window", "day", dir}} {
		got := top(t, args...)
		assert.Equal(t, []string{"orders 14400"}, got.sums(t), args)
		assert.Empty(t, got.stderr)
	}
}

func TestPitfallARenamedFieldBreaksReaders(t *testing.T) {
	const old = "get_transfered_tps" //nolint:misspell // RocketMQ 4's spelling
	line := func(stamp, name, value string) string {
		return fmt.Sprintf("2026-03-01 %s INFO StoreStatsService - [STORETPS] put_tps %s get_found_tps %[2]s get_miss_tps %[2]s %[3]s %[2]s\n", stamp, value, name)
	}
	dir := logDir(t, line("08:01:02", old, ""), line("08:02:02", old, "7.5"), line("08:03:02", "get_transferred_tps", "7.5"))
	for _, key := range []string{old, "get_transferred_tps"} {
		assert.Equal(t, []string{"null", "7.5", "7.5"}, ask(t, "tps", "export", "--key", key, dir))
		assert.Equal(t, []string{"null", "7.5", "7.5"}, ask(t, "value", "plot", "--stat", "STORETPS", "--key", key, dir))
		assert.Equal(t, []string{"get_transferred_tps 7.5"}, ask(t, "key tps", "top", "--stat", "STORETPS", "--key", key, dir))
	}
}

func TestCoarserLines(t *testing.T) {
	other := func(stamp string) string { return counted(at(stamp), "GROUP_GET_NUMS", "a@g", "Minute", 1) }
	for name, c := range map[string]struct {
		log  []string
		want []string
		note string
	}{
		"hours alone": {[]string{put("09:00", "a", "Hour", 60), put("10:00", "a", "Hour", 70), put("2026-03-02 00:00", "a", "Day", 999)},
			[]string{"a 130"}, "used 2 hour lines"},
		"days alone": {[]string{put("00:00", "a", "Day", 5), put("2026-03-02 00:00", "a", "Day", 6)}, []string{"a 11"}, "used 2 day lines"},
		"an hour fills a hole": {[]string{steady("07:01", "08:00", "a", 1), put("08:00", "a", "Hour", 60), put("09:00:01", "a", "Hour", 500), steady("09:01", "09:05", "a", 1)},
			[]string{"a 565"}, "used 1 hour line"},
		"a minute of any stat covers the hour": {[]string{steady("07:59", "08:00", "a", 1), other("08:30"), put("09:00", "a", "Hour", 500)}, []string{"a 2"}, "Gap"},
		"a gauge is no minute line": {[]string{keyed(at("08:30"), "G", "k", "Every 5 Minutes, Value: 1"), put("09:00", "a", "Hour", 500)},
			[]string{"a 500"}, "used 1 hour line"},
		"(other) holds evicted keys": {[]string{steady("08:01", "08:10", "a", 1), other("09:00"), put("09:00", "(other)", "Hour", 10)}, []string{"a 10"}, "Gap"},
		"an hour again after a crash": {[]string{put("09:00", "a", "Hour", 60), put("09:00", "b", "Hour", 9), withSpan(put("09:00", "a", "Hour", 59), 3540), put("09:00", "b", "Hour", 9)},
			[]string{"a 60", "b 9"}, "dropped 2 repeated lines"},
		"an hour split by a restart": {[]string{withSpan(put("08:20", "a", "Hour", 20), 1200), withSpan(put("09:00", "a", "Hour", 20), 1200)}, []string{"a 40"}, "used 2 hour lines"},
		"an hour whose minutes the clock moved": {[]string{steady("08:01", "08:30", "a", 1), put("11:31", "a", "Minute", 1), withSpan(put("11:00", "a", "Hour", 31), 1860)},
			[]string{"a 31"}, "Gap"},
		"pasted lines":     {[]string{put("09:00", "a", "Minute", 3)[27:], put("09:00", "a", "Minute", 3)[27:], put("09:00", "a", "Hour", 6)[27:], put("09:00", "a", "Hour", 6)}, []string{"a 6"}, ""},
		"a period":         {[]string{keyed(at("08:00:10"), "TOPIC_PUT_NUMS", "a", "In 10 Seconds, SUM: 4 TPS: 0.40 AVGPT: 1.00")}, []string{"a 4"}, ""},
		"a long period":    {[]string{keyed(at("08:05"), "TOPIC_PUT_NUMS", "a", "In 300 Seconds, SUM: 3 TPS: 0.01 AVGPT: 1.00")}, []string{"a 3"}, "used 1 period line"},
		"period or minute": {[]string{keyed(at("08:00:10"), "TOPIC_PUT_NUMS", "a", "In 10 Seconds, SUM: 4 TPS: 0.40 AVGPT: 1.00"), put("08:01", "a", "Minute", 4)}, []string{"a 4"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			got := top(t, logDir(t, c.log...))
			assert.Equal(t, c.want, got.sums(t))
			assert.Contains(t, got.stderr, c.note)
		})
	}

	t.Run("each broker falls back by itself", func(t *testing.T) {
		dir := files{"a/stats.log": steady("08:01", "09:00", "k", 1) + put("09:00", "k", "Hour", 60), "b/stats.log": put("09:00", "k", "Hour", 7)}.write(t)
		assert.Equal(t, []string{"k 67"}, top(t, dir).sums(t))
	})
	t.Run("half an hour line is not guessed at", func(t *testing.T) {
		got := top(t, "--since", "08:30", logDir(t, put("09:00", "a", "Hour", 60), put("10:00", "a", "Hour", 70)))
		assert.Equal(t, []string{"a 70"}, got.sums(t))
		assert.Contains(t, got.stderr, "only partly in the selected time")
	})
}

func TestRealLinesThatLookLikeRepeats(t *testing.T) {
	part := func(stamp string, seconds int) string { return withSpan(put(stamp, "a", "Minute", 5), seconds) }
	for name, c := range map[string]struct {
		log  string
		want int
	}{
		"a minute split by a restart":     {put("08:05", "a", "Minute", 5) + part("08:05:30", 30) + part("08:06", 30), 15},
		"a close on the minute":           {put("08:06", "a", "Minute", 5) + part("08:06", 0), 10},
		"two closes in a second":          {put("08:06", "a", "Minute", 5) + part("08:06", 0) + withSpan(put("08:06", "a", "Hour", 9), 360) + part("08:06", 0), 15},
		"a clock that was stepped back":   {steady("08:01", "08:10", "a", 5) + put("08:03", "a", "Minute", 6) + steady("08:04", "08:20", "a", 5), 50 + 6 + 85},
		"clocks go back in New York":      {steady("2026-11-01 00:31", "2026-11-01 01:59", "a", 1) + steady("2026-11-01 01:00", "2026-11-01 02:30", "a", 1), 180},
		"clocks go back in Berlin":        {steady("2026-10-25 01:31", "2026-10-25 02:59", "a", 1) + steady("2026-10-25 02:00", "2026-10-25 02:20", "a", 1), 110},
		"clocks go back after the stamp":  {steady("2026-11-01 00:31", "2026-11-01 02:00", "a", 1) + steady("2026-11-01 01:01", "2026-11-01 02:30", "a", 1), 180},
		"clocks go back by half an hour":  {steady("2026-04-05 01:01", "2026-04-05 01:59", "a", 1) + steady("2026-04-05 01:30", "2026-04-05 02:30", "a", 1), 120},
		"clocks go back, hour lines only": {put("2026-11-01 00:00", "a", "Hour", 7) + strings.Repeat(put("2026-11-01 01:00", "a", "Hour", 7), 2) + put("2026-11-01 02:00", "a", "Hour", 7), 28},
	} {
		t.Run(name, func(t *testing.T) {
			want := []string{fmt.Sprint("a ", c.want)}
			assert.Equal(t, want, top(t, logDir(t, c.log)).sums(t))
			assert.Equal(t, want, top(t, files{"stats.log": c.log, "stats.log.copy": c.log}.write(t)).sums(t), "beside a copy")
			assert.Equal(t, []string{fmt.Sprint("a ", 2*c.want)}, top(t, files{"a/stats.log": c.log, "b/stats.log": c.log}.write(t)).sums(t), "on two brokers")
		})
	}
}

func TestTheRepeatedHourAcrossRotations(t *testing.T) {
	log := steady("2026-11-01 00:31", "2026-11-01 01:59", "a", 1) + steady("2026-11-01 01:00", "2026-11-01 02:30", "a", 1)
	lines := strings.SplitAfter(log, "\n")
	for _, size := range []int{7, 10, 15, 23, 30, 45, 60, 89, 100} {
		parts := make(files)
		for i := 0; i < len(lines); i += size {
			parts[fmt.Sprintf("stats.%d.log", (len(lines)-i)/size)] = strings.Join(lines[i:min(i+size, len(lines))], "")
		}
		dir := parts.write(t)
		assert.Equal(t, []string{"a 180"}, top(t, dir).sums(t), "parts of %d lines", size)
		assert.Equal(t, []string{"a 180"}, top(t, "--log-zone", "America/New_York", dir).sums(t), "parts of %d lines", size)
	}

	dir := logDir(t, log)
	assert.Equal(t, []string{"1"}, ask(t, "sum", "peak", "--limit", "1", dir))
	assert.Empty(t, ask(t, "from", "gaps", dir))
}

func TestDaylightSavingIsNotAssumed(t *testing.T) {
	// RocketMQ's stamps tick on through the night on which New York's go back.
	night := steady("2026-11-01 00:31", "2026-11-01 02:30", "a", 1)
	dir := files{"stats.log": night, "head": steady("2026-11-01 00:31", "2026-11-01 01:59", "a", 1), "tail": steady("2026-11-01 01:00", "2026-11-01 02:30", "a", 1)}.write(t)
	assert.Equal(t, []string{"a 120"}, top(t, dir).sums(t))

	hour := logDir(t, steady("01:00", "01:59", "a", 1), steady("01:00", "01:59", "a", 1))
	assert.Equal(t, []string{"a 60"}, top(t, hour).sums(t))
	assert.Equal(t, []string{"a 120"}, top(t, "--keep-repeats", hour).sums(t))

	spring := logDir(t, steady("2026-03-08 01:31", "2026-03-08 01:59", "a", 1), steady("2026-03-08 03:00", "2026-03-08 03:30", "a", 1))
	assert.Empty(t, ask(t, "from", "gaps", spring))
	assert.Equal(t, []string{"3600"}, ask(t, "seconds", "gaps", "--log-zone", "GMT+8", spring))
}

func TestSources(t *testing.T) {
	log := steady("08:01", "08:10", "k", 1)
	dir := files{"a/logs/stats.log": log, "a/logs/otherdays/stats.1.log.gz": gzipped(t, log), "b/logs/stats.log": log}.write(t)
	assert.Equal(t, []string{"k 20"}, top(t, dir).sums(t))
	assert.Equal(t, []string{"k 20"}, top(t, filepath.Join(dir, "a"), filepath.Join(dir, "b/logs/stats.log")).sums(t))
	assert.Equal(t, []string{"k 10"}, top(t, "--one-source", dir).sums(t))
	assert.Equal(t, []string{"k a 10", "k b 10"}, top(t, "--by", "key,source", dir).fields(t, "key source sum"))
	assert.Contains(t, top(t, files{"a/stats.log": log, "a/backup/stats.log": log}.write(t)).stderr, "a/backup is inside a")

	t.Run("in grep's output", func(t *testing.T) {
		hit := func(path string) string { return path + ":" + put("08:01", "k", "Minute", 1) }
		got := runWith(t, hit("a/stats.log")+hit("a/otherdays/stats.1.log.gz")+hit("b/stats.log"), "top", "--by", "source", "--format", "json")
		assert.Equal(t, []string{"a 1", "b 1"}, got.fields(t, "source sum"))
	})
	t.Run("in one file of JSON Lines", func(t *testing.T) {
		line := `{"time":"2026-03-01T08:01:00Z","window":"minute","source":{"host":"%s"},"stat":"TOPIC_PUT_NUMS","kind":"counter","key":"k","sum":1,"times":1}` + "\n"
		dir := logDir(t, fmt.Sprintf(line, "a"), fmt.Sprintf(line, "b"), fmt.Sprintf(line, "a"))
		assert.Equal(t, []string{"host=a 1", "host=b 1"}, top(t, "--by", "source", dir).fields(t, "source sum"))
	})
	t.Run("in different zones", func(t *testing.T) {
		line := `{"time":"2026-03-01T%s","window":"minute","stat":"TOPIC_PUT_NUMS","kind":"counter","key":"k","sum":1,"times":1}` + "\n"
		dir := files{"a/s": fmt.Sprintf(line, "08:01:00Z"), "b/s": fmt.Sprintf(line, "09:01:00+01:00")}.write(t)
		assert.Contains(t, run(t, "peak", dir).stderr, "different zones")
		assert.Equal(t, []string{"2026-03-01T08:01:00Z 2"}, ask(t, "time sum", "peak", "--zone", "UTC", dir))
	})
	t.Run("in one folder, told apart by a key that is not selected", func(t *testing.T) {
		log := func(n int64) string { return put("08:01", "busy", "Minute", n) + steady("08:01", "08:10", "k", 1) }
		dir := files{"a.log": log(5), "b.log": log(6)}.write(t)
		assert.Equal(t, []string{"k 20", "busy 11"}, top(t, dir).sums(t))
		assert.Equal(t, []string{"k 20"}, top(t, "--key", "k", dir).sums(t))
	})
}

func TestAveragesAreWeightedAndQuantilesAreNot(t *testing.T) {
	dir := logDir(t,
		keyed(at("08:01"), "PUT_RT", "a", "In One Minute, TIMES: 99 AVGRT: 1.00 P50: 1.00 P99: 2.00 P999: 3.00 MAX: 3.00"),
		keyed(at("08:01"), "GROUP_GET_LATENCY", "0@t@g", "In One Minute, SUM: 90 TPS: 1.50 AVGPT: 10.00"),
		keyed(at("08:01"), "TOPIC_PUT_NUMS", "a", "In One Minute, SUM: 100 TPS: 1.67 AVGPT: 100.00"),
		keyed(at("08:02"), "PUT_RT", "a", "In One Minute, TIMES: 1 AVGRT: 901.00 P50: 901.00 P99: 901.00 P999: 901.00 MAX: 901.00"),
		keyed(at("08:02"), "GROUP_GET_LATENCY", "1@t@g", "In One Minute, TIMES: 1 AVGRT: 110.00"),
		keyed(at("08:02"), "TOPIC_PUT_NUMS", "a", "In One Minute, SUM: 99 TPS: 1.65 AVGPT: 1.00"))
	assert.Equal(t, []string{"100 10 901 901"}, ask(t, "times avg worst_p99 max", "top", "--stat", "PUT_RT", dir))
	assert.Equal(t, []string{"g 10 20 200"}, ask(t, "group times avg sum", "top", "--stat", "GROUP_GET_LATENCY", "--by", "group", dir))
	assert.Contains(t, run(t, "top", "--stat", "GROUP_GET_LATENCY", dir).stdout, "TIMES is an estimate")
	assert.NotContains(t, run(t, "top", "--stat", "PUT_RT", dir).stdout, "TIMES is an estimate")
	assert.Equal(t, []string{"1.99"}, ask(t, "avg", "top", dir))
	assert.Equal(t, []string{"10"}, ask(t, "value", "plot", "--stat", "PUT_RT", "--step", "2m", dir))
}

func TestSumsAreExact(t *testing.T) {
	dir := logDir(t, steady("08:01", "08:03", "huge", math.MaxInt64), steady("08:01", "08:03", "negative", math.MinInt64), put("08:03", "odd", "Minute", 1<<53+1))
	assert.Equal(t, []string{"huge 27670116110564327421", "odd 9007199254740993", "negative -27670116110564327424"}, top(t, dir).sums(t))
}

func TestAGapIsNotAQuietKey(t *testing.T) {
	dir := logDir(t, put("08:01", "a", "Minute", 60), steady("08:01", "08:03", "b", 1), put("08:06", "a", "Minute", 120))
	assert.Equal(t, []string{"1 false", "0 false", "0 false", "null true", "null true", "2 false"}, ask(t, "value gap", "plot", "--key", "a", dir))
	assert.Equal(t, []string{"2026-03-01T08:03:00 2026-03-01T08:05:00 120"}, ask(t, "from to seconds", "gaps", dir))
	assert.Equal(t, []string{"180 0.75"}, ask(t, "sum tps", "top", "--key", "a", dir))
	assert.Equal(t, []string{"a 0"}, top(t, "--key", "a", "--since", "08:01", "--until", "08:03", dir).sums(t))
	assert.Equal(t, 1, top(t, "--key", "a", "--since", "08:03", "--until", "08:05", dir).status)
	assert.Equal(t, []string{"before", "inside", "after"}, ask(t, "where", "gaps", "--day", "2026-03-01", dir))
	assert.Equal(t, []string{"before", "after"}, ask(t, "where", "gaps", "--day", "2026-03-01", "--min", "5m", dir))

	t.Run("late stamps leave none", func(t *testing.T) {
		var log strings.Builder
		for i := range 200 {
			log.WriteString(storeLines(at("08:01").Add(time.Duration(i)*61*time.Second), 1, [13]int64{1}))
			log.WriteString(counted(at("08:01:27").Add(time.Duration(i*60+i%3)*time.Second), "TOPIC_PUT_NUMS", "a", "Minute", 1))
		}
		assert.Empty(t, ask(t, "from", "gaps", logDir(t, log.String())))
	})
	t.Run("store.log does not vouch for stats.log", func(t *testing.T) {
		dir := logDir(t, put("08:01", "a", "Minute", 1), storeLines(at("08:01"), 1, [13]int64{}), storeLines(at("08:02"), 1, [13]int64{}),
			storeLines(at("08:03"), 1, [13]int64{}), put("08:03", "a", "Minute", 1))
		assert.Equal(t, []string{"stats 60"}, ask(t, "log seconds", "gaps", dir))
	})
}

func TestSelection(t *testing.T) {
	dir := logDir(t, steady("2026-02-28 23:01", "2026-03-02 03:30", "a", 1))
	for want, args := range map[int][]string{
		1440: {"--day", "yesterday"}, 210: {"--day", "today"}, 60: {"--day", "2026-02-28"}, 120: {"--since", "2h"},
		23: {"--since", "03:07"}, 10: {"--around", "03:07"}, 1650: {"--since", "yesterday"}, 20: {"--since", "23:50", "--until", "00:10"},
		540: {"--until", "2026-03-01 08:00"}, 30: {"--day", "yesterday", "--since", "03:00", "--until", "03:30"},
		// 19:00 in UTC is 03:00 in RocketMQ's zone.
		31: {"--zone", "UTC", "--since", "18:59"}, 32: {"--since", "2026-03-01T18:58:00Z", "--log-zone", "+8"},
	} {
		assert.Equal(t, []string{fmt.Sprint("a ", want)}, top(t, append(args, dir)...).sums(t), args)
	}
	assert.Equal(t, []string{"2026-03-01T20:30:00+01:00"}, ask(t, "time", "export", "--since", "1m", "--zone", "Europe/Berlin", dir))
	assert.Equal(t, []string{"2026-03-02T08:30:00Z"}, ask(t, "time", "export", "--since", "1m", "--zone", "UTC", "--log-zone", "America/New_York", dir))

	t.Run("the stat says which part is the topic", func(t *testing.T) {
		line := func(stat, key string) string { return counted(at("08:01"), stat, key, "Minute", 1) }
		dir := logDir(t, line("QUEUE_GET_NUMS", "7@3@g"), line("QUEUE_GET_NUMS", "3@7@g"), line("GROUP_GET_LATENCY", "7@3@g"),
			line("GROUP_GET_LATENCY", "3@7@g"), line("GROUP_GET_LATENCY", "7@g"), line("OURS", "x@7"), line("OURS", "x@77"))
		assert.Equal(t, []string{"QUEUE_GET_NUMS 7@3@g", "GROUP_GET_LATENCY 3@7@g", "GROUP_GET_LATENCY 7@g", "OURS x@7"}, ask(t, "stat key", "export", "--topic", "7", dir))
		assert.Equal(t, []string{"x@7", "x@77"}, ask(t, "key", "export", "--key", "?@7*", "--stat", "O*", dir))
	})
}
