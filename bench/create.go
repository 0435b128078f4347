package main

import (
	"errors"
	"io"
	"strconv"
	"sync"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

// measureCreation times what a flood of invented names costs.
func measureCreation(out io.Writer, s settings) (err error) {
	in := input{shape: byName, topics: topicNames(s.keys(100_000))}
	n := len(in.topics)
	picks := everyKey(n)
	want := totals{int64(n) * recordedValue, int64(n)}
	defer useCPUs(1)()

	var samples [][]float64
	var all []contender
	for range s.rounds {
		all = contenders(in)
		samples = append(samples, make([][]float64, len(all)-len(samples))...)
		for i, c := range all {
			heap()
			samples[i] = append(samples[i], float64(timed(func() { c.record(picks) }))/float64(n))
			err = errors.Join(err, c.finish().check(c.library, want))
		}
	}

	results := times{}
	for i, c := range all {
		results.add(c.library, samples[i])
	}
	printComparisonHeader(out, "Nanoseconds for the first record of each of 100,000 names, on one CPU:", "Work")
	printRow(out, append([]string{"Creating a key"}, results.cells(1.5)...)...)
	printHeader(out, "Nanoseconds per write of such a name to a full set:", "CPUs", "With hot places", "Without")
	for cpus := 1; cpus <= 2; cpus++ {
		var with, without []float64
		for range s.rounds {
			a, errA := overflow(in.topics, s.keys(10_000), 256, cpus)
			b, errB := overflow(in.topics, s.keys(10_000), -1, cpus)
			with, without, err = append(with, a), append(without, b), errors.Join(err, errA, errB)
		}
		printRow(out, strconv.Itoa(cpus), figure(median(with)), figure(median(without)))
	}
	return err
}

// overflow fills a set with the first names, and times a write of each other one by each CPU.
func overflow(topics []string, limit, hotKeys, cpus int) (float64, error) {
	defer useCPUs(cpus)()
	r := newRig(manager.Options{}, nil)
	defer r.close()
	full := r.Counter("PUTS", statsset.Options{Labels: byTopic.Labels, MaxKeys: limit, HotKeys: hotKeys})
	for _, topic := range topics[:limit] {
		full.Add(recordedValue, topic)
	}
	took := timed(func() {
		var writers sync.WaitGroup
		for range cpus {
			writers.Go(func() {
				for _, topic := range topics[limit:] {
					full.Add(recordedValue, topic)
				}
			})
		}
		writers.Wait()
	})
	writes := int64(cpus * (len(topics) - limit))
	all := writes + int64(limit)
	return float64(took) / float64(writes), totalOf(&full.Table).check("the full set", totals{all * recordedValue, all})
}
