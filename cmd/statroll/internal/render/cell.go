package render

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/statroll/statroll/internal/javanum"
)

// Cell is one value, for scripts and for people. The zero Cell is a missing
// value, which is not 0.
type Cell struct {
	kind cellKind
	// raw is the text, or the JSON of any other value.
	raw string
	// shown is what a table has, where that is not raw.
	shown string
	style Style
	// fill is how much of its width a bar takes.
	fill  float64
	width uint8
}

type cellKind uint8

const (
	missing cellKind = iota
	text
	clock
	bar
	number
	decimal
	boolean
	// title heads a column. What it shows is its short form.
	title
)

// Text returns a cell of text.
func Text(s string) Cell { return Cell{kind: text, raw: s} }

// Key returns a cell of a key, or of a part of one, as the log prints it. A table shows
// its brackets, and its spaces unless one could pass for the edge of a column.
func Key(printed string) Cell {
	if !strings.Contains(printed, `\x`) {
		return Text(printed)
	}
	shown := brackets.Replace(printed)
	if words := strings.Split(shown, `\x20`); !slices.Contains(words, "") {
		shown = strings.Join(words, " ")
	}
	return Text(printed).As(shown)
}

var brackets = strings.NewReplacer(`\x5b`, "[", `\x5d`, "]")

// Bool returns a cell that shows a word in a table where it is true.
func Bool(v bool, word string) Cell {
	if !v {
		return Cell{kind: boolean, raw: "false", shown: " "}
	}
	return Cell{kind: boolean, raw: "true", shown: word, style: Alert}
}

// Digits returns a cell of an exact number of any size.
func Digits(n string) Cell { return Cell{kind: number, raw: n} }

// Int returns a cell of a whole number.
func Int(n int64) Cell { return Digits(strconv.FormatInt(n, 10)) }

// Float returns a cell that a table rounds to two decimals. NaN and infinity
// are missing.
func Float(v float64) Cell {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return Cell{}
	}
	format := byte('f')
	if a := math.Abs(v); a >= 1e21 || a != 0 && a < 1e-6 {
		format = 'e'
	}
	return Cell{kind: decimal, raw: strconv.FormatFloat(v, format, -1, 64)}
}

// Fine is Float for a timing or a level, which may be tiny in its unit. Under 1,
// a table shows three digits that count.
func Fine(v float64) Cell {
	if a := math.Abs(v); a >= 1e-9 && a < 1 {
		if shown := strconv.FormatFloat(Rounded(v, 3), 'f', -1, 64); len(strings.TrimPrefix(shown, "-")) > len("0.00") {
			return Float(v).As(shown)
		}
	}
	return Float(v)
}

// Rounded keeps so many significant digits.
func Rounded(v float64, digits int) float64 {
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64)
	return v
}

// Percent returns a cell of a fraction, which a table shows in hundredths.
func Percent(v float64) Cell { return Float(v).As(fmt.Sprintf("%.1f%%", 100*v)) }

// Seconds returns a cell of a length of time.
func Seconds(n int64) Cell { return Int(n).As(Duration(n)) }

// Time returns a cell of a time. Scripts get its offset only if zoned.
func Time(t time.Time, zoned bool) Cell {
	layout := "2006-01-02T15:04:05"
	if zoned {
		layout = time.RFC3339
	}
	return Cell{kind: clock, raw: t.Format(layout), shown: Clock(t)}
}

// Bar returns a cell that is filled to a fraction of its width.
func Bar(fraction float64, width uint8) Cell {
	return Cell{kind: bar, fill: fraction, width: width, style: ink}
}

func (c Cell) bar(width uint8) string {
	eighths := 0
	if c.fill > 0 && width > 0 {
		eighths = max(1, int(math.Round(min(c.fill, 1)*float64(width)*8)))
	}
	return strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}

// Missing returns a missing value for which a table has a word.
func Missing(word string) Cell { return Cell{shown: word} }

// As sets what a table shows of a cell that is not missing.
func (c Cell) As(shown string) Cell {
	if c.kind != missing {
		c.shown = shown
	}
	return c
}

// In shows a number of bytes in KiB, MiB and so on, and leaves other units be.
func (c Cell) In(unit string) Cell {
	if v, err := strconv.ParseFloat(c.raw, 64); unit == "bytes" && err == nil {
		return c.As(Bytes(v))
	}
	return c
}

// String returns what a table shows.
func (c Cell) String() string {
	switch {
	case c.shown != "":
		return Safe(c.shown)
	case c.kind == missing:
		return "-"
	case c.kind == decimal:
		v, _ := strconv.ParseFloat(c.raw, 64)
		return grouped(string(javanum.AppendFixed2(nil, v)))
	case c.kind == number:
		return grouped(c.raw)
	}
	return Safe(c.raw)
}

// grouped puts commas between the thousands of a plain decimal number.
func grouped(n string) string {
	end := strings.IndexByte(n+".", '.')
	for i := end - 3; i > 0 && n[i-1] != '-'; i -= 3 {
		n = n[:i] + "," + n[i:]
	}
	return n
}

// Bytes returns a size in binary units.
func Bytes(v float64) string {
	if math.Abs(v) < 1023.5 {
		return fmt.Sprintf("%.0f B", v)
	}
	v, unit := scaled(v/1024, 1024, "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")
	return fmt.Sprintf("%.1f %s", v, unit)
}

func scaled(v, step float64, units ...string) (float64, string) {
	for len(units) > 1 && math.Abs(v) >= step-0.05 {
		v, units = v/step, units[1:]
	}
	return v, units[0]
}

// Duration returns seconds in the largest unit that they fill and the next.
func Duration(seconds int64) string {
	units := []struct {
		name    string
		seconds int64
	}{{"d", 86400}, {"h", 3600}, {"m", 60}, {"s", 1}}
	for i, u := range units[:3] {
		if next := units[i+1]; seconds >= u.seconds {
			if rest := seconds % u.seconds / next.seconds; rest > 0 {
				return fmt.Sprint(seconds/u.seconds, u.name, rest, next.name)
			}
			return fmt.Sprint(seconds/u.seconds, u.name)
		}
	}
	return fmt.Sprint(seconds, "s")
}

// Clock returns a time to the minute, or to the second if it has any.
func Clock(t time.Time) string { return strings.TrimSuffix(t.Format(time.DateTime), ":00") }
