package core

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/keytable"
	"github.com/statroll/statroll/internal/keytext"
)

// A key without a place is counted in a folded row, which has the key's values for the labels
// that are kept and (other) for the rest. The figures of an evicted key go there too. When
// another label is folded, the rows that kept it are evicted like keys, so sums by the labels
// that remain are exact throughout.

// minFoldedRows is the bound on a set's folded rows, unless a tenth of MaxKeys is more.
const minFoldedRows = 1000

// foldedRow is an entry of the set that is not in its table of keys, and never sleeps once it is in use.
type foldedRow[B any] struct {
	entry[B] // must come first: see foldedRowOf
	labels   rowLabels
	values   []string // as in keyValues; only the kept ones are set
	expired  bool     // it was evicted for being idle

	// The history lock guards what evicted keys have left here, outside the rings. Moved is what they
	// had not yet given to their own, and inherited their figures since start.
	// Unread is the part of that which no cumulative series has had.
	moved, inherited, unread cell.Delta
}

// rowLabels says which of its labels a folded row keeps.
type rowLabels struct{ kept, folded labelMask }

// foldedRowOf needs an entry that is folded.
func foldedRowOf[B any](e *entry[B]) *foldedRow[B] { return (*foldedRow[B])(unsafe.Pointer(e)) }

func (r *foldedRow[B]) keyValues() (v keyValues) {
	copy(v.values[:], r.values)
	v.present = r.labels.kept | r.labels.folded
	return v
}

// foldedRows is the folded rows of a set, apart from the overflow row, in which no label is kept.
type foldedRows[B any] struct {
	table  keytable.Table                    // by the sum of the kept values' hashes
	recent [256]atomic.Pointer[foldedRow[B]] // a shortcut to most rows while they are few
	byText map[string]*foldedRow[B]
	named  int // how many have a busy value of a folded label
}

func (k *keySet[B]) maxFoldedRows() int { return max(minFoldedRows, k.spec.MaxKeys/10) }

// quickLabels is the most labels that writeToFull takes.
const quickLabels = 6

// writeToFull is the usual case of [keySet.write] in a flood: a full set with a few fixed labels, which
// it hashes once for the key, its claim and its folded row. It returns nil if it has written nothing.
func (o *overflow[B]) writeToFull(labels []string, amount int64, try func(*entry[B]) bool) *entry[B] {
	k := o.keys
	if len(labels) != k.table.Arity || len(labels) > quickLabels || k.table.Verbatim || !o.ready.Load() || !keytable.Fits(labels) {
		return nil
	}
	var hashes [quickLabels]uint64
	c, present := claim{hash: k.table.HashEach(labels, hashes[:]), amount: amount, size: float64(amount)}, labelMask(1)<<len(labels)-1
	e := entryOf[B](k.table.FindHashed(c.hash, labels))
	if e == nil {
		if c.vote = o.drawVote(amount); o.claimPlace(&c, hashes[:], present) {
			e = k.create(labels, c)
		}
	}
	if e != nil {
		if try(e) {
			return e
		}
		return nil
	}
	if c.vote > 0 && o.labels.foldedMask().several() {
		o.voteForValues(hashes[:], present, amount, c.vote)
	}
	row, _, _ := o.findHashed(labels, hashes[:], present, 0)
	if row == nil || !try(&row.entry) {
		return k.writeFolded(labels, Full, amount, try)
	}
	k.turnedAway.Add(max(amount, 0), 1)
	return &row.entry
}

// foldedRow returns the row for a write that has no key of its own. It may be one that is being
// evicted. Unless the row is new, this takes no lock and does not allocate.
func (k *keySet[B]) foldedRow(labels []string, cause Cause, amount int64) *entry[B] {
	if labels = k.orEmptyKey(labels); cause == WrongLabels || cause == LongKey && !k.keepsLabels() {
		return &k.other.entry
	}
	if o := k.overflow.Load(); o != nil {
		if v, unknown := o.labels.valuesOf(labels); unknown == "" {
			hashes, lost := o.labels.hashes(&v), labelMask(0)
			if cause == LongKey {
				lost = tooLong(&v)
			} else if o.labels.foldedMask().several() {
				o.voteForValues(hashes[:], v.present, amount, o.drawVote(amount))
			}
			if row, _, _ := o.findHashed(v.values[:], hashes[:], v.present, lost); row != nil {
				return &row.entry
			}
		}
	}
	if k.table.Verbatim && !isKey(labels[0]) {
		return &k.other.entry
	}
	k.tableMu.Lock()
	defer k.tableMu.Unlock()
	o, v := k.overflowFor(labels)
	return &o.ensureRow(&v, tooLong(&v)).entry
}

