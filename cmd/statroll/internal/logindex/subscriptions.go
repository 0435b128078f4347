package logindex

import (
	"cmp"
	"slices"
	"sort"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// Several subscriptions of one run report the same events. This file chooses whose reports count.

// takes reports whether a report is the one to use for a stat in its time. With no stat, it
// answers for one that all the subscriptions have.
func (l *Log) takes(r *report, stat *Stat) bool {
	run := r.writer.of
	if len(run.subscriptions) == 1 {
		return true
	}
	var having uint64
	for i, s := range run.subscriptions {
		if stat == nil || slices.ContainsFunc(s.writers, func(w *writer) bool { return w.reported[stat] }) {
			having |= 1 << (i % 64)
		}
	}
	if run.choices == nil {
		run.choices = make(map[uint64]map[*report]bool)
	}
	if run.choices[having] == nil {
		run.choices[having] = run.choose(having, l.query.Window)
	}
	chosen := run.choices[having]
	if !r.isMixed() {
		return chosen[r]
	}
	return having == 0 || slices.ContainsFunc(r.interleaving.reports, func(other *report) bool {
		return other.writer.run == run.name && other.shape == r.shape && chosen[other]
	})
}

// candidates are reports of one subscription that are equally good.
type candidates struct {
	*subscription
	// penalty ranks what is wrong with them: rows are missing, or the period hides the minutes.
	penalty int
	reports []*report
}

// choose picks among some of the subscriptions, so that no time counts twice. It takes all
// that it can from the one that covers most, since periods need not end together.
func (r *run) choose(having uint64, only *logline.Window) map[*report]bool {
	chosen := make(map[*report]bool)
	for _, windows := range [][]logline.Window{{logline.Minute, logline.Period}, {logline.Hour}, {logline.Day}} {
		var all []candidates
		covered := make(map[int64]Ranges)
		for i, s := range r.subscriptions {
			var byPenalty [4][]*report
			for _, report := range s.reports {
				if w := report.shape.window; having&(1<<(i%64)) != 0 && slices.Contains(windows, w) && (only == nil || w == *only) {
					byPenalty[report.penalty()] = append(byPenalty[report.penalty()], report)
					covered[s.period] = append(covered[s.period], when.Range{From: report.from / 1e9, To: report.to / 1e9})
				}
			}
			for penalty, reports := range byPenalty {
				all = append(all, candidates{s, penalty, reports})
			}
		}
		seconds := make(map[int64]int64)
		for period, ranges := range covered {
			seconds[period] = Union(ranges).Seconds(when.Always())
		}
		slices.SortStableFunc(all, func(a, b candidates) int {
			return cmp.Or(a.penalty-b.penalty, cmp.Compare(seconds[b.period], seconds[a.period]), cmp.Compare(a.period, b.period), b.detail()-a.detail())
		})

		var taken []*report
		for _, c := range all {
			// A clock that was set back makes one subscription's windows overlap.
			before := slices.DeleteFunc(slices.Clone(taken), func(r *report) bool { return slices.Contains(c.writers, r.writer) })
			for _, report := range c.reports {
				next := sort.Search(len(before), func(i int) bool { return before[i].end() > report.from })
				if chosen[report] = next == len(before) || before[next].from >= report.end(); chosen[report] {
					taken = append(taken, report)
				}
			}
			slices.SortFunc(taken, func(a, b *report) int { return cmp.Compare(a.end(), b.end()) })
		}
	}
	return chosen
}

// end is just past all that the report holds. A close takes what came in its very instant.
func (r *report) end() int64 {
	if r.closed || r.from == r.to {
		return r.to + 1
	}
	return r.to
}

func (r *report) penalty() (penalty int) {
	if r.missing > 0 {
		penalty += 2
	}
	if r.shape.window <= logline.Period && r.shape.length > LongestMinute {
		penalty++
	}
	return penalty
}

// detail is higher for a subscription whose rows say more.
func (s *subscription) detail() (most int) {
	for _, w := range s.writers {
		most = max(most, w.detail)
	}
	return most
}

// What the rows of a writer may have, the most useful last.
const (
	hasAllFigures = 1 << iota
	hasHistograms
	hasAllKeys
)
