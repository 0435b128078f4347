package storestats_test

import (
	"fmt"
	"runtime"
	"sync"
	"testing"
	"time"
	_ "time/tzdata" // for systems without zone files

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/storestats"
)

// Each test replays a defect of RocketMQ's, numbered as in docs/broker-kit.md.

const ordersLine = "[TOPIC_PUT_NUMS] [orders] Stats In One "

func TestDefect01FirstRateIsOverTheWindow(t *testing.T) {
	r := start(t, midnight, storestats.Options{})
	r.run(58500 * ms)
	r.putEachSecond(100, 1*time.Second)
	r.put("orders", 100)
	r.run(58*time.Minute + time.Second)
	r.put("late", 6000)
	r.run(time.Minute)
	assert.Equal(t, ordersLine+"Minute, SUM: 200 TPS: 3.33 AVGPT: 100.00", messages(r.log.lines(ordersLine))[0])
	assert.Len(t, r.log.lines("[TOPIC_PUT_NUMS] [late] Stats In One Hour, SUM: 6000 TPS: 1.67 "), 1)
}

func TestDefect02WindowsEndAtTheirStamp(t *testing.T) {
	r := start(t, midnight.Add(7*time.Minute+3*time.Second), storestats.Options{})
	r.putEachSecond(100, 50*time.Minute+57*time.Second)
	r.put("burst", 5000)
	r.putEachSecond(100, 2*time.Minute)
	assert.EqualValues(t, 317700, r.log.sum(t, "SUM:", "01:00:00", ordersLine+"Hour"))
	assert.EqualValues(t, 5000, r.log.sum(t, "SUM:", "01:00:00", "[TOPIC_PUT_NUMS] [burst] Stats In One Hour"))
}

func TestDefect03FirstDayIsWhole(t *testing.T) {
	r := start(t, midnight.Add(-30*time.Minute), storestats.Options{})
	r.putEachSecond(100, 30*time.Minute)
	assert.Equal(t, []string{ordersLine + "Day, SUM: 180000 TPS: 100.00 AVGPT: 100.00 SPAN: 1800s"}, messages(r.log.lines(ordersLine+"Day")))
}

func TestDefect04NoLatencyIsLostBetweenMinutes(t *testing.T) {
	r := start(t, noon, storestats.Options{})
	stop := make(chan struct{})
	var written [2]int64
	var wg sync.WaitGroup
	for i := range written {
		wg.Go(func() {
			for {
				r.observePuts(100, time.Duration(i)*ms)
				written[i] += 100
				select {
				case <-stop:
					return
				default:
					runtime.Gosched()
				}
			}
		})
	}
	r.runBy(time.Duration(statstest.Size(1167, 100))*time.Minute, time.Minute)
	close(stop)
	wg.Wait()
	r.close()
	assert.Equal(t, written[0]+written[1], r.log.sum(t, "TotalPut"))
	assert.Equal(t, written, [2]int64{r.log.sum(t, "[<=0ms]:"), r.log.sum(t, "[0~10ms]:")})
}

func TestDefect05MaximaHaveAMinuteToo(t *testing.T) {
	r := start(t, noon, storestats.Options{})
	for _, took := range []time.Duration{5 * time.Second, 2 * ms} {
		r.Store.ObservePut(took)
		r.Store.ObserveGet(2 * took)
		r.run(time.Minute)
	}
	assert.Equal(t, [2]time.Duration{2 * ms, 4 * ms}, [2]time.Duration{r.Runtime().PutMinuteMax, r.Runtime().GetMinuteMax})
	assert.Subset(t, r.runtimeMap(), map[string]string{"putMessageEntireTimeMax": "5000", "getMessageEntireTimeMax": "10000"})
}

func TestDefect06EmptyStoreHasNoMessage(t *testing.T) {
	r := start(t, noon, storestats.Options{})
	assert.Subset(t, r.runtimeMap(), map[string]string{"putMessageTimesTotal": "0", "putMessageAverageSize": "0.0"})
}

func checkPercentiles(t *testing.T, writes int, took time.Duration, want string) {
	t.Helper()
	r := start(t, noon, storestats.Options{})
	r.observePuts(writes, took)
	r.run(time.Minute)
	assert.Subset(t, r.runtimeMap(), map[string]string{"putLatency99": want, "putLatency999": want})
}

func TestDefect07PercentilesOfFewOrFastWrites(t *testing.T) {
	checkPercentiles(t, 1, 5000*ms, "5000.00")
	checkPercentiles(t, 100, 0, "0.00")
	checkPercentiles(t, 10, 1001*ms, "1001.00")
}

func TestDefect08PercentilesAboveTenSeconds(t *testing.T) {
	checkPercentiles(t, 2, 20*time.Second, "20000.00")
}

func TestDefect09BrokerWideStatsCountTimes(t *testing.T) {
	r := start(t, noon, storestats.Options{})
	r.put("orders", 600)
	r.put("orders", 1)
	r.run(time.Minute)
	assert.Equal(t, []string{"[BROKER_PUT_NUMS] [DefaultCluster] Stats In One Minute, SUM: 601 TPS: 10.02 AVGPT: 300.50"},
		messages(r.log.lines("[BROKER_PUT_NUMS]")))
}

