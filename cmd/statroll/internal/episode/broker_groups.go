package episode

import (
	"math"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
	"github.com/statroll/statroll/internal/keytext"
)

const (
	// A stall takes so many minutes with writes, and so many messages.
	leastStall, leastStalled = 3, 30
	// Falling behind takes so many minutes, and so many messages.
	leastBehind, leastShortfall = 5, 60
	// keptUpMinutes is for how long a group must not lose ground to have recovered.
	keptUpMinutes = 10
)

// flows sets each group's reads against the writes to its topic.
type flows struct {
	// topics holds the series of writes, by the topic without escapes.
	topics   map[string]*logindex.Series
	bySeries map[*logindex.Series]*flow
	all      []*flow
}

// flow is one group on one topic, with a reader for each source.
type flow struct{ readers []*reader }

type reader struct {
	reads, writes *logindex.Track
	// master is true once the topic was written on this source. Reads on any
	// other may be those of a master that have moved to its replica.
	master bool
	// read and written are of the latest minute in which both were known.
	read, written float64
	known         bool

	stall, behind shortfall
	// cusum adds up the shortfall, less an allowance for noise, since behind
	// began. It reached its peak where behind ends.
	cusum, peak float64
	sincePeak   shortfall
	// noise is the standard deviation of written less read, from its steps.
	noise, lastShort float64
	steps            int

	stalls, found []*Episode
}

// shortfall adds up minutes of a reader.
type shortfall struct {
	when.Range
	read, written float64
	// minutes counts those with writes, and short those with fewer reads.
	minutes, short int
}

func (s *shortfall) add(more shortfall) {
	if s.minutes == 0 {
		s.From = more.From
	}
	s.To, s.read, s.written, s.minutes, s.short = more.To, s.read+more.read, s.written+more.written, s.minutes+more.minutes, s.short+more.short
}

func newFlows(log *logindex.Log) flows {
	fs := flows{topics: make(map[string]*logindex.Series), bySeries: make(map[*logindex.Series]*flow)}
	if puts := log.Stat(catalog.Puts); puts != nil && puts.Selected {
		for _, key := range puts.Keys() {
			fs.topics[keytext.Unescape(key)] = puts.Series(key)
		}
	}
	return fs
}

// add follows a track, and returns false unless it is of reads from a topic that the log has writes to.
func (fs *flows) add(t *logindex.Track, m *logindex.Minutes) bool {
	if t.Series.Stat.Name != catalog.Gets {
		return false
	}
	topic, ok := t.Series.Stat.Label(t.Series.Key, "topic")
	writes := fs.topics[keytext.Unescape(topic)]
	if !ok || writes == nil {
		return false
	}
	f := fs.bySeries[t.Series]
	if f == nil {
		f = new(flow)
		fs.bySeries[t.Series], fs.all = f, append(fs.all, f)
	}
	f.readers = append(f.readers, &reader{reads: t, writes: m.Track(t.From.Source, writes)})
	return true
}

func (fs *flows) minute(m *logindex.Minutes) {
	for _, f := range fs.all {
		f.minute(m)
	}
}

func (f *flow) minute(m *logindex.Minutes) {
	var elsewhere, unread float64
	unknown := false
	for _, r := range f.readers {
		reads, _, readsKnown := m.Read(r.reads)
		writes, _, writesKnown := m.Read(r.writes)
		r.master, r.known = r.master || writes.Total() > 0, readsKnown && writesKnown
		switch {
		case !r.master && readsKnown:
			r.read, elsewhere = reads.Total(), elsewhere+reads.Total()
		case !r.master:
			unknown = unknown || r.read > 0
		case r.known:
			r.read, r.written = reads.Total(), writes.Total()
			unread += max(0, r.written-r.read)
		}
	}
	for _, r := range f.readers {
		if r.master && r.known && !unknown {
			// No line says whose replica a source is, so each master gets its share.
			if elsewhere > 0 && r.written > r.read {
				r.read += elsewhere * (r.written - r.read) / unread
			}
			r.add(m.End)
		}
	}
}

func (r *reader) add(end int64) {
	minute := shortfall{Range: when.Range{From: end - 60, To: end}, read: r.read, written: r.written}
	if r.written > 0 {
		minute.minutes = 1
	}
	if r.read < r.written {
		minute.short = 1
	}
	if r.read == 0 {
		r.stall.add(minute)
		return
	}
	if r.stall.minutes > 0 {
		r.endStall(false)
	}
	r.learnNoise()
	r.track(minute)
}

