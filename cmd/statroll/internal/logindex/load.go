package logindex

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/input"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/internal/keytext"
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
	c := collector{Log: log, open: make(map[stream]*run), places: make(map[string]place), writers: make(map[writerID]*writer)}
	err := scan(files, &log.query, c.collect)
	if err == nil {
		log.admitStorm(c.writers)
		log.nameSources(c.writers)
		err = log.resolveZones()
	}
	if err == nil {
		err = log.findConflicts()
	}
	if err == nil {
		log.splitSources()
		log.buildCoverage()
		log.describeMiddleware()
		log.selectSources()
	}
	if err != nil {
		log.Close()
		return nil, err
	}
	return log, nil
}

// stream tells apart the logs that one file may hold, as grep's output does.
type stream struct {
	file, origin, source string
	storm, dated, late   bool
}

// collector gathers batches into a Log.
type collector struct {
	*Log
	writers map[writerID]*writer
	places  map[string]place
	// counts holds the number of series for each use.
	counts [ignored + 1]int
	last   *Series

	// The rest is about the file being read.
	open            map[stream]*run
	lines, problems int
	// heading is the path in the last of tail's headers.
	heading string
	// badWrapper is the first line whose wrapper cannot be read, of badWrappers.
	badWrapper  problem
	badWrappers int
	toldOfHost  bool
}

func (c *collector) collect(b *batch) error {
	row, from := 0, int32(0)
	for i := range b.blocks {
		s := &b.blocks[i]
		if s.heading {
			c.heading = s.File
			continue
		}
		s.File = cmp.Or(s.File, c.heading)
		stat, err := c.stat(s)
		if err != nil {
			return err
		}
		r := c.run(b.file, s, stat)
		r.writer.count(stat, s)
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
		p.line += c.lines
		c.report(b.file, p)
	}
	c.lines += b.lines
	if b.last {
		c.endFile(b)
	}
	return nil
}

func (c *collector) report(file *input.File, p problem) {
	switch {
	case errors.Is(p.err, logline.ErrLong) && input.IsScratch(file.Path):
	case errors.Is(p.err, logline.ErrNoHostColumn):
		if !c.toldOfHost && !c.query.OneSource {
			c.query.Warn(fmt.Sprintf("%s: %v", file.Name(), p.err))
		}
		c.toldOfHost = true
	case errors.As(p.err, new(*logline.WrapperError)):
		if c.badWrappers++; c.badWrappers == 1 {
			c.badWrapper = p
		}
	default:
		if c.problems++; c.problems <= maxWarnings {
			c.query.Warn(fmt.Sprintf("%s:%d: skipped: %v", file.Name(), p.line, p.err))
		}
	}
}

func (c *collector) endFile(b *batch) {
	name, line := b.file.Name(), c.lines
	if len(b.rest) == 0 {
		line++
	}
	if c.problems > maxWarnings {
		c.query.Warn(fmt.Sprintf("%s: skipped %d more lines that cannot be read", name, c.problems-maxWarnings))
	}
	if c.badWrappers > 0 {
		others := ""
		if c.badWrappers > 1 {
			others = fmt.Sprintf(" with %d more", c.badWrappers-1)
		}
		c.query.Warn(fmt.Sprintf("%s:%d: skipped%s: %v", name, c.badWrapper.line, others, c.badWrapper.err))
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
	c.lines, c.problems, c.heading, c.badWrappers, c.toldOfHost = 0, 0, "", 0, false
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
	return stat, nil
}

// run returns the run to which a block belongs, and notes what it covers.
func (c *collector) run(file *input.File, s *block, stat *Stat) *run {
	at := stream{file: s.File, origin: s.Origin, source: s.Source, storm: s.Storm, dated: s.Stamp.Dated}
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
		if s.window == logline.Period && s.Stat == catalog.Heartbeat {
			r.segments[len(r.segments)-1].heartbeats += s.lines
		}
	case s.kind != logline.Gauge:
		if finest, ok := r.writer.undated[stat]; !ok || s.level() < finest {
			r.writer.undated[stat] = s.level()
		}
	}
	return r
}

// begin puts r in the place of the run that is open in a stream.
func (c *collector) begin(at stream, s *block, r *run) *run {
	if old := c.open[at]; old != nil {
		old.finish(&c.spool)
	}
	r.id, r.first, r.main = len(c.runs), s.Stamp, cmp.Or(r.main, r)
	c.open[at], c.runs, r.writer.runs = r, append(c.runs, r), append(r.writer.runs, r)
	return r
}

func (c *collector) writer(file *input.File, s *block) *writer {
	id := writerID{storm: s.Storm}
	if !c.query.OneSource {
		path := file.Path
		// A relative path from grep or tail starts beside the file that holds it.
		if named := filepath.FromSlash(slashed(s.File)); filepath.IsAbs(named) {
			path = named
		} else if named != "" {
			path = filepath.Join(filepath.Dir(file.Path), named)
		}
		at, ok := c.places[path]
		if !ok {
			at = place{folder: input.Folder(path), stem: input.Stem(path)}
			c.places[path] = at
		}
		id.place, id.origin, id.source = at, s.Origin, s.Source
	}
	if c.writers[id] == nil {
		c.writers[id] = &writer{writerID: id, undated: make(map[*Stat]level), stats: make(map[*Stat]*Stat)}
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
		series = &Series{Stat: stat, Key: string(key), ID: len(c.series), overflow: string(key) == keytext.Overflow}
		series.folded = series.overflow || strings.Contains(series.Key, keytext.Overflow) && slices.ContainsFunc(stat.Labels(series.Key), catalog.Label.Folded)
		switch {
		case stat.Selected && c.query.Filter.Selects(stat, series.Key):
			if c.counts[selected] >= c.query.MaxKeys {
				return nil, TooManyKeysError{c.query.MaxKeys}
			}
		case c.query.Filter.checks(stat.Name) && c.counts[check] < maxReferences:
			series.use = check
		case c.counts[reference] < maxReferences, stat.Selected && series.overflow:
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
