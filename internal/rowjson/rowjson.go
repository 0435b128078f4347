// Package rowjson writes the JSON members that every JSON output has in common,
// so that a figure has one name and one form everywhere.
package rowjson

import (
	"bytes"
	"encoding/json"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/statroll/statroll/internal/javanum"
	"github.com/statroll/statroll/internal/keytext"
)

// Figures is satisfied by statsitem.Summary.
type Figures interface {
	Value() float64
	Sum() int64
	Whole() bool
	Decimal() (units int64, decimals int)
	Times() int64
	TPS() float64
	Avg() float64
	Age() time.Duration
	HasRange() bool
	HasSpread() bool
	Min() float64
	Max() float64
	Last() float64
	StdDev() float64
	Quantile(q float64) float64
	Histogram() iter.Seq2[float64, int64]
}

// ByBucket is the value of the member "quantiles", which says that they are only as fine as a source's buckets.
const ByBucket = "buckets"

// AppendFigures appends the members of a counter's or a distribution's figures,
// with no comma before or after.
func AppendFigures[F Figures](dst []byte, f F) []byte {
	dst = AppendValue(append(dst, `"sum":`...), f)
	dst = strconv.AppendInt(append(dst, `,"times":`...), f.Times(), 10)
	dst = AppendFloat(append(dst, `,"tps":`...), f.TPS())
	dst = AppendFloat(append(dst, `,"avg":`...), f.Avg())
	if dst = appendRange(dst, f); !f.HasSpread() {
		return dst
	}
	if f.HasRange() {
		dst = AppendFloat(append(dst, `,"last":`...), f.Last())
		dst = AppendFloat(append(dst, `,"stddev":`...), f.StdDev())
	} else {
		dst = append(dst, `,"quantiles":"`+ByBucket+`"`...)
	}
	dst = AppendFloat(append(dst, `,"p50":`...), f.Quantile(0.5))
	dst = AppendFloat(append(dst, `,"p99":`...), f.Quantile(0.99))
	return AppendFloat(append(dst, `,"p999":`...), f.Quantile(0.999))
}

// AppendHistogram appends a comma and the member "histogram", a list of values
// with their counts. Without a spread it appends nothing.
func AppendHistogram[F Figures](dst []byte, f F) []byte {
	if !f.HasSpread() {
		return dst
	}
	dst = append(dst, `,"histogram":[`...)
	for value, count := range f.Histogram() {
		if dst[len(dst)-1] == ']' {
			dst = append(dst, ',')
		}
		dst = AppendFloat(append(dst, '['), value)
		dst = append(strconv.AppendInt(append(dst, ','), count, 10), ']')
	}
	return append(dst, ']')
}

// AppendLevel appends the members of a gauge's level and its age, with no comma before or after.
func AppendLevel[F Figures](dst []byte, f F) []byte {
	dst = AppendValue(append(dst, `"value":`...), f)
	return AppendFloat(append(dst, `,"age_seconds":`...), f.Age().Round(time.Millisecond).Seconds())
}

// AppendValue appends a sum or a level, with every digit that it has.
func AppendValue[F Figures](dst []byte, f F) []byte {
	if f.Whole() {
		return strconv.AppendInt(dst, f.Sum(), 10)
	}
	if units, decimals := f.Decimal(); decimals > 0 {
		return javanum.AppendDecimal(dst, units, decimals)
	}
	return AppendFloat(dst, f.Value())
}

func appendRange[F Figures](dst []byte, f F) []byte {
	if !f.HasRange() {
		return dst
	}
	end := func(dst []byte, v float64) []byte {
		if f.Whole() && v == f.Value() { // past 2^53, only Sum has every digit
			return strconv.AppendInt(dst, f.Sum(), 10)
		}
		return AppendFloat(dst, v)
	}
	return end(append(end(append(dst, `,"min":`...), f.Min()), `,"max":`...), f.Max())
}

// AppendKey appends the member "key" and, if the printed key has labels, the
// member "labels", with no comma before or after. Without names, a key that has
// labels is one of a set with open labels.
func AppendKey(dst []byte, names []string, key string) []byte {
	dst = appendQuoted(append(dst, `"key":`...), key)
	pairs, _ := keytext.Labels(key, names)
	if len(pairs) == 0 {
		return dst
	}
	dst = append(dst, `,"labels":{`...)
	for _, p := range pairs {
		dst = append(appendTyped(append(AppendString(dst, p.Name), ':'), p), ',')
	}
	return append(dst[:len(dst)-1], '}')
}

// appendTyped appends a label's value, as a string if JSON has no other form
// for it, as for NaN.
func appendTyped(dst []byte, p keytext.Pair) []byte {
	if p.Type != keytext.String && utf8.ValidString(p.Value) {
		var compact bytes.Buffer
		if json.Compact(&compact, []byte(p.Value)) == nil {
			return appendEscaped(dst, compact.String(), false)
		}
	}
	return appendQuoted(dst, p.Exported())
}

// AppendMap appends an object of strings, sorted by name.
func AppendMap(dst []byte, m map[string]string) []byte {
	dst = append(dst, '{')
	for i, name := range slices.Sorted(maps.Keys(m)) {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = AppendString(append(AppendString(dst, name), ':'), m[name])
	}
	return append(dst, '}')
}

// AppendString appends any bytes as a string. Backslashes and invalid UTF-8
// become \xNN first, so distinct inputs stay distinct.
func AppendString(dst []byte, s string) []byte { return appendQuoted(dst, keytext.ValidUTF8(s)) }

func appendQuoted(dst []byte, s string) []byte {
	return append(appendEscaped(append(dst, '"'), s, true), '"')
}

// appendEscaped appends valid UTF-8, leaving nothing that could end a line, or with
// quoted a string.
func appendEscaped(dst []byte, s string, quoted bool) []byte {
	const hex = "0123456789abcdef"
	from := 0
	for i, r := range s {
		switch {
		case quoted && (r == '"' || r == '\\'):
			dst, from = append(append(dst, s[from:i]...), '\\'), i
		case r < ' ' || r >= 0x7f && r <= 0x9f || r == '\u2028' || r == '\u2029':
			dst = append(append(dst, s[from:i]...), '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
			from = i + len(string(r))
		}
	}
	return append(dst, s[from:]...)
}

// AppendFloat appends a finite number in its shortest form.
func AppendFloat(dst []byte, v float64) []byte {
	if size := math.Abs(v); size != 0 && (size < 1e-6 || size >= 1e21) {
		return strconv.AppendFloat(dst, v, 'e', -1, 64)
	}
	return strconv.AppendFloat(dst, v, 'f', -1, 64)
}
