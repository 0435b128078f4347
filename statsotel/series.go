package statsotel

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/toprows"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// source is where a stat's figures come from.
type source int

const (
	fromNowhere source = iota // the exporter drops them
	fromReports
	fromTotals
	fromCallbacks
)

// exportedStat is what a consumer remembers of one set between exports.
type exportedStat struct {
	id       string
	boundAs  string        // a name that stays its own, by which the bound on rows knows it
	declared statsset.Stat // without figures

	descriptor
	isInstrument bool
	source       source
	top          int
	temporality  metricdata.Temporality
	layout       layout
	hasTimes     bool // a counter's times have differed from its sum

	reported *statsset.Stat    // in the latest report, until it is exported
	passed   map[string]bool   // what withhold said of the folded rows, and of those that the report lacked
	deltas   []statsset.Row    // since the last export
	series   map[string]*point // the latest point of each, if the next depends on it

	departed []*point          // the last of cumulative series, which no request has delivered
	unnamed  statsitem.Summary // the series that departed could not take

	began    time.Time           // an observable's first window
	observed map[string]observed // its last readings
}

// point is a data point in any form.
type point struct {
	key        string
	attrs      attribute.Set
	start, end time.Time

	row          statsitem.Summary // of a counter or a distribution in the engine
	value, level amount            // of any other: as it is exported, and as it was read

	unsent int  // how many metrics have yet to deliver it
	known  bool // the backend has had some point of its series
}

// maxDeparted is how many series of one set may have come and gone without the backend's
// having heard of them.
const maxDeparted = 10_000

// idOf returns what a set is exported as. An instrument's stat may change its name.
func idOf(stat *statsset.Stat) string { return cmp.Or(stat.Options.Metadata[metadataKey], stat.Name) }

func newExportedStat(stat *statsset.Stat, exporter sdkmetric.Exporter, top int) *exportedStat {
	e := &exportedStat{id: idOf(stat), declared: statsset.Stat{Name: stat.Name, Kind: stat.Kind, Options: stat.Options}, top: top}
	e.descriptor, e.isInstrument = describe(stat)
	if e.temporality = exporter.Temporality(e.Kind); !e.isDelta() {
		e.temporality = metricdata.CumulativeTemporality
	}
	aggregation := exporter.Aggregation(e.Kind)
	if e.Kind == histogramKind {
		e.layout = newLayout(aggregation, e.Edges, stat.Options)
	}
	switch _, dropped := aggregation.(sdkmetric.AggregationDrop); {
	case dropped:
	case e.isInstrument && isObservable(e.Kind) && top == 0:
		e.source = fromCallbacks
	case e.isLevel() && top == 0, !e.isLevel() && e.isDelta():
		e.source = fromReports
	default:
		e.source = fromTotals
	}
	return e
}

func (e *exportedStat) isDeclaredAs(stat *statsset.Stat) bool {
	return e.declared.Kind == stat.Kind && reflect.DeepEqual(e.declared.Options, stat.Options)
}

func (e *exportedStat) isDelta() bool { return e.temporality == metricdata.DeltaTemporality }
func (e *exportedStat) isLevel() bool { return e.declared.Kind == statsset.KindGauge }

func (e *exportedStat) take(stat *statsset.Stat) {
	if e.reported = stat; e.source != fromReports || e.isLevel() {
		return
	}
	earlier := e.deltas
	e.deltas = make([]statsset.Row, 0, max(len(earlier), len(stat.Rows)))
	for _, row := range stat.Rows {
		for ; len(earlier) > 0 && earlier[0].Key < row.Key; earlier = earlier[1:] {
			e.deltas = append(e.deltas, earlier[0])
		}
		if len(earlier) > 0 && earlier[0].Key == row.Key {
			row.Summary, earlier = earlier[0].Append(row.Summary), earlier[1:]
		}
		if !isEmpty(row.Summary) {
			e.deltas = append(e.deltas, row)
		}
	}
	e.deltas = append(e.deltas, earlier...)
}

func isEmpty(s statsitem.Summary) bool { return s.Times() == 0 && s.Value() == 0 }

// points returns what the stat has to export. Deltas are not offered twice, since a request
// that failed may have arrived.
func (e *exportedStat) points(src *sources) []*point {
	defer func() { e.reported, e.deltas = nil, nil }()
	totals := src.totals[e.id]
	switch {
	case e.source == fromNowhere, e.source == fromTotals && totals == nil:
		return nil
	case e.source == fromCallbacks:
		return e.observedPoints(src)
	case e.isLevel():
		return e.levelPoints(cmp.Or(totals, e.reported), src.window)
	case e.source == fromTotals:
		return e.totalPoints(totals, src)
	}
	stat := e.declared
	if stat.Rows = e.deltas; e.top > 0 {
		stat.Rows = toprows.Fold(&stat, e.top)
	}
	list := e.newList()
	for _, row := range stat.Rows {
		p, _ := list.pointFor(row.Key, src.from, src.to)
		p.row = p.row.Merge(row.Summary)
	}
	return list.points
}

// pointList collects one export's points of a stat.
type pointList struct {
	*exportedStat
	points []*point
	byKey  map[string]*point
}

func (e *exportedStat) newList() *pointList {
	return &pointList{exportedStat: e, byKey: make(map[string]*point, len(e.series))}
}

