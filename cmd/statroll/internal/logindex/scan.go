package logindex

import (
	"bytes"
	"errors"
	"io"
	"os"
	"regexp"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/statroll/statroll/cmd/statroll/internal/input"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

// maxWorkers is where the single collector becomes the limit.
const maxWorkers = 4

// batch is a chunk of a file on its way through a worker to the collector.
type batch struct {
	file   *input.File
	text   []byte
	first  bool
	header *logline.Header
	// last marks a file's last batch. It may have half a line, and has io.EOF
	// or another error.
	last bool
	rest []byte
	err  error

	parsed chan struct{}
	lines  int
	blocks []block
	rows   []parsedRow
	// data holds the keys and the encoded figures of rows.
	data     []byte
	problems []problem
}

// block is neighbouring lines that differ only in key and figures.
type block struct {
	logline.Head
	shape
	labels []string
	lines  int
	// A block with a report or a declaration has no rows.
	report      *logline.Report
	declaration *logline.Declaration
	// has is the figures of its first row.
	has logline.Field
	// heading marks a block of no lines, whose File is the path in a header of tail's.
	heading bool
	// rowsEnd is where its rows end in batch.rows.
	rowsEnd int
}

func (b *block) goesOnWith(line *logline.Line) bool {
	sameLayout := line.Labels == nil || b.labels == nil || len(line.Labels) == len(b.labels)
	return b.lines > 0 && b.fits(&line.Rows[0].Figures) && sameLayout && (line.SameHead || line.Head == b.Head)
}

// parsedRow says where a row's key, and then its figures, end in batch.data.
type parsedRow struct{ keyEnd, end int32 }

type problem struct {
	line int
	err  error
}

// scan reads files, parses them on several cores, and hands the batches to
// collect in the order of the input. Workers take turns at reading, each into a
// buffer of its own, which is then still in its core's cache for the parse.
func scan(files []input.File, q *Query, collect func(*batch) error) error {
	workers := min(runtime.GOMAXPROCS(0), maxWorkers)
	inFlight := 4 * workers
	r := &reader{files: files, query: q, ordered: make(chan *batch, inFlight)}
	free := make(chan *batch, inFlight)
	for range inFlight {
		free <- &batch{parsed: make(chan struct{}, 1)}
	}
	defer close(free)

	var wg sync.WaitGroup
	for range workers {
		wg.Go(func() {
			w := worker{filter: q.Filter, wanted: make(map[string]bool)}
			var buf []byte
			for b := range free {
				if !r.fill(b, buf) {
					return
				}
				w.parse(b)
				buf = b.text
				b.parsed <- struct{}{}
			}
		})
	}
	// Nothing waits for the workers after a refusal: one may be stuck on a pipe.
	go func() {
		wg.Wait()
		r.closeFile()
		close(r.ordered)
	}()

	for b := range r.ordered {
		<-b.parsed
		if err := collect(b); err != nil {
			return err
		}
		q.Progress(r.read.Load())
		free <- b
	}
	return nil
}

// reader cuts files into batches, and queues them in order.
type reader struct {
	query   *Query
	ordered chan *batch
	read    atomic.Int64

	mu sync.Mutex
	// files are those left. The first is open if chunks is set.
	files  []input.File
	opened *os.File
	chunks *input.Chunker
	header *logline.Header
}

// fill reads the next batch, and returns false if there is none.
func (r *reader) fill(b *batch, buf []byte) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.files) == 0 {
		return false
	}
	b.file, b.first, b.text, b.rest, b.err = &r.files[0], r.chunks == nil, buf[:0], nil, nil
	if b.first {
		b.err = r.open(b.file.Path)
	}
	if b.err == nil {
		if b.text, b.err = r.chunks.Next(buf); b.err != nil {
			b.rest = r.chunks.Rest()
		}
	}
	if b.first {
		r.header = logline.FindHeader(b.text)
	}
	b.header = r.header
	if b.last = b.err != nil; b.last {
		r.closeFile()
		r.files, r.chunks = r.files[1:], nil
	}
	r.ordered <- b
	return true
}

func (r *reader) open(path string) (err error) {
	raw := r.query.Stdin
	if path != input.Stdin {
		if r.opened, err = os.Open(path); err != nil {
			return err
		}
		raw = r.opened
	}
	text, err := input.Decode(countingReader{raw, &r.read})
	r.chunks = input.NewChunker(text)
	return err
}

