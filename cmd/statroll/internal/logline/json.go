package logline

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/statroll/statroll/internal/keytext"
)

// jsonRow is a line of statslog's JSON Lines.
type jsonRow struct {
	Time      any               `json:"time"`
	Start     string            `json:"start"`
	Window    string            `json:"window"`
	Seconds   *float64          `json:"seconds"`
	Partial   bool              `json:"partial"`
	Source    map[string]string `json:"source"`
	Stat      *string           `json:"stat"`
	Kind      string            `json:"kind"`
	Unit      string            `json:"unit"`
	Key       *string           `json:"key"`
	Labels    labels            `json:"labels"`
	Sum       json.Number       `json:"sum"`
	Times     json.Number       `json:"times"`
	TPS       *float64          `json:"tps"`
	Avg       *float64          `json:"avg"`
	P50       *float64          `json:"p50"`
	P99       *float64          `json:"p99"`
	P999      *float64          `json:"p999"`
	Min       *float64          `json:"min"`
	Max       *float64          `json:"max"`
	Value     json.Number       `json:"value"`
	Age       *float64          `json:"age_seconds"`
	Histogram [][2]float64      `json:"histogram"`

	// A collector may add its own members to the row.
	Host       json.RawMessage `json:"host"`
	Hostname   json.RawMessage `json:"hostname"`
	Kubernetes json.RawMessage `json:"kubernetes"`
}

// labels are an object's names and values in their order, which is that of the key.
type labels struct{ names, values []string }

// namesOf returns the names of the parts of a key. With open labels it returns
// none, since they differ from row to row and the key spells them out.
func (l *labels) namesOf(key string) []string {
	if len(l.names) > 0 && strings.Contains(key, "=") && keytext.Unescape(key) != keytext.Unescape(strings.Join(l.values, string(keytext.Separator))) {
		return nil
	}
	return l.names
}

func (l *labels) UnmarshalJSON(object []byte) error {
	dec := json.NewDecoder(bytes.NewReader(object))
	if open, err := dec.Token(); err != nil || open != json.Delim('{') {
		return err
	}
	for dec.More() {
		name, err := dec.Token()
		if err != nil {
			return err
		}
		var value any
		if err := dec.Decode(&value); err != nil {
			return err
		}
		l.names, l.values = append(l.names, fmt.Sprint(name)), append(l.values, fmt.Sprint(value))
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

var errNoRow = errors.New(`"stat" or "key" is missing`)

func (p *Parser) jsonRow(text []byte) error {
	var row jsonRow
	// Rows that were made into an array, one to a line, are as good.
	if err := json.Unmarshal(bytes.TrimRight(text, ",]"), &row); err != nil {
		return fmt.Errorf("bad JSON: %w", err)
	}
	if row.Stat == nil || row.Key == nil {
		return errNoRow
	}
	stamp := row.end(text)
	if !stamp.Dated && row.Time == nil {
		return errors.New(`"time" is missing`)
	} else if !stamp.Dated {
		return badFigure([]byte("time"), fmt.Append(nil, row.Time))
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
	p.line.Source, p.line.Labels = strings.Join(source, ","), row.Labels.namesOf(*row.Key)
	if row.Host != nil || row.Hostname != nil || row.Kubernetes != nil {
		if added, _, err := jsonRecord(text); err == nil {
			p.line.Origin = added.origin()
		}
	}
	p.addRow([]byte(*row.Key), f)
	return nil
}

// end returns the stamp of the row in text. A host's slog handler may have given the
// time another form or name, or dropped it.
func (row *jsonRow) end(text []byte) Stamp {
	if written, ok := row.Time.(string); ok {
		return wrapperStamp(written)
	}
	if r, _, err := jsonRecord(text); err == nil && r.stamp().Dated {
		return r.stamp()
	}
	start, err := time.Parse(time.RFC3339, row.Start)
	if err != nil || row.Seconds == nil || *row.Seconds < 0 || *row.Seconds > maxSeconds {
		return Stamp{}
	}
	// A window ends on a whole second, unless a close ends it. The seconds are
	// measured, and so are a little off.
	end := start.Add(time.Duration(*row.Seconds * float64(time.Second)))
	if whole := end.Round(time.Second); !row.Partial || end.Sub(whole).Abs() < 100*time.Millisecond {
		end = whole
	}
	return jsonStamp(end.Format(time.RFC3339))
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
	set(&f.Min, HasMin, row.Min)
	set(&f.Max, HasMax, row.Max)
	switch row.Kind {
	case "gauge":
		f.Kind = Gauge
		set(&f.Age, HasAge, row.Age)
		if !f.setLevel([]byte(row.Value)) {
			return badFigure([]byte("value"), []byte(row.Value))
		}
		return nil
	case "counter":
		if !f.setSum([]byte(row.Sum)) {
			return badFigure([]byte("sum"), []byte(row.Sum))
		}
	case "distribution":
		f.Kind = Timing
		set(&f.P50, HasP50, row.P50)
		set(&f.P99, HasP99, row.P99)
		set(&f.P999, HasP999, row.P999)
	default:
		return badFigure([]byte("kind"), []byte(row.Kind))
	}
	set(&f.TPS, HasTPS, row.TPS)
	set(&f.Avg, HasAvg, row.Avg)
	if !f.setWhole(&f.Times, HasTimes, wholeText(row.Times)) {
		return badFigure([]byte("times"), []byte(row.Times))
	}
	return row.histogram(f)
}

func (row *jsonRow) histogram(f *Figures) error {
	if len(row.Histogram) == 0 || f.Kind != Timing {
		return nil
	}
	packed, counted := make([]byte, 0, binSize*len(row.Histogram)), 0.0
	for _, bin := range row.Histogram {
		if bin[1] < 0 || bin[1] != math.Trunc(bin[1]) {
			return errors.New(`a count in "histogram" is not a whole number`)
		}
		packed, counted = appendBin(packed, bin[0], int64(bin[1])), counted+bin[1]
	}
	if counted != float64(f.Times) {
		return errors.New(`the counts in "histogram" do not add up to "times"`)
	}
	f.Bins, f.Has = Bins(packed), f.Has|HasBins
	return nil
}
