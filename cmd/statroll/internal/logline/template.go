package logline

import (
	"bytes"
	"slices"
)

// Neighbouring records have the same members, and differ in few of their values.
// So a record that was decoded in full leaves a template, and the next that fits it is only
// compared. FuzzParse holds the result to that of the full decoding.

// form is what a value looks like.
type form uint8

const (
	// fixedForm is that of any value for which a template has no hole.
	fixedForm form = iota
	stringForm
	numberForm
	// wordForm is a value of logfmt's that has no quotes.
	wordForm
	// nestedForm is a string in a record that is itself in a string.
	nestedForm
	// pairsForm is a histogram.
	pairsForm
	// stampForm is a time in a prefix, and restForm all that follows a prefix.
	stampForm
	restForm
)

// template is a line with holes in it.
type template struct {
	// text is the line that it was made from, and at where its last hole ends.
	text  []byte
	at    int
	holes []hole
}

type hole struct {
	// before is the text since the hole before.
	before []byte
	form   form
	member member
	// The value in the line that last fitted lies between from and to.
	from, to, escapes int
}

func (t *template) reset(text []byte) {
	t.text, t.at, t.holes = append(t.text[:0], text...), 0, t.holes[:0]
}

func (t *template) add(from, to int, form form, m member) {
	t.holes, t.at = append(t.holes, hole{before: t.text[t.at:from], form: form, member: m}), to
}

// fit returns the length of the front of text that fits, or -1. It must be of a stat, if one is given.
func (t *template) fit(text []byte, stat string) (i int) {
	if len(t.holes) == 0 {
		return -1
	}
	for n := range t.holes {
		h := &t.holes[n]
		if h.from = i + len(h.before); h.from > len(text) || string(text[i:h.from]) != string(h.before) {
			return -1
		}
		switch h.form {
		case stringForm:
			i, h.escapes = stringEnd(text, h.from)
		case numberForm:
			i = numberEnd(text, h.from)
		case wordForm:
			i = wordEnd(text, h.from)
		case nestedForm:
			i, h.escapes = nestedEnd(text, h.from)
		case pairsForm:
			i = pairsEnd(text, h.from)
		case stampForm:
			i = isoStampEnd(text, h.from)
		default:
			i = len(text)
		}
		if h.to = i; i < 0 || h.member == statMember && stat != "" && string(text[h.from:i]) != stat {
			return -1
		}
	}
	if !bytes.HasPrefix(text[i:], t.text[t.at:]) {
		return -1
	}
	return i + len(t.text) - t.at
}

func wordEnd(text []byte, i int) int {
	for i < len(text) && text[i] > '"' && text[i] != '=' {
		i++
	}
	return i
}

// nestedEnd is stringEnd for a nested string, in which only a backslash may be escaped.
func nestedEnd(text []byte, i int) (end, escapes int) {
	for ; i < len(text) && text[i] >= ' ' && text[i] != '"'; i++ {
		if text[i] != '\\' {
			continue
		}
		if !bytes.HasPrefix(text[i:], []byte(`\\\\`)) {
			break
		}
		i, escapes = i+3, escapes+1
	}
	return i, escapes
}

// pairsEnd returns where the list such as [[1,2],[3,4]] at text[i] ends, or -1.
func pairsEnd(text []byte, i int) int {
	skip := func(s string) bool {
		ok := i >= 0 && len(text)-i >= len(s) && string(text[i:i+len(s)]) == s
		if ok {
			i += len(s)
		}
		return ok
	}
	for more := skip("[["); more; more = skip("],[") {
		if i = numberEnd(text, i); !skip(",") {
			return -1
		}
		if i = numberEnd(text, i); skip("]]") {
			return i
		}
	}
	return -1
}

// isoStampEnd returns where the time such as 2026-03-01T08:01:00.5Z at text[i] ends, or -1.
func isoStampEnd(text []byte, i int) int {
	if !isStamp(text[i:]) || text[i+4] != '-' || text[i+7] != '-' || text[i+10] != 'T' {
		return -1
	}
	i += len(stampPattern)
	for i < len(text) && (text[i] >= '+' && text[i] <= ':' || text[i] == 'Z') {
		i++
	}
	return i
}

