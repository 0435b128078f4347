package logline

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// maxNesting is how many records may be around a line, and how many prefixes
// before each.
const maxNesting = 4

// WrapperError says why what is around a line cannot be read. The other lines
// of the file are likely to fail in the same way.
type WrapperError struct{ cause string }

func (e *WrapperError) Error() string { return e.cause }

var (
	// ErrNoHostColumn comes with a line whose host cannot be told from other fields.
	ErrNoHostColumn = errors.New("no header says which CSV column is the host, so the file is taken for one source")

	errNesting    = &WrapperError{fmt.Sprintf("more than %d wrappers are around the line", maxNesting)}
	errLongRecord = &WrapperError{fmt.Sprintf("the record around the line is longer than %d MiB", MaxRecord>>20)}
	errIndented   = &WrapperError{`the JSON record takes several lines: put each on one, as "jq -c" does`}
)

// wrapped is text, with what the wrappers taken off it so far have said.
type wrapped struct {
	text  []byte
	ended bool
	depth int
	// outermost says that text is a whole line of the input, less its prefixes.
	outermost bool

	origin, process, file string
	stamp                 Stamp
	// timeFromEnd is how far before the end of text a prefix has a time in ISO form, or 0.
	timeFromEnd int
	// partial says that a prefix calls text a part of a longer line.
	partial bool
}

// setStamp lets an inner wrapper's time count for more than an outer one's.
func (w *wrapped) setStamp(s Stamp) {
	if s.Dated {
		w.stamp = s
	}
}

// addOrigin keeps both names, since a host may run many containers, and many
// hosts a container of one name.
func (w *wrapped) addOrigin(inner string) {
	if inner != "" && w.origin != inner {
		w.origin = strings.TrimPrefix(w.origin+"/"+inner, "/")
	}
}

// complete gives a line what it does not say for itself.
func (w *wrapped) complete(line *Line) {
	w.addOrigin(line.Origin)
	line.Origin, line.Process, line.File = w.origin, cmp.Or(line.Process, w.process), cmp.Or(line.File, w.file)
	if !line.Stamp.Dated {
		line.Stamp = w.stamp
	}
}

// markers are the parts of stat lines that no wrapper's escapes change. What
// follows "Stats" may be a no-break space, which JSON may escape.
var markers = slices.Concat([]string{"Stats In", "Stats Every"}, shapeMarkers, []string{"Stats\u00a0", `Stats\u00`})

// MayHoldStats reports whether text has any sign of a stat line.
func MayHoldStats(text []byte) bool { return findMarker(text) >= 0 }

// findMarker returns where text shows that it holds a stat line, or -1.
func findMarker(text []byte) int {
	// A label may hold any other marker, and comes after these.
	own := ownMarker(text)
	if own >= 0 {
		text = text[:own]
	}
	for _, marker := range markers {
		if at := bytes.Index(text, []byte(marker)); at >= 0 {
			return at
		}
	}
	if own >= 0 {
		return own
	}
	for _, tab := range []string{"\t", `\t`} {
		if epochBefore(text, tab) {
			return bytes.Index(text, []byte(tab))
		}
	}
	return -1
}

