package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
)

type historyCost struct {
	bytes      int64
	save, load time.Duration
}

// historyOf records about 100 values of 1 a second to each key. Saving is timed
// as a Close, and loading as New, Start and the declaration.
func historyOf(keys, rounds int) (cost historyCost, err error) {
	dir, err := os.MkdirTemp("", "statroll-bench")
	if err != nil {
		return cost, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	opts := manager.Options{HistoryFile: filepath.Join(dir, "stats.history")}
	r := newRig(opts, nil)
	opts.Clock = r.clock
	topics, rng := topicNames(keys), rand.New(rand.NewPCG(5, 5))
	puts := r.Counter("PUTS", byTopic)
	r.liveADay(func(stretch time.Duration) {
		for _, topic := range topics {
			n := int64(stretch.Seconds() * (90 + 20*rng.Float64()))
			puts.AddN(n, n, topic)
		}
	})
	want, m := puts.Total(statsitem.ThisDay).Sum(), r.Manager
	var saves, loads []float64
	for range rounds {
		heap()
		saves = append(saves, float64(timed(func() { must(m.Close(context.Background())) })))
		m, puts = nil, nil
		heap()
		loads = append(loads, float64(timed(func() {
			m = newManager(opts, nil)
			puts = m.Counter("PUTS", byTopic)
		})))
	}
	must(m.Close(context.Background()))
	var got int64
	for _, row := range m.Read(manager.Query{Window: statsitem.ThisDay}).Stat("PUTS").Rows {
		got += row.Sum()
	}
	if got != want {
		return cost, fmt.Errorf("the day was %d and came back as %d", want, got)
	}
	info, err := os.Stat(opts.HistoryFile)
	if err != nil {
		return cost, err
	}
	return historyCost{info.Size(), time.Duration(median(saves)), time.Duration(median(loads))}, nil
}

func measureHistory(out io.Writer, s settings) error {
	printHeader(out, "The history file, with every ring full:", "Keys", "MB", "Bytes per key", "Target", "Save, ms", "Load, ms")
	for _, keys := range []int{s.keys(100_000), s.keys(1_000_000)} {
		cost, err := historyOf(keys, s.rounds)
		if err != nil {
			return err
		}
		printRow(out, fmt.Sprint(keys), figure(float64(cost.bytes)/1e6), figure(float64(cost.bytes)/float64(keys)), "256",
			figure(milliseconds(cost.save)), figure(milliseconds(cost.load)))
	}
	return nil
}
