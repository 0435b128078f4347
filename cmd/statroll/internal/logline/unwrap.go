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

	origin, file string
	stamp        Stamp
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
	line.Origin, line.File = w.origin, cmp.Or(line.File, w.file)
	if !line.Stamp.Dated {
		line.Stamp = w.stamp
	}
}

// markers are the parts of stat lines that no wrapper's escapes change. What
// follows "Stats" may be a no-break space, which JSON may escape.
var markers = []string{
	"Stats In", "Stats Every", "[" + StoreRates + "]", "[" + PutLatency + "]", " message total:",
	"Stats\u00a0", `Stats\u00`,
}

// MayHoldStats reports whether text has any sign of a stat line.
func MayHoldStats(text []byte) bool { return findMarker(text) >= 0 }

// findMarker returns where text shows that it holds a stat line, or -1.
func findMarker(text []byte) int {
	for _, marker := range markers {
		if at := bytes.Index(text, []byte(marker)); at >= 0 {
			return at
		}
	}
	if at := bytes.Index(text, []byte(`"window`)); at >= 0 && bytes.Contains(text, []byte(`"stat`)) {
		return at + 1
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
	p.prefix = p.prefix[:0]
	if len(w.text) > MaxRecord {
		if w.text[0] == '{' || w.text[0] == '"' {
			return nil, errLongRecord
		}
		return nil, ErrLong
	}
	w.text = stripPasted(trimRight(w.text))
	whole := w.text
	// The journal prints a message with a control character as an array of bytes.
	if findMarker(w.text) < 0 && !bytes.Contains(w.text, []byte(`"MESSAGE":[`)) {
		return p.bare(w.text, w.ended)
	}
	p.stripPrefixes(&w)

	r, err := p.decode(&w)
	switch {
	case r != nil:
		line, lineErr := p.fromRecord(w, r)
		return line, cmp.Or(lineErr, err)
	case err != nil && !w.ended:
		return nil, ErrCut
	case err != nil:
		return nil, err
	}

	line, err := p.bare(w.text, w.ended)
	if errors.Is(err, errNoRow) {
		// What looked like one of our rows has one as a member.
		if r, _, _ := jsonRecord(w.text[bytes.Index(w.text, []byte(`{"`)):]); r.message() != "" {
			return p.fromRecord(w, r)
		}
	}
	if line != nil {
		w.complete(line)
	}
	if w.depth > 0 {
		p.prefix = p.prefix[:0]
	} else if len(p.prefix) > 0 {
		p.prefix = slices.Insert(p.prefix, 0, whole[:len(whole)-len(w.text)]...)
	}
	return line, err
}

var zapConsole = regexp.MustCompile(`^((?:[^\s:]+\.[a-z]\S*?:(?:\d+:)?)?)(?:\S+\t)?(?i:info)\t`)

// decode returns the fields of the record that w's text is, or nil for a bare line.
func (p *Parser) decode(w *wrapped) (record, error) {
	// A key may hold anything, so only what comes before one can begin a record.
	front := w.text
	if at := findMarker(front); at >= 0 {
		front = front[:at]
	}
	front, _, _ = bytes.Cut(front, []byte("] ["))

	if p.header == nil && !bytes.ContainsAny(front, "\"\t,;|") && !isGoClient(w.text) {
		return nil, nil // Nearly every line, which is spared the patterns.
	}
	if bytes.IndexByte(front, '\t') >= 0 {
		if at := zapConsole.FindSubmatchIndex(front); at != nil {
			w.file = cmp.Or(p.fileName(front[:at[3]]), w.file)
			return zapRecord(w.text[at[3]:], w.ended)
		}
	}
	if at := jsonOpening(front); at >= 0 {
		before, object := w.text[:at], w.text[at:]
		if isJSONRow(before, object) {
			return nil, nil
		}
		r, rest, err := jsonRecord(object)
		if err != nil {
			return nil, &WrapperError{"the JSON record around the line cannot be read: " + err.Error()}
		}
		w.file = cmp.Or(p.fileName(before), w.file)
		if len(rest) > 0 {
			next := *w
			next.text = rest
			p.queue = slices.Insert(p.queue, 0, next)
		}
		return r, nil
	}
	if isIndentedMember(front) {
		return nil, errIndented
	}
	if r, err := p.csvRecord(w, front); r != nil || err != nil {
		return r, err
	}
	if hasLogfmtMessage(front) || isGoClient(w.text) {
		w.file = cmp.Or(p.fileName(grepPrefix.Find(w.text)), w.file)
		return logfmtRecord(w.text, w.ended)
	}
	return nil, nil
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

func isGoClient(text []byte) bool {
	return bytes.Contains(text, []byte("statsName=")) && !bytes.Contains(text, []byte("] ["))
}

// fromRecord reads the first line in a record's message, and queues the others.
func (p *Parser) fromRecord(w wrapped, r record) (*Line, error) {
	if w.depth++; w.depth > maxNesting {
		return nil, errNesting
	}
	w.addOrigin(r.origin())
	if text := r.get(timeFields); text != p.lastTime.text {
		p.lastTime.text, p.lastTime.stamp = text, wrapperStamp(text)
	}
	w.setStamp(p.lastTime.stamp)
	w.file = cmp.Or(r.file(), w.file)

	message := r.message()
	if isGoMessage(message) {
		if err := p.goClient(message, r); err != nil {
			return nil, err
		}
		w.complete(&p.line)
		return &p.line, nil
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
