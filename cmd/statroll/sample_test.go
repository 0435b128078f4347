package main

import (
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// sampleLogs makes up the logs in testdata/logs, on which the docs' commands run.
//
// The broker is down from 14:02 to 14:20 on 1 March. On 2 March the group audit
// stops at 02:10, search moves to the replica at 02:40, and from 03:04 to 03:09
// billing fails, which floods its retry topic and slows the puts down.
func sampleLogs() files {
	random := rand.New(rand.NewPCG(1, 2))
	about := func(n float64) int64 { return int64(n * (0.97 + 0.06*random.Float64())) }
	between := func(t time.Time, from, to string) bool { return t.After(at(from)) && !t.After(at(to)) }
	logs := make(map[string]*strings.Builder)
	file := func(name string) *strings.Builder {
		if logs[name] == nil {
			logs[name] = new(strings.Builder)
		}
		return logs[name]
	}

	const end = "2026-03-02 03:30"
	hours := make(map[string]int64)
	for t := at("00:01"); !t.After(at(end)); t = t.Add(time.Minute) {
		if between(t, "14:02", "14:20") {
			clear(hours)
			continue
		}
		log := file("broker-a/otherdays/stats.1.log.gz")
		if between(t, "2026-03-02 03:00", end) {
			log = file("broker-a/stats.log")
		}
		count := func(stat, key string, n int64) {
			log.WriteString(counted(t, stat, key, "Minute", n))
			hours[stat+" "+key] += n
		}

		daytime := 1 - 0.4*math.Cos(2*math.Pi*float64(t.Hour()*60+t.Minute()-120)/1440)
		orders, clicks, payments := about(3000*daytime), about(6000*daytime), about(600*daytime)
		retries, billed := about(2.5), orders
		failing := between(t, "2026-03-02 03:04", "2026-03-02 03:09")
		if failing {
			retries, billed = about(21000), orders/4
		}
		searched, audited := clicks, payments
		if between(t, "2026-03-02 02:40", end) {
			searched = 0
			file("broker-a-replica/stats.log").WriteString(counted(t, "GROUP_GET_NUMS", "clicks@search", "Minute", clicks))
		} else {
			file("broker-a-replica/otherdays/stats.1.log.gz").WriteString(counted(t, "GROUP_GET_NUMS", "clicks@search", "Minute", 0))
		}
		if between(t, "2026-03-02 02:10", end) {
			audited = 0
		}
		count("TOPIC_PUT_NUMS", "%RETRY%billing", retries)
		count("TOPIC_PUT_NUMS", "clicks", clicks)
		count("TOPIC_PUT_NUMS", "orders", orders)
		count("TOPIC_PUT_NUMS", "payments", payments)
		count("GROUP_GET_NUMS", "clicks@search", searched)
		count("GROUP_GET_NUMS", "orders@billing", billed)
		count("GROUP_GET_NUMS", "orders@shipping", orders)
		count("GROUP_GET_NUMS", "payments@audit", audited)
		count("SNDBCK_PUT_NUMS", "orders@billing", retries)
		count("SNDBCK_PUT_NUMS", "orders@shipping", int64(t.Minute()%7/6))
		if t.Minute() == 0 {
			for _, name := range slices.Sorted(maps.Keys(hours)) {
				stat, key, _ := strings.Cut(name, " ")
				log.WriteString(counted(t, stat, key, "Hour", hours[name]))
			}
			clear(hours)
		}

		if !between(t, "2026-03-02 02:00", end) {
			continue
		}
		if t.Minute()%5 == 0 {
			lag := func(key string, bytes, ms int64) {
				log.WriteString(keyed(t, "GROUP_GET_FALL_SIZE", key, fmt.Sprint("Every 5 Minutes, Value: ", bytes)))
				log.WriteString(keyed(t, "GROUP_GET_FALL_TIME", key, fmt.Sprint("Every 5 Minutes, Value: ", ms)))
			}
			behind := 1.0
			if t.After(at("2026-03-02 03:04")) {
				behind = 900
			}
			lag("0@orders@billing", about(40_000*behind), about(250*behind))
			lag("1@orders@billing", about(30_000*behind), about(200*behind))
			lag("0@payments@audit", 52_000+max(0, int64(at("2026-03-02 02:10").Sub(t).Seconds())), 310)
		}
		puts := retries + clicks + orders + payments
		buckets := [13]int64{1: puts / 5, 2: puts / 400, 3: about(2.5), 4: random.Int64N(3)}
		if failing {
			buckets = [13]int64{1: puts / 2, 2: puts / 20, 3: about(420), 4: about(160), 5: about(45), 6: about(6)}
		}
		buckets[0] = puts
		for _, n := range buckets[1:] {
			buckets[0] -= n
		}
		if between(t, "2026-03-02 02:45", end) {
			file("broker-a/store.log").WriteString(storeLines(t.Add(2*time.Second), float64(puts)/60, buckets))
		}
	}

	out := make(files)
	for name, text := range logs {
		out[name] = text.String()
	}
	return out
}

const sampleDir = "testdata/logs"

// TestSampleLogs checks the committed logs against sums taken without the reader.
func TestSampleLogs(t *testing.T) {
	if updating() {
		logs := sampleLogs()
		for name, text := range logs {
			if strings.HasSuffix(name, ".gz") {
				logs[name] = gzipped(t, text)
			}
		}
		logs.writeTo(t, sampleDir)
	}

	live, err := os.ReadFile(filepath.Join(sampleDir, "broker-a/stats.log"))
	require.NoError(t, err)
	archive, err := os.ReadFile(filepath.Join(sampleDir, "broker-a/otherdays/stats.1.log.gz"))
	require.NoError(t, err)
	unzipped, err := gzip.NewReader(strings.NewReader(string(archive)))
	require.NoError(t, err)
	old, err := io.ReadAll(unzipped)
	require.NoError(t, err)
	assert.ElementsMatch(t, fieldSums(t, string(old)+string(live)), top(t, sampleDir).sums(t))
}

// fieldSums is what operators' grep and awk make of a clean log.
func fieldSums(t testing.TB, log string) (sums []string) {
	totals := make(map[string]int64)
	for line := range strings.Lines(log) {
		if f := strings.Fields(line); f[4] == "[TOPIC_PUT_NUMS]" && f[9] == "Minute," {
			n, err := strconv.ParseInt(f[11], 10, 64)
			if err != nil {
				t.Fatal(err)
			}
			totals[strings.Trim(f[5], "[]")] += n
		}
	}
	for key, n := range totals {
		sums = append(sums, fmt.Sprint(key, " ", n))
	}
	return sums
}
