package logindex

import (
	"cmp"
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// Cause is what the log shows of why a source has no lines.
type Cause uint8

// The causes.
const (
	CauseUnknown Cause = iota
	// Stopped says that the run closed.
	Stopped
	// Crashed says that a run which would have logged its close did not, and another began.
	Crashed
	// LinesLost says that the server ran on.
	LinesLost
)

// Outage is a time without lines. It is empty if a server was back at once.
type Outage struct {
	when.Range
	Source *Source
	Cause  Cause
	// Ongoing says that the source has no later lines, while others do.
	Ongoing bool
}

const (
	// handover is how many seconds may lie between a server's close and its successor's
	// start in a deploy.
	handover = 120
	// copyTime is how much earlier than others a log may end because it was copied first.
	copyTime = 5 * 60
	// longestDrain is how long a server may run on beside the one that takes over from it.
	longestDrain = 30 * 60
)

// ending is where a run of a source has its last line.
type ending struct {
	at    int64
	cause Cause
	// overlapped says that the next run had begun by then, so that the server was never away.
	overlapped bool
}

func near(a, b int64) bool { return max(a-b, b-a) <= roundingSeconds }

// StartsAt reports whether the log shows that a run of the source began at an instant.
func (s *Source) StartsAt(instant int64) bool {
	return slices.ContainsFunc(s.starts, func(at int64) bool { return near(at, instant) })
}

// ClosesAt reports whether the log shows that a run of the source closed at an instant.
func (s *Source) ClosesAt(instant int64) bool { return s.endingAt(instant) == Stopped }

// endingAt returns how the runs that end at an instant did, a crash before a close.
func (s *Source) endingAt(instant int64) (cause Cause) {
	for _, e := range s.endings {
		if near(e.at, instant) {
			cause = max(cause, e.cause)
		}
	}
	return cause
}

// running returns when a source ran, by the first of Logs that it has.
func (s *Source) running() (Ranges, Family) {
	family := Logs[max(0, slices.IndexFunc(Logs, func(f Family) bool { return len(s.ran[f]) > 0 }))]
	return s.ran[family], family
}

// Outages returns the restarts, crashes and gaps of all sources, in order of time.
// A server that closed as another took over has none.
func (l *Log) Outages() (found []Outage) {
	for _, s := range l.AllSources {
		ran, family := s.running()
		if len(ran) == 0 {
			continue
		}
		bounds := ran.Bounds()
		for _, hole := range ran.Holes(bounds) {
			found = append(found, Outage{Range: hole, Source: s, Cause: s.causeOf(hole)})
		}
		for _, e := range s.endings {
			// A run whose lines only end with the log's may still be running.
			around := when.Range{From: e.at - roundingSeconds, To: e.at + roundingSeconds}
			missed := e.cause == Stopped && !e.overlapped || e.cause == Crashed && (s.StartsAt(e.at) || bounds.To-e.at > LongestMinute)
			if missed && ran.Seconds(around) == around.Seconds() {
				found = append(found, Outage{Range: when.Range{From: e.at, To: e.at}, Source: s, Cause: e.cause})
			}
		}
		if last, ok := l.lastOutage(s, family); ok {
			found = append(found, last)
		}
	}
	slices.SortStableFunc(found, func(a, b Outage) int { return cmp.Compare(a.From, b.From) })
	return found
}

func (s *Source) causeOf(hole when.Range) Cause {
	switch cause := s.endingAt(hole.From); {
	case cause == Crashed && !s.StartsAt(hole.To):
		return CauseUnknown // The next run's first lines are lost, and so the close may be.
	case cause != CauseUnknown:
		return cause
	case s.declared && !s.StartsAt(hole.To), s.storeRanThrough(hole):
		return LinesLost
	}
	return CauseUnknown
}

// lastOutage returns the time after a source's last line, if others show that it was missed.
func (l *Log) lastOutage(s *Source, family Family) (o Outage, ok bool) {
	lived := s.Running(family).Bounds()
	o = Outage{Range: when.Range{From: lived.To, To: lived.To}, Source: s, Cause: s.endingAt(lived.To)}
	var all Ranges
	var next *Source // that took over, at begins
	var begins int64
	earliest := lived.To - copyTime
	if o.Cause == Stopped && s.declared {
		earliest = lived.To - longestDrain
	}
	for _, other := range l.AllSources {
		ran := other.Running(family)
		all = append(all, ran...)
		lives := ran.Bounds()
		after := lives.From >= lived.To-roundingSeconds
		overlaps := lives.From > lived.From+LongestMinute && lives.From >= earliest && (o.Cause == Stopped || lives.To > lived.To+LongestMinute)
		if s.Engine && other.Engine && len(ran) > 0 && lives.To > lived.To && (after || overlaps) && (next == nil || max(lives.From-lived.To, lived.To-lives.From) < max(begins-lived.To, lived.To-begins)) {
			next, begins = other, lives.From
		}
	}
	if all = Union(all); next != nil {
		switch o.To = max(o.From, begins); {
		case o.Cause == Stopped:
			return o, o.Seconds() > copyTime || o.Seconds()-all.Seconds(o.Range) > handover
		case o.Cause == Crashed, o.Seconds() > handover:
			return o, true
		}
	}
	if o.Cause == Crashed {
		o.Cause = CauseUnknown // Nothing shows that it does not still run.
	}
	o.To, o.Ongoing = all.Bounds().To, true
	return o, o.Seconds() > copyTime
}
