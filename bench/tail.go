package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/statroll/statroll/manager"
)

// measureTail times single records on one CPU while the other samples and
// prints. The row without sampling shows what the machine adds by itself.
func measureTail(out io.Writer, s settings) error {
	printHeader(out, "Microseconds for one record, a reading of the clock included, beside 1,000,000 keys on two CPUs:",
		"Key", "The other CPU", "p50", "p99.9", "Worst")
	defer useCPUs(2)()
	keys := s.keys(1_000_000)
	names := topicNames(keys + keys/2)
	old, fresh := names[:keys], names[keys:]
	r := newRig(manager.Options{}, io.Discard)
	defer r.close()
	puts := r.Counter("PUTS", byTopic)
	rng := rand.New(rand.NewPCG(4, 4))
	var records int64
	touchAll := func() {
		for _, topic := range old {
			puts.Inc(topic)
		}
		records += int64(keys)
	}
	touchAll()
	r.pass(time.Minute)

	existing := func() string { return old[rng.IntN(keys)] }
	created := func() (name string) { name, fresh = fresh[0], fresh[1:]; return name }
	sample, wait := func() { r.pass(time.Minute) }, func() { time.Sleep(2 * s.round) }
	for _, row := range []struct {
		key, other string
		next       func() string
		most       int // records in a round
		gap        time.Duration
		beside     func()
	}{
		{"Existing", "idle", existing, 2 * keys, 0, wait},
		{"Existing", "samples and prints", existing, 2 * keys, 0, sample},
		// The gap spreads a bounded number of new keys over the whole tick.
		{"New", "samples and prints", created, len(fresh) / s.rounds, 5 * time.Microsecond, sample},
	} {
		took := make([]time.Duration, 0, row.most*s.rounds)
		for range s.rounds {
			touchAll()
			heap()
			var done atomic.Bool
			finished := make(chan struct{})
			go func() { row.beside(); done.Store(true); close(finished) }()
			for i := 0; i < row.most && (i == 0 || !done.Load()); i++ {
				name := row.next()
				start := time.Now()
				puts.Inc(name)
				took = append(took, time.Since(start))
				for row.gap > 0 && time.Since(start) < row.gap {
					continue
				}
			}
			<-finished
		}
		records += int64(len(took))
		slices.Sort(took)
		at := func(q float64) string { return figure(float64(took[int(q*float64(len(took)-1))]) / 1000) }
		printRow(out, row.key, row.other, at(0.5), at(0.999), at(1))
	}
	if err := totalOf(&puts.Table).check(ours, totals{records, records}); err != nil {
		return fmt.Errorf("after the tail: %w", err)
	}
	return nil
}
