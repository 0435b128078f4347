package cli

import (
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/totals"
)

// minuteSums adds records up by clock minute. It keeps open the few minutes
// within which records may be out of order.
type minuteSums [4]struct {
	end int64
	sum totals.Sum
	any bool
}

// add calls done for a minute that can get no more.
func (m *minuteSums) add(r *logindex.Record, done func(end int64, total totals.Sum)) {
	end := r.Minute()
	slot := &m[end/60&3]
	if slot.any && slot.end != end {
		done(slot.end, slot.sum)
		slot.sum = totals.Sum{}
	}
	slot.end, slot.any = end, true
	slot.sum.AddLine(&r.Figures)
}

func (m *minuteSums) flush(done func(end int64, total totals.Sum)) {
	for _, slot := range m {
		if slot.any {
			done(slot.end, slot.sum)
		}
	}
}

// busiest finds the first minute with the largest sum.
type busiest struct {
	open  minuteSums
	end   int64
	sum   totals.Sum
	found bool
}

func (b *busiest) add(r *logindex.Record) { b.open.add(r, b.consider) }
func (b *busiest) finish()                { b.open.flush(b.consider) }

func (b *busiest) consider(end int64, total totals.Sum) {
	if c := total.Compare(b.sum); !b.found || c > 0 || c == 0 && end < b.end {
		b.end, b.sum, b.found = end, total, true
	}
}
