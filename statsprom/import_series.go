package statsprom

import (
	"math"

	dto "github.com/prometheus/client_model/go"

	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/statsset"
)

// importedSeries is one series of a family.
type importedSeries struct {
	// Most sources list their series in one order. So next is the series that followed in the
	// last reading, and id its labels as they came, which are quicker to compare than to look up.
	id    string
	next  *importedSeries
	shown bool
	baseline
}

// baseline is the last reading of a series.
type baseline struct {
	Key string
	// Reading is its number, or 0 if there was none. At is its time in seconds, and Run the process's.
	Reading, At, Run int64
	Total            total
	Edges            []edge
	// Step is the most that the series has gained from one reading to the next.
	Step float64
}

// total is a counter's value, or a count and a sum.
type total struct {
	Value, Count float64
	Created      int64 // in nanoseconds since 1970, or 0
}

// size returns the figure that never falls.
func (t total) size(kind dto.MetricType) float64 {
	if kind == counter {
		return t.Value
	}
	return t.Count
}

func (s *baseline) size(kind dto.MetricType) float64 { return s.Total.size(kind) }

func valueOf(m *dto.Metric) float64 {
	switch {
	case m.GetCounter() != nil:
		return m.Counter.GetValue()
	case m.GetGauge() != nil:
		return m.Gauge.GetValue()
	case m.GetUntyped() != nil:
		return m.Untyped.GetValue()
	}
	return math.NaN()
}

func totalOf(kind dto.MetricType, m *dto.Metric) (t total) {
	created := m.GetCounter().GetCreatedTimestamp()
	switch kind {
	case counter:
		t.Value = valueOf(m)
	case histogram:
		h := m.GetHistogram()
		t.Value, t.Count, created = h.GetSampleSum(), countOf(h), h.GetCreatedTimestamp()
	default:
		s := m.GetSummary()
		t.Value, t.Count, created = s.GetSampleSum(), float64(s.GetSampleCount()), s.GetCreatedTimestamp()
	}
	t.Created = created.GetSeconds()*1e9 + int64(created.GetNanos())
	return t
}

// seriesFor returns the series with these labels, which the reading has after previous.
func (im *importer) seriesFor(f *importedFamily, previous *importedSeries, labels []*dto.LabelPair) *importedSeries {
	const separator = 0xff // is not in UTF-8
	id := append(im.id[:0], separator)
	for _, l := range labels {
		id = append(append(append(append(id, l.GetName()...), separator), l.GetValue()...), separator)
	}
	if im.id = id; previous.next != nil && previous.next.id == string(id) {
		return previous.next
	}
	key := keyOf(labels)
	s := f.series[key]
	if s == nil {
		s = &importedSeries{baseline: baseline{Key: key}}
		f.series[key] = s
	}
	s.id, previous.next = string(id), s
	return s
}

// keyOf takes an empty label for none, as Prometheus does.
func keyOf(pairs []*dto.LabelPair) string {
	labels := make([]statsset.Label, 0, 16)
	for _, l := range pairs {
		if l.GetValue() != "" {
			labels = append(labels, statsset.Label{Name: l.GetName(), Value: l.GetValue()})
		}
	}
	return statsset.Key(labels...)
}

// round is one reading of one family.
type round struct {
	*importer
	f     *importedFamily
	at    int64
	since bridge.Since
	// unseenIsNew says that a series without a baseline has begun since the last reading.
	unseenIsNew bool
}

// maxCount keeps counts exact as floats, and their sums far within 64 bits.
const maxCount = 1 << 53

// record takes a series' reading. One that is no number counts as absent.
func (r *round) record(s *importedSeries, m *dto.Metric) {
	f := r.f
	if f.Type == gauge {
		level := valueOf(m)
		if !isFinite(level) {
			return
		}
		r.setLevel(s, level)
	} else {
		t := totalOf(f.Type, m)
		if size := t.size(f.Type); size < 0 || !isFinite(size) || t.Count > maxCount {
			return
		}
		if t != s.Total || s.Run != r.process.Run || s.Reading == 0 {
			r.addGain(s, t, m)
		}
	}
	if f.present++; !s.shown {
		s.shown, f.shown = true, f.shown+1
	}
	s.Reading, s.At, s.Run = r.reading, r.at, r.process.Run
}

func (r *round) setLevel(s *importedSeries, level float64) {
	switch {
	case level == 0 && s.Total.Value == 0 && s.shown: // the log passes over a 0 that is not written again
	case level == math.Trunc(level) && math.Abs(level) < 1<<63:
		r.f.gauge.Set(int64(level), s.Key)
	default:
		r.f.gauge.SetFloat(level, s.Key)
	}
	s.Total.Value = level
}

func (r *round) addGain(s *importedSeries, t total, m *dto.Metric) {
	kind, from, before := r.f.Type, s.Total, s.Edges
	counts := s.Reading > 0 && s.Reading >= r.resumed && r.since == bridge.SinceReading
	switch gain := t.size(kind) - from.size(kind); {
	case r.beganAgain(s, t):
		from, before = total{}, nil
		counts = r.since == bridge.SinceReading || r.since == bridge.SinceRestart && !r.process.Relays
	case gain < 0:
		r.fault(r.f.Name, "fell")
		counts = false
	case gain == 0 && kind == histogram && counts:
		return // some clients add to the sum before they count
	case counts:
		s.Step = max(s.Step, gain)
	}

	set, key := (*bridge.Set)(r.f.set), []string{s.Key}
	if kind == histogram {
		r.edges = appendEdges(r.edges[:0], m.GetHistogram(), t.Count)
		if counts {
			r.buckets = appendGains(r.buckets[:0], before, r.edges, t.Count-from.Count)
			set.ObserveBuckets(r.buckets, sumOf(r.buckets, t.Value-from.Value), key)
		}
		s.Edges = append(s.Edges[:0], r.edges...)
	} else if times := int64(t.Count - from.Count); counts && isFinite(t.Value-from.Value) {
		set.AddGain(from.Value, t.Value, times, key)
	} else if counts {
		set.AddGain(0, 0, times, key)
	}
	s.Total = t
}

// beganAgain reports whether a series has counted from zero since its last reading.
func (r *round) beganAgain(s *importedSeries, t total) bool {
	kind := r.f.Type
	switch {
	case s.Reading == 0:
		return r.unseenIsNew
	case s.Total.Created != 0 && t.Created != 0:
		return s.Total.Created != t.Created
	case s.Run != r.process.Run:
		return !r.process.Relays || !s.goesOn(kind, t)
	}
	return s.Reading < r.reading-1 && t.size(kind) < s.size(kind) // it was removed, and is back
}

// goesOn reports whether a total is at most a tenth above the baseline.
func (s *baseline) goesOn(kind dto.MetricType, t total) bool {
	gain := t.size(kind) - s.size(kind)
	return gain >= 0 && gain <= s.size(kind)/10
}

// outlived reports whether a total is surely older than the process that has just started. That
// would otherwise have done the work of a hundred readings in one, and then stopped right there.
func (s *baseline) outlived(kind dto.MetricType, t total) bool {
	return s.goesOn(kind, t) && s.Step > 0 && s.size(kind) > 100*s.Step && t.Created == s.Total.Created
}
