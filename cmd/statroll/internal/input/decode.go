package input

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// The reasons for which Decode turns a file down.
var (
	ErrHistory = errors.New("a history file")
	ErrBinary  = errors.New("not a text file")
	ErrArchive = errors.New("an archive that is not plain gzip: unpack it first")
)

const sniffSize = 8 << 10

// Decode returns the text in r as UTF-8 without NUL bytes. An error in reading,
// such as the end of a cut-off gzip, comes after the text before it.
func Decode(r io.Reader) (io.Reader, error) {
	in, head := peek(r)
	// Twice, for a .gz that was compressed again on its way here.
	for range 2 {
		if !bytes.HasPrefix(head, []byte("\x1f\x8b")) {
			break
		}
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return nil, err
		}
		in, head = peek(unzipped)
	}
	if bytes.HasPrefix(head, []byte("STATROLL\x00")) {
		return nil, ErrHistory
	}
	if isArchive(head) {
		return nil, ErrArchive
	}

	in, head = peek(nulDropper{toUTF8(in)})
	switch {
	case isBinary(head):
		return nil, ErrBinary
	case bytes.Count(head, []byte("\r")) > 1 && !bytes.Contains(head, []byte("\n")):
		return crReader{in}, nil
	}
	return in, nil
}

func peek(r io.Reader) (*bufio.Reader, []byte) {
	in := bufio.NewReaderSize(&stickyReader{r: r}, sniffSize)
	head, _ := in.Peek(sniffSize) // The error comes again when reading gets there.
	return in, head
}

// stickyReader repeats the first error, which bufio reports only once.
type stickyReader struct {
	r   io.Reader
	err error
}

func (s *stickyReader) Read(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.r.Read(p)
	}
	return n, s.err
}

func isArchive(head []byte) bool {
	for _, magic := range []string{"PK\x03\x04", "\xfd7zXZ", "\x28\xb5\x2f\xfd", "7z\xbc\xaf", "Rar!\x1a"} {
		if bytes.HasPrefix(head, []byte(magic)) {
			return true
		}
	}
	// Read as text, a tar would pass several brokers' logs off as one.
	const tarMagicAt = 257
	return len(head) > tarMagicAt+6 && string(head[tarMagicAt:tarMagicAt+5]) == "ustar" && head[tarMagicAt-1] == 0
}

// toUTF8 skips leading NUL bytes, and decodes UTF-16 and UTF-32.
func toUTF8(in *bufio.Reader) io.Reader {
	skipped := 0
	head, _ := in.Peek(sniffSize)
	for len(head) > 0 && head[0] == 0 {
		n, _ := in.Discard(nulRun(head))
		skipped += n
		head, _ = in.Peek(sniffSize)
	}

	var enc encoding.Encoding
	var r io.Reader = in
	switch {
	case bytes.HasPrefix(head, []byte("\xef\xbb\xbf")):
		_, _ = in.Discard(3)
		return in
	case bytes.HasPrefix(head, []byte("\xff\xfe\x00\x00")) && len(head) > 4 && head[4] != 0 && !isUTF16(head[4:]):
		enc = utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case bytes.HasPrefix(head, []byte("\xff\xfe")), bytes.HasPrefix(head, []byte("\xfe\xff")):
		enc = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case !isUTF16(head):
		return in
	case skipped%2 == 1: // The last NUL was half of the first character.
		enc, r = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), io.MultiReader(bytes.NewReader([]byte{0}), in)
	default:
		enc = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
	return enc.NewDecoder().Reader(r)
}

// isUTF16 reports whether head is mostly ASCII with a NUL after each byte.
func isUTF16(head []byte) bool {
	pairs := 0
	for i := 0; i+1 < len(head); i += 2 {
		if head[i] != 0 && head[i+1] == 0 {
			pairs++
		}
	}
	return pairs*2 > len(head)*2/3
}

var logLike = regexp.MustCompile(`\] Stats |\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d`)

// isBinary looks for control bytes, which a damaged log or a hostile key may
// have too: text that starts as a log, or is largely one, is not binary.
func isBinary(head []byte) bool {
	if controls(head)*50 <= len(head) {
		return false
	}
	logBytes := 0
	for i, line := range bytes.Split(head, []byte("\n")) {
		if at := logLike.FindIndex(line); at != nil && controls(line[:at[0]]) == 0 {
			if i == 0 {
				return false
			}
			logBytes += len(line)
		}
	}
	return logBytes*4 < len(head)
}

func controls(b []byte) (n int) {
	for _, c := range b {
		if c < ' ' && c != '\t' && c != '\n' && c != '\r' && c != '\f' && c != 0x1b {
			n++
		}
	}
	return n
}

// nulRun returns the number of NUL bytes with which b begins.
func nulRun(b []byte) int {
	n := 0
	for n+8 <= len(b) && [8]byte(b[n:]) == [8]byte{} {
		n += 8
	}
	for n < len(b) && b[n] == 0 {
		n++
	}
	return n
}

// dropNULs closes up b in place.
func dropNULs(b []byte) []byte {
	kept := bytes.IndexByte(b, 0)
	if kept < 0 {
		return b
	}
	for rest := b[kept:]; len(rest) > 0; {
		var text []byte
		text, rest, _ = bytes.Cut(rest[nulRun(rest):], []byte{0})
		kept += copy(b[kept:], text)
	}
	return b[:kept]
}

type nulDropper struct{ r io.Reader }

func (d nulDropper) Read(p []byte) (int, error) {
	for {
		n, err := d.r.Read(p)
		if kept := len(dropNULs(p[:n])); kept > 0 || n == 0 || err != nil {
			return kept, err
		}
	}
}

// crReader reads text whose lines end in a bare CR.
type crReader struct{ r io.Reader }

func (c crReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	for i, b := range p[:n] {
		if b == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}
