package episode

import (
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// The first baseline is the level that fills most of the warm-up. If that level is the
// unusual one, the usual minutes before it are found as an excursion. This file turns
// such a finding around, once the rest of the log shows more.

func (b *baseline) opensWith(e *excursion) bool { return e.From <= b.first+calmMinutes*60 }

// keep adds an excursion to those found. If a long one filled most of the warm-up,
// it was taken for the baseline. That shows when the level from before it comes
// back to stay: then the time between was the excursion.
func (b *baseline) keep(e *excursion) {
	if n := len(b.found); n > 0 {
		start := b.found[n-1]
		stays := e.settled || e.ongoing && (e.Seconds() > warmUp*60 || b.change != nil && e.minutes >= opening && alike(start.mean(), e.mean()))
		if stays && b.opensWith(start) && start.up == e.up && e.From-start.To < settleAfter {
			minutes := float64(e.From-start.To) / 60
			b.found[n-1] = &excursion{
				Range: when.Range{From: start.To, To: e.From}, up: !e.up, baseline: start.mean(), recent: start.baseline,
				tally: tally{sum: start.baseline * minutes, weight: minutes},
			}
			b.change = nil
			return
		}
	}
	b.found = append(b.found, e)
}

// beginChange starts to follow the time after an excursion, if the log begins with it
// and it is long enough to have been the usual level.
func (b *baseline) beginChange(e *excursion) {
	if b.measure == rate && b.fromStart && b.found[0] == e && b.opensWith(e) && e.minutes >= opening && e.calm.minutes > 0 {
		b.change = &excursion{
			Range: when.Range{From: e.To, To: e.To + int64(e.calm.minutes)*60},
			up:    !e.up, ongoing: true, baseline: e.mean(), tally: e.calm,
		}
	}
}

func (e *excursion) isOpen() bool { return e != nil && e.ongoing }

// followChange adds a sample to the change, which settles as any excursion does.
func (b *baseline) followChange(s sample) {
	if e := b.change; e.isOpen() {
		e.add(b.tally(s))
		if e.To = s.end(); e.Seconds() >= settleAfter && b.level > b.least {
			e.ongoing, e.settled = false, true
		}
	}
}

// lastingChange returns what to report in place of the excursion with which the log
// begins, or nil. Nothing shows that a level which never comes back was unusual: all
// that the log shows is that the rate changed and stayed so.
func (b *baseline) lastingChange() *excursion {
	e := b.change
	if e == nil || slices.ContainsFunc(b.found[1:], func(later *excursion) bool { return later.up != e.up && alike(later.mean(), e.baseline) }) {
		return nil
	}
	return e
}
