package subscriberstats

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"strconv"
	"time"

	"github.com/statroll/statroll/statsitem"
)

// Snapshot is a subscriber's figures since the start. It is the caller's own.
type Snapshot struct {
	Connected bool
	// RegistrationID and StatestoreID are empty until the first registration.
	RegistrationID, StatestoreID string

	ConnectionFailures, ReRegisterAttempts, SkippedUpdates int64
	// LastRecoveryDuration runs from the loss of the connection to the latest
	// attempt to register again.
	LastRecoveryDuration time.Duration
	// LastRecoveryTime is when a recovery last succeeded, or the zero time.
	LastRecoveryTime time.Time

	HeartbeatInterval StatsMetric
	// UpdateInterval pools the intervals of all topics.
	UpdateInterval StatsMetric
	// UpdateDuration has one sample for each update, whatever its topics.
	UpdateDuration StatsMetric
	Topics         map[string]TopicSnapshot

	prefix string
}

// TopicSnapshot is one topic's timers.
type TopicSnapshot struct {
	UpdateInterval, ProcessingTime StatsMetric
}

// Snapshot reads the figures, and resets nothing. It may wait for a tick, so
// keep it off hot paths; recording never waits for it.
func (s *Subscriber) Snapshot() Snapshot {
	s.mu.Lock()
	snap := Snapshot{
		Connected: s.state == connected, RegistrationID: s.registrationID, StatestoreID: s.statestoreID,
		LastRecoveryTime: s.recoveredAt, prefix: s.prefix,
	}
	topics, lastInterval := maps.Clone(s.topics), s.lastInterval
	s.mu.Unlock()

	const all = statsitem.SinceStart
	snap.ConnectionFailures = s.failures.Read(all).Sum()
	snap.ReRegisterAttempts = s.attempts.Read(all).Sum()
	snap.SkippedUpdates = s.skips.Read(all).Sum()
	snap.LastRecoveryDuration = duration(s.recoveryTook.Read().Value())
	snap.HeartbeatInterval = statsMetric(s.heartbeats.Read(all))
	snap.UpdateDuration = statsMetric(s.durations.Read(all))
	pooled := statsMetric(s.intervals.Total(all))
	// A set's total does not know which of its keys was written last. The bounds
	// matter only if an update began during this call.
	pooled.Last = min(max(lastInterval.Seconds(), pooled.Min), pooled.Max)
	snap.UpdateInterval = pooled
	snap.Topics = make(map[string]TopicSnapshot, len(topics))
	for name, t := range topics {
		snap.Topics[name] = TopicSnapshot{statsMetric(t.interval.Read(all)), statsMetric(t.processing.Read(all))}
	}
	return snap
}

// Properties returns Impala's text properties under their full names:
// connected, registration-id, statestore-id and last-recovery-time. One that has
// no value yet is "N/A".
func (s Snapshot) Properties() map[string]string {
	const none = "N/A"
	recovered := none
	if !s.LastRecoveryTime.IsZero() {
		recovered = s.LastRecoveryTime.Format("2006-01-02 15:04:05.000 -0700")
	}
	return map[string]string{
		s.prefix + "connected":          strconv.FormatBool(s.Connected),
		s.prefix + "registration-id":    cmp.Or(s.RegistrationID, none),
		s.prefix + "statestore-id":      cmp.Or(s.StatestoreID, none),
		s.prefix + "last-recovery-time": recovered,
	}
}

// Timers returns every timer under its full name in Impala, where a topic is
// part of the name: "statestore-subscriber.topic-catalog-update.update-interval".
func (s Snapshot) Timers() map[string]StatsMetric {
	timers := map[string]StatsMetric{
		s.prefix + heartbeatName: s.HeartbeatInterval,
		s.prefix + intervalName:  s.UpdateInterval,
		s.prefix + durationName:  s.UpdateDuration,
	}
	for name, t := range s.Topics {
		timers[s.prefix+"topic-"+name+".update-interval"] = t.UpdateInterval
		timers[s.prefix+"topic-"+name+".processing-time-s"] = t.ProcessingTime
	}
	return timers
}

// StatsMetric is a timer's figures since the start, in seconds. While Count is 0
// the others are 0 too, and String and JSON leave them out.
type StatsMetric struct {
	Count int64   `json:"count"`
	Last  float64 `json:"last"`
	Min   float64 `json:"min"`
	Max   float64 `json:"max"`
	Mean  float64 `json:"mean"`
	// StdDev is the population standard deviation.
	StdDev float64 `json:"stddev"`
}

func statsMetric(s statsitem.Summary) StatsMetric {
	return StatsMetric{s.Times(), s.Last(), s.Min(), s.Max(), s.Avg(), s.StdDev()}
}

// String returns text such as "count: 2, last: 20s, min: 10s, max: 20s, mean:
// 15s, stddev: 5s", to the microsecond.
func (m StatsMetric) String() string {
	if m.Count == 0 {
		return "count: 0"
	}
	d := func(seconds float64) time.Duration { return duration(seconds).Round(time.Microsecond) }
	return fmt.Sprintf("count: %d, last: %v, min: %v, max: %v, mean: %v, stddev: %v",
		m.Count, d(m.Last), d(m.Min), d(m.Max), d(m.Mean), d(m.StdDev))
}

// MarshalJSON gives the members of Impala's flat form.
func (m StatsMetric) MarshalJSON() ([]byte, error) {
	if m.Count == 0 {
		return []byte(`{"count":0}`), nil
	}
	type fields StatsMetric
	return json.Marshal(fields(m))
}

func duration(seconds float64) time.Duration {
	return time.Duration(math.Round(seconds * float64(time.Second)))
}