// keepRow makes the template of the row that was just read from text.
func (p *Parser) keepRow(text []byte, r record) {
	p.rowForm.reset(text)
	for i := range r {
		switch f := &r[i]; {
		case f.member == otherMember, f.member == unusedMember && f.form == fixedForm:
		case f.form == fixedForm:
			p.rowForm.reset(nil)
			return
		case f.form == wordForm && f.member != keyMember && f.member != statMember && f.member != unusedMember:
			p.rowForm.add(f.from, f.to, numberForm, f.member)
		default:
			p.rowForm.add(f.from, f.to, f.form, f.member)
		}
	}
}

// rowFast reads a row that differs from the last only in its stat, its key and its figures.
func (p *Parser) rowFast(text []byte) bool {
	if p.rowForm.fit(text, "") != len(text) {
		return false
	}
	row, stat, ok := &p.rows[0], p.line.Stat, true
	row.Figures = p.shared
	for i := range p.rowForm.holes {
		switch h := &p.rowForm.holes[i]; {
		case h.member == unusedMember:
		case h.member == statMember:
			if name := text[h.from:h.to]; string(name) != stat {
				stat, ok = p.statName(p.name(name)), ok && h.escapes == 0 && len(name) > 0
			}
		case h.member != keyMember:
			ok = ok && row.set(h.member, text[h.from:h.to])
		case h.escapes == 0:
			row.Key = text[h.from:h.to]
		case h.form == nestedForm:
			row.Key = bytes.ReplaceAll(text[h.from:h.to], []byte(`\\\\`), []byte(`\`))
		default:
			var whole bool
			p.key, whole = unescapeJSON(p.key, text[h.from:h.to])
			row.Key, ok = p.key, ok && whole
		}
	}
	same := stat == p.line.Stat
	if !ok || row.check() != nil || !same && bytes.IndexByte(row.Key, '=') >= 0 {
		return false
	}
	p.line.Rows, p.line.Stat, p.line.SameHead, p.wrapper.used = p.rows[:1], stat, same, p.wrapper.used && same
	return true
}

// maxShapes is how many kinds of row a Parser keeps besides the last.
const maxShapes = 24

// rowShape is a template, with what the rows that fit it have in common.
type rowShape struct {
	form   template
	line   Line
	shared Figures
}

// earlierRowFast is rowFast for a row like an earlier one of the same unbroken run of rows, since a
// report's stats take turns in a few kinds, units and labels. If there is none, the last row's
// shape is put aside.
func (p *Parser) earlierRowFast(text []byte) bool {
	if len(p.rowForm.holes) == 0 || len(p.shapes) == maxShapes {
		p.shapes = p.shapes[:0]
		return false
	}
	i := 0
	for i < len(p.shapes) && p.shapes[i].form.fit(text, "") != len(text) {
		i++
	}
	if i == len(p.shapes) {
		p.shapes = slices.Grow(p.shapes, 1)[:i+1] // which reuses an old shape's buffers
		p.shapes[i].form.reset(nil)
	}
	s := &p.shapes[i]
	s.form, s.line, s.shared, p.rowForm, p.line, p.shared = p.rowForm, p.line, p.shared, s.form, s.line, s.shared
	p.wrapper.used = false
	fits := p.rowFast(text)
	p.line.SameHead = false
	return fits
}

// skipRows is SkipAlike for rows with named members.
func (p *Parser) skipRows(text []byte) (rest []byte, lines int) {
	for ; ; lines++ {
		n := p.rowForm.fit(text[:min(len(text), MaxLine)], p.line.Stat)
		if n >= 0 && n < len(text) && text[n] == '\r' {
			n++
		}
		if n < 0 || n == len(text) || text[n] != '\n' {
			return text, lines
		}
		text = text[n+1:]
	}
}

// wrapper is the template of what stands around a line, with what that says.
type wrapper struct {
	template
	// message is the hole that holds the line.
	message int
	says    wrapped
	// inner reads the lines inside, and used says that it read the last one.
	inner *Parser
	used  bool
	buf   []byte
}

// keepWrapper makes the template of a record whose usual field holds one line.
func (p *Parser) keepWrapper(text []byte, r record, w *wrapped, message string) {
	t := &p.wrapper
	t.reset(text)
	t.message, t.says = -1, *w
	for _, f := range r {
		switch known, ok := roleOf(f.name); {
		case ok && known.role == messageRole && f.value == message && f.form == stringForm && t.message < 0:
			t.message = len(t.holes)
			fallthrough
		case (!ok || known.role == timeRole) && (f.form == stringForm || f.form == numberForm):
			t.add(f.from, f.to, f.form, otherMember)
		}
	}
	if t.message < 0 {
		t.reset(nil)
	}
}

// keepPrefix makes the template of a prefix with a time in it, of which w is the rest.
func (p *Parser) keepPrefix(text []byte, w *wrapped) {
	t := &p.wrapper
	t.reset(text)
	t.add(len(text)-w.timeFromEnd, isoStampEnd(text, len(text)-w.timeFromEnd), stampForm, otherMember)
	t.add(len(text)-len(w.text), len(text), restForm, otherMember)
	t.message, t.says = 1, *w
}

// wrappedFast reads a line that is wrapped like the last one, and has a stamp of its own.
func (p *Parser) wrappedFast(text []byte) bool {
	t := &p.wrapper
	sameWrapper := t.used
	if t.used = false; t.fit(text, "") != len(text) {
		return false
	}
	h := &t.holes[t.message]
	message, ok := text[h.from:h.to], true
	if h.form == stringForm && h.escapes > 0 {
		if short, ended := bytes.CutSuffix(message, []byte(`\n`)); ended && h.escapes == 1 {
			message = short
		} else if t.buf, ok = unescapeJSON(t.buf, message); ok {
			message = bytes.TrimSuffix(t.buf, []byte("\n"))
			ok = bytes.IndexByte(message, '\n') < 0
		}
	}
	if t.inner == nil {
		t.inner = new(Parser)
	}
	t.inner.depth = t.says.depth
	line, err := t.inner.Parse(message, true)
	if !ok || line == nil || err != nil || !line.Stamp.Dated || t.inner.More() {
		return false
	}
	if t.used = true; sameWrapper && line.SameHead {
		p.line.Rows, p.line.SameHead = line.Rows, true
		return true
	}
	p.line = *line
	p.line.SameHead, p.prefix = false, p.prefix[:0]
	p.rowForm.reset(nil)
	says := t.says
	says.complete(&p.line)
	p.keepWrappedRow(text, message)
	return true
}

// keepWrappedRow makes one template of the wrapper's and that of the row in its message, so
// that the next row need not be unescaped.
func (p *Parser) keepWrappedRow(text, message []byte) {
	t, row := &p.wrapper, &p.wrapper.inner.rowForm
	around := t.holes[t.message]
	quoted := around.form == stringForm
	if row.fit(message, "") != len(message) || slices.ContainsFunc(row.holes, func(h hole) bool { return h.form == nestedForm || quoted && h.form == wordForm }) {
		return
	}
	// inText returns where a place in message is in text, if only quotes and backslashes are
	// escaped there. Each call must ask for a later one.
	reached, passed := around.from, 0
	inText := func(i int) int {
		if reached += i - passed; quoted {
			reached += bytes.Count(message[passed:i], []byte(`"`)) + bytes.Count(message[passed:i], []byte(`\`))
		}
		passed = i
		return reached
	}
	if inText(len(message)) != around.from+len(bytes.TrimSuffix(text[around.from:around.to], []byte(`\n`))) {
		return
	}
	reached, passed = around.from, 0
	p.rowForm.reset(text)
	for i, h := range t.holes {
		if i != t.message {
			p.rowForm.add(h.from, h.to, h.form, unusedMember)
			continue
		}
		for _, h := range row.holes {
			if quoted && h.form == stringForm {
				h.form = nestedForm
			}
			p.rowForm.add(inText(h.from), inText(h.to), h.form, h.member)
		}
	}
	p.shared = t.inner.shared
}
