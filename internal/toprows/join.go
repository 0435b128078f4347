package toprows

import (
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// Join returns the later rows, each combined with the earlier one of its key, and with union the
// other earlier ones too. All are sorted by key. It changes neither list, but may return later.
func Join(earlier, later []statsset.Row, combine func(a, b statsitem.Summary) statsitem.Summary, union bool) []statsset.Row {
	if len(earlier) == 0 {
		return later
	}
	rows := make([]statsset.Row, 0, max(len(earlier), len(later)))
	for _, row := range later {
		for ; len(earlier) > 0 && earlier[0].Key <= row.Key; earlier = earlier[1:] {
			if earlier[0].Key == row.Key {
				row.Summary = combine(earlier[0].Summary, row.Summary)
			} else if union {
				rows = append(rows, earlier[0])
			}
		}
		rows = append(rows, row)
	}
	if union {
		rows = append(rows, earlier...)
	}
	return rows
}

// Append is Join for the rows of one window and then another.
func Append(earlier, later []statsset.Row, union bool) []statsset.Row {
	return Join(earlier, later, statsitem.Summary.Append, union)
}
