package core

import (
	"slices"
	"time"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/wire"
)

// saveMinutes writes up to so many of the newest kept minutes. Most follow each other and last a minute, and
// their times are written so that those take a byte each.
func (s *Set) saveMinutes(w *wire.Writer, most int) {
	s.base.historyMu.RLock()
	minutes := s.base.minutes
	s.base.historyMu.RUnlock()
	for len(minutes) > 0 && minutes[0].down() {
		minutes = minutes[1:]
	}
	minutes = minutes[max(len(minutes)-most, 0):]
	w.Len(len(minutes))
	var end int64
	for _, m := range minutes {
		w.Int(m.start - end)
		w.Int(m.end - m.start - int64(time.Minute))
		w.Int(int64(m.elapsed - time.Minute))
		w.Len(m.length)
		m.total.Encode(w)
		w.Len(len(m.rows))
		previous := ""
		for _, row := range m.rows {
			w.Sorted(row.Key, previous)
			row.Encode(w)
			w.Rotate()
			previous = row.Key
		}
		end = m.end
	}
}

func (s *Set) restoreFigures(r *wire.Reader, elapsed time.Duration) summary.Summary {
	return summary.Decode(r, s.spec.Kind, s.spec.Decimals, len(s.spec.Buckets), elapsed)
}

// restoreMinutes adds to the kept minutes. A key is in most of its set's minutes, which
// share its text through texts, so that it is checked once.
func (s *Set) restoreMinutes(r *wire.Reader, texts map[string]string) {
	const longest = 18 * 365 * 24 * time.Hour // that a summary has room for
	var end int64
	var key []byte
	for left := r.Len(); left > 0 && r.Err() == nil; left-- {
		m := keptMinute{start: end + r.Int()}
		m.end, m.elapsed = m.start+r.Int()+int64(time.Minute), time.Duration(r.Int())+time.Minute
		length := r.Uint()
		r.Check(m.end > -4e18 && m.end < 7e18 && m.elapsed >= 0 && m.elapsed < longest && length < 1<<24, "a minute is out of range")
		m.length, m.total = int(length), s.restoreFigures(r, m.elapsed)
		key = key[:0]
		for left := r.Len(); left > 0 && r.Err() == nil; left-- {
			key = r.Sorted(key)
			text, known := texts[string(key)]
			if !known {
				text = string(key)
				texts[text] = text
				r.Check(len(text) <= 4*maxStoredLabels && s.spec.IsKey(text), "a minute's key does not fit its set")
			}
			r.Check(len(m.rows) == 0 || m.rows[len(m.rows)-1].Key < text, "a minute's key is out of order")
			m.rows = append(m.rows, Row{text, s.restoreFigures(r, m.elapsed)})
		}
		s.base.minutes, end = append(s.base.minutes, m), m.end
	}
}

// redeclareMinutes fits the restored minutes to the set that takes them over. Figures whose
// keys were not kept, or had other labels, go to the overflow row. The caller holds the history lock.
func (s *Set) redeclareMinutes(old *Spec) {
	rebucket := func(figures summary.Summary) summary.Summary {
		if figures.Kind() == 0 || slices.Equal(old.Buckets, s.spec.Buckets) {
			return figures
		}
		d := cell.Delta{Times: figures.Times(), Float: figures.Value(), Histogram: figures.Histogram().Rebucket(s.spec.Buckets)}
		return summary.OfDistribution(d, figures.Elapsed())
	}
	sameKeys := slices.Equal(old.Labels, s.spec.Labels) && old.OpenLabels == s.spec.OpenLabels
	minutes := slices.Clone(s.base.minutes)
	for i := range minutes {
		m := &minutes[i]
		m.total, m.rows = rebucket(m.total), slices.Clone(m.rows)
		for j, row := range m.rows {
			m.rows[j].Summary = rebucket(row.Summary)
		}
		if !sameKeys || s.spec.KeepMinutes == 0 {
			m.rows = nil
		}
		if len(m.rows) == 0 && s.spec.KeepMinutes > 0 && m.total.Kind() != 0 && !m.total.Empty() {
			m.rows = []Row{{keytext.Overflow, m.total}}
		}
	}
	s.setMinutes(minutes)
}