// endStall reports the minutes with no reads or, if they were few, counts them
// towards falling behind.
func (r *reader) endStall(ongoing bool) {
	stall := r.stall
	if r.stall = (shortfall{}); stall.minutes < leastStall || stall.written < leastStalled {
		r.track(stall)
		return
	}
	r.endBehind(false)
	r.stalls = append(r.stalls, r.episode(Stall, stall, ongoing))
}

// learnNoise goes by steps from minute to minute, which a steady shortfall leaves
// as they are. The large step at its start or end is cut down.
func (r *reader) learnNoise() {
	short := r.written - r.read
	limit := r.written / 2
	if r.steps >= leastSamples {
		limit = max(4*r.noise, r.written/20)
	}
	if r.steps > 0 {
		const deviations = 0.89 // Standard ones in a mean absolute step.
		r.noise += (deviations*min(math.Abs(short-r.lastShort), limit) - r.noise) / float64(min(r.steps, 3*smoothing))
	}
	r.lastShort, r.steps = short, r.steps+1
}

// track is a CUSUM chart of written less read.
func (r *reader) track(minute shortfall) {
	allowance := min(max(r.noise, 0.02*minute.written), 0.15*minute.written)
	r.cusum += minute.written - minute.read - allowance
	if r.sincePeak.add(minute); r.cusum > r.peak {
		r.behind.add(r.sincePeak)
		r.peak, r.sincePeak = r.cusum, shortfall{}
	} else if r.cusum <= 0 || r.sincePeak.minutes >= keptUpMinutes {
		r.endBehind(false)
	}
}

func (r *reader) endBehind(atEnd bool) {
	b := r.behind
	if b.minutes >= leastBehind {
		// The noise of a few steps may well be too low.
		noise := r.noise * (1 + smoothing/float64(max(1, r.steps)))
		short, chance := b.written-b.read, math.Sqrt(max(b.written, float64(b.minutes)*noise*noise))
		// A reader that only lags falls short in the first minute of a burst alone.
		if short >= leastShortfall && short >= (significant-2)*chance && b.short >= leastBehind && 3*b.short >= 2*b.minutes {
			r.found = append(r.found, r.episode(FallingBehind, b, atEnd && r.sincePeak.minutes == 0))
		}
	}
	r.behind, r.sincePeak, r.cusum, r.peak = shortfall{}, shortfall{}, 0, 0
}

func (r *reader) episode(kind Kind, s shortfall, ongoing bool) *Episode {
	e, seconds := newTrackEpisode(kind, r.reads, s.Range), 60*float64(s.minutes)
	e.Ongoing, e.Level, e.Baseline, e.Size = ongoing, s.read/seconds, s.written/seconds, s.written-s.read
	return e
}

func (fs *flows) episodes() (found []*Episode) {
	for _, f := range fs.all {
		for _, r := range f.readers {
			if r.stall.minutes > 0 {
				r.endStall(true)
			}
			r.endBehind(true)
			found = append(append(found, withoutUsualBursts(r.stalls)...), r.found...)
		}
	}
	return found
}

// IsOfGroup reports whether an episode is that of a group which did not keep up.
func (e *Episode) IsOfGroup() bool { return e.Kind == Stall || e.Kind == FallingBehind }

// joinGroups makes one episode of a group's troubles on several topics.
func joinGroups(all []*Episode) []*Episode {
	return join(all, func(e *Episode) (identity, bool) {
		id := e.identity()
		group, _ := e.Stat.Label(e.Key, "group")
		id.key = "*@" + group
		return id, e.IsOfGroup()
	}, func(together []*Episode) bool { return len(together) >= someKeys })
}

// brokerExplains knows that slow puts slow a broker's timings, and that groups fall
// behind a spike of writes.
func brokerExplains(cause, e *Episode) bool {
	if cause.IsOfStore() {
		return e.Kind == Slow && (e.Stat.Name == "TOPIC_PUT_LATENCY" || e.Stat.Name == "GROUP_GET_LATENCY")
	}
	return cause.Kind == Spike && e.Kind == FallingBehind && cause.Stat.Name == catalog.Puts &&
		e.From >= cause.From-leeway(cause) && (cause.Key == "" || related(cause, e) || len(e.Series) > 1)
}
