package main

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

// footprint is the heap that a set's keys take, and the share that eviction gives back.
type footprint struct{ perKey, returned float64 }

// footprintOf declares a set through prepare, which returns how to record to one key.
func footprintOf(keys int, prepare func(rig) (set *statsset.Table, record func(key string, stretch time.Duration) totals)) (footprint, error) {
	topics := topicNames(keys)
	r := newRig(manager.Options{}, io.Discard)
	defer r.close()
	set, record := prepare(r)
	r.pass(24 * time.Hour)
	before := heap()
	var want totals
	r.liveADay(func(stretch time.Duration) {
		for _, topic := range topics {
			given := record(topic, stretch)
			want = totals{want.sum + given.sum, want.times + given.times}
		}
	})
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

// counterFootprint records 100 values of 1,000 a second.
func counterFootprint(keys int) (footprint, error) {
	return footprintOf(keys, func(r rig) (*statsset.Table, func(string, time.Duration) totals) {
		puts := r.Counter("PUTS", byTopic)
		return &puts.Table, func(key string, stretch time.Duration) totals {
			times := 100 * int64(stretch.Seconds())
			puts.AddN(1000*times, times, key)
			return totals{1000 * times, times}
		}
	})
}

// distributionFootprint records 10 values a second, spread over three decades.
func distributionFootprint(keys int) (footprint, error) {
	rng := rand.New(rand.NewPCG(3, 3))
	values := make([]int64, 1<<16)
	for i := range values {
		values[i] = int64(1000 * math.Pow(1000, rng.Float64()))
	}
	return footprintOf(keys, func(r rig) (*statsset.Table, func(string, time.Duration) totals) {
		rt := r.Distribution("RT", byTopic)
		return &rt.Table, func(key string, stretch time.Duration) (given totals) {
			for ; given.times < 10*int64(stretch.Seconds()); given.times++ {
				v := values[rng.IntN(len(values))]
				rt.Observe(float64(v), key)
				given.sum += v
			}
			return given
		}
	})
}

func measureMemory(out io.Writer, s settings) error {
	printHeader(out, "Heap per key with every ring full:", "Set", "Keys", "Bytes per key", "Target", "Returned by eviction")
	for _, row := range []struct {
		kind    string
		keys    int
		target  string
		measure func(int) (footprint, error)
	}{
		{"Counter", 10_000, "550", counterFootprint},
		{"Counter", 100_000, "550", counterFootprint},
		{"Counter", 1_000_000, "550", counterFootprint},
		{"Distribution", 200, "8,000", distributionFootprint},
	} {
		f, err := row.measure(s.keys(row.keys))
		if err != nil {
			return err
		}
		printRow(out, row.kind, fmt.Sprint(s.keys(row.keys)), figure(f.perKey), row.target, fmt.Sprintf("%.1f%%", 100*f.returned))
	}
	return nil
}
