package core

import (
	"cmp"
	"maps"
	"slices"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/grouping"
	"github.com/statroll/statroll/internal/rings"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
)

// MaxRetiredRows is how many retired keys of a gauge one report has: those with the highest peaks.
const MaxRetiredRows = 1000

// departed is what a gauge set keeps of the keys that have left it.
type departed struct {
	// last is each retired key's range since its last sample, until it is released. tableMu guards it.
	last map[*gaugeEntry]cell.Range

	// slots is the keys' levels as a group, in the slots that had ended when they left. Without
	// it the total's past would change.
	slots *[timeline.Slots]departedSlot
	// rows is the retired keys that the minute, or a period by its index, has yet to report.
	rows map[int]map[string]cell.Range
}

type departedSlot struct {
	opened int64
	cell.Range
}

// beside returns the levels of two keys as a group.
func beside(rule grouping.Rule, a, b cell.Range) cell.Range {
	switch {
	case !b.Known:
		return a
	case !a.Known:
		return b
	case rule == grouping.Sum:
		a.Last = a.Last.Plus(b.Last)
	case b.Last.Value() > a.Last.Value():
		a.Last = b.Last
	}
	a.Min, a.Max = rule.Combine(a.Min, b.Min), rule.Combine(a.Max, b.Max)
	return a
}

// levels takes a single slot.
func (d *departed) levels(t *timeline.Timeline, slot timeline.Mask) (r cell.Range) {
	if i := slot.First(); d.slots != nil && i < timeline.Slots && d.slots[i].opened == t.Opened(i) {
		r = d.slots[i].Range
	}
	return r
}

func (g *gauges) retiring(e *gaugeEntry) {
	if !e.living() {
		return
	}
	if g.departed.last == nil {
		g.departed.last = map[*gaugeEntry]cell.Range{}
	}
	g.departed.last[e] = e.body.cell.Peek()
}

func (g *gauges) release(removed []*gaugeEntry) []*gaugeEntry {
	d, t, rule := &g.departed, g.timeline, grouping.Of(g.spec.Name, g.spec.Unit)
	minute := t.View(timeline.ThisMinute, t.Last())
	for _, e := range removed {
		b := &e.body
		g.tableMu.Lock()
		last, wasRetired := d.last[e]
		if delete(d.last, e); len(d.last) == 0 {
			d.last = nil
		}
		g.tableMu.Unlock()
		if wasRetired {
			r := b.rings.Range(t, minute.Slots)
			if b.extra != nil {
				r = r.Then(b.extra.pending)
			}
			d.keepRow(NoPeriod, e.Text(), r.Then(b.carried()).Then(last))
			for i, size := range g.periods {
				if size != 0 {
					d.keepRow(i, e.Text(), b.levels(t, &timeline.View{Window: timeline.Period, Period: i}).Then(last))
				}
			}
		}
		if b.sampled.Load() {
			d.keepSlots(t, rule, &b.rings)
		}
		b.rings, b.extra = rings.Gauge{}, nil
	}
	return nil
}

func (d *departed) keepSlots(t *timeline.Timeline, rule grouping.Rule, key *rings.Gauge) {
	if d.slots == nil {
		d.slots = new([timeline.Slots]departedSlot)
	}
	for i := range (timeline.AllSlots &^ t.Open()).Each() {
		d.slots[i] = departedSlot{t.Opened(i), beside(rule, d.levels(t, 1<<i), key.Range(t, 1<<i))}
	}
}

func (d *departed) keepRow(period int, key string, r cell.Range) {
	if d.rows == nil {
		d.rows = map[int]map[string]cell.Range{}
	}
	if d.rows[period] == nil {
		d.rows[period] = map[string]cell.Range{}
	}
	rows := d.rows[period]
	if rows[key] = rows[key].Then(r); len(rows) >= 2*MaxRetiredRows {
		keepHighest(rows)
	}
}

func keepHighest(rows map[string]cell.Range) {
	keys := slices.SortedFunc(maps.Keys(rows), func(a, b string) int { return cmp.Or(cmp.Compare(rows[b].Max, rows[a].Max), cmp.Compare(a, b)) })
	for _, key := range keys[min(len(keys), MaxRetiredRows):] {
		delete(rows, key)
	}
}

// takeRows returns the keys that were retired in a window that has just ended, sorted.
func (d *departed) takeRows(period int) (rows []Row) {
	keepHighest(d.rows[period])
	for _, key := range slices.Sorted(maps.Keys(d.rows[period])) {
		rows = append(rows, Row{key, summary.OfLevel(d.rows[period][key], 0)})
	}
	delete(d.rows, period)
	return rows
}
