package core

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
)

// A read since start with Starts is for cumulative series, whose increases must add up to what
// was recorded. An evicted key's total cannot simply move to its folded row, since a reader
// may have counted some of it. Nor can it vanish, since a reader may have missed the rest.
// So it moves only if no such read has had the key. Otherwise the key keeps a row of its own
// for a while, and if it comes back by then, it goes on from there.

const (
	// seriesLinger is how many seconds after its last write an evicted key has a row.
	seriesLinger = 15 * 60
	// minLingering is how many evicted keys may have rows, unless the set's places are more.
	minLingering = 1000
)

// evictedSeries is what a set keeps for cumulative series. The history lock guards it.
type evictedSeries[B any] struct {
	lastRead atomic.Pointer[seriesRead[B]] // stored under the read lock

	lingering map[string]lingeringKey
	evictions uint64 // that have put a key there
}

type seriesRead[B any] struct {
	keys entryList[B]
	age  uint32
}

type lingeringKey struct {
	total            cell.Delta
	born, lastActive uint32
	eviction         uint64
}

// lingeringRow is a lingeringKey as a read has it.
type lingeringRow struct {
	Row
	born uint32
}

func (l entryList[B]) find(key string) *entry[B] {
	if i, found := slices.BinarySearchFunc(l, key, func(e *entry[B], key string) int { return strings.Compare(e.Text(), key) }); found {
		return l[i]
	}
	return nil
}

// endSeries settles the total of a key that was evicted into row, with last still in its cell.
func (w *windowed[B]) endSeries(e *entry[B], last cell.Delta, row *foldedRow[B]) {
	s, age := &w.series, w.age()
	key, returned := s.lingering[e.Text()]
	delete(s.lingering, e.Text())
	if key.lastActive = e.lastActive; e.born == 0 || !last.Empty() {
		key.lastActive = age
	}
	quiet, read := age-min(age, key.lastActive), s.lastRead.Load()
	// Whoever sets IdleAfter wants the series to end, which it can once it has been read in full.
	idle := w.spec.IdleAfter > 0 && quiet >= max(seconds(w.spec.IdleAfter), 60)
	if quiet >= seriesLinger || idle && read != nil && read.age > key.lastActive {
		return
	}
	key.total.Add(w.delta(e, &timeline.View{Window: timeline.SinceStart, Slots: timeline.Total, Live: true, Histogram: true, Series: true}))
	key.total.Add(last)
	if !returned && (read == nil || read.keys.find(e.Text()) != e) {
		row.unread.Add(key.total)
		return
	}
	if s.lingering == nil {
		s.lingering = map[string]lingeringKey{}
	}
	s.evictions++
	key.born, key.eviction = cmp.Or(key.born, e.born), s.evictions
	s.lingering[e.Text()] = key
}

func (w *windowed[B]) maxLingering() int { return max(minLingering, w.spec.MaxKeys+w.spec.HotKeys) }

// trimSeries ends the rows that have lingered long enough, and the oldest of those past the bound.
// Keys that are back stay.
func (w *windowed[B]) trimSeries() {
	s, age := &w.series, w.age()
	gone := slices.DeleteFunc(slices.Collect(maps.Keys(s.lingering)), func(key string) bool { return entryList[B](w.order).find(key) != nil })
	slices.SortFunc(gone, func(a, b string) int { return cmp.Compare(s.lingering[b].eviction, s.lingering[a].eviction) })
	for i, key := range gone {
		if i >= w.maxLingering() || age-min(age, s.lingering[key].lastActive) >= seriesLinger {
			delete(s.lingering, key)
		}
	}
	if len(s.lingering) == 0 {
		s.lingering = nil
	}
}

// readSeries notes a read for cumulative series, and returns the evicted keys' rows.
func (w *windowed[B]) readSeries(v *timeline.View) (rows []lingeringRow) {
	w.series.lastRead.Store(&seriesRead[B]{w.order, w.age()})
	for text, key := range w.series.lingering {
		rows = append(rows, lingeringRow{Row{text, w.summarise(key.total, v)}, key.born})
	}
	return rows
}

func (*gauges) readSeries(*timeline.View) []lingeringRow { return nil }

// addLingering adds evicted keys' rows to those of a stat that has Starts.
func (s *Stat) addLingering(lingering []lingeringRow) {
	slices.SortFunc(lingering, func(a, b lingeringRow) int { return strings.Compare(a.Key, b.Key) })
	n, i := len(s.Rows)+len(lingering), 0
	rows, starts := make([]Row, 0, n), make([]time.Time, 0, n)
	for _, row := range lingering {
		for ; i < len(s.Rows) && s.Rows[i].Key < row.Key; i++ {
			rows, starts = append(rows, s.Rows[i]), append(starts, s.Starts[i])
		}
		if i < len(s.Rows) && s.Rows[i].Key == row.Key {
			row.Summary = summary.Merge(row.Summary, s.Rows[i].Summary)
			i++
		}
		rows, starts = append(rows, row.Row), append(starts, time.Unix(int64(row.born), 0))
	}
	s.Rows, s.Starts = append(rows, s.Rows[i:]...), append(starts, s.Starts[i:]...)
	s.Keys = keysOf(rowSlice(s.Rows))
}
