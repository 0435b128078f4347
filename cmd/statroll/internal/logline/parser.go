package logline

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"regexp"
)

var (
	// ErrCut is returned for half a line.
	ErrCut = errors.New("the line is cut off")
	// ErrGlued is returned, with the whole line, when half a line runs into it.
	ErrGlued = errors.New("half a line runs into the next")
	// ErrLong is returned for a line longer than MaxLine.
	ErrLong = fmt.Errorf("the line is longer than %d KiB", MaxLine>>10)
)

const (
	// MaxLine is the length in bytes of the longest line that is read, once unwrapped.
	MaxLine = 64 << 10
	// MaxRecord is that of the longest wrapper, which escapes its lines and may hold many.
	MaxRecord = 1 << 20
)

// maxNames bounds the strings that a Parser remembers.
const maxNames = 4096

// Parser reads lines. Its zero value is ready, and it is not safe for
// concurrent use. It is fastest on neighbouring lines that differ only from the
// key on, and then does not allocate.
type Parser struct {
	line Line
	rows [usualRows]Row
	// prefix is the last line up to its key, or empty if that was not keyed.
	prefix []byte
	names  map[string]string
	header *Header
	// declared has what the text of each declaration says, since it comes every five minutes.
	declared map[string]Line
	// queue holds the further lines of the last record.
	queue []wrapped
	csv   csvReader
	// depth is how many records are around the lines that it is given.
	depth int

	// These are kept from one record to the next.
	fields record
	stamps [2]lastTime
	key    []byte
	// shared is what the rows that fit rowForm have in common.
	shared  Figures
	rowForm template
	shapes  []rowShape
	wrapper wrapper
}

// SetHeader says which header, if any, the file of the next lines has.
func (p *Parser) SetHeader(h *Header) {
	p.header = h
	p.forget()
}

// forget makes the fast paths wait for a line that was read in full.
func (p *Parser) forget() {
	p.prefix, p.wrapper.used = p.prefix[:0], false
	p.rowForm.reset(nil)
	p.wrapper.reset(nil)
}

// Parse reads text, a line without its newline. ended says whether the newline
// was there: without one, a figure that may have lost digits is not trusted.
//
// It returns neither a line nor an error for text that has nothing to do with
// stats, and an error for text that looks like a stat and cannot be read. Only
// ErrGlued and ErrNoHostColumn come with a line. The line points into text and
// the Parser, and is valid until the next call. A record may hold several lines:
// call Next for as long as More is true.
func (p *Parser) Parse(text []byte, ended bool) (*Line, error) {
	if len(text) <= MaxLine {
		text = trimRight(text)
		if n := len(p.prefix); n > 0 && bytes.HasPrefix(text, p.prefix) && p.keyedFast(text[n:], ended) {
			return &p.line, nil
		}
		if p.nextStatFast(text, ended) || ended && (p.rowFast(text) || p.earlierRowFast(text) || p.wrappedFast(text)) {
			return &p.line, nil
		}
	}
	p.queue = nil
	return p.unwrap(wrapped{text: text, ended: ended, depth: p.depth, outermost: true})
}

// More reports whether the text given to Parse holds further lines.
func (p *Parser) More() bool { return len(p.queue) > 0 }

// Next is Parse for the next of those lines.
func (p *Parser) Next() (*Line, error) {
	next := p.queue[0]
	p.queue = p.queue[1:]
	return p.unwrap(next)
}

// Lines yields all that Parse and Next find in text.
func (p *Parser) Lines(text []byte, ended bool) iter.Seq2[*Line, error] {
	return func(yield func(*Line, error) bool) {
		for going := yield(p.Parse(text, ended)); going && p.More(); {
			going = yield(p.Next())
		}
	}
}

// bare is Parse for a line with no wrapper but grep's prefix.
func (p *Parser) bare(text []byte, ended bool) (*Line, error) {
	if len(text) > MaxLine {
		return nil, ErrLong
	}
	found, err := p.parse(text, ended)
	switch {
	case found && err == nil && p.line.isEmpty():
		return nil, nil
	case found && err == nil:
		return &p.line, nil
	}
	if !found && (ended || !begunLine.Match(text)) {
		return nil, nil
	}
	if at := lastLineStart(text); at > 0 {
		file := p.grepFile(text)
		if found, err := p.parse(text[at:], ended); found && err == nil && !p.line.isEmpty() {
			p.line.File, p.prefix = file, p.prefix[:0]
			return &p.line, ErrGlued
		}
	}
	p.prefix = p.prefix[:0]
	if !ended {
		err = ErrCut
	}
	return nil, err
}