func TestDefect10StoreLinesDoNotDrift(t *testing.T) {
	for _, second := range []time.Duration{1000 * ms, 1001 * ms} {
		r := start(t, noon, storestats.Options{})
		for i := range 185 {
			if i == 60 {
				r.Store.AddFound(600)
			}
			r.pause(second)
		}
		lines := r.log.lines("[STORETPS]")
		require.Len(t, lines, 3)
		for i, found := range []float64{0, 10, 0} {
			var minute int
			var rate float64
			_, err := fmt.Sscanf(lines[i], "2026-03-01 12:%d:00 INFO StoreStatsService - [STORETPS] put_tps 0.0 get_found_tps %g", &minute, &rate)
			require.NoError(t, err, lines[i])
			assert.Equal(t, i+1, minute)
			assert.InDelta(t, found, rate, 0.011)
		}
	}
}

func TestDefect11MidnightFollowsDaylightSaving(t *testing.T) {
	newYork, err := time.LoadLocation("America/New_York")
	require.NoError(t, err)
	r := start(t, time.Date(2026, 3, 8, 0, 0, 0, 0, newYork), storestats.Options{})
	for range 23 + 24 {
		r.put("orders", 3600)
		r.runBy(time.Hour, 10*time.Minute)
	}
	assert.Equal(t, []string{
		"2026-03-09 00:00:00 INFO - " + ordersLine + "Day, SUM: 82800 TPS: 1.00 AVGPT: 3600.00",
		"2026-03-10 00:00:00 INFO - " + ordersLine + "Day, SUM: 86400 TPS: 1.00 AVGPT: 3600.00",
	}, r.log.lines(ordersLine+"Day"))
	assert.Len(t, r.log.lines("2026-03-09 00:00:00", "yesterday put message total: 82800"), 1)
	assert.Len(t, r.log.lines("2026-03-10 00:00:00", "yesterday put message total: 86400"), 1)
}

// The hand clock has no monotonic reading, so this is the worst case.
func TestDefect12RatesSurviveAStepBack(t *testing.T) {
	r := start(t, noon, storestats.Options{})
	r.putEachSecond(100, 150*time.Second)
	r.pause(-90 * time.Second)
	for range 12 {
		r.putEachSecond(100, tick)
		rates := r.Runtime().PutTPS
		assert.InDeltaSlice(t, []float64{100, 100, 100}, []float64{rates.Over10, rates.Over60, rates.Over600}, 2)
	}
	r.close()
	assert.Empty(t, append(r.log.lines("TPS: -"), r.log.lines("_tps -")...))
	assert.EqualValues(t, 27000, r.log.sum(t, "SUM:", ordersLine+"Minute"))
	assert.EqualValues(t, 270, r.log.sum(t, "TotalPut"))
}

func TestDefect13DeletingWithoutQueueDetail(t *testing.T) {
	opts := storestats.Options{NoQueueDetail: true}
	r := start(t, noon, opts)
	r.feedEverything(billing, opts)
	require.Subset(t, r.keys(), []string{"SNDBCK_PUT_NUMS orders@billing", "GROUP_GET_LATENCY orders@billing", "TOPIC_PUT_LATENCY 3@orders"})
	r.Broker.DeleteTopic("orders")
	assert.NotContains(t, fmt.Sprint(r.keys()), "orders")
}

func TestDefect14LagAges(t *testing.T) {
	r := start(t, midnight.Add(2*time.Minute), storestats.Options{})
	r.Broker.SetLag(storestats.Lag{Topic: "orders", Group: "billing", Bytes: 777})
	r.run(20 * time.Minute)
	assert.Equal(t, []string{"2026-03-01 00:05:00 INFO - [GROUP_GET_FALL_SIZE] [0@orders@billing] Stats Every 5 Minutes, Value: 777"},
		r.log.lines("- [GROUP_GET_FALL_SIZE]"))
}

func TestDefect15FastIsNotNoData(t *testing.T) {
	r := start(t, noon, storestats.Options{})
	r.client.Consume(billing, 1, 800*ms)
	r.run(12 * time.Minute)
	require.Equal(t, 800.0, r.client.Status(billing).ConsumeRT)
	for range 1000 {
		r.client.Consume(billing, 1, 0)
	}
	r.run(tick)
	assert.Zero(t, r.client.Status(billing).ConsumeRT)
}

func TestDefect16FailuresShowAtOnce(t *testing.T) {
	r := start(t, midnight, storestats.Options{})
	r.client.Fail(billing, 7, ms)
	for _, wait := range []time.Duration{0, time.Second, tick, 5 * time.Minute, 6 * time.Minute} {
		r.run(wait)
		assert.EqualValues(t, 7, r.client.Status(billing).ConsumeFailedMsgs, wait)
	}
}

func TestDefect17RuntimeMapBeforeTheFirstSample(t *testing.T) {
	kit, err := storestats.New(newEngine(t, noon, "").m, storestats.Options{})
	require.NoError(t, err)
	info := kit.Runtime().Map(nil)
	requireFigures(t, info)
	assert.Equal(t, "0.0 0.0 0.0", info["putTps"])
}
