// Package render writes answers as tables, JSON, CSV and charts. Text from a
// log passes through it and stays text: nothing in a key can steer a terminal,
// run as a formula or become markup.
package render

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"
	"github.com/muesli/termenv"
	"golang.org/x/term"

	"github.com/statroll/statroll/internal/keytext"
)

// Safe writes invalid UTF-8, and the characters that move the cursor, reorder
// text or cannot be seen, as \xNN.
func Safe(s string) string { return hexEscape(s, unseen) }

func unseen(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) || r == 0xfffe || r == 0xffff
}

// hexEscape keeps backslashes, since a printed key has its own escapes already.
func hexEscape(s string, escape func(rune) bool) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, escape) {
		return s
	}
	parts := strings.Split(s, `\`)
	for i, part := range parts {
		parts[i] = string(keytext.AppendEscaped(nil, part, escape))
	}
	return strings.Join(parts, `\`)
}

// terminal measures safe text as a terminal shows it, whatever the locale.
var terminal = &runewidth.Condition{StrictEmojiNeutral: true}

var columns = terminal.StringWidth

// Wrap breaks text at spaces into lines of at most limit columns.
func Wrap(text string, limit int) []string { return fill(strings.Fields(text), " ", limit) }

// fit is Wrap that also breaks a word, such as a key, which no line can hold.
func fit(text string, limit int) (lines []string) {
	for _, line := range Wrap(text, limit) {
		lines = append(lines, breakWord(line, limit)...)
	}
	return lines
}

// breakWord breaks a key into lines: between its labels where it can, then between
// the parts of a path or a name, and anywhere as a last resort.
func breakWord(word string, limit int) []string {
	pieces := []string{word}
	for _, after := range []string{",", "@", " ", "/", "=", ".", ""} {
		var finer []string
		for _, piece := range pieces {
			switch {
			case columns(piece) <= limit:
				finer = append(finer, piece)
			case after == "":
				finer = append(finer, strings.Split(terminal.Wrap(piece, limit), "\n")...)
			default:
				finer = append(finer, strings.SplitAfter(piece, after)...)
			}
		}
		pieces = finer
	}
	return fill(pieces, "", limit)
}

// fill joins as many words into each line as fit.
func fill(words []string, space string, limit int) []string {
	lines := []string{""}
	for _, word := range words {
		switch last, word := &lines[len(lines)-1], Safe(word); {
		case *last == "":
			*last = word
		case columns(*last+space+word) <= limit:
			*last += space + word
		default:
			lines = append(lines, word)
		}
	}
	return lines
}

// Screen says how to draw for a writer.
type Screen struct {
	Terminal, Colour bool
	Width            int
}

// ScreenOf inspects w. Anything but a terminal is 80 columns wide.
func ScreenOf(w any) Screen {
	s := Screen{Width: 80}
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return s
	}
	if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns >= 40 {
		s.Width = columns
	}
	return s.onTerminal(termenv.NewOutput(file))
}

func (s Screen) onTerminal(out *termenv.Output) Screen {
	_, err := termenv.EnableVirtualTerminalProcessing(out)
	s.Terminal, s.Colour = true, err == nil && out.EnvColorProfile() != termenv.Ascii
	return s
}

// Style is a colour or a weight.
type Style string

// The styles.
const (
	Plain  Style = ""
	Strong Style = "1"
	Faint  Style = "2"
	Alert  Style = "31"
	ink    Style = "36"
)

func (s Screen) paint(style Style, text string) string {
	if !s.Colour || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Paragraph writes text, wrapped to the screen.
func (s Screen) Paragraph(w io.Writer, style Style, text string) {
	for _, line := range Wrap(Safe(text), s.Width) {
		fmt.Fprintln(w, s.paint(style, line))
	}
}

const indent = "  "

// Indented is Paragraph for plain text under a heading.
func (s Screen) Indented(w io.Writer, text string) {
	for _, line := range fit(Safe(text), s.Width-len(indent)) {
		fmt.Fprintln(w, indent+line)
	}
}

// Spaced writes the parts that are not empty on one line, as far as they fit.
func (s Screen) Spaced(w io.Writer, style Style, parts ...string) {
	var pieces []string
	limit := s.Width - len(indent)
	for _, part := range parts {
		if part = Safe(part); columns(part) > limit {
			pieces = append(pieces, fit(part, limit)...)
		} else if part != "" {
			pieces = append(pieces, part)
		}
	}
	for i, line := range fill(pieces, indent, limit) {
		fmt.Fprintln(w, indent[:min(i, 1)*len(indent)]+s.paint(style, line))
	}
}

// Command writes the words of a command so that a shell takes its lines for one.
func (s Screen) Command(w io.Writer, words []string) {
	const continued = " \\\n" + indent + indent
	fmt.Fprintln(w, indent+s.paint(Faint, strings.Join(fill(words, " ", s.Width-len(continued)), continued)))
}
