package statsotel

import (
	"github.com/statroll/statroll/internal/toprows"
	"github.com/statroll/statroll/statsset"
)

// observed is a key's reading at the last export.
type observed struct {
	amount
	folded bool
}

// observedPoints returns an observable's latest readings as they are. As in the SDK, the
// first keys to come have the places. A key that has none stays folded while it is observed.
func (e *exportedStat) observedPoints(src *sources) []*point {
	if e.began.IsZero() {
		e.began = src.from
	}
	var readings []reading
	for _, r := range src.latest {
		readings = append(readings, r.readings[e.id]...)
	}
	free := e.declared.Options.MaxKeys
	if free < 0 {
		free = len(readings)
	}
	for _, r := range readings {
		if before, known := e.observed[r.key]; known && !before.folded {
			free--
		}
	}
	now := make(map[string]observed, len(readings))
	var foldedKeys []string
	for _, r := range readings {
		before, known := e.observed[r.key]
		if !known {
			if before.folded = free <= 0 || len(r.key) > maxKeyBytes || r.key == statsset.OverflowKey; !before.folded {
				free--
			}
		}
		if now[r.key] = (observed{r.amount, before.folded}); before.folded {
			foldedKeys = append(foldedKeys, r.key)
		}
	}

	list, fold := e.newList(), toprows.Folder(&e.declared, foldedKeys)
	for _, r := range readings {
		if !now[r.key].folded {
			p, _ := list.pointFor(r.key, e.began, src.to)
			p.level = combine(e.Kind, p.level, r.amount)
			continue
		}
		size := len(list.points)
		p, before := list.pointFor(fold(r.key), src.from, src.to)
		if e.Kind == observableCounterKind { // which must not fall when one of its keys goes
			if r.amount = r.minus(e.observed[r.key].amount); before != nil && len(list.points) > size {
				p.level = before.level
			}
		}
		p.level = combine(e.Kind, p.level, r.amount)
	}
	e.observed = now
	return append(e.passedOverPoints(src, list), list.numbers(src.window)...)
}

// passedOverPoints returns a gauge's readings from a round that no export has had.
func (e *exportedStat) passedOverPoints(src *sources, latest *pointList) (points []*point) {
	if e.Kind != observableGaugeKind {
		return nil
	}
	for _, round := range src.passedOver {
		for _, r := range round.readings[e.id] {
			if p := latest.byKey[r.key]; p != nil {
				points = append(points, &point{attrs: p.attrs, start: src.from, end: round.due, value: r.amount})
			}
		}
	}
	return points
}
