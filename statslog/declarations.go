package statslog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// Besides its rows, a log has a header for each report, and declarations of the stats that
// the rows are of. Scripts select rows by their members and add up a field, so these lines
// share no top-level member but the time with a row, and no field of theirs is a number.

const (
	// declareEvery is how far a reader that begins anywhere must read to know a stat.
	declareEvery = 5 * time.Minute
	// maxHelp keeps a declaration within what a pipe takes as one write.
	maxHelp = 900

	textMark = " INFO - #statroll "
	group    = "statroll"
)

// declarer decides which stats a report declares. It is not safe for concurrent use.
type declarer struct {
	// escape makes a value fit for the log's format.
	escape func(string) string
	top    int

	run string
	seq int64
	// header is that of the latest report, and end its stamp.
	header []slog.Attr
	end    time.Time
	// recent has the stats that were declared within declareEvery.
	recent map[string]*declaration
}

type declaration struct {
	members []slog.Attr
	at      time.Time
	// owed says that rows have come since, which a reader may have begun with.
	owed bool
}

// open returns the members of the lines that go before a report's rows, the header's first.
// A report that is not a subscription's is of no run, and gets none.
func (d *declarer) open(r *statsset.Report, stats []statRows) (lines [][]slog.Attr) {
	if d.header = nil; r.Run == "" {
		return nil
	}
	if d.run != r.Run {
		d.run, d.seq, d.recent = r.Run, 0, map[string]*declaration{}
	}
	due := map[string]bool{}
	for name, old := range d.recent {
		if stale := r.End.Sub(old.at).Abs() >= declareEvery; old.owed && (stale || r.Last) {
			due[name] = true
		} else if stale {
			delete(d.recent, name)
		}
	}
	total := 0
	for _, s := range stats {
		before := total
		for range s.rows {
			total++
		}
		if total == before {
			continue
		}
		// An hour's and a day's lines outlive the minutes around them.
		members, old := d.describe(s.stat), d.recent[s.stat.Name]
		if old == nil || hourOrDay(r) || r.Last || !slices.EqualFunc(old.members, members, slog.Attr.Equal) {
			d.recent[s.stat.Name], due[s.stat.Name] = &declaration{members: members}, true
		} else {
			old.owed = true
		}
	}
	d.header, d.end = d.describeReport(r, total), r.End
	lines = append(lines, d.header)
	for _, name := range slices.Sorted(maps.Keys(due)) {
		stat := d.recent[name]
		stat.at, stat.owed = r.End, false
		lines = append(lines, stat.members)
	}
	return lines
}

// reopen returns the lines that begin a new file, in which the latest report may go on.
func (d *declarer) reopen() (lines [][]slog.Attr) {
	if d.header == nil {
		return nil
	}
	lines = append(lines, append(slices.Clip(d.header), slog.Bool("continued", true)))
	for _, name := range slices.Sorted(maps.Keys(d.recent)) {
		lines = append(lines, d.recent[name].members)
	}
	return lines
}

func (d *declarer) describeReport(r *statsset.Report, rows int) []slog.Attr {
	// As strings, the times keep their offsets and fractions under any slog handler.
	members := []slog.Attr{
		slog.String("report", windowMember(r)), slog.String("run", r.Run),
		slog.String("subscription", d.escape(r.Subscription)),
	}
	if hourOrDay(r) {
		members = append(members, slog.String("started", r.RunStart.In(r.End.Location()).Format(time.RFC3339)))
	} else {
		d.seq++
		members = append(members, slog.Int64("seq", d.seq))
	}
	if r.Window == statsitem.Period {
		members = append(members, slog.Int64("period", int64(cmp.Or(r.Length, r.Elapsed).Round(time.Second)/time.Second)))
	}
	members = append(members, slog.String("from", r.Start.Format(time.RFC3339Nano)), slog.String("to", r.End.Format(time.RFC3339Nano)))
	if r.Partial {
		members = append(members, slog.Float64("span", r.Elapsed.Seconds()))
	}
	zone := r.End.Location().String()
	if zone == "Local" {
		zone, _ = r.End.Zone()
	}
	members = appendText(members, "zone", d.escape(zone))
	if d.top > 0 {
		members = append(members, slog.Int("top", d.top))
	}
	members = appendFlag(append(members, slog.Int("rows", rows)), "closed", r.Last)
	for _, name := range slices.Sorted(maps.Keys(r.Source)) {
		members = append(members, slog.String("source."+pairText(name), d.escape(r.Source[name])))
	}
	return members
}

func (d *declarer) describe(stat *statsset.Stat) []slog.Attr {
	o := &stat.Options
	labels := make([]string, len(o.Labels))
	for i, name := range o.Labels {
		labels[i] = pairText(name)
	}
	members := []slog.Attr{slog.String("declare", d.escape(stat.Name)), slog.String("kind", stat.Kind.String())}
	members = appendText(members, "unit", d.escape(o.Unit))
	members = appendText(members, "labels", strings.Join(labels, ","))
	members = appendFlag(members, "open_labels", o.OpenLabels)
	members = appendFlag(members, "sum_line", o.SumLine)
	members = appendFlag(members, "no_total", o.NoTotal)
	help := o.Help
	if len(help) > maxHelp {
		help = strings.ToValidUTF8(help[:maxHelp], "") + "…"
	}
	return appendText(members, "help", d.escape(help))
}

func pairText(s string) string { return string(keytext.AppendPairText(nil, s)) }

func appendText(members []slog.Attr, name, value string) []slog.Attr {
	if value == "" {
		return members
	}
	return append(members, slog.String(name, value))
}

func appendFlag(members []slog.Attr, name string, set bool) []slog.Attr {
	if !set {
		return members
	}
	return append(members, slog.Bool(name, true))
}

var spaceAsPlus = strings.NewReplacer("+", `\x2b`, `\x20`, "+")

// appendTextDeclaration appends a line without its newline. Each member is one field.
func appendTextDeclaration(line []byte, end time.Time, members []slog.Attr) []byte {
	line = append(end.AppendFormat(line, time.DateTime), textMark...)
	for _, m := range members {
		value := m.Value.String()
		if m.Key == "help" {
			value = spaceAsPlus.Replace(value)
		}
		line = append(append(append(append(line, m.Key...), '='), value...), ' ')
	}
	if members[0].Key == "declare" { // grep for the stat keeps this line, and not the header
		line = end.AppendFormat(append(line, "offset="...), "-07:00 ")
	}
	return line[:len(line)-1]
}

func appendJSONDeclaration(line []byte, end time.Time, members []slog.Attr) []byte {
	line = append(end.AppendFormat(append(line, `{"time":"`...), time.RFC3339Nano), `","`+group+`":{`...)
	for _, m := range members {
		name, _ := json.Marshal(m.Key) // Strings, flags and finite numbers cannot fail.
		value, _ := json.Marshal(m.Value.Any())
		line = append(append(append(append(line, name...), ':'), value...), ',')
	}
	return append(line[:len(line)-1], "}}"...)
}

var declarationLine = regexp.MustCompile(`^(?:[-\d]+ [:\d]+` + textMark + `|\{"time":"[^"]*","` + group + `":\{")(?:report(?:=|":")(\w+))?`)

// declarationOf reports whether a line of a [Consumer] is a header or a declaration. For a
// header it also returns the window: "minute", "period", "hour" or "day".
func declarationOf(line []byte) (window string, ok bool) {
	if !bytes.Contains(line, []byte(group)) {
		return "", false
	}
	match := declarationLine.FindSubmatch(line)
	if match == nil {
		return "", false
	}
	return string(match[1]), true
}
