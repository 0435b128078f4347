package statsotel

import (
	"maps"

	"go.opentelemetry.io/otel/attribute"

	"github.com/statroll/statroll/internal/baselines"
	"github.com/statroll/statroll/internal/bridge"
)

// totals turns the running totals that one callback observes of a counter into what they
// gain, which is what the counter's set records.
type totals struct {
	*observable
	marks map[attribute.Distinct]mark
	// A total may have been running for longer than this process. So the callback's first
	// are only noted, and a later one counts whole, unless it may be one that was forgotten.
	begun, forgotSome bool
}

// mark is a total's last reading, and the one before if it has just fallen from there.
type mark struct{ last, before amount }

// maxAbsentTotals is how many totals that a callback no longer observes are remembered.
const maxAbsentTotals = 100_000

// count records the gains of one call. One that is not complete has failed, so a total
// that is the sum of several observations may lack some.
func (t *totals) count(list *observations, complete bool) {
	for i, r := range list.readings {
		m, known := t.marks[list.hashes[i]]
		var gain amount
		switch {
		case !known && t.begun && !t.forgotSome && !r.below(amount{}):
			gain = r.amount
		case !known:
			bridge.Shared[baselines.Totals](t.meter.p.m).Note(t.table, t.maxKeys, r.key, float64(r.whole)+r.float)
		case complete && !t.begun:
		case r.below(m.last) && !complete, r.amount == m.last:
			continue
		case r.below(m.last):
			t.marks[list.hashes[i]] = mark{r.amount, m.before}
			continue
		case r.below(m.before): // its source has shrunk or restarted, and counts on from there
			gain = r.minus(m.last)
		default: // if it had fallen, that was only a dip
			gain = r.minus(m.before)
		}
		t.marks[list.hashes[i]] = mark{r.amount, r.amount}
		t.writeAmount(r.key, gain)
	}
	t.begun = t.begun || complete
	if len(t.marks)-len(list.readings) > maxAbsentTotals {
		t.forgotSome = true
		maps.DeleteFunc(t.marks, func(hash attribute.Distinct, _ mark) bool {
			_, observed := list.index[hash]
			return !observed
		})
	}
}
