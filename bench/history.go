package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// savingRig has a history file, and a counter with every ring full.
type savingRig struct {
	rig
	opts   manager.Options
	puts   *statsset.Counter
	record func(stretch time.Duration)
}

// withSavingRig records about 100 values a second to each key: ones, or amounts of about
// 1,000 that vary as the sizes of messages do.
func withSavingRig(keys int, amounts bool, use func(*savingRig) error) (err error) {
	dir, err := os.MkdirTemp("", "statroll-bench")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	r := &savingRig{opts: manager.Options{HistoryFile: filepath.Join(dir, "stats.history")}}
	r.rig = newRig(r.opts, nil)
	r.opts.Clock, r.puts = r.clock, r.Counter("PUTS", byTopic)
	topics, rng := topicNames(keys), rand.New(rand.NewPCG(5, 5))
	r.record = func(stretch time.Duration) {
		for _, topic := range topics {
			n := int64(stretch.Seconds() * (90 + 20*rng.Float64()))
			if amounts {
				r.puts.AddN(sumOfSizes(rng, n), n, topic)
			} else {
				r.puts.AddN(n, n, topic)
			}
		}
	}
	r.liveADay(r.record)
	return use(r)
}

// sumOfSizes returns the sum of n amounts whose mean and deviation are both 1,000.
func sumOfSizes(rng *rand.Rand, n int64) int64 {
	return max(1000*n+int64(1000*math.Sqrt(float64(n))*rng.NormFloat64()), 0)
}

// load is timed as New, Start and the declaration.
func (r *savingRig) load(opts manager.Options) time.Duration {
	r.Manager, r.puts = nil, nil
	heap()
	return timed(func() {
		r.Manager = newManager(opts, nil)
		r.puts = r.Counter("PUTS", byTopic)
	})
}

// closeAndCheck checks that the keys' day is whole.
func (r *savingRig) closeAndCheck(want int64) error {
	r.close()
	var got int64
	for _, row := range r.Read(manager.Query{Window: statsitem.ThisDay}).Stat("PUTS").Rows {
		got += row.Sum()
	}
	if got != want {
		return fmt.Errorf("the day was %d and came back as %d", want, got)
	}
	return nil
}

func (r *savingRig) file() fs.FileInfo {
	info, err := os.Stat(r.opts.HistoryFile)
	must(err)
	return info
}

type historyCost struct {
	bytes      int64
	save, load time.Duration
}

// historyOf times saving as a Close.
func historyOf(keys, rounds int) (cost historyCost, err error) {
	err = withSavingRig(keys, false, func(r *savingRig) error {
		want := r.puts.Total(statsitem.ThisDay).Sum()
		var saves, loads []float64
		for range rounds {
			heap()
			saves = append(saves, float64(timed(r.close)))
			loads = append(loads, float64(r.load(r.opts)))
		}
		cost = historyCost{r.file().Size(), time.Duration(median(saves)), time.Duration(median(loads))}
		return r.closeAndCheck(want)
	})
	return cost, err
}

// writesCost is a mean over the minutes from one rewrite of the file to the next.
type writesCost struct {
	minutes        int
	bytes          float64
	minute         time.Duration // its last tick, with the save
	loadAfterCrash time.Duration // just before the rewrite
}

func writesOf(keys int, amounts bool) (cost writesCost, err error) {
	err = withSavingRig(keys, amounts, func(r *savingRig) error {
		crashed := r.opts
		crashed.HistoryFile += ".crashed"
		var want int64
		r.pass(10 * time.Second) // to a minute's end
		for rewrites := 0; rewrites < 2; {
			// A rewrite leaves the old file to this link.
			before := r.file()
			if err := errors.Join(os.RemoveAll(crashed.HistoryFile), os.Link(r.opts.HistoryFile, crashed.HistoryFile)); err != nil {
				return err
			}
			want = r.puts.Total(statsitem.ThisDay).Sum()
			var took time.Duration
			for range 6 {
				r.record(10 * time.Second)
				took = r.pass(10 * time.Second)
			}
			written, rewritten := r.file().Size(), !os.SameFile(before, r.file())
			if !rewritten {
				written -= before.Size()
			}
			if rewrites == 1 {
				cost.minutes, cost.bytes, cost.minute = cost.minutes+1, cost.bytes+float64(written), cost.minute+took
			}
			if rewritten {
				rewrites++
			}
		}
		r.close()
		cost.bytes, cost.minute = cost.bytes/float64(cost.minutes), cost.minute/time.Duration(cost.minutes)
		cost.loadAfterCrash = r.load(crashed)
		return r.closeAndCheck(want)
	})
	return cost, err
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
	keys := s.keys(100_000)
	printHeader(out, fmt.Sprintf("The history's writes, with %d keys that are active in every tick:", keys),
		"Records", "MB a minute", "Target", "Minutes between rewrites", "A minute's tick and save, ms", "Load after a crash, at most, ms")
	for _, row := range []struct{ records, target string }{{"Ones", "4.75"}, {"Amounts that vary", ""}} {
		cost, err := writesOf(keys, row.records != "Ones")
		if err != nil {
			return err
		}
		printRow(out, row.records, figure(cost.bytes/1e6), row.target, fmt.Sprint(cost.minutes),
			figure(milliseconds(cost.minute)), figure(milliseconds(cost.loadAfterCrash)))
	}
	return nil
}
