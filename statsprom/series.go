package statsprom

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	dto "github.com/prometheus/client_model/go"
)

// seriesList holds the labels of a family's series. A stat's families share one.
type seriesList struct {
	shapes []shape
	values []string // of all series, each one's in the order of its shape's names
	series []series
	pairs  func() []*dto.LabelPair // sorts the series, and returns values as a registry takes them
	plain  bool                    // no value needs escaping in the text format
}

// shape is the label names of a series.
type shape struct {
	names []string // sorted
	from  []int    // where each name was in the list as given
	leads []string // what the text format has before each value
}

// series has no pointers, so that a large list is small and costs the garbage
// collector nothing.
type series struct {
	shape      int32
	start, end int32 // in values
	row        int32 // how many series were added before it
}

// newSeriesList returns a list with room for n series, whose shape 0 has these names.
func newSeriesList(names []string, n int) *seriesList {
	l := &seriesList{values: make([]string, 0, n*len(names)), series: make([]series, 0, n)}
	l.pairs = sync.OnceValue(l.makePairs)
	l.addShape(names)
	return l
}

// oneSeries returns the list of a family that has only these labels.
func oneSeries(names, values []string) *seriesList {
	l := newSeriesList(names, 1)
	l.add(0, values)
	return l
}

func (l *seriesList) addShape(names []string) int {
	s := shape{names: slices.Sorted(slices.Values(names))}
	before := "{"
	for _, name := range s.names {
		s.from, s.leads, before = append(s.from, slices.Index(names, name)), append(s.leads, before+name+`="`), `",`
	}
	l.shapes = append(l.shapes, s)
	return len(l.shapes) - 1
}

// add takes values in the order in which the shape's names were given.
func (l *seriesList) add(shape int, values []string) {
	start := len(l.values)
	for _, i := range l.shapes[shape].from {
		l.values = append(l.values, values[i])
	}
	l.series = append(l.series, series{int32(shape), int32(start), int32(len(l.values)), int32(len(l.series))})
}

// sorted puts the series in a registry's order: by the number of labels, and then
// by their values, with the names breaking ties. That spares a registry its own
// sort too, which runs once for each family and chases several pointers for each
// comparison.
func (l *seriesList) sorted() *seriesList {
	if !slices.IsSortedFunc(l.series, l.compare) {
		slices.SortFunc(l.series, l.compare)
	}
	return l
}

func (l *seriesList) compare(a, b series) int {
	if order := cmp.Compare(a.end-a.start, b.end-b.start); order != 0 {
		return order
	}
	for i := range a.end - a.start {
		if order := strings.Compare(l.values[a.start+i], l.values[b.start+i]); order != 0 {
			return order
		}
	}
	return slices.Compare(l.shapes[a.shape].names, l.shapes[b.shape].names)
}

func (l *seriesList) makePairs() []*dto.LabelPair {
	slab, pairs := make([]dto.LabelPair, len(l.values)), make([]*dto.LabelPair, len(l.values))
	for _, s := range l.sorted().series {
		for i := s.start; i < s.end; i++ {
			slab[i].Name, slab[i].Value = &l.shapes[s.shape].names[i-s.start], &l.values[i]
			pairs[i] = &slab[i]
		}
	}
	return pairs
}

// of returns the series' own pairs. A wrapping registerer appends to them, so it
// leaves no room.
func (s series) of(pairs []*dto.LabelPair) []*dto.LabelPair { return pairs[s.start:s.end:s.end] }
