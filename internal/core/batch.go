package core

import (
	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/keytext"
)

// Batch is gauge writes that take effect together. Its zero value is empty.
type Batch struct{ levels map[batchKey]batchWrite }

type batchKey struct {
	set   *Set
	arity int
	text  string
}

type batchWrite struct {
	level  cell.Level
	labels []string
}

// Set notes a write to a gauge set, and copies the labels.
func (b *Batch) Set(s *Set, l cell.Level, labels []string) {
	if b.levels == nil {
		b.levels = map[batchKey]batchWrite{}
	}
	labels = cloneLabels(labels)
	b.levels[batchKey{s, len(labels), keytext.Join(labels...)}] = batchWrite{l, labels}
}

// Replace applies next and deletes the keys that only previous wrote. No read or
// report sees one without the other.
func (e *Engine) Replace(previous, next *Batch) {
	if len(previous.levels)+len(next.levels) == 0 {
		return
	}
	// No one else holds two sets' locks at once while stepMu is held, so any order will do.
	e.stepMu.Lock()
	defer e.stepMu.Unlock()
	locked := map[*Set]bool{}
	for _, b := range []*Batch{previous, next} {
		for key := range b.levels {
			if s := key.set; !locked[s] {
				locked[s] = true
				s.base.historyMu.Lock()
				s.base.keyReads.mu.Lock()
			}
		}
	}
	for key, w := range previous.levels {
		if stays, ok := next.levels[key]; !ok || !finite(stays.level.Float) {
			key.set.keys.endKey(w.labels, Retire)
		}
	}
	for key, w := range next.levels {
		key.set.SetLevel(w.level, w.labels)
	}
	for s := range locked {
		s.base.keyReads.mu.Unlock()
	}
	for s := range locked {
		s.keys.mergePending()
		s.base.batches.Add(1)
	}
	for s := range locked {
		s.base.historyMu.Unlock()
	}
}
