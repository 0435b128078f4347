package main

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
)

// measureReadWait times reads of one key on one CPU, while the other ticks, prints and saves. Has
// takes no lock, so its row is what the machine and the garbage collector add by themselves.
func measureReadWait(out io.Writer, s settings) (err error) {
	printHeader(out, "Milliseconds for the slowest read of one key in a minute's tick of 1,000,000 keys, with its lines and its save:",
		"Read", "Slowest", "The tick", "Ratio", "Target")
	defer useCPUs(2)()
	dir, err := os.MkdirTemp("", "statroll-bench")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	r := newRig(manager.Options{HistoryFile: filepath.Join(dir, "stats.history")}, io.Discard)
	defer r.close()
	topics, rng, puts := topicNames(s.keys(1_000_000)), rand.New(rand.NewPCG(6, 6)), r.Counter("PUTS", byTopic)
	touchAll := func() {
		for _, topic := range topics {
			puts.Inc(topic)
		}
	}
	for range 4 {
		touchAll()
		r.pass(time.Minute)
	}
	isOne := func(s statsitem.Summary, found bool) bool { return found && s.Sum() == 1 }
	for _, row := range []struct {
		name, target string
		read         func(topic string) (right bool)
	}{
		{"ReadMinutes", "100", func(topic string) bool { return isOne(puts.ReadMinutes(1, topic)) }},
		{"Read", "100", func(topic string) bool { return isOne(puts.Read(statsitem.LastMinute, topic)) }},
		{"Has", "", func(topic string) bool { return puts.Has(topic) }},
	} {
		var slowest, ticks []float64
		for range s.rounds {
			touchAll()
			heap()
			var tick atomic.Int64
			go func() { tick.Store(int64(r.pass(time.Minute)) + 1) }()
			var worst time.Duration
			for first := true; first || tick.Load() == 0; first = false {
				topic, start := topics[rng.IntN(len(topics))], time.Now()
				if !row.read(topic) && err == nil {
					err = fmt.Errorf("%s is wrong for %s", row.name, topic)
				}
				worst = max(worst, time.Since(start))
				time.Sleep(10 * time.Microsecond) // as a request would go on with other work
			}
			slowest, ticks = append(slowest, milliseconds(worst)), append(ticks, milliseconds(time.Duration(tick.Load())))
		}
		printRow(out, row.name, figure(median(slowest)), figure(median(ticks)), figure(median(ticks)/median(slowest)), row.target)
	}
	return err
}
