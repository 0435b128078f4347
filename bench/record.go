package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// shape is how a record reaches its key.
type shape int

const (
	throughHandle shape = iota
	byName
	byTwoLabels
	countAlone
	gaugeAdd
	gauge
	distribution
	distributionByName
	nativeHistogram // a distribution, against the one peer whose bins are about as fine
)

// work is one row of the table.
type work struct {
	name    string
	shape   shape
	keys    int
	zipf    bool
	long    bool       // keys have 80 bytes
	targets [2]float64 // on one CPU and on two
}

var works = []work{
	{name: "Through a handle", shape: throughHandle, keys: 1, targets: [2]float64{1.1, 4}},
	{name: "A count alone, through a handle", shape: countAlone, keys: 1, targets: [2]float64{0.95, 2}},
	{name: "One key, by name", shape: byName, keys: 1, targets: [2]float64{1.3, 3}},
	{name: "10,000 keys", shape: byName, keys: 10_000, targets: [2]float64{2, 3}},
	{name: "10,000 keys, Zipf", shape: byName, keys: 10_000, zipf: true},
	{name: "10,000 keys of 80 bytes", shape: byName, keys: 10_000, long: true},
	{name: "1,000,000 keys", shape: byName, keys: 1_000_000, targets: [2]float64{1.7, 2.3}},
	{name: "Two labels, 10,000 keys", shape: byTwoLabels, keys: 10_000, targets: [2]float64{2.5, 3.5}},
	{name: "Setting a gauge, through a handle", shape: gauge, keys: 1, targets: [2]float64{1, 1}},
	{name: "Adding to a gauge, through a handle", shape: gaugeAdd, keys: 1, targets: [2]float64{1, 1}},
	{name: "A distribution with its sum, through a handle", shape: distribution, keys: 1, targets: [2]float64{2.3, 5}},
	{name: "The same, against a native histogram", shape: nativeHistogram, keys: 1},
	{name: "A distribution, by name", shape: distributionByName, keys: 1},
}

// picksValues reports whether a pick is the value to record, and not the index of a key.
func (s shape) picksValues() bool { return s >= gauge }

// input is the keys of a work. Key i is topics[i], with groups[i] as a second label.
type input struct {
	shape          shape
	topics, groups []string
}

// inFlight is what record i adds to a gauge. A chunk's adds balance.
func inFlight(i int) int64 { return 1 - int64(i&1)*2 }

// recordedValue is what each record adds to a counter.
const recordedValue = 100

// contender is one way of using one library, set up for one input.
type contender struct {
	library string
	// record records once for each pick: the index of a key, or for a gauge or a
	// distribution the value itself. The loop is its own so that no call is added.
	record func(picks []int32)
	// finish returns everything that the library holds, and lets go of it.
	finish func() totals
}

func contenders(in input) []contender {
	all := []contender{ourContender(in)}
	switch in.shape {
	case nativeHistogram:
		return append(all, promContenders(in)...)
	case throughHandle:
		all = append(all, bareContender())
	case gaugeAdd: // the other peers' gauges can only be set
		return slices.Concat(all, victoriaContenders(in), promContenders(in))
	}
	for _, peer := range []func(input) []contender{victoriaContenders, promContenders, tallyContenders, goMetricsContenders} {
		all = append(all, peer(in)...)
	}
	return all
}

// bareContender is the processor's floor: one locked add. If it were inlined, the compiler
// would leave a call to Add in its closure.
//
//go:noinline
func bareContender() contender {
	count := new(struct {
		atomic.Int64
		_ [120]byte
	})
	return contender{bare, func(picks []int32) {
		for range picks {
			count.Add(1)
		}
	}, func() totals { return totals{count.Load() * recordedValue, count.Load()} }}
}

func (w work) input(keys int) input {
	in := input{shape: w.shape, topics: topicNames(keys)}
	for i := 0; w.long && i < keys; i++ {
		in.topics[i] = strings.Repeat("x", 80-len(in.topics[i])) + in.topics[i]
	}
	if w.shape == byTwoLabels {
		for i := range keys {
			in.topics[i] = fmt.Sprintf("orders_%04d", i/100)
			in.groups = append(in.groups, fmt.Sprintf("billing_%02d", i%100))
		}
	}
	return in
}

// chunk is how many records a writer makes between looks at the clock.
const chunk = 1 << 13

// picks returns a sequence that is too long for a branch predictor to learn, and
// for a large set to stay in the cache.
func (w work) picks(keys int, seed uint64) []int32 {
	rng := rand.New(rand.NewPCG(2, seed))
	zipf := rand.NewZipf(rng, 1.1, 1, uint64(keys-1))
	picks := make([]int32, chunk*max(16, 4*keys/chunk))
	for i := range picks {
		switch {
		case w.shape.picksValues():
			picks[i] = int32(10 * math.Pow(1000, rng.Float64()))
		case w.zipf:
			picks[i] = int32(zipf.Uint64())
		default:
			picks[i] = int32(rng.IntN(keys))
		}
	}
	return picks
}

