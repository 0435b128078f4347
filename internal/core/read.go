package core

import (
	"iter"
	"time"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/sketch"
	"github.com/statroll/statroll/internal/timeline"
)

// Everything in this file runs under the engine's lock, held for reading at least.

// amount returns what a key recorded in a window.
func (k *keyed[B]) amount(e *entry[B], v *timeline.View) (a cell.Amount) {
	if v.Window == timeline.Period {
		if periods := e.periods(); v.Period < len(periods) {
			a = periods[v.Period].Amount
		}
		return a
	}
	a = k.kind.sum(e, k.engine.line, v.Slots)
	if v.Live {
		if e.extra != nil {
			a.Add(e.extra.pending)
		}
		a.Add(k.kind.peek(e, v.Spread))
	}
	return a
}

func (k *keyed[B]) summary(e *entry[B], v *timeline.View) Summary {
	if k.level == nil {
		return summarise(k.spec.Kind, k.amount(e, v), v)
	}
	level, written := k.level(e)
	if written {
		return summariseLevel(level, 0)
	}
	line := k.engine.line
	age := line.Age() - time.Duration(e.lastActive)*time.Second + v.Untaken
	return summariseLevel(level, max(age, 0))
}

// wasActive reports whether a key recorded anything in the window before v.
func (k *keyed[B]) wasActive(e *entry[B], v *timeline.View) bool {
	if v.Window == timeline.Period {
		periods := e.periods()
		return v.Period < len(periods) && periods[v.Period].wasActive
	}
	return !k.kind.sum(e, k.engine.line, v.Before).Empty()
}

// candidates returns the keys that can have a row in a window just finished.
func (k *keyed[B]) candidates(v *timeline.View) []*entry[B] {
	short := v.Window == timeline.LastMinute || v.Window == timeline.Period && k.engine.periods[v.Period].short()
	if short && k.level == nil {
		return k.awake
	}
	return k.order
}

func (k *keyed[B]) rows(v *timeline.View, idle bool) []Row {
	list := k.order
	if !idle {
		if v.Window == timeline.LastMinute && k.minute != nil {
			return k.minute
		}
		list = k.candidates(v)
	}
	var rows rowList
	for i, e := range list {
		k.warmAt(list, i)
		k.addRow(&rows, e, v, idle, len(list)-i)
	}
	return rows.rows
}

// addRow adds a key's row, if it has one. At most left calls are to come.
func (k *keyed[B]) addRow(rows *rowList, e *entry[B], v *timeline.View, idle bool, left int) {
	if e.listing == gone {
		return // deleted since the last settle
	}
	if s := k.summary(e, v); idle || !s.empty() || k.wasActive(e, v) {
		rows.add(e.text(), s, left)
	}
}

// keys returns the keys as they are now, in a form that needs no lock.
func (k *keyed[B]) keys() iter.Seq[string] {
	order := k.order
	return func(yield func(string) bool) {
		for _, e := range order {
			if !yield(e.text()) {
				return
			}
		}
	}
}

// total returns the figures of all keys together, or the spread of a gauge's levels.
func (k *keyed[B]) total(v *timeline.View) Summary {
	if k.level != nil {
		var levels sketch.Recorder
		var a cell.Amount
		for _, e := range k.order {
			if e.listing == gone {
				continue
			}
			level, _ := k.level(e)
			levels.Add(nil, level.Value())
			a.Add(cell.Amount{Times: 1, Float: level.Value()})
		}
		a.Spread = levels.Peek()
		return summarise(Distribution, a, &timeline.View{Spread: true})
	}
	var a cell.Total
	a.Add(k.amount(k.all, v))
	if v.Live {
		a.Add(k.orphans)
		for _, e := range k.awake {
			// A deleted key's share is among the orphans, and its cell is empty.
			a.Add(k.kind.peek(e, v.Spread))
		}
		// Only settle unlinks the stack, and the lock keeps it out.
		for e := k.woken.Load(); e != nil; e = e.next {
			a.Add(k.kind.peek(e, v.Spread))
		}
	}
	return summarise(k.spec.Kind, a.Amount(), v)
}

func (k *keyed[B]) readLabels(v *timeline.View, labels []string) (Summary, bool) {
	return k.read(k.table.find(labels), v)
}

func (k *keyed[B]) readText(v *timeline.View, key string) (Summary, bool) {
	return k.read(k.byText(key), v)
}

func (k *keyed[B]) read(e *entry[B], v *timeline.View) (Summary, bool) {
	if e == nil {
		return Summary{}, false
	}
	return k.summary(e, v), true
}

func (k *keyed[B]) size() int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.count
}

// losses returns and clears the counts of refused writes and of evicted keys.
// It needs the engine's lock for writing.
func (k *keyed[B]) losses() (l Losses) {
	for cause := range causes {
		if k.refused[cause].Load() != 0 {
			l.Refused[cause] = k.refused[cause].Swap(0)
		}
	}
	l.Evicted, k.evicted = k.evicted, 0
	return l
}
