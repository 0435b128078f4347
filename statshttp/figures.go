package statshttp

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/statroll/statroll/internal/rowjson"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// rowObject encodes one key with its figures.
func rowObject(kind statsset.Kind, labels []string, row statsset.Row) json.RawMessage {
	return append(rowjson.AppendRow([]byte{'{'}, labels, row.Key, kind == statsset.KindGauge, row.Summary), '}')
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
			object = rowjson.AppendLevel(append(object, ','), level)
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
		object = rowjson.AppendValue(append(object, `,"value":`...), p.Summary)
		object = rowjson.AppendFloat(append(object, `,"min":`...), p.Min())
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
