package core

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/statroll/statroll/internal/distinct"
	"github.com/statroll/statroll/internal/keytable"
	"github.com/statroll/statroll/internal/keytext"
)

const (
	// maxLabels is the most labels that fold one by one. A set that declares more has only the
	// overflow row. Open labels count otherLabels as their first.
	maxLabels = 24
	// otherLabels names, in a row with open labels, all those that came after the first maxLabels, or
	// whose names are longer than maxNameBytes.
	otherLabels  = "other_labels"
	maxNameBytes = 128
	// exactValues is how many values of a label are counted exactly, since among so few an
	// estimate's collisions could decide which label folds.
	exactValues = 64
)

// labelMask has a bit for each label, by its index.
type labelMask uint32

func (m labelMask) has(i int) bool { return m>>i&1 != 0 }
func (m labelMask) several() bool  { return m&(m-1) != 0 }
func (m labelMask) first() int     { return bits.TrailingZeros32(uint32(m)) }

// labelCounts is what a set knows of its labels' values.
type labelCounts struct {
	hasher *keytable.Table
	open   bool
	list   atomic.Pointer[[]*labelCount] // open labels are added as they are met
	folded atomic.Uint32                 // a labelMask
}

type labelCount struct {
	name   string // as it prints, if the labels are open
	values distinct.Counter
	// places is how many keys of the table have each value, as a count-min sketch.
	places    [3][256]atomic.Int32
	most      atomic.Int32 // the highest of those counts, or more until the next tick
	claimants recentKeys   // of a value's share of places

	first    [exactValues]atomic.Uint64 // the hashes of the first values, and then zeros
	restored int                        // how many values the last run had counted
}

func (l *labelCount) count() int {
	for n := range l.first {
		if l.first[n].Load() == 0 {
			return max(n, l.restored)
		}
	}
	return max(exactValues, l.values.Estimate(), l.restored)
}

// add takes no lock.
func (l *labelCount) add(hash uint64) {
	if l.values.Add(hash); l.few() {
		l.addExactly(hash)
	}
}

func (l *labelCount) few() bool { return l.first[exactValues-1].Load() == 0 }

func (l *labelCount) addExactly(hash uint64) {
	for i := range l.first {
		if slot := &l.first[i]; slot.Load() == 0 && slot.CompareAndSwap(0, hash) || slot.Load() == hash {
			return
		}
	}
}

// held returns how many places a value holds, or rarely more.
func (l *labelCount) held(hash uint64) int {
	return int(min(l.places[0][uint8(hash)].Load(), l.places[1][uint8(hash>>8)].Load(), l.places[2][uint8(hash>>16)].Load()))
}

func (c *labelCounts) init(spec *Spec, hasher *keytable.Table) {
	names := spec.Labels
	if c.hasher, c.open = hasher, spec.OpenLabels; c.open {
		names = []string{otherLabels}
	}
	var list []*labelCount
	for i := 0; i < len(names) && len(names) <= maxLabels; i++ {
		list = append(list, &labelCount{name: names[i]})
	}
	c.list.Store(&list)
}

func (c *labelCounts) all() []*labelCount { return *c.list.Load() }

func (c *labelCounts) foldedMask() labelMask { return labelMask(c.folded.Load()) }

// keyValues is a key's values, by the index of their label. Those of open labels are printed pairs.
type keyValues struct {
	values  [maxLabels]string
	present labelMask
}

// valuesOf takes apart the labels of a write. If an open label's name is new, it returns that pair too.
func (c *labelCounts) valuesOf(labels []string) (v keyValues, unknown string) {
	list := c.all()
	if !c.open {
		for i := range list {
			v.values[i] = labels[i]
		}
		v.present = 1<<len(list) - 1
		return v, ""
	}
	for rest, i := labels[0], 0; rest != ""; {
		var pair string
		pair, rest, _ = strings.Cut(rest, ",")
		name, _, _ := strings.Cut(pair, "=")
		// Names are mostly met in the order in which they were added.
		if i++; i >= len(list) || list[i].name != name {
			for i = len(list) - 1; i > 0 && list[i].name != name; {
				i--
			}
		}
		if i == 0 && name != otherLabels && len(name) <= maxNameBytes && len(list) < maxLabels {
			unknown = pair
		}
		v.values[i], v.present = pair, v.present|1<<i
	}
	return v, unknown
}

