package storestats_test

import (
	"encoding/json"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/storestats"
)

const (
	wholeForm  = `\d+`
	doubleForm = `\d+\.\d+(E-?\d+)?`
	ratesForm  = doubleForm + ` ` + doubleForm + ` ` + doubleForm
)

// runtimeForms has every key of the runtime map, with the form of its value.
var runtimeForms = map[string]string{
	"bootTimestamp": wholeForm, "runtime": `\[ [\d,]+ days, \d+ hours, \d+ minutes, \d+ seconds \]`,
	"putMessageTimesTotal": wholeForm, "putMessageSizeTotal": wholeForm, "putMessageAverageSize": doubleForm,
	"putMessageFailedTimes": wholeForm, "putMessageEntireTimeMax": wholeForm, "getMessageEntireTimeMax": wholeForm,
	"putMessageDistributeTime": `(\[\S+\]:\d+ ){13}`, "putLatency99": `\d+\.\d\d`, "putLatency999": `\d+\.\d\d`,
	"putTps": ratesForm, "getFoundTps": ratesForm, "getMissTps": ratesForm, "getTotalTps": ratesForm, "getTransferredTps": ratesForm,
	"msgPutTotalYesterdayMorning": wholeForm, "msgPutTotalTodayMorning": wholeForm, "msgPutTotalTodayNow": wholeForm,
	"msgGetTotalYesterdayMorning": wholeForm, "msgGetTotalTodayMorning": wholeForm, "msgGetTotalTodayNow": wholeForm,
	"dispatchMaxBuffer": "0",
}

// requireFigures checks that a runtime map has every key, and no blank figure.
func requireFigures(t testing.TB, got map[string]string) {
	t.Helper()
	require.Equal(t, slices.Sorted(maps.Keys(runtimeForms)), slices.Sorted(maps.Keys(got)))
	for key, form := range runtimeForms {
		require.Regexp(t, regexp.MustCompile("^"+form+"$"), got[key], key)
	}
}

func TestPitfallBlankFiguresAtStart(t *testing.T) {
	for _, busy := range []bool{false, true} {
		r := start(t, noon, storestats.Options{})
		if busy {
			r.feedEverything(billing, storestats.Options{})
		}
		for _, wait := range []time.Duration{0, time.Second, 10 * time.Second} {
			r.runBy(wait, time.Second)
			requireFigures(t, r.runtimeMap())
			view, found := r.Broker.View("BROKER_PUT_NUMS", "DefaultCluster")
			assert.True(t, found)
			text, err := json.Marshal([]any{r.Runtime(), view, r.client.Status(billing)})
			require.NoError(t, err)
			assert.NotContains(t, string(text), "null")
		}
	}
}

