package logline

import (
	"bytes"
	"iter"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/statroll/statroll/internal/keytext"
)

// epochBefore reports whether a Unix time stands before the first separator in text.
func epochBefore(text []byte, separator string) bool {
	const epochDigits = 10
	at := bytes.Index(text, []byte(separator))
	if at <= epochDigits || text[at-epochDigits-1] != ' ' {
		return false
	}
	_, rest := digits(text[at-epochDigits : at])
	return len(rest) == 0
}

func isStorm(text []byte) bool { return epochBefore(text, "\t") && hasStamp(text) }

// stormLevels matches the names under which a worker prints levels as whole numbers.
var stormLevels = regexp.MustCompile(`^(memory/|uptimeSecs|startTimeSecs|threadCount|__(receive|sendqueue|transfer)($|\.))`)

// storm reads "stamp uptime epoch", host, task, name and value, with tabs between.
// A line does not say its kind: a task's whole numbers are taken for counts, and
// all else for levels. A value that is no number gives no row.
func (p *Parser) storm(text []byte, ended bool) error {
	fields := strings.SplitN(string(text), "\t", 5)
	if len(fields) < 5 || !ended && !strings.HasSuffix(fields[4], "}") || strings.Count(fields[4], "{") != strings.Count(fields[4], "}") {
		return ErrCut
	}
	if hasStamp([]byte(fields[4])) {
		return ErrGlued
	}
	if err := p.readFront([]byte(fields[0])); err != nil {
		return err
	}
	// The stamp is when the line was written, and the epoch when its window ended.
	epoch, _ := parseWhole([]byte(fields[0][strings.LastIndexByte(fields[0], ' ')+1:]))
	if offset := math.Round(float64(p.line.Stamp.Wall-epoch)/900) * 900; math.Abs(offset) <= 14*3600 {
		p.line.Stamp = Stamp{Wall: epoch + int64(offset), Offset: int32(offset), Dated: true, Zoned: true}
	}

	host, owner, name := strings.TrimSpace(fields[1]), strings.TrimSpace(fields[2]), strings.TrimSpace(fields[3])
	p.line.Stat, p.line.Storm = keytext.Name(keytext.Unescape(name)), true
	var labels []string
	task, component, isTask := strings.Cut(owner, ":")
	switch {
	case isTask:
		p.line.Origin, p.line.Labels, labels = host, []string{"component", "task"}, []string{keytext.Unescape(component), task}
	case host != "<cluster>":
		p.line.Origin, p.line.Labels, labels = host, []string{"supervisor"}, []string{keytext.Unescape(owner)}
	}
	if strings.HasPrefix(fields[4], "{") {
		p.line.Labels = append(p.line.Labels, "entry")
	}

	counts := isTask && !stormLevels.MatchString(name)
	for entry, value := range stormEntries(fields[4]) {
		f := Figures{Kind: Gauge}
		if f.setLevel([]byte(value)) {
			counts = counts && f.Has&HasWhole != 0
			p.addRow(keytext.Append(nil, slices.Concat(labels, []string{entry})[:len(p.line.Labels)]), f)
		}
	}
	for i, row := range p.line.Rows {
		if counts {
			p.line.Rows[i].Figures = Figures{Kind: Counter, Has: HasSum, Sum: row.Sum}
		}
	}
	return nil
}

// stormEntries yields the names and values in "{a=1, b={c=2}}", as a and b.c,
// or a plain value with no name.
func stormEntries(value string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		inner, isMap := strings.CutPrefix(value, "{")
		if !isMap {
			yield("", value)
			return
		}
		var path []string
		for entry := range strings.SplitSeq(inner, ", ") {
			maps := strings.Split(entry, "={")
			path, entry = append(path, maps[:len(maps)-1]...), maps[len(maps)-1]
			name, value, ok := strings.Cut(strings.TrimRight(entry, "}"), "=")
			if ok && len(path) < maxMemberDepth && !yield(keytext.Unescape(strings.Join(append(path, name), ".")), value) {
				return
			}
			path = path[:max(0, len(path)-strings.Count(entry, "}"))]
		}
	}
}
