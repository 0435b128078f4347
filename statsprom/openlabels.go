package statsprom

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/statsset"
)

// keyLabel holds the printed key of a row that its own labels do not tell apart.
const keyLabel = "statroll_key"

// openKeys is what a collector remembers of a set with open labels.
//
// Prometheus cannot tell 1 from "1", an empty label from none, or a.b from a_b. Adding
// such rows up would make their series fall when one of them is evicted, which reads
// as a reset. So they get keyLabel, all but one that had a series already. A series
// then keeps its labels for as long as it lives.
type openKeys struct {
	plain  []string        // the keys that the last scrape gave no keyLabel, sorted
	marked map[string]bool // the keys that it gave one
}

// series returns a series for each row of the stat, which may be an instrument.
func (k *openKeys) series(stat *statsset.Stat, in *instrument) *seriesList {
	list := listOpenRows(stat, in, k.marked)
	if k.markAlike(stat, list) {
		list = listOpenRows(stat, in, k.marked)
	}
	next := openKeys{plain: k.plain[:0], marked: map[string]bool{}}
	clear(k.plain) // or it would keep the keys that have gone
	for _, row := range stat.Rows {
		if k.marked[row.Key] {
			next.marked[row.Key] = true
		} else {
			next.plain = append(next.plain, row.Key)
		}
	}
	*k = next
	return list
}

// markAlike marks the new keys whose series are like another, and reports whether there are any.
func (k *openKeys) markAlike(stat *statsset.Stat, list *seriesList) (found bool) {
	for i := 1; i < len(list.series); i++ {
		pair := list.series[i-1 : i+1]
		if list.compare(pair[0], pair[1]) != 0 {
			continue
		}
		for _, s := range pair {
			key := stat.Rows[s.row].Key
			if _, wasPlain := slices.BinarySearch(k.plain, key); !wasPlain {
				k.marked[key] = true
			}
		}
		found = true
	}
	return found
}

// openShape is the series of the keys that have the same labels.
type openShape struct {
	shape int   // in the list
	slots []int // for each of a key's pairs, which label has its value
}

func listOpenRows(stat *statsset.Stat, in *instrument, marked map[string]bool) *seriesList {
	list, shapes := newSeriesList(nil, len(stat.Rows)), map[string]openShape{}
	scopeNames, scopeValues := in.scopeLabels()
	var (
		values    []string
		signature []byte
	)
	for _, row := range stat.Rows {
		pairs, withKey := exportedPairs(row.Key, in)
		withKey = withKey || marked[row.Key]
		signature = strconv.AppendBool(signature[:0], withKey)
		for _, pair := range pairs {
			signature = append(append(strconv.AppendInt(signature, int64(len(pair.Name)), 10), ':'), pair.Name...)
		}
		shape, known := shapes[string(signature)]
		if !known {
			names := slices.Clone(scopeNames)
			if withKey {
				names = append(names, keyLabel)
			}
			for _, name := range pairNames(pairs, in) {
				if !slices.Contains(names, name) {
					names = append(names, name)
				}
				shape.slots = append(shape.slots, slices.Index(names, name))
			}
			shape.shape = list.addShape(names)
			shapes[string(signature)] = shape
		}
		if values = append(values[:0], scopeValues...); withKey {
			values = append(values, cmp.Or(row.Key, "(none)"))
		}
		for i, pair := range pairs {
			value := pair.Exported()
			if in != nil {
				value = attributeValue(pair)
			}
			if slot := shape.slots[i]; slot < len(values) {
				values[slot] += ";" + value
			} else {
				values = append(values, value)
			}
		}
		list.add(shape.shape, values)
	}
	return list.sorted()
}

// exportedPairs returns the pairs of a key that become labels, and whether it needs keyLabel in any case.
func exportedPairs(key string, in *instrument) (pairs []keytext.Pair, withKey bool) {
	pairs, ok := keytext.SplitPairs(key)
	pairs = slices.DeleteFunc(pairs, func(p keytext.Pair) bool { return p.Value == "" })
	if in != nil && keytext.IsFolded(key, nil) {
		return append(pairs, keytext.Pair{Name: overflowLabel, Value: "true"}), false
	}
	return pairs, !ok
}

func pairNames(pairs []keytext.Pair, in *instrument) []string {
	// keyLabel comes first even where it is not used, so that no other label takes its name.
	names := []string{keyLabel}
	for _, pair := range pairs {
		names = append(names, pair.Name)
	}
	if in != nil {
		return attributeNames(names[1:])
	}
	return labelNames(names)[1:]
}
