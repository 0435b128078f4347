package statslog

import (
	"io"
	"sync"

	"github.com/statroll/statroll/internal/logsync"
)

// flushSize keeps writes few, and small beside a rolling file's limit.
const flushSize = 64 << 10

// output gathers lines in a buffer that it reuses.
type output struct {
	w io.Writer

	mu  sync.Mutex // held for a whole report, and guards these:
	buf []byte
	err error
}

// print runs lines, which appends to buf and calls endLine, and returns the
// first error of the writer. It goes on after one, so that a [File] can count
// every line that it loses.
func (o *output) print(lines func()) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.buf, o.err = o.buf[:0], nil
	lines()
	o.flush()
	return o.err
}

// sync puts what was printed on disk, if the writer can.
func (o *output) sync() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return logsync.Sync(o.w)
}

// endLine takes buf with one more line appended, all but its newline.
func (o *output) endLine(buf []byte) {
	if o.buf = append(buf, '\n'); len(o.buf) >= flushSize {
		o.flush()
	}
}

func (o *output) flush() {
	if len(o.buf) == 0 {
		return
	}
	if _, err := o.w.Write(o.buf); o.err == nil {
		o.err = err
	}
	o.buf = o.buf[:0]
}
