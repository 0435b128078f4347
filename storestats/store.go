package storestats

import (
	"context"
	"fmt"
	"time"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// The store's stats that reports are searched for.
const (
	storePutsStat        = "STORE_PUT_NUMS"
	storeFoundStat       = "STORE_GET_FOUND"
	storeMissesStat      = "STORE_GET_MISS"
	storeTransferredStat = "STORE_GET_TRANSFERRED"
	storeLatencyStat     = "STORE_PUT_LATENCY"
)

// Store is RocketMQ's store stats: the lines of store.log, and most of the
// runtime info. Its sets are named STORE_…, have one key each, and print no
// keyed lines. [Kit.Put] and [Kit.Get] feed it.
type Store struct {
	m    *manager.Manager
	opts Options
	boot time.Time

	puts, bytes, failures      *statsitem.Counter
	found, misses, transferred *statsitem.Counter
	putLatency, getLatency     *statsitem.Distribution

	recent recentCounts
}

// newStore declares the store stats in m, and polls them each second for their rates.
func newStore(m *manager.Manager, opts Options) (*Store, error) {
	quiet := func(unit, help string, buckets []float64) statsset.Options {
		o := fixed(unit, help)
		o.NoLines, o.Buckets = true, buckets
		return o
	}
	counter := func(name, unit, help string) *statsitem.Counter {
		return m.Counter(name, quiet(unit, help, nil)).Item()
	}
	s := &Store{
		m: m, opts: opts, boot: m.Now(),
		puts:        counter(storePutsStat, unitMessages, "Messages stored, on all topics."),
		bytes:       counter("STORE_PUT_SIZE", unitBytes, "Bytes stored, on all topics."),
		failures:    counter("STORE_PUT_FAILED", "", "Writes that failed."),
		found:       counter(storeFoundStat, "", "Reads that found messages."),
		misses:      counter(storeMissesStat, "", "Reads that found nothing."),
		transferred: counter(storeTransferredStat, unitMessages, "Messages that reads returned."),
		putLatency:  m.Distribution(storeLatencyStat, quiet(unitMillis, "Time that a write took.", bucketEdges())).Item(),
		getLatency:  m.Distribution("STORE_GET_LATENCY", quiet(unitMillis, "Time that a read took.", nil)).Item(),
	}
	s.sample()
	poll := func(context.Context, *manager.Batch) error { s.sample(); return nil }
	if err := m.Poll("store_rates", poll, manager.PollOptions{Period: time.Second}); err != nil {
		return nil, fmt.Errorf("storestats: store stats: %w", err)
	}
	return s, nil
}

// put records a write that succeeded.
func (s *Store) put(messages, bytes int64, took time.Duration) {
	s.putLatency.ObserveDuration(max(took, 0))
	s.puts.Add(messages)
	s.bytes.Add(bytes)
}

// fail records a write that stored nothing.
func (s *Store) fail(took time.Duration) {
	s.putLatency.ObserveDuration(max(took, 0))
	s.failures.Inc()
}

// get records a read, which is a miss if it has no messages.
func (s *Store) get(messages int64, took time.Duration) {
	s.getLatency.ObserveDuration(max(took, 0))
	if messages > 0 {
		s.found.Inc()
		s.transferred.Add(messages)
	} else {
		s.misses.Inc()
	}
}

func (s *Store) sample() {
	s.recent.add(s.m.Now(), counts{
		putCount: total(s.puts), foundCount: total(s.found),
		missCount: total(s.misses), transferredCount: total(s.transferred),
	})
}

func total(c *statsitem.Counter) int64 { return c.Read(statsitem.SinceStart).Sum() }
