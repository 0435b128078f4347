package statshttp

import (
	"cmp"
	"slices"

	"github.com/statroll/statroll/internal/topk"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// sortFields lists what each kind can be sorted by, the default first.
var sortFields = map[statsset.Kind][]string{
	statsset.KindCounter:      {"sum", "times", "tps", "avg", "key"},
	statsset.KindDistribution: {"times", "sum", "tps", "avg", "min", "max", "last", "stddev", "p50", "p99", "p999", "key"},
	statsset.KindGauge:        {"value", "age_seconds", "min", "max", "key"},
}

// spreadFigures are the figures that a row may lack.
var spreadFigures = map[string]func(statsitem.Summary) float64{
	"min": statsitem.Summary.Min, "max": statsitem.Summary.Max,
	"last": statsitem.Summary.Last, "stddev": statsitem.Summary.StdDev,
	"p50":  func(s statsitem.Summary) float64 { return s.Quantile(0.5) },
	"p99":  func(s statsitem.Summary) float64 { return s.Quantile(0.99) },
	"p999": func(s statsitem.Summary) float64 { return s.Quantile(0.999) },
}

// ranking is an order of rows.
type ranking struct {
	field, order string
	spread       func(statsitem.Summary) float64 // if field is one of spreadFigures
}

func parseRanking(p *params, kind statsset.Kind) ranking {
	field, order := p.choice("sort", sortFields[kind][0], sortFields[kind]), "desc"
	if field == "key" {
		order = "asc"
	}
	return ranking{field, p.choice("order", order, []string{"asc", "desc"}), spreadFigures[field]}
}

// rank is a row's place in a ranking: the lower, the earlier.
type rank struct {
	figure float64
	whole  int64 // tells apart whole numbers that round to the same float
	row    int32 // the index in the order of keys, which breaks ties
	absent bool  // the row lacks the figure, and goes last in either order
}

func (by *ranking) rank(row *statsset.Row, index int) rank {
	r := rank{row: int32(index)}
	switch by.field {
	case "key":
		r.whole = int64(index)
	case "sum", "value":
		r.figure = row.Value()
		r.whole, _ = row.Decimal()
	case "times":
		r.whole = row.Times()
	case "tps":
		r.figure = row.TPS()
	case "avg":
		r.figure = row.Avg()
	case "age_seconds":
		r.whole = int64(row.Age())
	case "min", "max":
		r.figure, r.absent = by.spread(row.Summary), !row.HasRange()
	default:
		r.figure, r.absent = by.spread(row.Summary), !row.HasSpread()
	}
	if by.order == "desc" {
		r.figure, r.whole = -r.figure, ^r.whole
	}
	return r
}

// earlier is positive if a goes before b.
func earlier(a, b rank) int {
	switch {
	case a.absent && !b.absent:
		return -1
	case b.absent && !a.absent:
		return 1
	case a.figure != b.figure:
		return cmp.Compare(b.figure, a.figure)
	case a.whole != b.whole:
		return cmp.Compare(b.whole, a.whole)
	}
	return cmp.Compare(b.row, a.row)
}

// inOrder returns the rows of the ranks that a list has kept, the earliest first.
func inOrder(list *topk.List[rank]) (rows []int) {
	for _, r := range slices.SortedFunc(slices.Values(list.Items()), func(a, b rank) int { return earlier(b, a) }) {
		rows = append(rows, int(r.row))
	}
	return rows
}
