package modeltest

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// foldedFor is how long a folded row lasts without a write.
const foldedFor = 25*time.Hour + time.Minute

func isFolded(key string) bool { return strings.Contains(key, statsset.OverflowKey) }

// rowKeys returns the keys and the folded rows.
func (s *set) rowKeys() []string {
	return slices.Sorted(slices.Values(slices.AppendSeq(s.sortedKeys(), maps.Keys(s.folded))))
}

func (s *set) row(text string) *key {
	if k := s.keys[text]; k != nil {
		return k
	}
	return s.folded[text]
}

// shownFolded returns the folded rows that the engine has, whether or not they have figures.
func (r *run) shownFolded(s *set) []string {
	keys := slices.Collect(r.m.Read(manager.Query{Stats: []string{s.name}, NoRows: true}).Stats[0].Keys)
	return slices.DeleteFunc(keys, func(key string) bool { return !isFolded(key) })
}

// fold returns the row that has just taken a write or an evicted key's figures. The engine
// chooses which of two labels to fold, but must keep to that while it has such rows.
func (r *run) fold(s *set, labels []string) (text string, row *key) {
	kept := slices.Repeat([]string{statsset.OverflowKey}, len(s.Labels))
	if len(s.Labels) == 2 && len(labels) == 2 {
		var keeps [2]bool
		for _, shown := range r.shownFolded(s) {
			for i, part := range strings.Split(shown, "@") {
				keeps[i] = keeps[i] || !isFolded(part)
			}
		}
		if keeps[0] && keeps[1] {
			r.failf("%s folds both labels by turns: %q", s.name, r.shownFolded(s))
		}
		for i, label := range labels {
			if keeps[i] && len(label) <= maxKeyBytes {
				kept[i] = label
			}
		}
		if !slices.ContainsFunc(labels, func(label string) bool { return len(label) > maxKeyBytes }) && keeps == [2]bool{} {
			r.failf("%s has kept no label of %q", s.name, labels)
		}
	}
	if text = statsset.OverflowKey; slices.ContainsFunc(kept, func(label string) bool { return !isFolded(label) }) {
		text = printed(kept)
		r.saw["a row keeps a label"]++
	}
	if s.folded[text] == nil {
		s.folded[text] = &key{labels: kept, written: r.tickAge, noticed: r.tickAge}
	}
	return text, s.folded[text]
}

// moveToFolded gives a folded row the figures of an evicted key, or of a row that has expired.
func (r *run) moveToFolded(s *set, text string, labels []string) {
	id := rowID{s.name, text}
	if !slices.ContainsFunc(r.windows(), func(w *window) bool { return !w.rows[id].empty() }) {
		return
	}
	to, row := r.fold(s, labels)
	if row.written = max(row.written, r.tickAge); row.noticed >= 0 {
		row.noticed = max(row.noticed, r.tickAge)
	}
	s.inherited[to] += r.sinceStart.rows[id].times
	for _, w := range r.windows() {
		if !slices.ContainsFunc(r.periods, func(p *period) bool { return p.before == w }) {
			w.add(rowID{s.name, to}, w.rows[id])
		}
	}
}

// expireFolded follows a sweep, which evicts the folded rows before any key's figures come to them.
func (r *run) expireFolded(s *set) {
	for _, text := range slices.Sorted(maps.Keys(s.folded)) {
		if row := s.folded[text]; text != statsset.OverflowKey && row.idle(r.age).lo >= foldedFor.Seconds() {
			r.saw["a folded row expires"]++
			r.moveToFolded(s, text, nil)
			r.remove(s, text)
		}
	}
}

// followAdd follows an add to a gauge, whose rows must move by it, less what a delete had already
// taken. The engine chooses whether a key or its folded row pays for a decrement.
func (r *run) followAdd(s *set, n int64, labels []string) {
	text, other := printed(labels), s.folded[statsset.OverflowKey]
	var before, otherBefore float64
	if k := s.keys[text]; k != nil && len(labels) == len(s.Labels) {
		before = k.level
	}
	if other != nil {
		otherBefore = other.level
	}
	got, found := s.table.Read(statsitem.SinceStart, labels...)
	gotOther, hasOther := statstest.Key(r.m, s.name, statsitem.SinceStart, statsset.OverflowKey)
	offset := got.Value() + gotOther.Value() - before - otherBefore - float64(n)
	if margin := 1e-3; offset < -margin || offset > float64(max(min(s.lost[text], -n), 0))+margin ||
		s.use == balanced && min(got.Value(), gotOther.Value()) < 0 {
		r.failf("%s %q went from %v to %v and (other) from %v to %v, with %d lost", s.name, text, before, got.Value(), otherBefore, gotOther.Value(), s.lost[text])
	}
	balancedOut := false
	if s.lost[text] > 0 {
		s.lost[text] -= int64(offset)
		balancedOut = n < 0 && int64(offset) == -n
	}
	switch moved := gotOther.Value() != otherBefore; {
	case found:
		if moved && (!s.wasFolded[text] || got.Value() > 0 || gotOther.Value() < 0) {
			r.failf("%s %q took increments from (other) that cannot be its own", s.name, text)
		}
		k, _ := r.admit(s, labels, float64(n))
		r.setLevel(s, k, got.Value(), !got.Whole(), true)
		if k.noticed, k.passedOver = -1, false; !balancedOut {
			k.written = r.age
		}
		if !moved {
			return
		}
		r.saw["a key takes its increments back"]++
	case balancedOut:
		return
	case len(s.keys) < s.MaxKeys && n < 0 && s.wasFolded[text] && otherBefore > 0 && len(labels) == len(s.Labels) && len(text) <= maxKeyBytes:
		r.saw["a decrement follows its increment"]++
	default:
		if k, cause := r.admit(s, labels, float64(n)); k != nil {
			r.failf("%s has room for %q", s.name, text)
		} else {
			s.refuse(cause)
		}
		s.wasFolded[text] = s.wasFolded[text] || n > 0
	}
	if !hasOther {
		r.failf("%s has no row for the add to %q", s.name, text)
	}
	_, other = r.fold(s, nil)
	other.written, other.noticed = r.age, -1
	r.setLevel(s, other, gotOther.Value(), !gotOther.Whole(), true)
}
