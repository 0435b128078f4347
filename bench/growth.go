package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/statroll/statroll/manager"
)

func measureGrowth(out io.Writer, s settings) error {
	printHeader(out, "Milliseconds per tick, on one CPU. A minute's tick also prints:",
		"Keys", "Tick", "Minute's tick", "Tick, 99% idle", "Minute's tick, 99% idle")
	defer useCPUs(1)()
	for _, keys := range []int{10_000, 100_000, 1_000_000} {
		topics := topicNames(s.keys(keys))
		r := newRig(manager.Options{}, io.Discard)
		puts := r.Counter("PUTS", byTopic)
		var want totals
		cells := []string{fmt.Sprint(len(topics))}
		for _, active := range [][]string{topics, topics[:max(len(topics)/100, 1)]} {
			const warmUp = 2 // minutes in which keys are created, or fall asleep
			var plain, printing []float64
			for minute := range warmUp + s.rounds {
				for tick := 1; tick <= 6; tick++ {
					for _, topic := range active {
						puts.Add(recordedValue, topic)
					}
					want = totals{want.sum + int64(len(active))*recordedValue, want.times + int64(len(active))}
					switch took := milliseconds(r.pass(10 * time.Second)); {
					case minute < warmUp:
					case tick == 6:
						printing = append(printing, took)
					default:
						plain = append(plain, took)
					}
				}
			}
			cells = append(cells, figure(median(plain)), figure(median(printing)))
		}
		r.close()
		if err := totalOf(&puts.Table).check(ours, want); err != nil {
			return err
		}
		printRow(out, cells...)
	}
	return nil
}

// measureLifeCycle times the steps that visit every key. They run on one CPU, with the garbage
// collector, so their time is their CPU time but for the wait for the disk.
func measureLifeCycle(out io.Writer, s settings) error {
	printHeader(out, "Milliseconds, on one CPU, with a log and a history file:", "Step", "100,000 keys", "1,000,000 keys", "Growth", "Target")
	defer useCPUs(1)()
	steps := []string{"The first tick", "A minute's tick, with its lines and its save", "Close"}
	samples := make([][2][]float64, len(steps))
	for range s.rounds {
		for size, keys := range []int{100_000, 1_000_000} {
			took, err := lifeCycle(topicNames(s.keys(keys)))
			if err != nil {
				return err
			}
			for i, d := range took {
				samples[i][size] = append(samples[i][size], milliseconds(d))
			}
		}
	}
	for i, step := range steps {
		few, many := median(samples[i][0]), median(samples[i][1])
		printRow(out, step, figure(few), figure(many), figure(many/few), "13")
	}
	return nil
}

func lifeCycle(topics []string) (took [3]time.Duration, err error) {
	dir, err := os.MkdirTemp("", "statroll-bench")
	if err != nil {
		return took, err
	}
	r := newRig(manager.Options{HistoryFile: filepath.Join(dir, "stats.history")}, io.Discard)
	puts := r.Counter("PUTS", byTopic)
	for i, step := range []func(){func() { r.pass(10 * time.Second) }, func() { r.pass(50 * time.Second) }, r.close} {
		for _, topic := range topics {
			puts.Inc(topic)
		}
		heap()
		took[i] = timed(step)
	}
	n := int64(len(took) * len(topics))
	return took, errors.Join(totalOf(&puts.Table).check(ours, totals{n, n}), os.RemoveAll(dir))
}
