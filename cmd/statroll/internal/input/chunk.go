package input

import (
	"bytes"
	"fmt"
	"io"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

const (
	// MaxLine is the length in bytes of the longest line that is read.
	MaxLine = 64 << 10
	// ChunkSize is the size of buffer to give to Chunker.Next. It stays within
	// a core's cache between the read and the parse.
	ChunkSize = 4 * MaxLine
)

// ErrLong is the warning for a line longer than MaxLine.
var ErrLong = fmt.Errorf("the line is longer than %d KiB", MaxLine>>10)

// ParseLine is p.Parse for a line of a chunk, which may be too long.
func ParseLine(p *logline.Parser, text []byte, ended bool) (*logline.Line, error) {
	if len(text) > MaxLine {
		return nil, ErrLong
	}
	return p.Parse(text, ended)
}

// Chunker cuts a stream into pieces that end with a line.
type Chunker struct {
	r io.Reader
	// rest is the unfinished line after the last chunk.
	rest []byte
}

// NewChunker returns a Chunker that reads r.
func NewChunker(r io.Reader) *Chunker { return &Chunker{r: r} }

// Next fills buf with whole lines and returns them, with io.EOF or another
// error once the stream has ended. A line that does not fit is shortened, but
// stays longer than MaxLine. Next may be called again if the stream can grow.
func (c *Chunker) Next(buf []byte) (lines []byte, err error) {
	n := copy(buf, c.rest)
	for {
		for n < len(buf) && err == nil {
			var read int
			read, err = c.r.Read(buf[n:])
			n += read
		}
		end := bytes.LastIndexByte(buf[:n], '\n') + 1
		n = min(n, end+MaxLine+1)
		if end > 0 || err != nil {
			c.rest = append(c.rest[:0], buf[end:n]...)
			return buf[:end], err
		}
	}
}

// Rest returns the text after the last newline.
func (c *Chunker) Rest() []byte { return c.rest }
