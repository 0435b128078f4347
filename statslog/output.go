package statslog

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"iter"
	"os"
	"runtime"
	"slices"
	"sync"

	"github.com/statroll/statroll/internal/logsync"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statslog/internal/rollfile"
	"github.com/statroll/statroll/statsset"
)

// flushSize keeps writes few, and small beside a rolling file's limit.
const flushSize = 64 << 10

// output gathers lines in a buffer that it reuses, and writes each of them once.
type output struct {
	w io.Writer
	// head, if set, returns whole lines to go before the first that this output writes to
	// each of a [File]'s files. It is called with mu held.
	head func() []byte

	mu     sync.Mutex // held for a whole report, and guards these:
	buf    []byte
	err    error // of a write; the rest of the report then stays in buf
	passed int   // how many of the report's bytes have left buf
	rows   []printedRow
	torn   []byte // the end of a line whose start has been written
	heads  rollfile.Head
}

// printedRow is a row that may not have been written yet.
type printedRow struct {
	stat *statsset.Stat
	row  statsset.Row
	end  int // of its line, among the report's bytes
}

// print runs lines, which appends r's lines to buf and calls endLine. It syncs an hour or a
// day. If a write fails, the error is a request to go on from there.
func (o *output) print(r *statsset.Report, lines func()) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.buf, o.err, o.passed = o.buf[:0], nil, 0
	lines()
	o.flush()
	rows := o.rows
	if o.rows = nil; o.err == nil {
		return o.sync(r)
	}
	u := &unwritten{o, r, o.buf, o.passed + len(o.buf), rows}
	o.buf = nil
	return u.retry(o.err)
}

// track yields the rows of one of r's stats, each of which the caller prints before it takes
// the next. The history file keeps an hour or a day, and must then know which were written.
func (o *output) track(r *statsset.Report, stat *statsset.Stat, rows iter.Seq[statsset.Row]) iter.Seq[statsset.Row] {
	if !hourOrDay(r) {
		return rows
	}
	return func(yield func(statsset.Row) bool) {
		for row := range rows {
			if !yield(row) {
				return
			}
			if o.err == nil && len(o.buf) == 0 {
				o.rows = o.rows[:0]
			} else {
				o.rows = append(o.rows, printedRow{stat, row, o.passed + len(o.buf)})
			}
		}
	}
}

func hourOrDay(r *statsset.Report) bool {
	return r.Window == statsitem.LastHour || r.Window == statsitem.LastDay
}

func (o *output) sync(r *statsset.Report) error {
	if !hourOrDay(r) {
		return nil
	}
	return logsync.Sync(o.w)
}

// endLine takes buf with one more line appended, all but its newline.
func (o *output) endLine(buf []byte) {
	if o.buf = append(buf, '\n'); len(o.buf) >= flushSize {
		o.flush()
	}
}

func (o *output) flush() {
	if o.err != nil || len(o.buf) == 0 {
		return
	}
	var left []byte
	left, o.err = o.write(o.buf)
	o.passed += len(o.buf) - len(left)
	o.buf = append(o.buf[:0], left...)
}

// write returns the whole lines that it could not begin.
func (o *output) write(lines []byte) (left []byte, err error) {
	if file := fileOf(o.w); file != nil {
		o.heads.Lines = o.head
		n, err := file.WriteLines(lines, &o.heads)
		return lines[n:], err
	}
	if len(o.torn) > 0 {
		if o.torn, err = writeAll(o.w, o.torn); err != nil {
			return lines, err
		}
	}
	for limit := atomicSize(o.w); len(lines) > 0; {
		size := bytes.LastIndexByte(lines[:min(limit, len(lines))], '\n') + 1
		size = cmp.Or(size, bytes.IndexByte(lines, '\n')+1)
		left, err := writeAll(o.w, lines[:size])
		n := size - len(left)
		if n > 0 && lines[n-1] != '\n' {
			o.torn = bytes.Clone(left[:bytes.IndexByte(left, '\n')+1])
			n += len(o.torn)
		}
		if lines = lines[n:]; err != nil {
			return lines, err
		}
	}
	return nil, nil
}

// writeAll returns what w did not take.
func writeAll(w io.Writer, p []byte) (left []byte, err error) {
	n, err := w.Write(p)
	if err == nil {
		return nil, nil
	}
	return p[min(max(n, 0), len(p)):], err
}

// atomicSize is the most that w takes without another process's write coming in between.
// Whatever is not known to be a file may lead to a pipe, where that is PIPE_BUF.
func atomicSize(w io.Writer) int {
	if file, ok := w.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return 2 * flushSize
		}
	}
	if runtime.GOOS == "linux" {
		return 4096
	}
	return 512
}

// unwritten is what a failed write left of a report.
type unwritten struct {
	out    *output
	report *statsset.Report
	lines  []byte
	size   int // of all the report's lines
	rows   []printedRow
}

// retry returns the error for a try that failed. The caller holds the output's mutex.
func (u *unwritten) retry(err error) error {
	u.countLost(1)
	retry := &manager.RetryError{Err: err, Resume: u.resume}
	written := u.size - len(u.lines) - len(u.out.torn)
	if u.rows = slices.DeleteFunc(u.rows, func(p printedRow) bool { return p.end <= written }); hourOrDay(u.report) {
		retry.Rest = u.rest()
	}
	return retry
}

func (u *unwritten) resume(context.Context) (err error) {
	u.out.mu.Lock()
	defer u.out.mu.Unlock()
	u.countLost(-1)
	if u.lines, err = u.out.write(u.lines); err != nil {
		return u.retry(err)
	}
	return u.out.sync(u.report)
}

// countLost has a [File] count the lines as lost for as long as they wait.
func (u *unwritten) countLost(sign int) {
	if file := fileOf(u.out.w); file != nil {
		file.AddLost(int64(sign * bytes.Count(u.lines, []byte{'\n'})))
	}
}

func (u *unwritten) rest() *statsset.Report {
	rest := *u.report
	rest.Stats = nil
	for i, p := range u.rows {
		if i == 0 || p.stat != u.rows[i-1].stat {
			stat := *p.stat
			stat.Rows, stat.Keys = nil, nil
			rest.Stats = append(rest.Stats, stat)
		}
		last := &rest.Stats[len(rest.Stats)-1]
		last.Rows = append(last.Rows, p.row)
	}
	return &rest
}
