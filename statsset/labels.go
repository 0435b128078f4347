package statsset

import "github.com/statroll/statroll/internal/keytext"

// LabelType is the type of a label's value. Only open labels can be other than strings.
type LabelType uint8

// The types. A LabelJSON is any other value, such as a list, as JSON text. A LabelFolded,
// whose text is [OverflowKey], stands for the many values that a full set has counted together.
const (
	LabelString = LabelType(keytext.String)
	LabelInt    = LabelType(keytext.Int)
	LabelFloat  = LabelType(keytext.Float)
	LabelBool   = LabelType(keytext.Bool)
	LabelJSON   = LabelType(keytext.JSON)
	LabelFolded = LabelType(keytext.Folded)
)

// Label is one part of a key. Its Value is text, such as "200", "0.5" or "true".
type Label struct {
	Name, Value string
	Type        LabelType
}

// Key returns the key of a set with OpenLabels that has these labels, in any order. Of two
// with one name the last counts, and a value that is not of its type counts as a string.
// It allocates, so keep the key or a handle on it.
//
// The key is also the printed form, such as code=200,route=/a,version="2". A string is in
// quotes only if it could be taken for another type.
func Key(labels ...Label) string {
	pairs := make([]keytext.Pair, 0, 16)
	for _, l := range labels {
		pairs = append(pairs, keytext.Pair{Name: l.Name, Value: l.Value, Type: keytext.Type(l.Type)})
	}
	return keytext.JoinPairs(pairs)
}

// Pairs returns the labels of a printed key of this stat with their names, whether
// they are open or not. It returns false for the overflow row, in which all are folded.
func (s *Stat) Pairs(key string) (labels []Label, ok bool) {
	pairs, ok := keytext.Labels(key, s.Options.Labels)
	for _, p := range pairs {
		labels = append(labels, Label{p.Name, p.Value, LabelType(p.Type)})
	}
	return labels, ok
}

// FoldedLabel is a label that has more values than a set has room for.
type FoldedLabel struct {
	Name string
	// Values is how many it has had since the set filled, with those of the keys that filled it, to within 10%.
	Values int
}

// FoldedLabels returns the labels that the set folds, those with the most values first. There are
// none until it is full, or once an hour has passed without a write that found no place.
func (s *Table) FoldedLabels() (labels []FoldedLabel) {
	for _, l := range s.core().FoldedLabels() {
		labels = append(labels, FoldedLabel(l))
	}
	return labels
}
