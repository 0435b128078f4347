package statsprom

import (
	"iter"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/statroll/statroll/internal/keytext"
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

// rows yields the index and the labels of each row.
func (l labeler) rows(stat *statsset.Stat) iter.Seq2[int, []*dto.LabelPair] {
	return func(yield func(int, []*dto.LabelPair) bool) {
		n := len(l.names)
		type slot struct {
			pair  dto.LabelPair
			value string
		}
		slots, pairs := make([]slot, n*len(stat.Rows)), make([]*dto.LabelPair, n*len(stat.Rows))
		for i := range stat.Rows {
			values := keyLabels(stat, stat.Rows[i].Key)
			for j, label := range l.order {
				s := &slots[i*n+j]
				s.value = values[label]
				s.pair.Name, s.pair.Value = &l.names[label], &s.value
				pairs[i*n+j] = &s.pair
			}
			// A wrapping registerer appends to the labels, so leave it no room.
			if !yield(i, pairs[i*n:(i+1)*n:(i+1)*n]) {
				return
			}
		}
	}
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
