package input

import (
	"bytes"
	"io"
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

const (
	// chunkSize stays within a core's cache between the read and the parse.
	chunkSize = 256 << 10
	// firstRead is the size of a new buffer, which spares a small input a large one.
	firstRead = 16 << 10
)

// Chunker cuts a stream into pieces that end with a line.
type Chunker struct {
	r io.Reader
	// rest is the unfinished line after the last chunk.
	rest  []byte
	parts joiner
}

// NewChunker returns a Chunker that reads r.
func NewChunker(r io.Reader) *Chunker { return &Chunker{r: r} }

// Next reads whole lines into buf, which it grows as needed, and returns them, with
// io.EOF or another error once the stream has ended. The result may be the next call's
// buf. A line past logline.MaxRecord is shortened, but stays too long. Next may be
// called again if the stream can grow.
func (c *Chunker) Next(buf []byte) (lines []byte, err error) {
	buf = append(buf[:0], c.rest...)
	for {
		for full := len(buf) + chunkSize; len(buf) < full && err == nil; {
			if len(buf) == cap(buf) {
				buf = slices.Grow(buf, max(firstRead, len(buf)))
			}
			var n int
			n, err = c.r.Read(buf[len(buf):min(full, cap(buf))])
			buf = buf[:len(buf)+n]
		}
		end := bytes.LastIndexByte(buf, '\n') + 1
		buf = buf[:min(len(buf), end+logline.MaxRecord+1)]
		if end > 0 || err != nil {
			c.rest = append(c.rest[:0], buf[end:]...)
			return c.parts.join(buf[:end]), err
		}
	}
}

// Rest returns the text after the last newline, or else the parts of a line that has no end.
func (c *Chunker) Rest() []byte {
	if len(c.rest) == 0 {
		return c.parts.rest()
	}
	return c.rest
}