func TestRuntimeHasEachFigureInItsOwnPlace(t *testing.T) {
	r := start(t, midnight.Add(-10*time.Minute), storestats.Options{})
	r.Put(storestats.Put{Topic: "orders", Messages: 540, Bytes: 1500, Latency: 5 * time.Second})
	r.Get(storestats.Get{Topic: "orders", Group: "billing", Messages: 900, Latency: 2 * time.Second})
	r.Store.AddMisses(240)
	r.runBy(9*time.Minute+55*time.Second, time.Second)
	r.Put(storestats.Put{Topic: "orders", Messages: 60, Bytes: 600, Latency: 40 * ms})
	r.Put(storestats.Put{Failed: true, Latency: 12 * ms})
	r.observePuts(98, 250*time.Microsecond)
	r.Get(storestats.Get{Topic: "orders", Group: "billing", Messages: 300, Latency: 9 * ms})
	r.Store.AddFound(148)
	r.Store.AddTransferred(600)
	r.Store.AddMisses(60)
	r.runBy(5*time.Second, time.Second)
	r.put("orders", 100) // too new for the rates, but not for the totals
	r.get("orders", 7)

	info := r.Runtime()
	assert.Equal(t, [2]time.Duration{40 * ms, 9 * ms}, [2]time.Duration{info.PutMinuteMax, info.GetMinuteMax})
	assert.Equal(t, map[string]string{
		"bootTimestamp": "1772322600000", "runtime": "[ 0 days, 0 hours, 10 minutes, 0 seconds ]",
		"putMessageTimesTotal": "700", "putMessageSizeTotal": "12100", "putMessageAverageSize": "17.285714285714285",
		"putMessageFailedTimes": "1", "putMessageEntireTimeMax": "5000", "getMessageEntireTimeMax": "2000",
		"putMessageDistributeTime": "[<=0ms]:98 [0~10ms]:0 [10~50ms]:2 [50~100ms]:0 [100~200ms]:0 [200~500ms]:0 " +
			"[500ms~1s]:0 [1~2s]:0 [2~3s]:0 [3~4s]:0 [4~5s]:0 [5~10s]:0 [10s~]:0 ",
		"putLatency99": "12.00", "putLatency999": "40.00",
		"putTps": "6.0 1.0 1.0", "getTransferredTps": "90.0 15.0 3.0", "getMissTps": "6.0 1.0 0.5",
		"getFoundTps": "14.9 2.4833333333333334 0.25", "getTotalTps": "20.9 3.4833333333333334 0.75",
		"msgPutTotalYesterdayMorning": "0", "msgPutTotalTodayMorning": "600", "msgPutTotalTodayNow": "700",
		"msgGetTotalYesterdayMorning": "0", "msgGetTotalTodayMorning": "1200", "msgGetTotalTodayNow": "1207",
		"brokerVersion": "453", "dispatchMaxBuffer": "12",
	}, info.Map(map[string]string{"brokerVersion": "453", "dispatchMaxBuffer": "12"}))
}

func TestRuntimeIsLiveAheadOfTheTick(t *testing.T) {
	r := start(t, noon, storestats.Options{})
	r.Put(storestats.Put{Topic: "orders", Messages: 2, Bytes: 9, Latency: 77900 * time.Microsecond})
	r.Get(storestats.Get{Topic: "orders", Group: "billing", Messages: 1, Latency: math.MaxInt64})
	assert.Subset(t, r.runtimeMap(), map[string]string{
		"putMessageTimesTotal": "2", "putMessageSizeTotal": "9", "putMessageAverageSize": "4.5", "putMessageEntireTimeMax": "77",
		"getMessageEntireTimeMax": "9223372036854", "msgPutTotalTodayNow": "2", "msgGetTotalTodayNow": "1", "putTps": "0.0 0.0 0.0",
	})
	assert.Equal(t, 77900*time.Microsecond, r.Runtime().PutMax)
}

func TestV4Spelling(t *testing.T) {
	r := start(t, noon, storestats.Options{V4: true})
	r.get("orders", 5)
	r.pause(time.Second)
	assert.Equal(t, "5.0 5.0 5.0", r.runtimeMap()["getTransferedTps"])
	assert.NotContains(t, r.runtimeMap(), "getTransferredTps")
}

func TestUptime(t *testing.T) {
	for d, want := range map[time.Duration]string{
		time.Hour + 2*time.Minute + 3999*ms: "[ 0 days, 1 hours, 2 minutes, 3 seconds ]",
		1000*day - 1:                        "[ 999 days, 23 hours, 59 minutes, 59 seconds ]",
		1000 * day:                          "[ 1,000 days, 0 hours, 0 minutes, 0 seconds ]",
		math.MaxInt64:                       "[ 106,751 days, 23 hours, 47 minutes, 16 seconds ]",
	} {
		assert.Equal(t, want, storestats.Runtime{Uptime: d}.Map(nil)["runtime"])
	}
}

func TestBucketsIncludeTheirLowerEdge(t *testing.T) {
	r := start(t, noon, storestats.Options{})
	r.Put(storestats.Put{Latency: -time.Second})
	r.Store.ObservePut(time.Hour)
	for _, edge := range []time.Duration{1, 10, 50, 100, 200, 500, 1000, 2000, 3000, 4000, 5000, 10000} {
		r.Store.ObservePut(edge*ms - 1)
		r.Store.ObservePut(edge * ms)
	}
	r.run(time.Minute)
	assert.Equal(t, [13]int64{2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2}, r.Runtime().PutBuckets)
}

