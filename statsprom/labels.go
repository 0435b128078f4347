package statsprom

import (
	"slices"
	"strings"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/statsset"
)

// fixedSeries returns a series for each row of a set that declares its labels. They stay in the
// keys' order, which is that of memory: a registry's would make the text twice as slow.
func fixedSeries(stat *statsset.Stat) *seriesList {
	list := newSeriesList(labelNames(stat.Options.Labels), len(stat.Rows))
	var values []string
	list.plain = true
	for i := range stat.Rows {
		values = appendKeyLabels(values[:0], stat, stat.Rows[i].Key)
		list.add(0, values)
		list.plain = list.plain && !needsEscape(stat.Rows[i].Key) // a value's odd bytes are escaped in its key
	}
	return list
}

// appendKeyLabels appends the label values of a row, in the set's order.
func appendKeyLabels(dst []string, stat *statsset.Stat, key string) []string {
	n := len(stat.Options.Labels)
	if key == statsset.OverflowKey {
		return append(dst, slices.Repeat([]string{key}, n)...)
	}
	if n > 0 && strings.IndexByte(key, '\\') < 0 {
		// Nothing in the key is escaped or needs to be, so the values are parts of it.
		for range n - 1 {
			var value string
			value, key, _ = strings.Cut(key, string(keytext.Separator))
			dst = append(dst, value)
		}
		return append(dst, key)
	}
	pairs, _ := keytext.Labels(key, stat.Options.Labels)
	for _, pair := range pairs {
		dst = append(dst, pair.Exported())
	}
	return dst
}

// labelValue makes a real label value valid UTF-8 and unlike a folded one. Distinct values
// stay distinct.
func labelValue(v string) string { return keytext.Pair{Value: v}.Exported() }
