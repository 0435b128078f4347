package logindex

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/input"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

const (
	// maxReferences bounds the series that are spooled without being selected.
	maxReferences = 256
	// maxWarnings is how many bad lines of one file are reported one by one.
	maxWarnings = 20
	// minStats is how many stats are read however low Query.MaxKeys is.
	minStats = 10_000
)

// Load reads files. The caller must close the Log.
func Load(files []input.File, q Query) (*Log, error) {
	log := &Log{query: q, stats: make(map[string]*Stat)}
	c := collector{Log: log, open: make(map[origin]*run), folders: make(map[string]string), writers: make(map[writerID]*writer)}
	err := scan(files, &log.query, c.collect)
	if err == nil {
		log.nameSources(c.writers)
		err = log.resolveZones()
	}
	if err == nil {
		log.buildCoverage()
		err = log.findConflicts()
	}
	if err != nil {
		log.Close()
		return nil, err
	}
	return log, nil
}

// origin tells apart the logs that one file may hold, as grep's output does.
type origin struct {
	file, source string
	dated, late  bool
}

// collector gathers batches into a Log.
type collector struct {
	*Log
	writers map[writerID]*writer
	folders map[string]string
	// counts holds the number of series for each use.
	counts [ignored + 1]int
	last   *Series

	// The rest is about the file being read.
	open            map[origin]*run
	lines, problems int
}

func (c *collector) collect(b *batch) error {
	row, from := 0, int32(0)
	for i := range b.blocks {
		s := &b.blocks[i]
		stat, err := c.stat(s)
		if err != nil {
			return err
		}
		r := c.run(b.file, s, stat)
		for ; row < s.rowsEnd; row++ {
			at := b.rows[row]
			series, err := c.lookUp(stat, b.data[from:at.keyEnd])
			if err != nil {
				return err
			}
			if series != nil && series.use != ignored {
				r.add(&c.spool, series, s.Stamp, b.data[at.keyEnd:at.end])
			}
			from = at.end
		}
	}

	for _, p := range b.problems {
		if errors.Is(p.err, input.ErrLong) && input.IsScratch(b.file.Path) {
			continue
		}
		if c.problems++; c.problems <= maxWarnings {
			c.query.Warn(fmt.Sprintf("%s:%d: skipped: %v", b.file.Name(), c.lines+p.line, p.err))
		}
	}
	c.lines += b.lines
	if b.last {
		c.endFile(b)
	}
	return nil
}

func (c *collector) endFile(b *batch) {
	name, line := b.file.Name(), c.lines
	if len(b.rest) == 0 {
		line++
	}
	if c.problems > maxWarnings {
		c.query.Warn(fmt.Sprintf("%s: skipped %d more lines that cannot be read", name, c.problems-maxWarnings))
	}
	var pathErr *fs.PathError
	switch err := b.err; {
	case errors.Is(err, io.EOF), errors.Is(err, input.ErrHistory), input.IsScratch(b.file.Path):
	case errors.Is(err, input.ErrArchive):
		c.query.Warn(fmt.Sprintf("%s: skipped: %v", name, err))
	case errors.As(err, &pathErr):
		c.query.Warn(err.Error())
	case errors.Is(err, io.ErrUnexpectedEOF):
		c.query.Warn(fmt.Sprintf("%s:%d: the gzip file is cut off; the lines before this one are used", name, line))
	default:
		c.query.Warn(fmt.Sprintf("%s:%d: the file is damaged (%v); the lines before this one are used", name, line, err))
	}
	for _, r := range c.open {
		r.finish(&c.spool)
	}
	clear(c.open)
	c.lines, c.problems = 0, 0
}

func (c *collector) stat(s *block) (*Stat, error) {
	stat := c.stats[s.Stat]
	if stat == nil {
		if limit := max(minStats, c.query.MaxKeys); len(c.stats) >= limit {
			return nil, TooManyKeysError{limit}
		}
		stat = c.query.Filter.NewStat(s.Stat)
		c.stats[s.Stat] = stat
	}
	stat.Learn(s.Unit, s.labels)
	stat.Lines[s.window] += int64(s.lines)
	stat.kinds[s.kind] = true
	return stat, nil
}

