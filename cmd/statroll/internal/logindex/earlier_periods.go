package logindex

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// Periods that have no header do not name their subscription.
// A start or a close cuts the periods of all subscriptions short, so that neither their
// lengths nor their stamps show which is the finer. Their number and their spans do.

// periodID names a partial period of a file.
type periodID struct {
	file    *fileInfo
	family  Family
	touches when.Range
	span    float64
}

// period is a window of a subscription.
type period struct {
	periodID
	end     int64
	partial bool
	seconds float64
}

// slack is how far seconds may be from the time that the period took.
func (p period) slack() float64 {
	switch {
	case !p.partial:
		return 1
	case p.seconds == math.Trunc(p.seconds):
		return 0.5 // Text rounds.
	}
	return 0.01
}

// periods are those of one file and family, in order.
type periods []period

// findDivided returns the partial periods that another file of the source has in parts.
func (l *Log) findDivided(s *Source) map[periodID]bool {
	divided := make(map[periodID]bool)
	for family := range families {
		files := l.periodsByFile(s, family)
		for _, own := range files {
			for _, p := range own {
				if !p.partial {
					continue
				}
				for _, other := range files {
					if other.divide(p, own) {
						divided[p.periodID] = true
					}
				}
			}
		}
	}
	return divided
}

func (l *Log) periodsByFile(s *Source, family Family) map[*fileInfo]periods {
	files, heartbeats, added := make(map[*fileInfo]periods), make(map[periodID]int), make(map[periodID]int)
	for _, r := range s.stretches {
		for _, p := range r.segments {
			if p.family != family || p.shape.window != logline.Period || p.report != nil {
				continue
			}
			id := periodID{r.file, family, r.covers(&p), p.shape.span}
			// Each kind of stat in a period has a segment of its own.
			heartbeats[id] += p.heartbeats
			n := 1
			if p.shape.subSecond() {
				n = min(max(1, heartbeats[id]), maxPerStamp)
			}
			for ; added[id] < n; added[id]++ {
				files[r.file] = append(files[r.file], period{id, r.instant(p.last), p.shape.partial, p.shape.seconds()})
			}
		}
	}
	for _, ps := range files {
		slices.SortStableFunc(ps, func(a, b period) int { return cmp.Compare(a.end, b.end) })
	}
	return files
}

// ending returns the periods whose stamps are from first to last.
func (ps periods) ending(first, last int64) periods {
	ps = ps[sort.Search(len(ps), func(i int) bool { return ps[i].end >= first }):]
	return ps[:sort.Search(len(ps), func(i int) bool { return ps[i].end > last })]
}

// divide reports whether several neighbours add up to whole, one of own, and end with it.
func (ps periods) divide(whole period, own periods) bool {
	ps = ps.ending(whole.touches.From-1, whole.end)
	for last := len(ps) - 1; last > 0 && ps[last].end == whole.end && len(ps)-last <= maxPerStamp; last-- {
		sum := ps[last].seconds
		for _, p := range slices.Backward(ps[:last]) {
			sum += p.seconds
			slack := whole.slack() + p.slack() + ps[last].slack()
			if sum > whole.seconds+slack {
				break
			}
			// In a copy, a period and a brief one after it may pass for parts of the first.
			if sum >= whole.seconds-slack && len(ps.ending(p.end, whole.end)) > len(own.ending(p.end, whole.end)) {
				return true
			}
		}
	}
	return false
}

func (r *stretch) isDivided(family Family, s shape, touches when.Range) bool {
	return s.window == logline.Period && r.source.divided[periodID{r.file, family, touches, s.span}]
}

// mayOverlap reports whether a row and one before it under its stamp are partial periods
// from two files. Text does not always show that brief periods are parts of another.
func (s *stampRows) mayOverlap(h *pendingRow) bool {
	if h.earlier == 0 || h.report != nil && s.rows[h.earlier-1].report != nil || h.Window != logline.Period || h.Has&logline.HasSpan == 0 {
		return false
	}
	before := &s.rows[h.earlier-1]
	return before.stretch.file != h.stretch.file && before.Window == logline.Period && before.Has&logline.HasSpan != 0
}
