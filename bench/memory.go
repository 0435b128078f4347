package main

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/VictoriaMetrics/metrics"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

// usage is how much each key is written.
type usage int

const (
	writtenOnce usage = iota
	eachMinute        // one record a minute, for two days
	busy              // with every ring full
)

// expiring evicts idle keys however few they are.
var expiring = statsset.Options{Labels: byTopic.Labels, MaxKeys: -1, IdleAfter: 25 * time.Hour}

// footprint is the heap that a set's keys take, and the share that eviction gives back.
type footprint struct{ perKey, returned float64 }

// recorder records to one key what stands for a stretch of time, or for 0 a single record.
type recorder func(key string, stretch time.Duration) totals

func footprintOf(keys int, use usage, declare func(rig) (*statsset.Table, recorder)) (footprint, error) {
	topics := topicNames(keys)
	r := newRig(manager.Options{}, nil)
	defer r.close()
	set, record := declare(r)
	r.pass(24 * time.Hour)
	before := heap()
	var want totals
	recordAll := func(stretch time.Duration) {
		for _, topic := range topics {
			given := record(topic, stretch)
			want = totals{want.sum + given.sum, want.times + given.times}
		}
	}
	switch use {
	case writtenOnce:
		recordAll(0)
		for range 6 { // to the minute's end, when the key is still awake
			r.pass(10 * time.Second)
		}
	case eachMinute:
		for range 2*24*60 - 1 {
			recordAll(0)
			r.pass(time.Minute)
		}
	case busy:
		r.liveADay(recordAll)
	}
	taken := heap() - before
	for range 3 {
		r.pass(13 * time.Hour)
	}
	left := heap() - before
	runtime.KeepAlive(topics)
	runtime.KeepAlive(record)
	if set.Len() != 0 {
		return footprint{}, fmt.Errorf("%d keys were not evicted", set.Len())
	}
	return footprint{taken / float64(keys), 1 - left/taken}, totalOf(set).check(ours, want)
}

// counterKeys are busy with 100 values of 1,000 a second.
func counterKeys(r rig) (*statsset.Table, recorder) {
	puts := r.Counter("PUTS", expiring)
	return &puts.Table, func(key string, stretch time.Duration) totals {
		times := max(100*int64(stretch.Seconds()), 1)
		puts.AddN(1000*times, times, key)
		return totals{1000 * times, times}
	}
}

// varyingCounterKeys are busy with about as many, of any size. Their sums take more room.
func varyingCounterKeys(r rig) (*statsset.Table, recorder) {
	puts, rng := r.Counter("PUTS", expiring), rand.New(rand.NewPCG(6, 6))
	return &puts.Table, func(key string, stretch time.Duration) totals {
		times := int64(stretch.Seconds() * (90 + 20*rng.Float64()))
		sum := sumOfSizes(rng, times)
		puts.AddN(sum, times, key)
		return totals{sum, times}
	}
}

// threeDecades returns a source of values from a thousand to a million.
func threeDecades() func() int64 {
	rng := rand.New(rand.NewPCG(3, 3))
	values := make([]int64, 1<<16)
	for i := range values {
		values[i] = int64(1000 * math.Pow(1000, rng.Float64()))
	}
	return func() int64 { return values[rng.IntN(len(values))] }
}

// distributionKeys are busy with 10 values a second.
func distributionKeys(r rig) (*statsset.Table, recorder) {
	rt, next := r.Distribution("RT", expiring), threeDecades()
	return &rt.Table, func(key string, stretch time.Duration) (given totals) {
		for ; given.times < max(10*int64(stretch.Seconds()), 1); given.times++ {
			v := next()
			rt.Observe(float64(v), key)
			given.sum += v
		}
		return given
	}
}

func measureMemory(out io.Writer, s settings) error {
	printHeader(out, "Bytes of heap per key:", "Set", "Written", "Keys", "Bytes per key", "Target", "Returned by eviction")
	for _, row := range []struct {
		kind    string
		declare func(rig) (*statsset.Table, recorder)
		use     usage
		keys    int
		target  string
	}{
		{"Counter", counterKeys, writtenOnce, 100_000, "240"},
		{"Counter", counterKeys, eachMinute, 10_000, "550"},
		{"Counter", counterKeys, busy, 10_000, "400"},
		{"Counter", counterKeys, busy, 100_000, "400"},
		{"Counter, of amounts that vary", varyingCounterKeys, busy, 10_000, ""},
		{"Distribution", distributionKeys, writtenOnce, 10_000, "600"},
		{"Distribution", distributionKeys, eachMinute, 200, "3,200"},
		{"Distribution", distributionKeys, busy, 200, "4,000"},
	} {
		f, err := footprintOf(s.keys(row.keys), row.use, row.declare)
		if err != nil {
			return err
		}
		printRow(out, row.kind, []string{"once", "each minute", "all day"}[row.use], fmt.Sprint(s.keys(row.keys)),
			figure(f.perKey), row.target, fmt.Sprintf("%.1f%%", 100*f.returned))
	}
	printPeersMemory(out, s)
	return nil
}

// printPeersMemory gives the peers' keys, which have no history.
func printPeersMemory(out io.Writer, s settings) {
	printHeader(out, "The peers' bytes per key:", "Library", "Key", "Bytes")
	in := input{shape: byName, topics: topicNames(s.keys(100_000))}
	for _, peer := range []func(input) []contender{victoriaContenders, promContenders, tallyContenders, goMetricsContenders} {
		before := heap()
		c := peer(in)[0]
		c.record(everyKey(len(in.topics)))
		library, holder := c.library, c.finish // the names that were made in advance go with record
		printRow(out, library, "a sum and a count", figure((heap()-before)/float64(len(in.topics))))
		runtime.KeepAlive(holder)
	}
	topics, next := topicNames(s.keys(1000)), threeDecades()
	for _, values := range []int{1, 2000} {
		set, native := metrics.NewSet(), prometheus.NewHistogramVec(fineNative, []string{"t"})
		for _, peer := range []struct {
			library string
			observe func(string, float64)
		}{
			{victoria, func(key string, v float64) { set.GetOrCreateHistogram(`rt{t="` + key + `"}`).Update(v) }},
			{prom, func(key string, v float64) { native.WithLabelValues(key).Observe(v) }},
		} {
			before := heap()
			for _, topic := range topics {
				for range values {
					peer.observe(topic, float64(next()))
				}
			}
			printRow(out, peer.library, fmt.Sprint("a log-scale histogram of ", values), figure((heap()-before)/float64(len(topics))))
		}
		runtime.KeepAlive(set)
		runtime.KeepAlive(native)
	}
}
