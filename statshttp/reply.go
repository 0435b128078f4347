package statshttp

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/statroll/statroll/internal/grouping"
	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/rowjson"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// windowReply says which stretch of time a reply covers, in the names of JSON Lines.
type windowReply struct {
	Window  string    `json:"window"`
	Start   time.Time `json:"start"`
	Time    time.Time `json:"time"`
	Seconds float64   `json:"seconds"`
	Partial bool      `json:"partial"`
}

func newWindowReply(r *statsset.Report) windowReply {
	return windowReply{r.Window.String(), r.Start, r.End, r.Elapsed.Seconds(), r.Partial}
}

// of marks a window as partial if it has fewer minutes than a query asked for.
func (w windowReply) of(q manager.Query) windowReply {
	w.Partial = w.Partial || w.Seconds < float64(60*q.Minutes-1)
	return w
}

// statReply describes a set.
type statReply struct {
	Stat       string   `json:"stat"`
	Kind       string   `json:"kind"`
	Unit       string   `json:"unit"`
	Help       string   `json:"help"`
	LabelNames []string `json:"label_names"`
	Keys       int      `json:"keys"`
	MaxKeys    int      `json:"max_keys"`

	HotKeys     int  `json:"hot_keys,omitempty"`
	KeepMinutes int  `json:"keep_minutes,omitempty"`
	Decimals    int  `json:"decimals,omitempty"`
	OpenLabels  bool `json:"open_labels,omitempty"`
	NoTotal     bool `json:"no_total,omitempty"`
	Minutes     *int `json:"minutes,omitempty"` // how many the set covered, in that window alone

	GroupRule    string        `json:"group_rule,omitempty"`
	FoldedLabels []foldedReply `json:"folded_labels,omitempty"`
}

type foldedReply struct {
	Name   string `json:"name"`
	Values int    `json:"values"`
}

// newStatReply describes a set, given its part of the answer to q.
func newStatReply(table *statsset.Table, stat *statsset.Stat, q manager.Query) statReply {
	opts := table.Options()
	reply := statReply{
		Stat: keytext.ValidUTF8(table.Name()), Kind: table.Kind().String(), Unit: opts.Unit, Help: opts.Help,
		LabelNames: validNames(opts.Labels), Keys: table.Len(), MaxKeys: opts.MaxKeys, HotKeys: len(table.HotKeys()),
		KeepMinutes: opts.KeepMinutes, Decimals: opts.Decimals, OpenLabels: opts.OpenLabels, NoTotal: opts.NoTotal,
	}
	if q.Minutes > 0 {
		reply.Minutes = &stat.Minutes
	}
	if table.Kind() == statsset.KindGauge {
		reply.GroupRule = grouping.Of(table.Name(), opts.Unit).String()
	}
	for _, label := range table.FoldedLabels() {
		reply.FoldedLabels = append(reply.FoldedLabels, foldedReply{keytext.ValidUTF8(label.Name), label.Values})
	}
	return reply
}

func validNames(labels []string) []string {
	names := make([]string, len(labels))
	for i, name := range labels {
		names[i] = keytext.ValidUTF8(name)
	}
	return names
}

// rowObject encodes one key with its figures.
func rowObject(kind statsset.Kind, labels []string, row statsset.Row) json.RawMessage {
	object := append(rowjson.AppendKey([]byte{'{'}, labels, row.Key), ',')
	if kind == statsset.KindGauge {
		return append(rowjson.AppendLevel(object, row.Summary), '}')
	}
	return append(rowjson.AppendFigures(object, row.Summary), '}')
}

// totalObject encodes the figures of all keys. A gauge's total is a spread of
// floats, so one without labels also gets its exact level and its age. It
// returns nil if the keys are unlike things.
func totalObject(table *statsset.Table, total statsitem.Summary) json.RawMessage {
	if opts := table.Options(); opts.NoTotal && (opts.OpenLabels || len(opts.Labels) > 0) {
		return nil
	}
	object := rowjson.AppendFigures([]byte{'{'}, total)
	if table.Kind() == statsset.KindGauge && !table.Options().OpenLabels {
		if level, found := table.Read(statsitem.SinceStart); found {
			object = appendValue(object, level)
			object = rowjson.AppendFloat(append(object, `,"age_seconds":`...), level.Age().Round(time.Millisecond).Seconds())
		}
	}
	return append(object, '}')
}

// withHistory adds a row's points to its object.
func withHistory(row json.RawMessage, kind statsset.Kind, points []statsset.Point) json.RawMessage {
	history, _ := json.Marshal(pointObjects(kind, points)) // they are valid JSON
	return slices.Concat(row[:len(row)-1], []byte(`,"history":`), history, []byte("}"))
}

func pointObjects(kind statsset.Kind, points []statsset.Point) []json.RawMessage {
	objects := make([]json.RawMessage, len(points))
	for i, point := range points {
		objects[i] = pointObject(kind, point)
	}
	return objects
}

// pointObject encodes one slot or minute. A gauge's level there has no age.
func pointObject(kind statsset.Kind, p statsset.Point) json.RawMessage {
	object := openPoint(p)
	if kind == statsset.KindGauge {
		object = rowjson.AppendFloat(append(appendValue(object, p.Summary), `,"min":`...), p.Min())
		return append(rowjson.AppendFloat(append(object, `,"max":`...), p.Max()), '}')
	}
	object = rowjson.AppendFloat(append(object, `,"seconds":`...), p.Elapsed().Seconds())
	return append(rowjson.AppendFigures(append(object, ','), p.Summary), '}')
}

// openPoint opens a point's object.
func openPoint(p statsset.Point) []byte {
	object := p.Start.AppendFormat([]byte(`{"start":"`), time.RFC3339Nano)
	return append(p.End.AppendFormat(append(object, `","time":"`...), time.RFC3339Nano), '"')
}

// appendValue appends a comma and a gauge's level.
func appendValue(object []byte, level statsitem.Summary) []byte {
	object = append(object, `,"value":`...)
	if level.Whole() {
		return strconv.AppendInt(object, level.Sum(), 10)
	}
	return rowjson.AppendFloat(object, level.Value())
}
