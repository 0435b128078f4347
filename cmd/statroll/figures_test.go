package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

func TestSumsWithDecimalsAreExact(t *testing.T) {
	var text, jsonLines string
	for i, sum := range []string{"0.100000000", "0.200000000", "9007199254.740993001", "-0.000000002", "4.000000000"} {
		stamp := at(fmt.Sprint("08:0", i+1))
		text += keyed(stamp, "COST", "k", "In One Minute, SUM: "+sum+" TPS: 0.00 AVGPT: 0.00")
		if i == 3 {
			sum = "-2e-9"
		}
		jsonLines += fmt.Sprintf(`{"time":"%s","window":"minute","stat":"COST","kind":"counter","key":"k","sum":%s,"times":1}`+"\n", stamp.Format("2006-01-02T15:04:05Z"), sum)
	}
	for _, logs := range []files{{"stats.log": text}, {"stats.jsonl": jsonLines}, {"stats.log": text, "stats.jsonl": jsonLines}} {
		dir := logs.write(t)
		assert.Equal(t, []string{"9007199259.040992999"}, ask(t, "sum", "top", "--stat", "COST", dir))
		assert.Equal(t, []string{"0.3"}, ask(t, "sum", "top", "--stat", "COST", "--until", "08:02", dir))
		assert.Equal(t, []string{"0.1", "0.2", "9007199254.740993001", "-0.000000002", "4"}, ask(t, "sum", "export", dir))
		assert.Contains(t, run(t, "top", "--stat", "COST", dir).stdout, " 9,007,199,259.040992999 ")
	}
}

func TestSmallFiguresKeepTheirDigits(t *testing.T) {
	const line = "In One Minute, TIMES: 3 AVGRT: 0.004 P50: 0.00391 P99: 0.0123 P999: 0.0123 MAX: 0.0123"
	dir := logDir(t, keyed(at("08:01"), "RT", "k", line))
	assert.Regexp(t, `k +3 +0.004 +0.0123 +3 +0.0123 +0.012\n`, run(t, "top", "--stat", "RT", dir).stdout)

	cut := keyed(at("08:01"), "RT", "k", line)
	assert.Equal(t, []string{"3 null"}, runWith(t, cut[:len(cut)-3], "export", "--format", "json").fields(t, "times max"), "0.01 is not the maximum")
}

func TestAGaugesPeakBetweenItsLines(t *testing.T) {
	dir := logDir(t, keyed(at("08:05"), "G", "spiky", "Every 5 Minutes, Value: 10 MIN: 2 MAX: 50000"), keyed(at("08:05"), "G", "flat", "Every 5 Minutes, Value: 20"))
	assert.Equal(t, []string{"spiky 10 50000", "flat 20 20"}, ask(t, "key value max", "top", "--stat", "G", "--sort", "max", dir))
	assert.Equal(t, []string{"50000"}, ask(t, "value", "plot", "--stat", "G", dir))
	assert.Equal(t, []string{"2 50000", "null null"}, ask(t, "min max", "export", dir))
}

func TestKeysThatNameTheirLabels(t *testing.T) {
	var text, jsonLines string
	for _, r := range []struct {
		key, labels string
		sum         int64
	}{{"code=200,route=/a", `"code":200,"route":"/a"`, 1}, {"route=/a", `"route":"/a"`, 2}, {"ok=true,route=/b,topic=t", `"ok":true,"route":"/b","topic":"t"`, 4}} {
		text += counted(at("08:01"), "HITS", r.key, "Minute", r.sum)
		jsonLines += fmt.Sprintf(`{"time":"2026-03-01T08:01:00Z","window":"minute","stat":"HITS","kind":"counter","key":%q,"labels":{%s},"sum":%d,"times":1}`+"\n", r.key, r.labels, r.sum)
	}
	for _, log := range []string{text, jsonLines} {
		dir := logDir(t, log)
		assert.Equal(t, []string{"/b 4", "/a 3"}, ask(t, "route sum", "top", "--stat", "HITS", "--by", "route", dir))
		assert.Equal(t, []string{"(unknown) 6", "200 1"}, ask(t, "code sum", "top", "--stat", "HITS", "--by", "code", dir))
		assert.Equal(t, []string{"4"}, ask(t, "sum", "top", "--stat", "HITS", "--topic", "t", dir))
		assert.Contains(t, run(t, "top", "--stat", "HITS", "--by", "rout", dir).stderr, "The keys of HITS have code, ok, route, topic.")
	}
}

