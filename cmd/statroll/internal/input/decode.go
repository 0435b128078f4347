package input

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The reasons for which Decode turns a file down.
var (
	ErrHistory = errors.New("a history file")
	ErrArchive = errors.New("an archive, or packed in a way that is not gzip, zstd, xz or bzip2: unpack it first")
)

const peekSize = 64 << 10

// Decode returns the text in r as UTF-8 without NUL bytes. An error in reading,
// such as the end of a cut-off gzip, comes after the text before it.
func Decode(r io.Reader) (io.Reader, error) {
	in, head := peek(r)
	// logrotate packs a backup once more if its pattern matches one of the engine's.
	for range 2 {
		unpacked, err := unpack(in, head)
		if err != nil {
			return nil, err
		} else if unpacked != nil {
			in, head = peek(unpacked)
		}
	}
	if bytes.HasPrefix(head, []byte("STATROLL\x00")) {
		return nil, ErrHistory
	}
	// Read as text, a tar would pass several brokers' logs off as one.
	if len(head) > 256 && bytes.HasPrefix(head[256:], []byte("\x00ustar")) {
		return nil, ErrArchive
	}

	// The decoder copies in small pieces, so it gets only what may begin with a byte-order mark.
	if r = in; len(head) > 0 && head[0] >= 0xef {
		r = transform.NewReader(in, unicode.BOMOverride(transform.Nop))
	}
	in, head = peek(nulDropper{r})
	switch {
	case isJSONDocument(head):
		return newJSONLines(in, head), nil
	case bytes.Count(head, []byte("\r")) > 1 && !bytes.Contains(head, []byte("\n")):
		return crReader{in}, nil
	}
	return in, nil
}

// otherPackers are the first bytes of zip, 7z, rar, lz4, lzop, lzip, lzma and compress.
var otherPackers = []string{"PK\x03\x04", "7z\xbc\xaf", "Rar!\x1a", "\x04\x22\x4d\x18", "\x89LZO", "LZIP\x01", "\x5d\x00\x00", "\x1f\x9d"}

// unpack returns the content of a packed file, or nil for any other.
func unpack(r io.Reader, head []byte) (io.Reader, error) {
	begins := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case begins("\x1f\x8b"):
		return gzip.NewReader(r)
	case begins("\x28\xb5\x2f\xfd"), begins("\x50\x2a\x4d\x18"): // pzstd begins with a frame to skip
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) // It then has no goroutine to close.
	case begins("\xfd7zXZ\x00"):
		return xz.NewReader(r)
	case begins("BZh") && len(head) > 3 && head[3] >= '1' && head[3] <= '9':
		return bzip2.NewReader(r), nil
	case slices.ContainsFunc(otherPackers, begins):
		return nil, ErrArchive
	}
	return nil, nil
}

func peek(r io.Reader) (*bufio.Reader, []byte) {
	in := bufio.NewReaderSize(&stickyReader{r: r}, peekSize)
	head, _ := in.Peek(peekSize) // The error comes again when reading gets there.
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

// nulDropper removes NUL bytes, which a truncated log has in runs.
type nulDropper struct{ r io.Reader }

func (d nulDropper) Read(p []byte) (int, error) {
	for {
		n, err := d.r.Read(p)
		kept := n
		if bytes.IndexByte(p[:n], 0) >= 0 {
			kept = len(slices.DeleteFunc(p[:n], func(b byte) bool { return b == 0 }))
		}
		if kept > 0 || n == 0 || err != nil {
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