// parse reports whether text looks like a stat, and why it cannot be read.
func (p *Parser) parse(text []byte, ended bool) (found bool, err error) {
	p.line = Line{Rows: p.rows[:0]}
	p.prefix = p.prefix[:0]

	if at := bytes.Index(text, []byte(declarationMark)); at >= 0 {
		return true, p.textDeclaration(text, at, ended)
	}
	if at := bytes.Index(text, []byte(keyEnd)); at >= 0 && hasWindow(text[at:]) {
		return true, p.keyed(text, at, ended)
	}
	for _, shape := range shapes {
		if at := bytes.Index(text, shape.marker); at >= 0 {
			if err := p.readFront(text[:at]); err != nil {
				return true, err
			}
			return true, shape.read(p, text[at+len(shape.marker):], ended)
		}
	}
	if isStorm(text) {
		return true, p.storm(text, ended)
	}
	if bytes.Contains(text, []byte("Stats In One ")) || bytes.Contains(text, []byte("Stats Every 5 ")) {
		return true, errNoKey
	}
	if bytes.Contains(text, []byte(" - [")) && begunKeyed.Match(text) {
		return true, ErrCut
	}
	return false, nil
}

// begunKeyed matches a keyed line that stops before its window. Unrelated lines start
// with tags such as [BUG] too, but those have a thread's name before the dash, or no "_".
var begunKeyed = regexp.MustCompile(`INFO - \[[A-Z0-9]+_[A-Z0-9_]*(\]|\] \[[^\]]*|\] \[[^\]]*\]( S[a-z]*( [A-Za-z ]*)?)?)?$|INFO - \[[^\]]+\] \[[^\]]*\] Stats`)

// begunLine matches text that, with nothing after it, may be the front of a stat line.
var begunLine = regexp.MustCompile(`^(\{("|$)|time=|2(\d{0,3}|\d{3}-[-\d :.,]*(I|IN|INF|INFO( +-( \[.*)?)?)?)$)`)

// lastLineStart returns where the last line begins in text that may hold half
// a line and then a whole one.
func lastLineStart(text []byte) int {
	if at := bytes.LastIndex(text, []byte(declarationMark)); at >= 0 && !bytes.Contains(text[at:], []byte(keyEnd)) {
		text = text[:at]
	}
	at, _ := lastStamp(text)
	return at
}

// readFront reads the file name and the stamp from the text before a message.
func (p *Parser) readFront(front []byte) error {
	at, stamp := lastStamp(front)
	if at < 0 {
		p.line.File = p.fileName(front)
		return nil
	}
	if !stamp.Dated {
		return errors.New("the stamp is not a time")
	}
	if before := front[:at]; bytes.Contains(before, []byte(" - ")) && hasStamp(before) {
		return ErrGlued
	}
	p.line.Stamp = stamp
	p.line.File = p.grepFile(front)
	return nil
}

// grepFile returns the path in front of the first stamp in text.
func (p *Parser) grepFile(text []byte) string {
	at := firstStamp(text)
	if at < 0 {
		return ""
	}
	return p.fileName(text[:at])
}

// fileName returns the path in a prefix such as "path:", "path:12:", "path-13-"
// or "path-".
func (p *Parser) fileName(prefix []byte) string {
	prefix = trimRight(bytes.TrimPrefix(prefix, []byte("\xef\xbb\xbf")))
	if len(prefix) == 0 {
		return ""
	}
	sep := prefix[len(prefix)-1]
	if sep != ':' && sep != '-' {
		return ""
	}
	name := prefix[:len(prefix)-1]
	// A line number, and with -b a byte offset.
	for range 2 {
		rest := bytes.TrimRight(name, "0123456789")
		if len(rest) == 0 {
			return ""
		}
		if len(rest) < len(name) && rest[len(rest)-1] == sep {
			name = rest[:len(rest)-1]
		}
	}
	// Other programs' prefixes, such as syslog's, end in a space or a bracket.
	if !bytes.Contains(name, []byte(".")) || bytes.ContainsAny(name[len(name)-1:], " ]") || hasStamp(name) {
		return ""
	}
	return p.name(name)
}

// name returns b as a string, without allocating for one seen lately.
func (p *Parser) name(b []byte) string {
	if len(b) == 0 {
		return ""
	}
	if s, ok := p.names[string(b)]; ok {
		return s
	}
	if p.names == nil || len(p.names) >= maxNames {
		p.names = make(map[string]string)
	}
	s := string(b)
	p.names[s] = s
	return s
}

func (p *Parser) addRow(key []byte, f Figures) {
	p.line.Rows = append(p.line.Rows, Row{Key: key, Figures: f})
}
