// Package baselines holds the totals that observed counters had when they were first read. A
// counter's set has only what they gained since, so that its lines add up, but a cumulative
// export shows them as they were observed.
package baselines

import (
	"math"
	"sync"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// Totals is the baselines of one manager's sets. Its zero value is ready, and safe for concurrent use.
type Totals struct {
	mu   sync.Mutex
	sets map[*statsset.Table]map[string]float64
}

// Note keeps the baseline of a key that is about to be created. For one that the set already has
// it does nothing, since that series would jump, and nor does it past the set's cap.
func (t *Totals) Note(set *statsset.Table, maxKeys int, key string, total float64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !(total > 0) || math.IsInf(total, 0) || set.Has(key) || maxKeys > 0 && len(t.sets[set]) >= maxKeys {
		return
	}
	if t.sets == nil {
		t.sets = map[*statsset.Table]map[string]float64{}
	}
	if t.sets[set] == nil {
		t.sets[set] = map[string]float64{}
	}
	t.sets[set][key] = total
}

// AddTo adds a set's baselines to the caller's own rows of it, which are since start.
func (t *Totals) AddTo(set *statsset.Table, stat *statsset.Stat) {
	t.mu.Lock()
	defer t.mu.Unlock()
	keys, decimals := t.sets[set], stat.Options.Decimals
	for i := 0; len(keys) > 0 && i < len(stat.Rows); i++ {
		if total, ok := keys[stat.Rows[i].Key]; ok {
			units := cell.OfUnits(math.Round(total*float64(summary.Scale(decimals))), 0)
			stat.Rows[i].Summary = stat.Rows[i].Merge(statsitem.Summary(summary.OfCounter(units, decimals, 0)))
		}
	}
}
