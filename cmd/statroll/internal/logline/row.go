package logline

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/statroll/statroll/internal/keytext"
)

// This file reads the engine's rows from a record: a JSON line, or what any slog handler
// makes of the same members.

// member is a part of a row that differs from key to key.
type member uint8

const (
	otherMember member = iota
	keyMember
	statMember
	sumMember
	timesMember
	valueMember
	histogramMember
	tpsMember
	avgMember
	p50Member
	p99Member
	p999Member
	minMember
	maxMember
	ageMember
	// unusedMember is one that no question needs, such as a label's value, which the key has too.
	unusedMember
)

var memberByName = map[string]member{
	"key": keyMember, "sum": sumMember, "times": timesMember, "value": valueMember, "histogram": histogramMember,
	"tps": tpsMember, "avg": avgMember, "p50": p50Member, "p99": p99Member, "p999": p999Member,
	"min": minMember, "max": maxMember, "age_seconds": ageMember, "last": unusedMember, "stddev": unusedMember,
}

var kindByName = map[string]Kind{"counter": Counter, "distribution": Timing, "gauge": Gauge}

// own returns the path of the group in which a record has a row, or the members of a
// header or a declaration. A logger may have put either in a group of its own.
func (r record) own() (path string, isRow, ok bool) {
	for i, f := range r {
		at := strings.LastIndexByte(f.name, '.') + 1
		switch path = f.name[:at]; f.name[at:] {
		case "report", "declare":
			if strings.HasSuffix(path, "statroll.") {
				return path, false, true
			}
		case "window":
			// The engine writes the start just before, but a collector may sort the members.
			if i > 0 && r[i-1].name == path+"start" || slices.ContainsFunc(r, func(f field) bool { return f.name == path+"stat" || f.name == path+"start" }) {
				return path, true, true
			}
		}
	}
	return "", false, false
}

// rowHead is the members that the rows of a stat share.
type rowHead struct {
	time, start, window, seconds, partial, stat, kind, unit string
	source                                                  []string
}

var errNoRow = errors.New(`"stat" or "key" is missing`)

