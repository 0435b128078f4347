package main

import (
	"errors"
	"io"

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
	var overflows []float64
	for range s.rounds {
		all = contenders(in)
		samples = append(samples, make([][]float64, len(all)-len(samples))...)
		for i, c := range all {
			heap()
			samples[i] = append(samples[i], float64(timed(func() { c.record(picks) }))/float64(n))
			err = errors.Join(err, c.finish().check(c.library, want))
		}

		r := newRig(manager.Options{}, nil)
		limit := s.keys(10_000)
		full := r.Counter("PUTS", statsset.Options{Labels: byTopic.Labels, MaxKeys: limit})
		for _, topic := range in.topics[:limit] {
			full.Add(recordedValue, topic)
		}
		overflows = append(overflows, float64(timed(func() {
			for _, topic := range in.topics[limit:] {
				full.Add(recordedValue, topic)
			}
		}))/float64(n-limit))
		err = errors.Join(err, totalOf(&full.Table).check("the full set", want))
		r.close()
	}

	results := times{}
	for i, c := range all {
		results.add(c.library, samples[i])
	}
	printComparisonHeader(out, "Nanoseconds for the first record of each of 100,000 names, on one CPU:", "Work")
	printRow(out, append([]string{"Creating a key"}, results.cells(0)...)...)
	printRow(out, "Going to the overflow row", figure(median(overflows)), "", "", "", "", "", "")
	return err
}
