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
// keyed lines. [Kit.Put] and [Kit.Get] feed it; the Add and Observe methods are
// for a host that feeds it alone.
type Store struct {
	m    *manager.Manager
	opts Options
	boot time.Time

	puts, bytes, failures      *statsitem.Counter
	found, misses, transferred *statsitem.Counter
	putLatency, getLatency     *statsitem.Distribution

	recent recentCounts
}

// NewStore declares the store stats in m, and polls them each second for their
// rates. It fails as [New] does.
func NewStore(m *manager.Manager, opts Options) (_ *Store, err error) {
	defer refusalAsError(&err)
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
	s.ObservePut(took)
	s.AddPuts(messages, bytes)
}

// get records a read, which is a miss if it has no messages.
func (s *Store) get(messages int64, took time.Duration) {
	s.ObserveGet(took)
	if messages > 0 {
		s.AddFound(1)
		s.AddTransferred(messages)
	} else {
		s.AddMisses(1)
	}
}

// AddPuts records stored messages, and their size in all.
func (s *Store) AddPuts(messages, bytes int64) {
	if s != nil {
		s.puts.Add(messages)
		s.bytes.Add(bytes)
	}
}

// AddFailures records n writes that failed.
func (s *Store) AddFailures(n int64) {
	if s != nil {
		s.failures.Add(n)
	}
}

// AddFound records n reads that found messages.
func (s *Store) AddFound(n int64) {
	if s != nil {
		s.found.Add(n)
	}
}

// AddMisses records n reads that found nothing.
func (s *Store) AddMisses(n int64) {
	if s != nil {
		s.misses.Add(n)
	}
}

// AddTransferred records messages that reads returned.
func (s *Store) AddTransferred(messages int64) {
	if s != nil {
		s.transferred.Add(messages)
	}
}

// ObservePut records how long one write took, and so counts it in TotalPut.
func (s *Store) ObservePut(took time.Duration) {
	if s != nil {
		s.putLatency.ObserveDuration(max(took, 0))
	}
}

// ObserveGet records how long one read took.
func (s *Store) ObserveGet(took time.Duration) {
	if s != nil {
		s.getLatency.ObserveDuration(max(took, 0))
	}
}

func (s *Store) sample() {
	s.recent.add(s.m.Now(), counts{
		putCount: total(s.puts), foundCount: total(s.found),
		missCount: total(s.misses), transferredCount: total(s.transferred),
	})
}

func total(c *statsitem.Counter) int64 { return c.Read(statsitem.SinceStart).Sum() }