// isKey reports whether a host has given a set with open labels a key that it can have.
func isKey(text string) bool {
	clone := strings.Clone(text) // which lets the host's labels stay on its stack
	return keytext.IsPairs(clone) && !keytext.IsFolded(clone, nil)
}

// tooLong returns the labels that must be folded for a key to be short enough: the longest.
func tooLong(v *keyValues) (folded labelMask) {
	for {
		size, longest := -1, 0
		for i := range v.values {
			if (v.present &^ folded).has(i) {
				if size += len(v.values[i]) + 1; !(v.present &^ folded).has(longest) || len(v.values[i]) > len(v.values[longest]) {
					longest = i
				}
			}
		}
		if size <= keytable.MaxBytes {
			return folded
		}
		folded |= 1 << longest
	}
}

// keepsLabels reports whether the set can have other folded rows than the overflow row.
func (k *keySet[B]) keepsLabels() bool {
	return !k.relabelled && (k.spec.OpenLabels || len(k.spec.Labels) > 1)
}

// rowOfEvicted returns the row that takes an evicted key's or row's figures. The caller holds tableMu.
func (k *keySet[B]) rowOfEvicted(e *entry[B]) *foldedRow[B] {
	if !k.keepsLabels() || e.folded() && foldedRowOf(e).expired {
		return k.other
	}
	o := k.countedOverflow()
	if !e.folded() {
		v := o.labels.valuesOfKey(&e.Key)
		return o.ensureRow(&v, 0)
	}
	v := foldedRowOf(e).keyValues()
	return o.ensureRow(&v, foldedRowOf(e).labels.folded)
}

// findRow returns a key's row if there is one, and else what to make it of. The values of the
// labels in lost are not used.
func (o *overflow[B]) findRow(v *keyValues, lost labelMask) (*foldedRow[B], rowLabels, uint64) {
	hashes := o.labels.hashes(v)
	return o.findHashed(v.values[:], hashes[:], v.present, lost)
}

func (o *overflow[B]) findHashed(values []string, hashes []uint64, present, lost labelMask) (_ *foldedRow[B], _ rowLabels, hash uint64) {
	list, folded := o.labels.all(), o.labels.foldedMask()
	if folded == 0 && len(list) > 0 {
		return nil, rowLabels{}, 0 // the labels have not been counted yet
	}
	if o.labels.open {
		folded |= 1
	}
	folded = (folded | lost) & present
	for m := present &^ lost; m != 0; m &= m - 1 {
		i := m.first()
		valueHash := hashes[i]
		if folded.has(i) {
			if list[i].values.Add(valueHash); list[i].few() { // add, without its call
				list[i].addExactly(valueHash)
			}
			if !folded.several() || o.busy.find(valueHash) == nil {
				continue
			}
			folded &^= 1 << i
		}
		hash += valueHash
	}
	labels := rowLabels{present &^ folded, folded}
	if labels.kept == 0 {
		return o.keys.other, labels, 0
	}
	if folded == 0 { // the key lacks the open labels that are folded, and its row must not pass for it
		labels.folded = 1
	}
	recent := &o.rows.recent[uint8(hash)]
	if row := recent.Load(); row != nil && row.keeps(labels, values) && row.living() {
		return row, labels, hash
	}
	row := foldedRowOf(entryOf[B](o.rows.table.FindFunc(uint32(hash), func(key *keytable.Key) bool {
		return foldedRowOf(entryOf[B](key)).keeps(labels, values)
	})))
	if old := recent.Load(); row != nil && (old == nil || !old.living()) {
		recent.Store(row)
	}
	return row, labels, hash
}

