// Package rowjson writes the JSON members that every JSON output has in common,
// so that a figure has one name and one form everywhere.
package rowjson

import (
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/statroll/statroll/internal/keytext"
)

// Figures is satisfied by statsitem.Summary.
type Figures interface {
	Value() float64
	Sum() int64
	Whole() bool
	Times() int64
	TPS() float64
	Avg() float64
	Age() time.Duration
	HasSpread() bool
	Min() float64
	Max() float64
	Last() float64
	StdDev() float64
	Quantile(q float64) float64
	Histogram() iter.Seq2[float64, int64]
}

// AppendFigures appends the members of a counter's or a distribution's figures,
// with no comma before or after.
func AppendFigures[F Figures](dst []byte, f F) []byte {
	dst = appendValue(append(dst, `"sum":`...), f)
	dst = strconv.AppendInt(append(dst, `,"times":`...), f.Times(), 10)
	dst = AppendFloat(append(dst, `,"tps":`...), f.TPS())
	dst = AppendFloat(append(dst, `,"avg":`...), f.Avg())
	if !f.HasSpread() {
		return dst
	}
	dst = AppendFloat(append(dst, `,"min":`...), f.Min())
	dst = AppendFloat(append(dst, `,"max":`...), f.Max())
	dst = AppendFloat(append(dst, `,"last":`...), f.Last())
	dst = AppendFloat(append(dst, `,"stddev":`...), f.StdDev())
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

// AppendLevel is AppendFigures for a gauge.
func AppendLevel[F Figures](dst []byte, f F) []byte {
	dst = appendValue(append(dst, `"value":`...), f)
	return AppendFloat(append(dst, `,"age_seconds":`...), f.Age().Round(time.Millisecond).Seconds())
}

func appendValue[F Figures](dst []byte, f F) []byte {
	if f.Whole() {
		return strconv.AppendInt(dst, f.Sum(), 10)
	}
	return AppendFloat(dst, f.Value())
}

// AppendKey appends the member "key" and, if the printed key has labels, the
// member "labels", with no comma before or after.
func AppendKey(dst []byte, names []string, key string) []byte {
	dst = appendQuoted(append(dst, `"key":`...), key)
	values, ok := keytext.Split(key, len(names))
	if !ok || len(names) == 0 {
		return dst
	}
	return appendObject(append(dst, `,"labels":`...), names, values)
}

// AppendMap appends an object of strings, sorted by name.
func AppendMap(dst []byte, m map[string]string) []byte {
	names := slices.Sorted(maps.Keys(m))
	values := make([]string, len(names))
	for i, name := range names {
		values[i] = m[name]
	}
	return appendObject(dst, names, values)
}

func appendObject(dst []byte, names, values []string) []byte {
	dst = append(dst, '{')
	for i, name := range names {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = AppendString(append(AppendString(dst, name), ':'), values[i])
	}
	return append(dst, '}')
}

// AppendString appends any bytes as a string. Backslashes and invalid UTF-8
// become \xNN first, so distinct inputs stay distinct.
func AppendString(dst []byte, s string) []byte { return appendQuoted(dst, keytext.ValidUTF8(s)) }

// appendQuoted quotes valid UTF-8, leaving nothing that could end a line.
func appendQuoted(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	from := 0
	for i, r := range s {
		switch {
		case r == '"' || r == '\\':
			dst, from = append(append(dst, s[from:i]...), '\\'), i
		case r < ' ' || r >= 0x7f && r <= 0x9f || r == '\u2028' || r == '\u2029':
			dst = append(append(dst, s[from:i]...), '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
			from = i + len(string(r))
		}
	}
	return append(append(dst, s[from:]...), '"')
}

// AppendFloat appends a finite number in its shortest form.
func AppendFloat(dst []byte, v float64) []byte {
	if size := math.Abs(v); size != 0 && (size < 1e-6 || size >= 1e21) {
		return strconv.AppendFloat(dst, v, 'e', -1, 64)
	}
	return strconv.AppendFloat(dst, v, 'f', -1, 64)
}