// row reads the row at a path in r, and moves what the other fields say into w.
func (p *Parser) row(w *wrapped, r record, path string) error {
	var h rowHead
	var around envelope
	labels, values := make([]string, 0, 4), make([]string, 0, 8)
	var hasStat, hasKey bool
	var key string
	var stat *field
	for i := range r {
		f := &r[i]
		name, inside := strings.CutPrefix(f.name, path)
		if !inside {
			name = ""
		}
		switch name {
		case "time":
			h.time = f.value
			around.add(f)
		case "start":
			h.start = f.value
		case "window":
			h.window = f.value
		case "seconds":
			h.seconds = f.value
		case "partial":
			h.partial = f.value
		case "stat":
			h.stat, hasStat, stat = f.value, true, f
		case "kind":
			h.kind = f.value
		case "unit":
			h.unit = f.value
		case "key":
			key, hasKey, f.member = f.value, true, keyMember
		default:
			if label, ok := strings.CutPrefix(name, "labels."); ok {
				labels, values, f.member = append(labels, label), append(values, f.value), unusedMember
			} else if part, ok := strings.CutPrefix(name, "source."); ok {
				h.source = append(h.source, part+"="+f.value)
			} else if f.member = memberByName[name]; f.member == otherMember {
				around.add(f)
			}
		}
	}
	if !hasStat || !hasKey {
		return errNoRow
	}
	p.open(w, &around)
	p.line = Line{Rows: p.rows[:0]}
	p.line.Stat, p.line.Unit, p.line.Source = p.statName(h.stat), p.name([]byte(h.unit)), p.sourceName(h.source)
	// The next stat may be like this one but for its name, unless its keys name their own labels.
	if !strings.Contains(key, "=") && h.stat != "" && !strings.Contains(p.line.Stat, `\`) {
		stat.member = statMember
	}
	// With open labels the names differ from row to row, and the key spells them out.
	if len(labels) == 0 {
		labels = nil
	}
	orderByKey(labels, values, key)
	if !strings.Contains(key, "=") || keytext.Unescape(key) == keytext.Unescape(strings.Join(values, string(keytext.Separator))) {
		p.line.Labels = labels
	}
	p.shared = Figures{}
	if err := p.rowWindow(&h, &around); err != nil {
		return err
	}

	f := p.shared
	for i := range r {
		if m := &r[i]; m.member != otherMember && m.value != "" && !f.set(m.member, []byte(m.value)) {
			return badFigure([]byte(m.name[len(path):]), []byte(m.value))
		}
	}
	p.key = append(p.key[:0], key...)
	p.addRow(p.key, f)
	return f.check()
}

// orderByKey puts labels into the order of a key's parts, since a collector may sort members.
func orderByKey(labels, values []string, key string) {
	for i := range len(labels) - 1 {
		var part string
		part, key, _ = strings.Cut(key, string(keytext.Separator))
		if at := slices.IndexFunc(values[i:], func(v string) bool { return v == part || keytext.Unescape(v) == keytext.Unescape(part) }); at > 0 {
			labels[i], labels[i+at], values[i], values[i+at] = labels[i+at], labels[i], values[i+at], values[i]
		}
	}
}

func (p *Parser) statName(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return r < '-' || r > 'z' || r >= '[' && r <= ']' }) {
		name = keytext.Name(keytext.Unescape(name))
	}
	return p.name([]byte(name))
}

// sourceName joins pairs of a name and a value, as each format escapes them.
func (p *Parser) sourceName(pairs []string) string {
	if len(pairs) == 0 {
		return ""
	}
	slices.Sort(pairs)
	return p.name([]byte(keytext.ValidUTF8(keytext.Unescape(strings.Join(pairs, ",")))))
}

// rowWindow sets the line's stamps, and the figures that its stat's rows share.
func (p *Parser) rowWindow(h *rowHead, around *envelope) error {
	f, line := &p.shared, &p.line
	var ok bool
	if f.Kind, ok = kindByName[h.kind]; !ok {
		return badFigure([]byte("kind"), []byte(h.kind))
	}
	seconds, err := strconv.ParseFloat(h.seconds, 64)
	if h.seconds != "" && !(err == nil && seconds >= 0 && seconds <= maxSeconds) {
		return errors.New(`"seconds" is out of range`)
	}
	partial := h.partial == "true" && h.seconds != ""

	// A handler may have given the time another form or name, or dropped it. What the
	// log package puts before a line is when it was written.
	line.Start, line.Stamp = p.stamps[1].of(h.start), p.stamps[0].of(h.time)
	if !line.Stamp.Dated && around.ranks[timeRole] != roleByName["date"].rank {
		line.Stamp = p.stamps[0].of(around.values[timeRole])
	}
	if !line.Stamp.Dated && h.seconds != "" {
		line.Stamp = windowEnd(h.start, seconds, partial)
	}
	switch {
	case !line.Stamp.Dated && h.time == "":
		return errors.New(`"time" is missing`)
	case !line.Stamp.Dated:
		return badFigure([]byte("time"), []byte(h.time))
	case f.Kind == Gauge:
		return nil
	}

	if f.Window, ok = WindowNamed(h.window); !ok {
		return badFigure([]byte("window"), []byte(h.window))
	}
	if f.Window == Period {
		if f.Length, f.Has = line.Stamp.Instant()-line.Start.Instant(), HasLength; !line.Start.Dated || f.Length > maxSeconds {
			return badFigure([]byte("start"), []byte(h.start))
		}
		if f.Length < 0 || line.Start.Zoned != line.Stamp.Zoned { // The clock was set back, or a handler dropped the zone.
			f.Length = int64(math.Round(seconds))
		}
	}
	if partial {
		f.Span, f.Has = seconds, f.Has|HasSpan
	}
	return nil
}

// windowEnd returns the stamp of a window that began at a time in RFC 3339, or none.
func windowEnd(began string, seconds float64, partial bool) Stamp {
	start, err := time.Parse(time.RFC3339, began)
	if err != nil {
		return Stamp{}
	}
	// A window ends on a whole second, unless a close ends it. The seconds are
	// measured, and so are a little off.
	end := start.Add(time.Duration(seconds * float64(time.Second)))
	if whole := end.Round(time.Second); !partial || end.Sub(whole).Abs() < 100*time.Millisecond {
		end = whole
	}
	return StampOf(end)
}

// set reads one member of a row, if the row's kind has it.
func (f *Figures) set(m member, value []byte) bool {
	switch {
	case m == sumMember && f.Kind == Counter:
		return f.setSum(value)
	case m == timesMember && f.Kind != Gauge:
		// Tools that have only floats give a whole number a fraction.
		return f.setWhole(&f.Times, HasTimes, bytes.TrimSuffix(value, []byte(".0")))
	case m == tpsMember && f.Kind != Gauge:
		return f.setFloat(&f.TPS, HasTPS, value)
	case m == avgMember && f.Kind != Gauge:
		return f.setFloat(&f.Avg, HasAvg, value)
	case m == minMember:
		return f.setFloat(&f.Min, HasMin, value)
	case m == maxMember:
		return f.setFloat(&f.Max, HasMax, value)
	case f.Kind == Gauge:
		return (m != valueMember || f.setLevel(value)) && (m != ageMember || f.setFloat(&f.Age, HasAge, value))
	case f.Kind != Timing:
	case m == p50Member:
		return f.setFloat(&f.P50, HasP50, value)
	case m == p99Member:
		return f.setFloat(&f.P99, HasP99, value)
	case m == p999Member:
		return f.setFloat(&f.P999, HasP999, value)
	case m == histogramMember:
		return f.setBins(value)
	}
	return true
}

func (f *Figures) setFloat(dst *float64, has Field, b []byte) bool {
	f.Has |= has
	if n, rest := digits(b); n >= 0 && len(rest) == 0 {
		*dst = float64(n)
		return true
	}
	v, err := strconv.ParseFloat(string(b), 64)
	*dst = v
	return err == nil && v-v == 0
}

// setBins reads pairs of a value and a count, as JSON or fmt prints them.
func (f *Figures) setBins(pairs []byte) bool {
	var packed []byte
	value, isCount := 0.0, false
	for number := range bytes.FieldsFuncSeq(pairs, func(r rune) bool { return r == '[' || r == ']' || r == ',' || r == ' ' }) {
		var v float64
		if !new(Figures).setFloat(&v, 0, number) || isCount && (v < 0 || v != math.Trunc(v)) {
			return false
		}
		if isCount {
			packed = appendBin(packed, value, int64(v))
		}
		value, isCount = v, !isCount
	}
	if len(packed) > 0 {
		f.Bins, f.Has = Bins(packed), f.Has|HasBins
	}
	return !isCount
}

// check says what a row of its kind lacks.
func (f *Figures) check() error {
	want := [...]Field{Counter: HasSum | HasTimes, Timing: HasTimes, Gauge: HasValue}[f.Kind]
	if f.Has&want != want {
		return fmt.Errorf("a figure of the %s is missing", f.Kind)
	}
	if f.Has&HasBins != 0 {
		left := f.Times
		for _, count := range f.Bins.All {
			left -= count
		}
		if left != 0 {
			return errors.New(`the counts in "histogram" do not add up to "times"`)
		}
	}
	return nil
}