func everyKey(keys int) []int32 {
	picks := make([]int32, keys)
	for i := range picks {
		picks[i] = int32(i)
	}
	return picks
}

// writer is one goroutine's place in its picks.
type writer struct {
	picks []int32
	at    int
}

// turn records for about the given time, and returns the number of records.
func (wr *writer) turn(c contender, length time.Duration) (records int) {
	for start := time.Now(); records == 0 || time.Since(start) < length; records += chunk {
		c.record(wr.picks[wr.at%len(wr.picks):][:chunk])
		wr.at += chunk
	}
	return records
}

func (w work) worth(picks []int32, records int) (t totals) {
	t = totals{int64(records) * recordedValue, int64(records)}
	if w.shape == countAlone {
		t.sum = 0
	} else if w.shape == gaugeAdd {
		t = totals{sum: int64(records % 2)}
	} else if w.shape.picksValues() {
		t.sum = 0
		for i, v := range picks {
			t.sum += int64(v) * int64((records+len(picks)-1-i)/len(picks))
		}
	}
	return t
}

// measure returns the libraries' nanoseconds per record, on one CPU and on two.
func (w work) measure(s settings) (results [2]times, err error) {
	keys := s.keys(w.keys)
	all := contenders(w.input(keys))
	picks := [2][]int32{w.picks(keys, 0), w.picks(keys, 1)}
	first := everyKey(keys)
	writers := make([][2]writer, len(all))
	for i, c := range all {
		c.record(first)
		writers[i] = [2]writer{{picks: picks[0]}, {picks: picks[1]}}
	}

	for cpus := 1; cpus <= 2; cpus++ {
		restore := useCPUs(cpus)
		runtime.GC()
		samples := make([][]float64, len(all))
		for range s.rounds {
			elapsed, records := make([]time.Duration, len(all)), make([]int, len(all))
			for range turnsPerRound {
				for i, c := range all {
					took, made := takeTurn(c, writers[i][:cpus], s.round/turnsPerRound)
					elapsed[i], records[i] = elapsed[i]+took, records[i]+made
				}
			}
			for i := range all {
				samples[i] = append(samples[i], float64(elapsed[i])/float64(records[i]))
			}
		}
		restore()
		results[cpus-1] = times{}
		for i, c := range all {
			results[cpus-1].add(c.library, samples[i])
		}
	}

	for i, c := range all {
		want := w.worth(first, keys)
		for _, wr := range writers[i] {
			given := w.worth(wr.picks, wr.at)
			want = totals{want.sum + given.sum, want.times + given.times}
		}
		if w.shape == gauge { // only the last level counts
			c.record([]int32{recordedValue})
			want = totals{sum: recordedValue}
		}
		err = errors.Join(err, c.finish().check(c.library, want))
	}
	return results, err
}

// turnsPerRound interleaves the libraries finely, so that a busy neighbour on the
// machine slows them all alike.
const turnsPerRound = 5

// takeTurn returns the wall time, and the records of all writers together.
func takeTurn(c contender, writers []writer, length time.Duration) (elapsed time.Duration, records int) {
	made := make([]int, len(writers))
	elapsed = timed(func() {
		var group sync.WaitGroup
		for i := range writers {
			group.Go(func() { made[i] = writers[i].turn(c, length) })
		}
		group.Wait()
	})
	for _, n := range made {
		records += n
	}
	return elapsed, records
}

func measureRecording(out io.Writer, s settings) error {
	printComparisonHeader(out, "Nanoseconds per record of a value and a count:", "Work", "CPUs")
	var floor times
	for _, w := range works {
		if !strings.Contains(w.name, s.works) {
			continue
		}
		results, err := w.measure(s)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		for i, t := range results {
			printRow(out, append([]string{w.name, strconv.Itoa(i + 1)}, t.cells(w.targets[i])...)...)
		}
		if w.shape == throughHandle {
			floor = results[0]
		}
	}
	if floor != nil {
		fmt.Fprintf(out, "\nA bare atomic add takes %s ns, and a handle %.2f times that.\n", figure(floor[bare]), floor[ours]/floor[bare])
	}
	return nil
}

// latencyEdges is a common choice for libraries that need fixed buckets: eleven
// doublings over the three decades. It is 32 times coarser than statroll's bins.
func latencyEdges() (edges []float64) {
	for edge := 10.0; edge <= 10_240; edge *= 2 {
		edges = append(edges, edge)
	}
	return edges
}

// suffixed returns the names of each key's two counters. A library without
// labels gets them ready-made, as if its host had cached them.
func suffixed(topics []string, format string) (names [][2]string) {
	for _, topic := range topics {
		names = append(names, [2]string{fmt.Sprintf(format, "sum", topic), fmt.Sprintf(format, "count", topic)})
	}
	return names
}