func (r *foldedRow[B]) keeps(labels rowLabels, values []string) bool {
	for m := labels.kept; m != 0 && r.labels == labels; m &= m - 1 {
		if r.values[m.first()] != values[m.first()] {
			return false
		}
	}
	return r.labels == labels
}

// ensureRow is findRow, but makes the row. If the bound leaves no room for it, it folds more.
func (o *overflow[B]) ensureRow(v *keyValues, lost labelMask) *foldedRow[B] {
	for {
		row, labels, hash := o.findRow(v, lost)
		if row != nil {
			return row
		}
		// While several labels are folded, a quarter of the rows are for their busy values.
		folded, bound := o.labels.foldedMask(), o.keys.maxFoldedRows()
		if folded.several() {
			bound -= o.maxNamedRows()
		}
		switch named := labels.kept&folded != 0; {
		case named && o.rows.named >= o.maxNamedRows():
			o.dropWeakestValue()
		case !named && len(o.rows.byText)-o.rows.named >= bound:
			if !o.reviewLabels(true) {
				return o.keys.other
			}
		default:
			row = new(foldedRow[B])
			o.addRow(row, v, labels, hash)
			o.keys.push(&row.entry)
			return row
		}
	}
}

// addRow makes a zero row one of the set's.
func (o *overflow[B]) addRow(row *foldedRow[B], v *keyValues, labels rowLabels, hash uint64) {
	list := o.labels.all()
	row.labels, row.values = labels, make([]string, len(list))
	var parts []string
	for i, l := range list {
		switch {
		case labels.kept.has(i):
			row.values[i] = strings.Clone(v.values[i])
			l.add(o.labels.hash(v, i))
			if parts = append(parts, row.values[i]); !o.labels.open {
				parts[i] = string(keytext.AppendValue(nil, row.values[i], true))
			}
		case !o.labels.open:
			parts = append(parts, keytext.Overflow)
		case labels.folded.has(i):
			parts = append(parts, l.name+"="+keytext.Overflow)
		}
	}
	text := strings.Join(parts, string(keytext.Separator))
	if o.labels.open {
		pairs, _ := keytext.SplitPairs(strings.Join(parts, ","))
		text = keytext.JoinPairs(pairs)
	}
	row.initFolded(text, uint32(hash))
	if o.rows.byText == nil {
		o.rows.byText = map[string]*foldedRow[B]{}
	}
	o.rows.byText[text] = row
	o.rows.table.Insert(&row.Key)
	o.rows.named += o.namedCount(row)
}

// namedCount is 1 for a row that keeps a value of a folded label.
func (o *overflow[B]) namedCount(row *foldedRow[B]) int {
	return int(min(row.labels.kept&o.labels.foldedMask(), 1))
}

func (o *overflow[B]) removeRow(row *foldedRow[B]) {
	delete(o.rows.byText, row.Text())
	o.rows.table.Remove(&row.Key)
	o.rows.named -= o.namedCount(row)
}

// fits reports whether every value that a row keeps is still to be kept.
func (o *overflow[B]) fits(row *foldedRow[B]) bool {
	folded := o.labels.foldedMask()
	for m := row.labels.kept & folded; m != 0; m &= m - 1 {
		if !folded.several() || o.busy.find(o.labels.hasher.HashValue(m.first(), row.values[m.first()])) == nil {
			return false
		}
	}
	return true
}

// refold evicts the rows that no longer fit, after a label was folded or a busy value dropped.
func (o *overflow[B]) refold() {
	rows := slices.Collect(maps.Values(o.rows.byText))
	o.rows.named = 0
	for _, row := range rows {
		o.rows.named += o.namedCount(row)
	}
	// All must be gone before the first is passed on, or their successors would find no room.
	rows = slices.DeleteFunc(rows, func(row *foldedRow[B]) bool { return o.fits(row) || !o.keys.remove(&row.entry, evicted, nil) })
	o.rows.byText = maps.Collect(maps.All(o.rows.byText)) // a map keeps its room
	for _, row := range rows {
		o.keys.ops.evicted(&row.entry)
	}
}
