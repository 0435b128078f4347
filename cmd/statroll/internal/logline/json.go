package logline

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/statroll/statroll/internal/keytext"
)

// jsonRow is a line of statslog's JSON Lines.
type jsonRow struct {
	Time    string            `json:"time"`
	Start   string            `json:"start"`
	Window  string            `json:"window"`
	Seconds *float64          `json:"seconds"`
	Partial bool              `json:"partial"`
	Source  map[string]string `json:"source"`
	Stat    *string           `json:"stat"`
	Kind    string            `json:"kind"`
	Unit    string            `json:"unit"`
	Key     *string           `json:"key"`
	Labels  labelNames        `json:"labels"`
	Sum     json.Number       `json:"sum"`
	Times   json.Number       `json:"times"`
	TPS     *float64          `json:"tps"`
	Avg     *float64          `json:"avg"`
	P50     *float64          `json:"p50"`
	P99     *float64          `json:"p99"`
	P999    *float64          `json:"p999"`
	Max     *float64          `json:"max"`
	Value   json.Number       `json:"value"`
	Age     *float64          `json:"age_seconds"`
}

// labelNames are an object's names in their order, which is that of the key.
type labelNames []string

func (l *labelNames) UnmarshalJSON(object []byte) error {
	dec := json.NewDecoder(bytes.NewReader(object))
	if open, err := dec.Token(); err != nil || open != json.Delim('{') {
		return err
	}
	for dec.More() {
		name, err := dec.Token()
		if err != nil {
			return err
		}
		var value json.RawMessage
		if err := dec.Decode(&value); err != nil {
			return err
		}
		*l = append(*l, fmt.Sprint(name))
	}
	return nil
}

// isJSONRow tells our rows from other programs' JSON, and from a text line
// whose key holds some.
func isJSONRow(before, text []byte) bool {
	if bytes.Contains(before, []byte("] [")) {
		return false
	}
	has := func(s string) bool { return bytes.Contains(text, []byte(s)) }
	return has(`"window":`) && (has(`"stat":`) || has(`"start":`))
}

func (p *Parser) jsonRow(text []byte) error {
	var row jsonRow
	// Rows that were made into an array, one to a line, are as good.
	if err := json.Unmarshal(bytes.TrimRight(text, ",]"), &row); err != nil {
		return fmt.Errorf("bad JSON: %w", err)
	}
	if row.Stat == nil || row.Key == nil {
		return errors.New(`"stat" or "key" is missing`)
	}
	stamp := jsonStamp(row.Time)
	if !stamp.Dated {
		return badFigure([]byte("time"), []byte(row.Time))
	}
	var f Figures
	if err := row.window(&f, stamp); err != nil {
		return err
	}
	if err := row.figures(&f); err != nil {
		return err
	}

	var source []string
	for _, name := range slices.Sorted(maps.Keys(row.Source)) {
		source = append(source, name+"="+row.Source[name])
	}
	p.line.Stamp, p.line.Stat, p.line.Unit = stamp, keytext.Name(keytext.Unescape(*row.Stat)), row.Unit
	p.line.Source, p.line.Labels = strings.Join(source, ","), row.Labels
	p.addRow([]byte(*row.Key), f)
	return nil
}

// wholeText undoes what tools that have only floats do to a whole number.
func wholeText(n json.Number) []byte { return bytes.TrimSuffix([]byte(n), []byte(".0")) }

func jsonStamp(s string) Stamp {
	if b := []byte(s); isStamp(b) {
		return readStamp(b)
	}
	return Stamp{}
}

func (row *jsonRow) window(f *Figures, end Stamp) error {
	if row.Kind == "gauge" {
		return nil
	}
	for f.Window.String() != row.Window {
		if f.Window++; f.Window > Day {
			return badFigure([]byte("window"), []byte(row.Window))
		}
	}
	if f.Window == Period {
		start := jsonStamp(row.Start)
		nominal := (end.Wall - int64(end.Offset)) - (start.Wall - int64(start.Offset))
		if !start.Dated || nominal < 0 || nominal > maxSeconds {
			return badFigure([]byte("start"), []byte(row.Start))
		}
		f.Length, f.Has = nominal, f.Has|HasLength
	}
	if row.Seconds == nil {
		return nil
	}
	if *row.Seconds < 0 || *row.Seconds > maxSeconds {
		return errors.New(`"seconds" is out of range`)
	}
	if row.Partial {
		f.Span, f.Has = *row.Seconds, f.Has|HasSpan
	}
	return nil
}

func (row *jsonRow) figures(f *Figures) error {
	set := func(dst *float64, has Field, v *float64) {
		if v != nil {
			*dst, f.Has = *v, f.Has|has
		}
	}
	switch row.Kind {
	case "gauge":
		f.Kind = Gauge
		set(&f.Age, HasAge, row.Age)
		if !f.setLevel([]byte(row.Value)) {
			return badFigure([]byte("value"), []byte(row.Value))
		}
		return nil
	case "counter":
		if !f.setWhole(&f.Sum, HasSum, wholeText(row.Sum)) {
			return badFigure([]byte("sum"), []byte(row.Sum))
		}
	case "distribution":
		f.Kind = Timing
		set(&f.P50, HasP50, row.P50)
		set(&f.P99, HasP99, row.P99)
		set(&f.P999, HasP999, row.P999)
		set(&f.Max, HasMax, row.Max)
	default:
		return badFigure([]byte("kind"), []byte(row.Kind))
	}
	set(&f.TPS, HasTPS, row.TPS)
	set(&f.Avg, HasAvg, row.Avg)
	if !f.setWhole(&f.Times, HasTimes, wholeText(row.Times)) {
		return badFigure([]byte("times"), []byte(row.Times))
	}
	return nil
}
