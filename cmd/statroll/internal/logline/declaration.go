package logline

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/statroll/statroll/internal/keytext"
)

// Report is the header of the rows of one window.
type Report struct {
	Run, Subscription string
	// Seq numbers a subscription's minutes or periods from 1. An hour or a day has
	// Started instead, the start of the run.
	Seq     int64
	Started time.Time

	Window Window
	// Period is a period's usual length in seconds.
	Period   int64
	From, To time.Time
	// Span is how many seconds the engine ran, if Partial.
	Span    float64
	Partial bool
	Zone    string

	// Rows is how many rows follow. Top says that those of small keys are folded.
	Rows int64
	Top  bool
	// Closed marks the last window of a run, and Continued the header's copy in a new file.
	Closed, Continued bool
}

// Declaration says what the line's stat is, beside its Unit and Labels.
type Declaration struct {
	Kind                         Kind
	Help                         string
	OpenLabels, SumLine, NoTotal bool
	// NamesZone says that the line's stamp has the engine's own offset.
	NamesZone bool
}

var respelt = strings.NewReplacer("/", "-", " ", "T", ":", "")

// declarationMark stands before the members of a header or a declaration in text.
const declarationMark = "#statroll "

// textDeclaration reads the line whose mark is at text[at].
func (p *Parser) textDeclaration(text []byte, at int, ended bool) error {
	if err := p.readFront(text[:at]); err != nil {
		return err
	}
	if known, ok := p.declared[string(text[at:])]; ok {
		p.line.Stat, p.line.Unit, p.line.Labels, p.line.Declaration = known.Stat, known.Unit, known.Labels, known.Declaration
		p.line.Stamp.Offset, p.line.Stamp.Zoned = known.Stamp.Offset, p.line.Stamp.Dated
		return nil
	}
	r := make(record, 0, 12)
	for rest := text[at+len(declarationMark):]; len(rest) > 0; {
		next, after := word(rest)
		name, value, ok := strings.Cut(string(next), "=")
		if !ok && hasStamp(text[len(text)-len(rest)-min(len(text)-len(rest), len("0000-00-00")):]) {
			return ErrGlued
		} else if !ok {
			break // A remark may follow.
		}
		if name == "help" {
			value = strings.ReplaceAll(value, "+", " ")
		}
		r, rest = append(r, field{name: name, value: value}), after
	}
	switch last := r[max(0, len(r)-1):]; {
	case len(r) == 0:
		return ErrCut
	case r[0].name == "report" && !ended && !strings.HasPrefix(last[0].name, "source.") && last[0].value != "true":
		return ErrCut
	case r[0].name == "declare":
		zoned, err := time.Parse("-07:00", last[0].value)
		if last[0].name != "offset" || err != nil {
			return ErrCut
		}
		p.line.Stamp.Offset, p.line.Stamp.Zoned = StampOf(zoned).Offset, p.line.Stamp.Dated
	}
	err := p.declaration(r, "")
	if err == nil && r[0].name == "declare" {
		if len(p.declared) >= maxNames || p.declared == nil {
			p.declared = make(map[string]Line)
		}
		p.declared[string(text[at:])] = p.line
	}
	return err
}

// declaration reads the header or the declaration at a path in r. It passes over members
// that it does not know, which later versions may add.
func (p *Parser) declaration(r record, path string) error {
	members := make(map[string]string, len(r))
	var source []string
	for _, f := range r {
		if name, inside := strings.CutPrefix(f.name, path); !inside {
			continue
		} else if part, ok := strings.CutPrefix(name, "source."); ok {
			source = append(source, part+"="+f.value)
		} else {
			members[name] = f.value
		}
	}
	if _, ok := members["declare"]; ok {
		return p.declareStat(members)
	}

	var err error
	// read takes a member with parse. Only those named here may be left out.
	read := func(name string, parse func(string) bool) {
		value, ok := members[name]
		if optional := name == "seq" || name == "started" || name == "period" || name == "span"; err == nil && (ok || !optional) && !parse(value) {
			err = badFigure([]byte(name), []byte(value))
		}
	}
	whole := func(dst *int64) func(string) bool {
		return func(value string) (ok bool) {
			*dst, ok = parseWhole([]byte(strings.TrimSuffix(value, ".0")))
			return ok && *dst >= 0 && *dst <= maxSeconds
		}
	}
	instant := func(dst *time.Time) func(string) bool {
		return func(value string) bool {
			t, err := time.Parse(time.RFC3339, value)
			if err != nil { // A collector may respell whatever looks like a time.
				t, err = time.Parse("2006-01-02T150405Z0700", respelt.Replace(value))
			}
			*dst = t
			return err == nil && t.Year() > 1700 && t.Year() < 2250 // Nanoseconds then fit in 64 bits.
		}
	}
	h := &Report{
		Run: p.name([]byte(members["run"])), Subscription: p.name([]byte(keytext.Unescape(members["subscription"]))), Zone: p.name([]byte(members["zone"])),
		Top: members["top"] != "", Closed: members["closed"] == "true", Continued: members["continued"] == "true",
	}
	read("report", func(value string) (ok bool) {
		h.Window, ok = WindowNamed(value)
		return ok
	})
	read("run", func(value string) bool { return value != "" })
	read("seq", whole(&h.Seq))
	read("started", instant(&h.Started))
	read("period", whole(&h.Period))
	read("from", instant(&h.From))
	read("to", instant(&h.To))
	read("span", func(value string) bool {
		span, err := strconv.ParseFloat(strings.Replace(value, ",", ".", 1), 64)
		h.Span, h.Partial = span, true
		return err == nil && span >= 0 && span <= maxSeconds
	})
	read("rows", whole(&h.Rows))
	p.line.Report, p.line.Stamp, p.line.Source = h, StampOf(h.To), p.sourceName(source)
	return err
}

func (p *Parser) declareStat(members map[string]string) error {
	kind, ok := kindByName[members["kind"]]
	if !ok {
		return errors.New("the declaration has no kind")
	}
	text := func(name string) string { return keytext.ValidUTF8(keytext.Unescape(members[name])) }
	p.line.Stat, p.line.Unit = p.statName(members["declare"]), text("unit")
	if members["labels"] != "" {
		for name := range strings.SplitSeq(members["labels"], ",") {
			p.line.Labels = append(p.line.Labels, keytext.ValidUTF8(keytext.Unescape(name)))
		}
	}
	p.line.Declaration = &Declaration{
		Kind: kind, Help: text("help"),
		OpenLabels: members["open_labels"] == "true", SumLine: members["sum_line"] == "true", NoTotal: members["no_total"] == "true",
		NamesZone: members["offset"] != "",
	}
	return nil
}

// ownMarker returns where text shows that it holds a header, a declaration or a row with
// named members, or -1.
func ownMarker(text []byte) int {
	has := func(rest []byte, s string) bool { return bytes.Contains(rest, []byte(s)) }
	first := -1
	if at := bytes.Index(text, []byte("window")); at > 0 {
		if rest := text[at:]; has(text, `"window`) && has(text, `"stat`) || has(rest, "window=") && has(text, "stat=") {
			first = at
		}
	}
	if at := bytes.Index(text, []byte("statroll")); at > 0 && (first < 0 || at < first) {
		if rest := text[at:]; has(text, "#statroll") || has(rest, "statroll.report") || has(rest, "statroll.declare") ||
			has(text, `"statroll`) && (has(rest, `"report`) || has(rest, `"declare`)) {
			first = at
		}
	}
	return first
}