func TestPitfallBucketsTooCoarseForP99(t *testing.T) {
	r := start(t, noon, storestats.Options{})
	r.observePuts(980, 20*time.Microsecond)
	r.observePuts(15, 200*time.Microsecond)
	r.observePuts(4, 900*time.Microsecond)
	r.observePuts(1, 40*ms)
	r.run(time.Minute)
	assert.InEpsilon(t, 200*time.Microsecond, r.Runtime().PutP99, 0.02)
	assert.InEpsilon(t, 900*time.Microsecond, r.Runtime().PutP999, 0.02)
	assert.Equal(t, "0.20", r.runtimeMap()["putLatency99"])
}

func TestRates(t *testing.T) {
	r := start(t, noon, storestats.Options{})
	r.putEachSecond(500, 3*time.Second)
	assert.Equal(t, storestats.Rates{Over10: 500, Over60: 500, Over600: 500}, r.Runtime().PutTPS, "a young store")
	r.putEachSecond(0, 30*time.Minute)
	r.putEachSecond(600, 5*time.Second)
	assert.Equal(t, storestats.Rates{Over10: 300, Over60: 50, Over600: 5}, r.Runtime().PutTPS)
	r.runBy(15*time.Second, 5*time.Second)
	assert.Equal(t, storestats.Rates{Over10: 0, Over60: 50, Over600: 5}, r.Runtime().PutTPS, "missed polls stretch no span")
}

func TestAnInstantGivesNoRate(t *testing.T) {
	r := start(t, noon.Add(999*ms), storestats.Options{})
	r.put("orders", 1001)
	r.pause(ms)
	assert.Zero(t, r.Runtime().PutTPS)
	r.pause(time.Second)
	assert.Equal(t, 1000.0, r.Runtime().PutTPS.Over10)
}

func TestStoreSetsPrintNoKeyedLines(t *testing.T) {
	r, other := start(t, midnight.Add(-time.Minute), storestats.Options{}), new(buffer)
	for _, opts := range []statslog.Options{{PrintIdle: true}, {JSON: true}} {
		require.NoError(t, r.m.Subscribe("other", statslog.Consumer(other, opts), manager.SubscribeOptions{}))
	}
	r.feedEverything(billing, storestats.Options{})
	r.run(2 * time.Minute)
	r.close()
	for _, log := range []*buffer{r.log, other} {
		assert.NotEmpty(t, log.lines("TOPIC_PUT_NUMS"))
		assert.NotContains(t, strings.Join(log.lines(), "\n"), "STORE_")
	}
}

func TestPartialMinutesPrint(t *testing.T) {
	r := start(t, noon.Add(40*time.Second), storestats.Options{})
	r.putEachSecond(2, 25*time.Second)
	r.close()
	assert.Equal(t, []string{
		"2026-03-01 12:01:00 INFO StoreStatsService - [STORETPS] put_tps 2.0 get_found_tps 0.0 get_miss_tps 0.0 get_transferred_tps 0.0",
		"2026-03-01 12:01:05 INFO StoreStatsService - [STORETPS] put_tps 2.0 get_found_tps 0.0 get_miss_tps 0.0 get_transferred_tps 0.0",
	}, r.log.lines("[STORETPS]"))
	assert.EqualValues(t, 25, r.log.sum(t, "TotalPut"))

	r.put("orders", 1)
	assert.EqualValues(t, 51, r.Runtime().PutMessages, "reads work after Close")
}

func TestClosedManagerIsRefused(t *testing.T) {
	r := start(t, noon, storestats.Options{})
	r.close()
	_, err := storestats.New(r.m, storestats.Options{})
	assert.ErrorIs(t, err, manager.ErrClosed)
	assert.ErrorIs(t, r.OpenLogs(t.TempDir(), statslog.Options{}), manager.ErrClosed)
}