// TestTheEnginesOptionsReadBack has the real writer print fractions, peaks, open
// labels and only the top keys.
func TestTheEnginesOptionsReadBack(t *testing.T) {
	h := newHost(t, at("08:00"))
	h.log = statslog.Options{Peaks: true, Top: 3}
	h.start(0)
	cost := h.Counter("COST", statsset.Options{Labels: []string{"tenant"}, Decimals: 6})
	depth := h.Gauge("DEPTH", statsset.Options{})
	hits := h.Counter("HITS", statsset.Options{OpenLabels: true})
	puts := h.Counter("TOPIC_PUT_NUMS", statsset.Options{Labels: []string{"topic"}})
	route := func(path string) statsset.Label { return statsset.Label{Name: "route", Value: path} }
	random := rand.New(rand.NewPCG(1, 20))
	for range 60 {
		for range 7 {
			cost.AddFloat(0.000143, "a")
		}
		depth.Set(50_000)
		depth.Set(10)
		hits.Add(1, statsset.Key(route("/a"), statsset.Label{Name: "code", Value: "200", Type: statsset.LabelInt}))
		hits.Add(2, statsset.Key(route("/a")))
		hits.Add(4, statsset.Key(route("/b,c=d"), statsset.Label{Name: "version", Value: "2"}))
		for topic := range 5 {
			puts.Add(600+random.Int64N(60), fmt.Sprint(topic))
		}
		h.pass(time.Minute)
	}
	h.stop()

	for _, name := range append([]string{"."}, logNames...) {
		path := filepath.Join(h.dir, name)
		assert.Equal(t, []string{"0.06006"}, ask(t, "sum", "top", "--stat", "COST", path), name)
		assert.Equal(t, []string{"10 50000"}, ask(t, "value max", "top", "--stat", "DEPTH", path), name)
		assert.Equal(t, []string{`/b\x2cc\x3dd 240`, "/a 180"}, ask(t, "route sum", "top", "--stat", "HITS", "--by", "route", path), name)

		folded := top(t, "--topic", "1", path)
		assert.Contains(t, folded.stderr, "may hold part of the selection", name)
		assert.NotContains(t, folded.stderr, "warning", name)
		assert.Empty(t, ask(t, "kind", "report", path), "a folded key has not dropped, and no set was full")
	}
}

func TestOverflowIsToldFromTheRowsThatTopFolds(t *testing.T) {
	h := newHost(t, at("08:00"))
	h.log = statslog.Options{Top: 2}
	h.start(0)
	puts := h.Counter("TOPIC_PUT_NUMS", statsset.Options{Labels: []string{"topic"}, MaxKeys: 4})
	for minute := range 40 {
		for topic := range level(4, 7, 20, 25)(minute) {
			puts.AddN(600-topic, 10, fmt.Sprint(topic))
		}
		h.pass(time.Minute)
	}
	h.stop()
	for _, name := range logNames {
		assert.Equal(t, []string{"overflow  08:20 08:25"}, episodes(t, filepath.Join(h.dir, name)), name)
	}
}

func TestCSVHasNoNoiseFromAddingFloats(t *testing.T) {
	dir := logDir(t, timingLine("08:01", "RT", "a", 1, 0.2), timingLine("08:02", "RT", "a", 1, 0.4), timingLine("08:01", "RT", "b", 1, 0.2), timingLine("08:02", "RT", "b", 2, 0.1))
	got := run(t, "top", "--stat", "RT", "--format", "csv", dir).stdout
	assert.Contains(t, got, "\na,2,0.3,0.4,0.4,0.6,")
	assert.Contains(t, got, "\nb,3,0.13333333333333333,", "a figure that has those digits keeps them")
}
