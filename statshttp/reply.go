package statshttp

import (
	"encoding/json"
	"time"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/rowjson"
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

// statReply describes a set.
type statReply struct {
	Stat       string   `json:"stat"`
	Kind       string   `json:"kind"`
	Unit       string   `json:"unit"`
	Help       string   `json:"help"`
	LabelNames []string `json:"label_names"`
	Keys       int      `json:"keys"`
	MaxKeys    int      `json:"max_keys"`
}

func newStatReply(table *statsset.Table) statReply {
	opts := table.Options()
	names := make([]string, len(opts.Labels))
	for i, name := range opts.Labels {
		names[i] = keytext.ValidUTF8(name)
	}
	return statReply{
		Stat: keytext.ValidUTF8(table.Name()), Kind: table.Kind().String(), Unit: opts.Unit, Help: opts.Help,
		LabelNames: names, Keys: table.Len(), MaxKeys: opts.MaxKeys,
	}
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
// floats, so one without labels also gets its exact level and its age.
func totalObject(table *statsset.Table, total statsitem.Summary) json.RawMessage {
	object := rowjson.AppendFigures([]byte{'{'}, total)
	if table.Kind() == statsset.KindGauge {
		if level, found := table.Read(statsitem.SinceStart); found {
			object = rowjson.AppendLevel(append(object, ','), level)
		}
	}
	return append(object, '}')
}
