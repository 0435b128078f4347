package statsprom

import (
	"iter"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// The series types stand in for client_golang's constant metrics, which check
// and allocate each label of each series. These are cut from slabs, and a key's
// series share its labels.

type identity struct {
	desc   *prometheus.Desc
	labels []*dto.LabelPair // sorted by name
}

func (id *identity) Desc() *prometheus.Desc { return id.desc }

type counterSeries struct {
	identity
	value float64
}

func (s *counterSeries) Write(out *dto.Metric) error {
	out.Label, out.Counter = s.labels, &dto.Counter{Value: &s.value}
	return nil
}

type gaugeSeries struct {
	identity
	value float64
}

func (s *gaugeSeries) Write(out *dto.Metric) error {
	out.Label, out.Gauge = s.labels, &dto.Gauge{Value: &s.value}
	return nil
}

// labeler turns a set's keys into label pairs.
type labeler struct {
	names []string // in the set's order
	order []int    // indexes of names, sorted by name
}

func newLabeler(declared []string) labeler {
	l := labeler{names: labelNames(declared), order: make([]int, len(declared))}
	for i := range l.order {
		l.order[i] = i
	}
	slices.SortFunc(l.order, func(a, b int) int { return strings.Compare(l.names[a], l.names[b]) })
	return l
}

// rows yields each row with its labels, in the order into which a registry sorts
// series. That sort is otherwise most of a large scrape: it runs once for each
// family, and chases several pointers for each comparison.
func (l labeler) rows(stat *statsset.Stat) iter.Seq2[statsitem.Summary, []*dto.LabelPair] {
	return func(yield func(statsitem.Summary, []*dto.LabelPair) bool) {
		n := len(l.names)
		values, sorted := make([]string, 0, n*len(stat.Rows)), make([]int, len(stat.Rows))
		for i := range stat.Rows {
			key := keyLabels(stat, stat.Rows[i].Key)
			for _, label := range l.order {
				values = append(values, key[label])
			}
			sorted[i] = i
		}
		slices.SortFunc(sorted, func(a, b int) int { return slices.Compare(values[a*n:(a+1)*n], values[b*n:(b+1)*n]) })

		slab, pairs := make([]dto.LabelPair, len(values)), make([]*dto.LabelPair, len(values))
		for place, i := range sorted {
			// A wrapping registerer appends to the labels, so leave it no room.
			labels := pairs[place*n : (place+1)*n : (place+1)*n]
			for j, label := range l.order {
				labels[j] = &slab[place*n+j]
				labels[j].Name, labels[j].Value = &l.names[label], &values[i*n+j]
			}
			if !yield(stat.Rows[i].Summary, labels) {
				return
			}
		}
	}
}

// slab allocates a stat's series in one piece.
type slab[S any] []S

func (s *slab[S]) add(series S) *S {
	*s = append(*s, series)
	return &(*s)[len(*s)-1]
}

// keyLabels returns the label values of a row, in the set's order.
func keyLabels(stat *statsset.Stat, key string) []string {
	values, isKey := stat.Labels(key)
	if !isKey {
		return slices.Repeat([]string{statsset.OverflowKey}, len(stat.Options.Labels))
	}
	for i, v := range values {
		values[i] = labelValue(v)
	}
	return values
}

// labelValue makes a real label value valid UTF-8 and unlike the overflow row's.
// Distinct values stay distinct.
func labelValue(v string) string {
	if v == statsset.OverflowKey {
		return keytext.Join(v)
	}
	return keytext.ValidUTF8(v)
}
