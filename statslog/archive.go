package statslog

import (
	"bytes"
	"slices"
	"time"

	"github.com/statroll/statroll/statslog/internal/rollfile"
)

// archiveTiers keeps a day's hours and a week's days, each with one to spare.
var archiveTiers = []rollfile.Tier{
	{Name: "hours", Age: 25 * time.Hour, NewFilter: linesOf("hour", "day")},
	{Name: "days", Age: 8 * 24 * time.Hour, NewFilter: linesOf("day")},
}

// linesOf returns a maker of filters for the reports of some windows, with their declarations.
func linesOf(windows ...string) func() func(line []byte) bool {
	return func() func([]byte) bool {
		inReport := false
		return func(line []byte) bool {
			window, declares := declarationOf(line)
			if !declares {
				return slices.Contains(windows, longWindowOf(line))
			}
			if window != "" {
				inReport = slices.Contains(windows, window)
			}
			return inReport
		}
	}
}

// longWindowOf returns "hour" or "day" for a row of those. No key can pass for the marks: a text
// line escapes spaces and brackets, and a JSON line has its window before any name or key.
func longWindowOf(line []byte) string {
	mark := "] Stats In One "
	if line[0] == '{' {
		mark = `,"window":"`
	}
	switch _, rest, _ := bytes.Cut(line, []byte(mark)); {
	case bytes.HasPrefix(rest, []byte("Hour,")), bytes.HasPrefix(rest, []byte(`hour"`)):
		return "hour"
	case bytes.HasPrefix(rest, []byte("Day,")), bytes.HasPrefix(rest, []byte(`day"`)):
		return "day"
	}
	return ""
}
