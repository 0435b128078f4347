package rowjson

import (
	"strconv"
	"time"
)

// Window is the members that say which stretch of time some rows cover.
type Window struct {
	Name    string    `json:"window"`
	Start   time.Time `json:"start"`
	Time    time.Time `json:"time"`
	Seconds float64   `json:"seconds"`
	Partial bool      `json:"partial"`
}

// Append appends the members and "source", with no comma before or after. A line is
// terse, and leaves out a partial that is false and a source that is empty.
func (w Window) Append(dst []byte, source map[string]string, terse bool) []byte {
	dst = w.Time.AppendFormat(append(dst, `"time":"`...), time.RFC3339Nano)
	dst = w.Start.AppendFormat(append(dst, `","start":"`...), time.RFC3339Nano)
	dst = AppendString(append(dst, `","window":`...), w.Name)
	dst = AppendFloat(append(dst, `,"seconds":`...), w.Seconds)
	if w.Partial || !terse {
		dst = strconv.AppendBool(append(dst, `,"partial":`...), w.Partial)
	}
	if len(source) > 0 || !terse {
		dst = AppendMap(append(dst, `,"source":`...), source)
	}
	return dst
}

// AppendRow appends the members of a key and its figures, with no comma before or after.
func AppendRow[F Figures](dst []byte, labels []string, key string, gauge bool, f F) []byte {
	if dst = append(AppendKey(dst, labels, key), ','); gauge {
		return appendRange(AppendLevel(dst, f), f)
	}
	return AppendFigures(dst, f)
}