// run returns the run to which a block belongs, and notes what it covers.
func (c *collector) run(file *input.File, s *block, stat *Stat) *run {
	at := origin{file: s.File, source: s.Source, dated: s.Stamp.Dated}
	r := c.open[at]
	switch {
	case r == nil:
		r = c.begin(at, s, &run{writer: c.writer(file, s), file: new(fileInfo)})
	case s.Stamp.Wall >= r.last.Wall:
	case s.window >= logline.Hour && r.openSegment[Keyed] > 0 && r.last.Wall-s.Stamp.Wall < s.window.Seconds():
		at.late = true
		main := r
		if r = c.open[at]; r == nil || r.main != main || r.last != s.Stamp {
			r = c.begin(at, s, &run{writer: main.writer, file: main.file, main: main})
		}
	default:
		r.after = c.begin(at, s, &run{writer: r.writer, file: r.file, before: r})
		r = r.after
	}
	r.last = s.Stamp
	r.writer.heartbeat = r.writer.heartbeat || s.Stat == catalog.Heartbeat

	switch family := FamilyOf(s.Stat, s.kind); {
	case s.Stamp.Dated:
		r.addCoverage(family, s.shape, s.Stamp)
	case s.kind != logline.Gauge:
		if finest, ok := r.writer.undated[stat]; !ok || s.level() < finest {
			r.writer.undated[stat] = s.level()
		}
	}
	return r
}

// begin puts r in the place of the run that is open at an origin.
func (c *collector) begin(at origin, s *block, r *run) *run {
	if old := c.open[at]; old != nil {
		old.finish(&c.spool)
	}
	r.id, r.first, r.main = len(c.runs), s.Stamp, cmp.Or(r.main, r)
	c.open[at], c.runs, r.writer.runs = r, append(c.runs, r), append(r.writer.runs, r)
	return r
}

func (c *collector) writer(file *input.File, s *block) *writer {
	var id writerID
	if !c.query.OneSource {
		path := file.Path
		// A bare name from grep is taken to be beside the file that holds it.
		if grepped := filepath.FromSlash(slashed(s.File)); filepath.Dir(grepped) != "." {
			if path = grepped; !filepath.IsAbs(grepped) {
				path = filepath.Join(filepath.Dir(file.Path), grepped)
			}
		}
		folder, ok := c.folders[path]
		if !ok {
			folder = input.Folder(path)
			c.folders[path] = folder
		}
		id = writerID{folder, s.Source}
	}
	if c.writers[id] == nil {
		c.writers[id] = &writer{undated: make(map[*Stat]level)}
	}
	return c.writers[id]
}

// lookUp returns the series of a key, or nil for one that is not worth keeping.
func (c *collector) lookUp(stat *Stat, key []byte) (*Series, error) {
	if c.last != nil {
		if guess := c.last.next; guess != nil && guess.Stat == stat && guess.Key == string(key) {
			c.last = guess
			return guess, nil
		}
	}
	series := stat.series[string(key)]
	if series == nil {
		series = &Series{Stat: stat, Key: string(key), ID: len(c.series)}
		switch {
		case stat.Selected && c.query.Filter.Selects(stat, series.Key):
			if c.counts[selected] >= c.query.MaxKeys {
				return nil, TooManyKeysError{c.query.MaxKeys}
			}
		case c.counts[reference] < maxReferences:
			series.use = reference
		case stat.Selected && c.counts[ignored] < c.query.MaxKeys:
			series.use = ignored
		default:
			return nil, nil
		}
		c.counts[series.use]++
		stat.series[series.Key], c.series = series, append(c.series, series)
	}
	if c.last != nil {
		c.last.next = series
	}
	c.last = series
	return series, nil
}
