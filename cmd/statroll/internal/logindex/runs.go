package logindex

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// run is one run of the engine, from its start to its close or crash.
type run struct {
	name    string
	writers []*writer
	// lived reaches over its reports.
	lived when.Range
	// subscriptions each report all that the run recorded, of the stats that they take.
	subscriptions []*subscription
	// first and last are the earliest and the closing or latest of its minutes and periods, or nil.
	first, last *report
	// fromStart says that the log has its first minute or period.
	fromStart bool
	// choices has, for each set of subscriptions that a stat is in, the reports to use.
	choices map[uint64]map[*report]bool
}

// subscription is the reports that one of a run's consumers got, in any number of files.
type subscription struct {
	writers []*writer
	period  int64
	// reports are in order of time.
	reports []*report
}

// gatherRuns returns the runs that writers name, in order of their starts.
func gatherRuns(writers []*writer) []*run {
	byName := make(map[string]*run)
	for _, w := range writers {
		if w.run == "" {
			continue
		}
		if byName[w.run] == nil {
			byName[w.run] = &run{name: w.run}
		}
		byName[w.run].add(w)
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *run) int {
		return cmp.Or(cmp.Compare(a.lived.From, b.lived.From), strings.Compare(a.name, b.name))
	})
}

func (r *run) add(w *writer) {
	r.writers, w.of = append(r.writers, w), r
	at := slices.IndexFunc(r.subscriptions, func(s *subscription) bool {
		return s.period == w.period && s.writers[0].subscription == w.subscription
	})
	if at < 0 {
		at, r.subscriptions = len(r.subscriptions), append(r.subscriptions, &subscription{period: w.period})
	}
	s := r.subscriptions[at]
	s.writers, s.reports = append(s.writers, w), append(s.reports, w.reports...)
	for _, report := range w.reports {
		covers := report.covers()
		if report.shape.window >= logline.Hour {
			// Earlier runs may have had a part in it, or all.
			if covers.From = covers.To - 1; report.replayed {
				continue
			}
		} else {
			if r.first == nil || report.from < r.first.from {
				r.first = report
			}
			if r.last == nil || report.closed || !r.last.closed && report.to > r.last.to {
				r.last = report
			}
		}
		if r.fromStart = r.fromStart || report.seq == 1; r.lived.Empty() {
			r.lived = covers
		}
		r.lived = when.Range{From: min(r.lived.From, covers.From), To: max(r.lived.To, covers.To)}
	}
}

// gatherCopies moves the writers of a run that is in several sources to the one that has
// most of it, since the others have copies. Those that a collector gives the names of
// different hosts stay apart.
func (l *Log) gatherCopies() {
	homes := make(map[string]*writer)
	for _, s := range l.Sources {
		for _, w := range s.writers {
			if home := homes[w.run]; w.run != "" && (home == nil || len(w.reports) > len(home.reports)) {
				homes[w.run] = w
			}
		}
	}
	for _, s := range l.Sources {
		s.writers = slices.DeleteFunc(s.writers, func(w *writer) bool {
			home := homes[w.run]
			if home == nil || home.in == s || home.origin != w.origin && home.origin != "" && w.origin != "" {
				return false
			}
			home.in.writers, w.in = append(home.in.writers, w), home.in
			return true
		})
	}
	l.Sources = slices.DeleteFunc(l.Sources, func(s *Source) bool { return len(s.writers) == 0 })
}

// leastOverlap is how many seconds two runs must share to be different servers. One that
// only drains while the next starts also shares less than half its life.
const leastOverlap = 45

// splitByRuns makes several sources of one in which runs went on side by side.
func splitByRuns(s *Source) []*Source {
	type server struct {
		*Source
		stem        string
		first, last *run
	}
	runs := gatherRuns(s.writers)
	place := func(byStem bool) (servers []*server) {
		for _, r := range runs {
			stem := slices.MinFunc(r.writers, func(a, b *writer) int { return strings.Compare(a.stem, b.stem) }).stem
			var best *server
			for _, l := range servers {
				shared := l.last.lived.Clip(r.lived).Seconds()
				beside := shared >= leastOverlap && 2*shared > min(l.last.lived.Seconds(), r.lived.Seconds())
				if !beside && (!byStem || l.stem == stem) && (best == nil || l.last.lived.To > best.last.lived.To) {
					best = l
				}
			}
			if best == nil {
				best = &server{Source: new(Source), stem: stem, first: r, last: r}
				servers = append(servers, best)
			}
			if best.writers = append(best.writers, r.writers...); r.lived.To > best.last.lived.To {
				best.last = r
			}
		}
		return servers
	}
	if len(place(false)) <= 1 {
		return []*Source{s}
	}

	servers, stems := place(true), make(map[string]int)
	for _, l := range servers {
		stems[l.stem]++
	}
	for _, w := range s.writers {
		if w.run == "" {
			l := servers[max(0, slices.IndexFunc(servers, func(l *server) bool { return l.stem == w.stem }))]
			l.writers = append(l.writers, w)
		}
	}
	var parts []*Source
	for _, l := range servers {
		if l.Name = s.partName(l.stem); stems[l.stem] > 1 {
			l.Name += " run=" + l.first.name
		}
		l.ownName, parts = true, append(parts, l.Source)
	}
	return parts
}

// readRuns works out what the headers of a source say of it.
func (s *Source) readRuns() {
	runs := gatherRuns(s.writers)
	for _, r := range runs {
		for _, sub := range r.subscriptions {
			for _, report := range sub.reports {
				if report.seq == 1 {
					s.starts = append(s.starts, report.covers().From)
				}
			}
			sub.countMissing()
			for _, report := range sub.reports {
				if report.missing > 0 {
					s.short = append(s.short, report)
				}
			}
		}
		if r.last == nil {
			continue
		}
		end := ending{at: r.last.stamp.Instant(), cause: Crashed}
		if r.last.closed {
			end.cause = Stopped
			end.overlapped = slices.ContainsFunc(runs, func(next *run) bool {
				return next.last != nil && next.first.from < r.last.to && r.last.to < next.last.to
			})
		}
		s.declared, s.endings = true, append(s.endings, end)
	}
	s.short = slices.CompactFunc(s.short, (*report).isSame)
}

func (r *report) isSame(other *report) bool {
	return r.writer.of == other.writer.of && r.writer.subscription == other.writer.subscription && r.to == other.to && r.seq == other.seq && r.shape == other.shape
}

// countMissing sets each report's missing. A report may go on in the next file, and any
// part of it may have copies.
func (s *subscription) countMissing() {
	for _, r := range s.reports {
		if r.interleaving != nil && r.interleaving.unseen <= 0 {
			r.seen = r.rows
		}
	}
	s.reports = slices.DeleteFunc(s.reports, (*report).isAbsent)
	slices.SortStableFunc(s.reports, func(a, b *report) int {
		return cmp.Or(cmp.Compare(a.to, b.to), cmp.Compare(a.shape.window, b.shape.window), cmp.Compare(a.seq, b.seq))
	})
	for left := s.reports; len(left) > 0; {
		var n int
		var begun, continued, rows int64
		for ; n < len(left) && left[n].isSame(left[0]); n++ {
			if rows = max(rows, left[n].rows); left[n].continued {
				continued += left[n].seen
			} else {
				begun = max(begun, left[n].seen)
			}
		}
		for _, r := range left[:n] {
			r.missing = max(0, rows-begun-continued)
		}
		left = left[n:]
	}
}
