package statsprom

import (
	"strconv"

	"github.com/statroll/statroll/statsset"
)

// keyLabel holds the printed key of a row that its own labels do not tell apart.
const keyLabel = "statroll_key"

// openSeries returns a series for each row of a set with open labels.
//
// Prometheus cannot tell 1 from "1", an empty label from none, or a.b from a_b. Adding
// such rows up would make their series fall when one of them is evicted, which reads
// as a reset. So they get keyLabel, as does the overflow row.
func openSeries(stat *statsset.Stat) *seriesList {
	list := listOpenRows(stat, nil)
	alike := map[int]bool{}
	for i := 1; i < len(list.series); i++ {
		if a, b := list.series[i-1], list.series[i]; list.compare(a, b) == 0 {
			alike[int(a.row)], alike[int(b.row)] = true, true
		}
	}
	if len(alike) > 0 {
		return listOpenRows(stat, alike)
	}
	return list
}

func listOpenRows(stat *statsset.Stat, withKey map[int]bool) *seriesList {
	list, shapes := newSeriesList(nil, len(stat.Rows)), map[string]int{}
	var (
		names, values []string
		signature     []byte
	)
	for i, row := range stat.Rows {
		// keyLabel comes first even where it is not used, so that no other label takes its name.
		names, values = append(names[:0], keyLabel), append(values[:0], row.Key)
		pairs, isKey := stat.Pairs(row.Key)
		first := 1
		if withKey[i] && row.Key != "" || !isKey {
			first = 0
		}
		signature = append(signature[:0], byte(first))
		for _, pair := range pairs {
			if pair.Value != "" {
				names, values = append(names, pair.Name), append(values, labelValue(pair.Value))
				signature = append(append(strconv.AppendInt(signature, int64(len(pair.Name)), 10), ':'), pair.Name...)
			}
		}
		shape, known := shapes[string(signature)]
		if !known {
			shape = list.addShape(labelNames(names)[first:])
			shapes[string(signature)] = shape
		}
		list.add(shape, values[first:])
	}
	return list.sorted()
}