// unwrap takes the wrappers off a line, and reads it.
func (p *Parser) unwrap(w wrapped) (*Line, error) {
	if p.prefix = p.prefix[:0]; w.outermost {
		p.forget()
	}
	if len(w.text) > MaxRecord {
		if w.text[0] == '{' || w.text[0] == '"' {
			return nil, errLongRecord
		}
		return nil, ErrLong
	}
	w.text = trimRight(w.text)
	if bytes.HasPrefix(w.text, []byte(`{"`)) {
		// Most such lines are whole objects, and are spared the search for markers.
		if r, rest, err := p.jsonRecord(w.text); err == nil && len(rest) == 0 {
			return p.fromRecord(w, r, w.text)
		}
	}
	if w.outermost && w.ended && p.header == nil && bytes.HasPrefix(w.text, []byte("time=")) && isPlain(w.text) {
		// So are those of slog's text handler.
		if r, err := p.logfmtRecord(w.text, true); err == nil {
			if _, _, isOwn := r.own(); isOwn {
				return p.fromRecord(w, r, w.text)
			}
		}
	}
	// A template is compared with a line as it comes, so only a clean one leaves any.
	w.outermost = w.outermost && isPlain(w.text)
	w.text = stripPasted(w.text)
	whole := w.text
	// The journal prints a message with a control character as an array of bytes.
	if findMarker(w.text) < 0 && !bytes.Contains(w.text, []byte(`"MESSAGE":[`)) {
		return p.bare(w.text, w.ended)
	}
	if p.stripPrefixes(&w); w.partial {
		return nil, ErrCut
	}
	if w.outermost && w.timeFromEnd > 0 && p.header == nil {
		p.keepPrefix(whole, &w)
		w.outermost = false
	}

	r, located, err := p.decode(&w)
	if at := bytes.LastIndex(w.text, []byte(`{"time":"`)); r == nil && at > 0 && !bytes.Contains(w.text[at:], []byte(keyEnd)) {
		// A JSON line may follow half of another, or a prefix that is like no other.
		if r, _, bad := p.jsonRecord(w.text[at:]); bad == nil {
			if line, _ := p.fromRecord(w, r, nil); line != nil && (err != nil || bytes.Contains(w.text[:at], []byte(" - "))) {
				return line, ErrGlued
			} else if line != nil {
				return line, nil
			}
		}
	}
	switch {
	case r != nil:
		if !located {
			whole = nil
		}
		line, lineErr := p.fromRecord(w, r, whole)
		return line, cmp.Or(lineErr, err)
	case err != nil && !w.ended:
		return nil, ErrCut
	case err != nil:
		return nil, err
	}

	line, err := p.bare(w.text, w.ended)
	if line != nil {
		w.complete(line)
	}
	if w.depth > p.depth {
		p.prefix = p.prefix[:0]
	} else if len(p.prefix) > 0 {
		p.prefix = slices.Insert(p.prefix, 0, whole[:len(whole)-len(w.text)]...)
	}
	return line, err
}

var zapConsole = regexp.MustCompile(`^((?:[^\s:]+\.[a-z]\S*?:(?:\d+:)?)?)(?:\S+\t)?(?i:info)\t`)

// decode returns the fields of the record that w's text is, or nil for a bare line. located
// says that the record ends the text, and that its fields say where they stand in it.
func (p *Parser) decode(w *wrapped) (r record, located bool, err error) {
	// A key may hold anything, so only what comes before one can begin a record.
	front := w.text
	if at := findMarker(front); at >= 0 {
		front = front[:at]
	}
	isSlog := isSlogMember(w.text[len(front):]) && !bytes.Contains(front, []byte("] ["))
	front, _, _ = bytes.Cut(front, []byte("] ["))

	if p.header == nil && !bytes.ContainsAny(front, "\"\t,;|") && !isGoClient(w.text) && !isSlog {
		return nil, false, nil // Nearly every line, which is spared the patterns.
	}
	if bytes.IndexByte(front, '\t') >= 0 {
		if at := zapConsole.FindSubmatchIndex(front); at != nil {
			w.file = cmp.Or(p.fileName(front[:at[3]]), w.file)
			r, err = p.zapRecord(w.text[at[3]:], w.ended)
			return r, false, err
		}
	}
	if at := jsonOpening(front); at >= 0 {
		r, rest, err := p.jsonRecord(w.text[at:])
		if err != nil && bytes.HasPrefix(w.text[at:], []byte(`{"time":"`)) && !bytes.Contains(w.text, []byte(`"msg"`)) {
			return nil, false, fmt.Errorf("bad JSON: %w", err) // It is the engine's own line, and no wrapper.
		} else if err != nil {
			return nil, false, &WrapperError{"the JSON record around the line cannot be read: " + err.Error()}
		}
		w.file = cmp.Or(p.fileName(w.text[:at]), w.file)
		if len(rest) > 0 {
			next := *w
			next.text, next.outermost = rest, false
			p.queue = slices.Insert(p.queue, 0, next)
		}
		w.text = w.text[at:]
		return r, len(rest) == 0, nil
	}
	if isIndentedMember(front) {
		return nil, false, errIndented
	}
	if r, err := p.csvRecord(w, front); r != nil || err != nil {
		return r, false, err
	}
	if !isSlog && !hasLogfmtMessage(front) && !isGoClient(w.text) {
		return nil, false, nil
	}
	w.file = cmp.Or(p.fileName(grepPrefix.Find(w.text)), w.file)
	again := bytes.LastIndex(w.text, []byte(`time="2`))
	if !isSlog && again > 0 && bytes.Contains(w.text[:again], []byte(`time="`)) && w.text[again-1] != '_' {
		w.text, err = w.text[again:], ErrGlued
	}
	r, bad := p.logfmtRecord(w.text, isSlog)
	switch {
	case bad != nil:
		return nil, false, bad
	case !w.ended && isSlog:
		r, err = r.unended()
	case !w.ended && !bytes.HasSuffix(w.text, []byte(`"`)):
		return nil, false, ErrCut
	}
	return r, isSlog && w.ended, err
}

