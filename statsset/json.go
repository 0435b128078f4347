package statsset

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/rowjson"
	"github.com/statroll/statroll/statsitem"
)

// reportJSON is a report's object, with rows of type R.
type reportJSON[R any] struct {
	Source  map[string]string `json:"source"`
	Window  string            `json:"window"`
	Start   time.Time         `json:"start"`
	Time    time.Time         `json:"time"`
	Seconds float64           `json:"seconds"`
	Partial bool              `json:"partial"`
	Length  float64           `json:"length_seconds,omitempty"`
	Stats   []statJSON[R]     `json:"stats"`
}

type statJSON[R any] struct {
	Stat string `json:"stat"`
	Kind string `json:"kind"`
	optionsJSON
	Minutes  int      `json:"minutes,omitempty"`
	Total    R        `json:"total"`
	Rows     []R      `json:"rows"`
	IdleKeys []string `json:"idle_keys,omitempty"`
}

// optionsJSON converts to and from Options, so the compiler misses no field.
type optionsJSON struct {
	Labels      []string          `json:"label_names,omitempty"`
	Unit        string            `json:"unit,omitempty"`
	Help        string            `json:"help,omitempty"`
	MaxKeys     int               `json:"max_keys,omitempty"`
	IdleAfter   time.Duration     `json:"idle_after_ns,omitempty"`
	Buckets     []float64         `json:"bucket_edges,omitempty"`
	SumLine     bool              `json:"sum_line,omitempty"`
	NoLines     bool              `json:"no_lines,omitempty"`
	DisplayName string            `json:"display_name,omitempty"`
	Cluster     bool              `json:"cluster,omitempty"`
	HotKeys     int               `json:"hot_keys,omitempty"`
	KeepMinutes int               `json:"keep_minutes,omitempty"`
	Decimals    int               `json:"decimals,omitempty"`
	OpenLabels  bool              `json:"open_labels,omitempty"`
	NoTotal     bool              `json:"no_total,omitempty"`
	Metadata    map[string]string `json:"metadata,omitempty"`
}

// MarshalJSON writes the report in the shape of a forwarded one, with the
// histograms, and with the options and idle keys that [Report.UnmarshalJSON]
// needs to give the same report back. The manual's page on lines has the members.
func (r Report) MarshalJSON() ([]byte, error) {
	out := reportJSON[json.RawMessage]{
		Source: convertMap(r.Source, keytext.ValidUTF8), Window: windowName(r.Window), Start: r.Start, Time: r.End,
		Seconds: r.Elapsed.Seconds(), Partial: r.Partial, Length: r.Length.Seconds(),
		Stats: make([]statJSON[json.RawMessage], len(r.Stats)),
	}
	if out.Source == nil {
		out.Source = map[string]string{}
	}
	for i := range r.Stats {
		out.Stats[i] = r.Stats[i].toJSON(r.Elapsed)
	}
	return json.Marshal(out)
}

func windowName(w statsitem.Window) string { return strings.TrimPrefix(w.String(), "last_") }

func (s *Stat) toJSON(elapsed time.Duration) statJSON[json.RawMessage] {
	out := statJSON[json.RawMessage]{
		Stat: keytext.ValidUTF8(s.Name), Kind: s.Kind.String(), optionsJSON: optionsJSON(s.Options.convertText(keytext.ValidUTF8)),
		Minutes: s.Minutes, Total: append(appendFigures([]byte{'{'}, s.Total, elapsed), '}'), Rows: make([]json.RawMessage, len(s.Rows)),
	}
	for i, row := range s.Rows {
		b := append(rowjson.AppendKey([]byte{'{'}, s.Options.Labels, row.Key), ',')
		if s.Kind != KindGauge {
			b = appendFigures(b, row.Summary, elapsed)
		} else if b = rowjson.AppendLevel(b, row.Summary); !row.Whole() {
			b = append(b, `,"float":true`...)
		}
		if i < len(s.Starts) {
			b = append(s.Starts[i].AppendFormat(append(b, `,"start":"`...), time.RFC3339Nano), '"')
		}
		out.Rows[i] = append(b, '}')
	}
	if s.Keys != nil {
		for key := range s.Keys {
			if _, hasRow := slices.BinarySearchFunc(s.Rows, key, func(r Row, key string) int { return strings.Compare(r.Key, key) }); !hasRow {
				out.IdleKeys = append(out.IdleKeys, key)
			}
		}
	}
	return out
}

func appendFigures(b []byte, s statsitem.Summary, elapsed time.Duration) []byte {
	b = rowjson.AppendHistogram(rowjson.AppendFigures(b, s), s)
	if s.Elapsed() != elapsed {
		b = rowjson.AppendFloat(append(b, `,"seconds":`...), s.Elapsed().Seconds())
	}
	if _, subtracted := s.Split(); subtracted != (statsitem.Summary{}) {
		b = append(rowjson.AppendFigures(append(b, `,"subtracted":{`...), subtracted), '}')
	}
	if counts := s.Buckets(); len(counts) > 0 {
		b = append(b, `,"bucket_times":[`...)
		for _, n := range counts {
			b = append(strconv.AppendInt(b, n, 10), ',')
		}
		b[len(b)-1] = ']'
	}
	return b
}

// convertText escapes or unescapes all the text of a copy of o.
func (o Options) convertText(convert func(string) string) Options {
	o.Unit, o.Help, o.DisplayName = convert(o.Unit), convert(o.Help), convert(o.DisplayName)
	o.Labels, o.Metadata = slices.Clone(o.Labels), convertMap(o.Metadata, convert)
	for i, name := range o.Labels {
		o.Labels[i] = convert(name)
	}
	return o
}

func convertMap(m map[string]string, convert func(string) string) map[string]string {
	if len(m) == 0 {
		return nil
	}
	out := make(map[string]string, len(m))
	for name, value := range m {
		out[convert(name)] = convert(value)
	}
	return out
}