// pointFor returns a key's point, and its series' point of the last export if it has one.
func (l *pointList) pointFor(key string, start, end time.Time) (p, before *point) {
	if key == overflowKey && l.declared.Options.OpenLabels {
		key = statsset.OverflowKey // or two points would have the same attributes
	}
	if p, before = l.byKey[key], l.series[key]; p != nil {
		return p, before
	}
	p = &point{key: key, start: start, end: end}
	if before != nil {
		p.attrs = before.attrs
	} else {
		p.attrs = attributesOf(&l.declared, key)
	}
	l.points, l.byKey[key] = append(l.points, p), p
	return p, before
}

// totalPoints returns cumulative points. The engine forgets a key that has gone, so a
// series' last point is kept until a request has delivered it.
func (e *exportedStat) totalPoints(totals *statsset.Stat, src *sources) []*point {
	list := e.newList()
	for i, row := range totals.Rows {
		// As in the SDK, an instrument's series begins with its first record.
		if e.top > 0 || !isEmpty(row.Summary) || !e.isInstrument && row.Key != statsset.OverflowKey {
			p, _ := list.pointFor(row.Key, totals.Starts[i].In(src.to.Location()), src.totalsAt)
			p.row = p.row.Merge(row.Summary)
		}
	}
	e.departed = slices.DeleteFunc(e.departed, func(p *point) bool { return p.unsent == 0 })
	for _, before := range e.seriesInOrder(func(p *point) bool { return p.unsent > 0 || p.key == statsset.OverflowKey }) {
		switch p := list.byKey[before.key]; {
		case before.key == statsset.OverflowKey && !isEmpty(e.unnamed):
			p, _ = list.pointFor(before.key, before.start, src.totalsAt)
			p.start = before.start
		case p != nil && p.start.Equal(before.start), before.unsent == 0:
		case before.known || len(e.departed) < maxDeparted:
			e.departed = append(e.departed, before)
		default:
			e.unnamed = e.unnamed.Merge(before.row)
		}
	}
	if !isEmpty(e.unnamed) {
		p, _ := list.pointFor(statsset.OverflowKey, src.from, src.totalsAt)
		p.row = p.row.Merge(e.unnamed)
	}
	for _, p := range list.points {
		before := e.series[p.key]
		p.known = before != nil && before.known && p.start.Equal(before.start)
	}
	e.series = list.byKey
	return slices.Concat(e.departed, list.points)
}

func (e *exportedStat) seriesInOrder(keep func(*point) bool) (points []*point) {
	for p := range maps.Values(e.series) {
		if keep(p) {
			points = append(points, p)
		}
	}
	slices.SortFunc(points, func(a, b *point) int { return strings.Compare(a.key, b.key) })
	return points
}

// levelPoints returns the points of a gauge set.
func (e *exportedStat) levelPoints(stat *statsset.Stat, w window) []*point {
	list, written := e.newList(), map[*point]bool{}
	rows := stat.AllRows()
	if e.top > 0 {
		rows = slices.Values(stat.Rows)
	}
	for row := range rows {
		p, before := list.pointFor(row.Key, w.from, w.to)
		p.level = p.level.plus(amount{row.Sum(), row.Value()})
		e.Float = e.Float || !e.isInstrument && !row.Whole()
		// Ages are in whole seconds, and a window's length is not.
		if e.isDelta() && (before == nil || p.level != before.level || row.Age() == 0 || row.Age() < w.elapsed-time.Second/2) {
			written[p] = true
		}
	}
	var gone []*point
	if e.Kind == upDownKind && e.isDelta() { // the deltas of a key that has gone must come back to 0
		gone = e.seriesInOrder(func(p *point) bool { return list.byKey[p.key] == nil && p.level != amount{} })
	}
	points := list.numbers(w)
	if e.isDelta() && !isObservable(e.Kind) {
		points = slices.DeleteFunc(points, func(p *point) bool { return !written[p] })
	}
	for _, p := range gone {
		points = append(points, &point{attrs: p.attrs, start: w.from, end: w.to, value: amount{}.minus(p.level)})
	}
	return points
}

// numbers gives points that have their levels the values to export, and remembers them.
func (l *pointList) numbers(w window) []*point {
	for _, p := range l.points {
		p.value = p.level
		switch before := l.series[p.key]; {
		case l.isDelta():
			if p.start = w.from; before != nil && !isGauge(l.Kind) {
				p.value = p.level.minus(before.level)
			}
		case before != nil:
			p.start = before.start
		}
	}
	l.series = l.byKey
	return l.points
}

// withhold drops the rows of the keys that a host has taken out of the report. A key that has
// been evicted is in no report, and keeps its row unless that was withheld before.
func (e *exportedStat) withhold(totals *statsset.Stat, table *statsset.Table) {
	reported := map[string]bool{}
	for row := range e.reported.AllRows() {
		reported[row.Key] = true
	}
	kept, passed := 0, map[string]bool{}
	for i, row := range totals.Rows {
		passes := reported[row.Key]
		if folded := keytext.IsFolded(row.Key, totals.Options.Labels); folded || !passes {
			before, known := e.passed[row.Key]
			labels, _ := totals.Labels(row.Key)
			passes = passes || before || !known && !folded && !table.Has(labels...)
			passed[row.Key] = passes
		}
		if passes {
			totals.Rows[kept], totals.Starts[kept] = row, totals.Starts[i]
			kept++
		}
	}
	e.passed, totals.Rows, totals.Starts = passed, totals.Rows[:kept], totals.Starts[:kept]
}