func isSlogMember(text []byte) bool {
	return bytes.HasPrefix(text, []byte("window=")) || bytes.HasPrefix(text, []byte("statroll."))
}

// jsonOpening returns where a brace stands before the first quote in text, or -1.
func jsonOpening(text []byte) int {
	before, _, quoted := bytes.Cut(text, []byte(`"`))
	if before = bytes.TrimRight(before, " "); !quoted || !bytes.HasSuffix(before, []byte("{")) {
		return -1
	}
	return len(before) - 1
}

// isIndentedMember reports whether text begins with "name": and a string.
func isIndentedMember(text []byte) bool {
	text, opened := cut(trimLeft(text), `"`)
	name, text, _ := bytes.Cut(text, []byte(`"`))
	text, _ = cut(text, " ")
	text, colon := cut(text, ":")
	text, _ = cut(text, " ")
	return opened && len(name) > 0 && colon && bytes.HasPrefix(text, []byte(`"`))
}

// fromRecord reads the engine's line that a record is, or else the first line in its
// message, and queues the others. If the record's fields are located in w's text, whole is the line
// that ends with it.
func (p *Parser) fromRecord(w wrapped, r record, whole []byte) (*Line, error) {
	if !w.outermost || len(whole) > MaxLine {
		whole = nil
	}
	for i := range r {
		r[i].from, r[i].to = r[i].from+len(whole)-len(w.text), r[i].to+len(whole)-len(w.text)
	}
	path, isRow, isOwn := r.own()
	var ownErr error
	if isOwn {
		if len(w.text) > MaxLine {
			return nil, ErrLong
		}
		if ownErr = p.ownRecord(&w, r, path, isRow); ownErr == nil {
			if isRow && whole != nil {
				p.keepRow(whole, r)
			}
			return &p.line, nil
		}
	}
	around := r.envelope()
	message := r.message(&around)
	if message == "" || isOwn && !errors.Is(ownErr, errNoRow) {
		return nil, ownErr
	}
	if w.depth++; w.depth > maxNesting {
		return nil, errNesting
	}
	p.open(&w, &around)
	w.outermost = false
	if isGoMessage(message) {
		if err := p.goClient(message, r); err != nil {
			return nil, err
		}
		w.complete(&p.line)
		return &p.line, nil
	}
	if whole != nil && !isOwn && message == around.values[messageRole] {
		p.keepWrapper(whole, r, &w, message)
	}
	// A record that was decoded to its end has all of its message.
	w.ended = true
	first, others, _ := bytes.Cut([]byte(message), []byte("\n"))
	var lines []wrapped
	for text := range bytes.Lines(others) {
		w.text = bytes.TrimSuffix(text, []byte("\n"))
		lines = append(lines, w)
	}
	w.text, p.queue = first, slices.Insert(p.queue, 0, lines...)
	return p.unwrap(w)
}

func (p *Parser) ownRecord(w *wrapped, r record, path string, isRow bool) (err error) {
	if isRow {
		err = p.row(w, r, path)
	} else {
		around := r.envelope()
		p.open(w, &around)
		p.line = Line{Rows: p.rows[:0]}
		err = p.declaration(r, path)
	}
	w.complete(&p.line)
	return err
}
