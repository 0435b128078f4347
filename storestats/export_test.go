package storestats

import (
	"time"

	"github.com/statroll/statroll/manager"
)

// DisableCache sends every later call by name.
func (b *Broker) DisableCache() { b.putCache, b.getCache = queueCache{}, queueCache{} }

// NewWithoutBroker returns a kit whose manager has none of the broker's stats.
func NewWithoutBroker(m *manager.Manager) (k *Kit, err error) {
	k = new(Kit)
	if k.Store, err = newStore(m, Options{}); err == nil {
		k.Daily, err = newDaily(m, Options{})
	}
	return k, err
}

func (d *Daily) Marks() (puts, gets Marks) { return d.marks() }

// RocketMQ feeds each of its store's figures apart, and so do the scripts recorded from it.

func (s *Store) AddPuts(messages, bytes int64) { s.puts.Add(messages); s.bytes.Add(bytes) }
func (s *Store) AddFailures(n int64)           { s.failures.Add(n) }
func (s *Store) AddFound(n int64)              { s.found.Add(n) }
func (s *Store) AddMisses(n int64)             { s.misses.Add(n) }
func (s *Store) AddTransferred(n int64)        { s.transferred.Add(n) }
func (s *Store) ObservePut(took time.Duration) { s.putLatency.ObserveDuration(took) }
func (s *Store) ObserveGet(took time.Duration) { s.getLatency.ObserveDuration(took) }
