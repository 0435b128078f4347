package subscriberstats

import (
	"strings"
	"time"

	"github.com/statroll/statroll/statsitem"
)

type topic struct {
	interval, processing *statsitem.Distribution

	updates   int // in progress
	idleSince time.Time
}

// AddTopic makes a topic known, and starts its first interval. Adding it again
// does nothing.
func (s *Subscriber) AddTopic(name string) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.topics[name] == nil {
		s.topics[strings.Clone(name)] = &topic{
			interval: s.intervals.Item(name), processing: s.processing.Item(name), idleSince: s.now(),
		}
	}
}

// SkipUpdate counts an update that the host turned away, as when a topic was
// busy. Call it in place of BeginUpdate. The topics' intervals run on.
func (s *Subscriber) SkipUpdate() {
	if s != nil {
		s.skips.Inc()
	}
}

// Update times one update. Its topics may be processed concurrently.
type Update struct {
	s      *Subscriber
	began  time.Time
	topics map[string]*topic // never changed
	ended  bool              // s.mu guards it
}

// BeginUpdate records how long each topic has been idle since its last update
// ended, and starts timing this one. Call it once the host has accepted the
// update, and then call [Update.End].
//
// A topic that AddTopic has not made known is ignored. One that is still in
// another update was not idle, and records no interval.
func (s *Subscriber) BeginUpdate(topics ...string) *Update {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	u := &Update{s: s, began: s.now(), topics: make(map[string]*topic, len(topics))}
	for _, name := range topics {
		t := s.topics[name]
		if t == nil || u.topics[name] != nil {
			continue
		}
		u.topics[name] = t
		if t.updates++; t.updates == 1 {
			s.lastInterval = between(t.idleSince, u.began)
			t.interval.ObserveDuration(s.lastInterval)
		}
	}
	return u
}

// Process calls callbacks, and records the time that they alone took, even if
// they panic. For a topic that is unknown or not in the update it only calls
// them. Leave it out for a topic whose delta is refused.
func (u *Update) Process(topic string, callbacks func()) {
	if u != nil && u.topics[topic] != nil {
		t, began := u.topics[topic], u.s.now()
		defer func() { t.processing.ObserveDuration(between(began, u.s.now())) }()
	}
	callbacks()
}

// End records the whole update's time, and starts the next interval of each of
// its topics, processed or not. Later calls do nothing.
func (u *Update) End() {
	if u == nil {
		return
	}
	s := u.s
	s.mu.Lock()
	defer s.mu.Unlock()
	if u.ended {
		return
	}
	u.ended = true
	now := s.now()
	for _, t := range u.topics {
		t.updates--
		t.idleSince = now
	}
	s.durations.ObserveDuration(between(u.began, now))
}
