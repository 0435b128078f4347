package core

import (
	"math"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/wire"
)

// The history file has the folded rows among the keys, and the folded labels before them, so
// that the next run goes on folding in the same way.

// saveFoldedLabels needs tableMu.
func (k *keySet[B]) saveFoldedLabels(w *wire.Writer) {
	var folded []FoldedLabel
	if o := k.overflow.Load(); o != nil {
		folded = o.labels.foldedLabels()
	}
	w.Len(len(folded))
	for _, label := range folded {
		w.String(label.Name)
		w.Uint(uint64(label.Values))
	}
}

func decodeFoldedLabels(r *wire.Reader) (folded []FoldedLabel) {
	for left := r.Len(); left > 0 && r.Err() == nil; left-- {
		folded = append(folded, FoldedLabel{Name: r.String(), Values: int(min(r.Uint(), math.MaxInt32))})
	}
	return folded
}

// restoreFoldedLabels returns false if a label is not one of the set's.
func (k *keySet[B]) restoreFoldedLabels(folded []FoldedLabel) bool {
	for _, label := range folded {
		o, name := k.ensureOverflow(), label.Name
		if k.spec.OpenLabels {
			name = string(keytext.AppendPairText(nil, name))
		}
		i := o.labels.index(name)
		if i < 0 {
			return false
		}
		o.labels.all()[i].restored = label.Values
		o.setFolded(o.labels.foldedMask() | 1<<i)
	}
	return true
}

// restoreRow returns a new folded row with the figures of e, or nil if the set can have none that prints as text.
func (k *keySet[B]) restoreRow(e *entry[B], text string) *entry[B] {
	o := k.ensureOverflow()
	v, lost, ok := o.parseRow(text)
	if !ok || o.rows.byText[text] != nil {
		return nil
	}
	labels, hash := rowLabels{v.present &^ lost, lost}, uint64(0)
	for m := labels.kept; m != 0; m &= m - 1 {
		valueHash := o.labels.hash(&v, m.first())
		if hash += valueHash; o.labels.foldedMask().has(m.first()) && o.busy.find(valueHash) == nil && o.rows.named < o.maxNamedRows() {
			o.busy.name(valueHash, 0)
		}
	}
	row := new(foldedRow[B])
	row.body = e.body
	if o.addRow(row, &v, labels, hash); row.Text() != text {
		return nil
	}
	return &row.entry
}

// parseRow takes apart the printed key of a folded row that another run has made, and says
// which labels it has lost. It returns false if this set could not have such a row.
func (o *overflow[B]) parseRow(text string) (v keyValues, lost labelMask, ok bool) {
	pairs, ok := keytext.Labels(text, o.keys.spec.Labels)
	if !ok || len(o.labels.all()) == 0 || len(text) > math.MaxInt16 || o.labels.open && !keytext.IsPairs(text) {
		return v, 0, false
	}
	if o.labels.open {
		v = o.labels.learn([]string{text})
		lost = v.present & 1
	}
	for i, p := range pairs {
		if o.labels.open {
			i = max(o.labels.index(string(keytext.AppendPairText(nil, p.Name))), 0)
		} else {
			v.values[i], v.present = p.Value, v.present|1<<i
		}
		if p.Type == keytext.Folded {
			lost, v.values[i] = lost|1<<i, ""
		}
	}
	return v, lost & v.present, lost != 0 && v.present&^lost != 0
}