// learn is valuesOf, after it has added the key's new names.
func (c *labelCounts) learn(labels []string) keyValues {
	v, unknown := c.valuesOf(labels)
	for unknown != "" {
		name, _, _ := strings.Cut(unknown, "=")
		c.index(strings.Clone(name))
		v, unknown = c.valuesOf(labels)
	}
	return v
}

// index returns the index of a label, which it adds if labels are open, or else -1.
func (c *labelCounts) index(name string) int {
	list := c.all()
	if i := slices.IndexFunc(list, func(l *labelCount) bool { return l.name == name }); i >= 0 || !c.open || len(list) == maxLabels {
		return i
	}
	list = append(slices.Clip(list), &labelCount{name: name})
	c.list.Store(&list)
	return len(list) - 1
}

// valuesOfKey is learn for a key that is or was in the table.
func (c *labelCounts) valuesOfKey(key *keytable.Key) (v keyValues) {
	if c.open {
		return c.learn([]string{key.Text()})
	}
	rest, n := key.Text(), len(c.all())
	for i := range n {
		value := rest
		if n > 1 {
			value, rest, _ = strings.Cut(rest, string(keytext.Separator))
		}
		v.values[i] = keytext.Unescape(value)
	}
	v.present = 1<<n - 1
	return v
}

func (c *labelCounts) hash(v *keyValues, i int) uint64 { return c.hasher.HashValue(i, v.values[i]) }

// hashes returns the hash of each value that a key has.
func (c *labelCounts) hashes(v *keyValues) (hashes [maxLabels]uint64) {
	for m := v.present; m != 0; m &= m - 1 {
		hashes[m.first()] = c.hash(v, m.first())
	}
	return hashes
}

// countValues notes the values of a key that has no place.
func (c *labelCounts) countValues(v *keyValues) {
	for m := v.present; m != 0; m &= m - 1 {
		c.all()[m.first()].add(c.hash(v, m.first()))
	}
}

// countPlace notes that a key has entered the table, or with -1 that it has left.
func (c *labelCounts) countPlace(key *keytable.Key, n int32) {
	v := c.valuesOfKey(key)
	for m := v.present; m != 0; m &= m - 1 {
		l, hash := c.all()[m.first()], c.hash(&v, m.first())
		l.add(hash)
		for row := range l.places {
			l.places[row][uint8(hash>>(8*row))].Add(n)
		}
		if held := int32(l.held(hash)); held > l.most.Load() {
			l.most.Store(held)
		}
	}
}

func (c *labelCounts) recountMost() {
	for _, l := range c.all() {
		var most [len(l.places)]int32
		for row := range l.places {
			for i := range l.places[row] {
				most[row] = max(most[row], l.places[row][i].Load())
			}
		}
		l.most.Store(slices.Min(most[:]))
	}
}

// nextFolded returns the labels to fold, given their counts. One is always folded: that with the
// most values. It gives way only to one with clearly more, and at the bound on rows another joins it.
func nextFolded(folded labelMask, counts []int, atBound bool) labelMask {
	widest := -1
	for i, n := range counts {
		if !folded.has(i) && (widest < 0 || n > counts[widest]) {
			widest = i
		}
	}
	switch {
	case widest < 0:
		return folded
	case folded == 0, !folded.several() && counts[widest]-8 > counts[folded.first()]+counts[folded.first()]/2:
		return 1 << widest
	case atBound:
		return folded | 1<<widest
	}
	return folded
}

// reviewLabels folds other labels if the counts call for it, and reports whether it has.
func (o *overflow[B]) reviewLabels(atBound bool) bool {
	if !o.counted {
		return false
	}
	counts := make([]int, 0, maxLabels)
	for _, l := range o.labels.all() {
		counts = append(counts, l.count())
	}
	before := o.labels.foldedMask()
	folded := nextFolded(before, counts, atBound)
	o.reviewShares(folded, counts)
	if folded == before {
		return false
	}
	o.setFolded(folded)
	o.refold()
	return true
}

func (o *overflow[B]) setFolded(folded labelMask) {
	if folded.several() {
		o.busy.votes.ensure(valueVoteSlots)
	}
	o.labels.folded.Store(uint32(folded))
}

func (c *labelCounts) foldedLabels() (folded []FoldedLabel) {
	for i, l := range c.all() {
		if c.foldedMask().has(i) {
			if folded = append(folded, FoldedLabel{l.name, l.count()}); c.open {
				folded[len(folded)-1].Name = keytext.Unescape(l.name)
			}
		}
	}
	slices.SortStableFunc(folded, func(a, b FoldedLabel) int { return cmp.Compare(b.Values, a.Values) })
	return folded
}