func (r *reader) closeFile() {
	if r.opened != nil {
		_ = r.opened.Close()
		r.opened = nil
	}
}

type countingReader struct {
	r     io.Reader
	count *atomic.Int64
}

func (c countingReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.count.Add(int64(n))
	return n, err
}

// cutFront matches a file that begins inside a line's stamp or level, as one
// from tail -c may. Taken for a line with no stamp, it would escape the check for
// repeats.
var (
	cutFront    = regexp.MustCompile(`^([-\d :]{0,18} INFO |I?N?F?O? ?)- \[.*\] Stats .*\n\d{4}-\d\d-\d\d `)
	errCutFront = errors.New("the front of the line is cut off")
)

func beginsCut(text []byte) bool {
	end := bytes.IndexByte(text, '\n') + len("\n0000-00-00 ")
	return cutFront.Match(text[:min(len(text), end, logline.MaxLine)])
}

type worker struct {
	parser logline.Parser
	filter Filter
	wanted map[string]bool
	// keep says whether the open block's stat is selected.
	keep bool
	// references is how many lines are kept of a block that is not.
	references int
}

func (w *worker) parse(b *batch) {
	b.lines, b.blocks, b.rows, b.data, b.problems = 0, b.blocks[:0], b.rows[:0], b.data[:0], b.problems[:0]
	text := b.text
	w.references = referenceLines
	if b.first && beginsCut(text) {
		b.lines, b.problems = 1, append(b.problems, problem{1, errCutFront})
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	w.parser.SetHeader(b.header)
	for len(text) > 0 {
		end := bytes.IndexByte(text, '\n')
		raw := text[:end]
		line, err := w.parser.Parse(raw, true)
		text = text[end+1:]
		b.lines++
		open := w.take(b, line, err)
		for w.parser.More() {
			line, err = w.parser.Next()
			open = w.take(b, line, err)
		}
		if line == nil {
			if path, ok := logline.TailHeader(raw); ok {
				b.blocks = append(b.blocks, block{Head: logline.Head{File: path}, heading: true})
			}
		} else if open != nil && !w.keep && open.lines >= w.references {
			// Most lines are of a stat that is not selected, and like the one before.
			var alike int
			text, alike = w.parser.SkipAlike(text)
			open.lines, b.lines = open.lines+alike, b.lines+alike
		}
	}
	if len(b.rest) > 0 {
		b.lines++
		for line, err := range w.parser.Lines(b.rest, false) {
			w.take(b, line, err)
		}
	}
}

// referenceLines is how many lines of each block of an unselected stat are kept,
// to tell a copy from another log by. After a header, which names its run, one will do.
const referenceLines = 8

// take adds what a line said to the batch, and returns the line's block.
func (w *worker) take(b *batch, line *logline.Line, err error) *block {
	if err != nil {
		b.problems = append(b.problems, problem{b.lines, err})
	}
	if line == nil {
		return nil
	}
	if line.Report != nil {
		w.references = 1
	}
	if len(line.Rows) == 0 {
		b.blocks = append(b.blocks, block{Head: line.Head, labels: line.Labels, report: line.Report, declaration: line.Declaration})
		return nil
	}

	if n := len(b.blocks); n == 0 || !b.blocks[n-1].goesOnWith(line) {
		b.blocks = append(b.blocks, block{Head: line.Head, shape: shapeOf(&line.Rows[0].Figures), has: line.Rows[0].Has})
		w.keep = w.wants(line.Stat)
	}
	s := &b.blocks[len(b.blocks)-1]
	s.lines++
	if s.labels == nil {
		s.labels = line.Labels
	}
	if w.keep || s.lines <= w.references {
		for i := range line.Rows {
			b.data = append(b.data, line.Rows[i].Key...)
			keyEnd := len(b.data)
			b.data = appendFigures(b.data, &line.Rows[i].Figures)
			b.rows = append(b.rows, parsedRow{int32(keyEnd), int32(len(b.data))})
		}
		s.rowsEnd = len(b.rows)
	}
	return s
}

func (w *worker) wants(stat string) bool {
	wanted, ok := w.wanted[stat]
	if !ok {
		wanted = w.filter.selectsStat(stat) || w.filter.checks(stat)
		w.wanted[stat] = wanted
	}
	return wanted
}
