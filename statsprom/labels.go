package statsprom

import (
	"strings"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/statsset"
)

// rowSeries returns a series for each row of a stat.
func rowSeries(stat *statsset.Stat) *seriesList {
	if stat.Options.OpenLabels {
		return openSeries(stat)
	}
	list := newSeriesList(labelNames(stat.Options.Labels), len(stat.Rows))
	var values []string
	for i := range stat.Rows {
		values = appendKeyLabels(values[:0], stat, stat.Rows[i].Key)
		list.add(0, values)
	}
	return list.sorted()
}

// appendKeyLabels appends the label values of a row, in the set's order.
func appendKeyLabels(dst []string, stat *statsset.Stat, key string) []string {
	n := len(stat.Options.Labels)
	if n > 0 && strings.IndexByte(key, '\\') < 0 && !strings.Contains(key, statsset.OverflowKey) {
		// Nothing in the key is escaped or needs to be, so the values are parts of it.
		for range n - 1 {
			var value string
			value, key, _ = strings.Cut(key, string(keytext.Separator))
			dst = append(dst, value)
		}
		return append(dst, key)
	}
	values, isKey := stat.Labels(key)
	for i := range n {
		if isKey {
			dst = append(dst, labelValue(values[i]))
		} else {
			dst = append(dst, statsset.OverflowKey)
		}
	}
	return dst
}

// labelValue makes a real label value valid UTF-8 and unlike the overflow row's.
// Distinct values stay distinct.
func labelValue(v string) string {
	if v == statsset.OverflowKey {
		return keytext.Join(v)
	}
	return keytext.ValidUTF8(v)
}
