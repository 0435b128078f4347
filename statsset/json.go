package statsset

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/rowjson"
	"github.com/statroll/statroll/statsitem"
)

// MarshalJSON is AppendJSON with the histograms, which [Report.UnmarshalJSON] needs to give
// the same report back. The manual's page on lines has the members.
func (r Report) MarshalJSON() ([]byte, error) { return r.AppendJSON(nil, true), nil }

// AppendJSON appends the report as one object, as statshttp forwards it. It leaves out Err,
// the stats' histories and retired keys, and what only a subscription's reports say of their run.
func (r *Report) AppendJSON(b []byte, histograms bool) []byte {
	window := rowjson.Window{Time: r.End, Start: r.Start, Name: windowName(r.Window), Seconds: r.Elapsed.Seconds(), Partial: r.Partial}
	if b = window.Append(append(b, '{'), r.Source, false); r.Length != 0 {
		b = rowjson.AppendFloat(append(b, `,"length_seconds":`...), r.Length.Seconds())
	}
	b = append(b, `,"stats":[`...)
	for i := range r.Stats {
		b = append(r.Stats[i].appendJSON(b, r.Elapsed, histograms), ',')
	}
	return append(endList(b), '}')
}

// endList ends a list whose items each have a comma after them.
func endList(b []byte) []byte { return append(bytes.TrimSuffix(b, []byte{','}), ']') }

func windowName(w statsitem.Window) string { return strings.TrimPrefix(w.String(), "last_") }

// statJSON is a stat's object, but for its figures.
type statJSON struct {
	Stat string `json:"stat"`
	Kind string `json:"kind"`
	core.Options
	Minutes  int      `json:"minutes,omitempty"`
	IdleKeys []string `json:"idle_keys,omitempty"`
}

func (s *Stat) appendJSON(b []byte, elapsed time.Duration, histograms bool) []byte {
	head := statJSON{keytext.ValidUTF8(s.Name), s.Kind.String(), core.Options(s.Options.convertText(keytext.ValidUTF8)), s.Minutes, nil}
	rows := s.Rows
	for row := range s.AllRows() {
		if len(rows) > 0 && rows[0].Key == row.Key {
			rows = rows[1:]
		} else {
			head.IdleKeys = append(head.IdleKeys, row.Key)
		}
	}
	text, _ := json.Marshal(head) // only an edge that is not finite could fail, and no set has one
	if b = append(b, bytes.TrimSuffix(text, []byte{'}'})...); !s.Options.NoTotal || s.Total != (statsitem.Summary{}) {
		b = append(appendDetail(rowjson.AppendFigures(append(b, `,"total":{`...), s.Total), s.Total, elapsed, histograms), '}')
	}
	b = append(b, `,"rows":[`...)
	for i, row := range s.Rows {
		if b = rowjson.AppendRow(append(b, '{'), s.Options.Labels, row.Key, s.Kind == KindGauge, row.Summary); s.Kind != KindGauge {
			b = appendDetail(b, row.Summary, elapsed, histograms)
		} else if !row.Whole() {
			b = append(b, `,"float":true`...)
		}
		if i < len(s.Starts) {
			b = append(s.Starts[i].AppendFormat(append(b, `,"start":"`...), time.RFC3339Nano), '"')
		}
		b = append(b, "},"...)
	}
	return append(endList(b), '}')
}

// appendDetail appends what a line does not say of a counter's or a distribution's figures.
func appendDetail(b []byte, s statsitem.Summary, elapsed time.Duration, histograms bool) []byte {
	if s.Elapsed() != elapsed {
		b = rowjson.AppendFloat(append(b, `,"seconds":`...), s.Elapsed().Seconds())
	}
	if _, subtracted := s.Split(); subtracted != (statsitem.Summary{}) {
		b = append(rowjson.AppendFigures(append(b, `,"subtracted":{`...), subtracted), '}')
	}
	if !histograms {
		return b
	}
	b = rowjson.AppendHistogram(b, s)
	if counts := s.Buckets(); len(counts) > 0 {
		b = append(b, `,"bucket_times":[`...)
		for _, n := range counts {
			b = append(strconv.AppendInt(b, n, 10), ',')
		}
		b = endList(b)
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
