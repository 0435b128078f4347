package input

import (
	"bytes"
	"io"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

const (
	// chunkSize stays within a core's cache between the read and the parse.
	chunkSize = 256 << 10
	// BufferSize is the size of buffer to give to Chunker.Next. Only a long line
	// reaches past its first chunk.
	BufferSize = logline.MaxRecord + chunkSize
)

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
// stays longer than logline.MaxRecord. Next may be called again if the stream can grow.
func (c *Chunker) Next(buf []byte) (lines []byte, err error) {
	n := copy(buf, c.rest)
	for {
		for full := min(len(buf), n+chunkSize); n < full && err == nil; {
			var read int
			read, err = c.r.Read(buf[n:full])
			n += read
		}
		end := bytes.LastIndexByte(buf[:n], '\n') + 1
		n = min(n, end+logline.MaxRecord+1)
		if end > 0 || err != nil {
			c.rest = append(c.rest[:0], buf[end:n]...)
			return buf[:end], err
		}
	}
}

// Rest returns the text after the last newline.
func (c *Chunker) Rest() []byte { return c.rest }
