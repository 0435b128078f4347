package main

import (
	"fmt"
	"io"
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
