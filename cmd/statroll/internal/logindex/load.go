package logindex

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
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
	c := collector{
		Log: log, open: make(map[stream]*stretch), headers: make(map[channel]openHeaders),
		places: make(map[string]place), writers: make(map[writerID]*writer),
	}
	if err := scan(files, &log.query, c.collect); err != nil {
		log.Close()
		return nil, err
	}
	maps.DeleteFunc(c.writers, func(_ writerID, w *writer) bool { return len(w.stretches) == 0 })
	c.adaptStorm()
	log.setIdleAside()
	log.describeMiddleware()
	log.reselect()
	log.nameSources(c.writers)
	log.splitSources(splitByRuns)
	log.resolveZones()
	log.findConflicts()
	log.splitSources(log.splitByStems)
	log.buildCoverage()
	log.selectSources()
	return log, nil
}

// channel tells apart the logs that one file may hold, as grep's output does.
type channel struct{ file, origin, process string }

// stream is the lines in a channel that one writer gave in order.
type stream struct {
	channel
	author
	offset      int32
	dated, late bool
}

// collector gathers batches into a Log.
type collector struct {
	*Log
	writers map[writerID]*writer
	places  map[string]place
	storm   stormLines
	// counts holds the number of series for each use.
	counts [ignored + 1]int
	last   *Series

	// The rest is about the file being read.
	open map[stream]*stretch
	// latest is the open stretch that got the last block, and latestIn its stream.
	latest          *stretch
	latestIn        stream
	headers         map[channel]openHeaders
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
		in := channel{s.File, s.Origin, s.Process}
		if s.report != nil {
			c.addReport(b.file, in, s)
			continue
		}
		stat, err := c.stat(s)
		if err != nil {
			return err
		}
		if s.declaration != nil {
			c.declare(b.file, in, stat, s)
			continue
		}
		// Where reports are interleaved, each row may be of another.
		var r *stretch
		var of *report
		stamp, interleaved := s.Stamp, slices.ContainsFunc(c.headers[in], func(h header) bool { return h.interleaving != nil && h.fits(s) })
		if !interleaved {
			r, of = c.addRows(b.file, in, stat, s, nil)
		} else if s.lines -= s.rowsEnd - row; s.lines > 0 {
			c.addRows(b.file, in, stat, s, nil)
		}
		for ; row < s.rowsEnd; row++ {
			at := b.rows[row]
			series, err := c.lookUp(stat, b.data[from:at.keyEnd])
			if err != nil {
				return err
			}
			if interleaved {
				s.Stamp, s.lines = stamp, 1
				r, of = c.addRows(b.file, in, stat, s, series)
			}
			if series != nil && series.use != ignored {
				r.add(&c.spool, series, s.Stamp, of, b.data[at.keyEnd:at.end])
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
		packer := cmp.Or(map[string]string{".zst": "zstd", ".xz": "xz", ".bz2": "bzip2"}[filepath.Ext(name)], "gzip")
		c.query.Warn(fmt.Sprintf("%s:%d: the %s file is cut off; the lines before this one are used", name, line, packer))
	default:
		c.query.Warn(fmt.Sprintf("%s:%d: the file is damaged (%v); the lines before this one are used", name, line, err))
	}
	for _, r := range c.open {
		r.finish(&c.spool)
	}
	clear(c.open)
	clear(c.headers)
	c.latest, c.lines, c.problems, c.heading, c.badWrappers, c.toldOfHost = nil, 0, 0, "", 0, false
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

func (c *collector) addReport(file *input.File, in channel, b *block) {
	of := newReport(b.report)
	b.shape = of.shape
	r := c.stretch(file, in, author{source: b.Source, run: b.report.Run, subscription: b.report.Subscription, period: b.report.Period}, b)
	w := r.writer
	c.reports, w.reports = append(c.reports, of), append(w.reports, of)
	of.writer, of.id = w, len(c.reports)
	r.segments = append(r.segments, segment{family: Keyed, shape: of.shape, report: of})
	if w.engine, w.namesZone, w.zoneName = true, true, b.report.Zone; !b.report.Top {
		w.detail |= hasAllKeys
	}
	c.headers[in] = c.headers[in].add(of, b)
}

func (c *collector) declare(file *input.File, in channel, stat *Stat, b *block) {
	if !stat.declare(b.Unit, b.labels, b.declaration) && stat.Selected && !stat.redeclared {
		stat.redeclared = true
		c.query.Warn(fmt.Sprintf("%s: %s is declared with another unit or other labels than elsewhere, and all its lines are taken to have the last that is read", file.Name(), stat.Name))
	}
	// Rows that grep has parted from their header get their zone from here.
	if len(c.headers[in]) == 0 && b.declaration.NamesZone {
		w := c.writer(file, in, author{})
		w.sampleZone(b.Stamp)
		w.namesZone = true
	}
}

// addRows notes all of a block but its rows, and returns the stretch and the report that they go to.
// series is that of a block of one row, or nil.
func (c *collector) addRows(file *input.File, in channel, stat *Stat, b *block, series *Series) (r *stretch, of *report) {
	by, family := author{source: b.Source, storm: b.Task != ""}, familyOf(b.Stat, b.kind)
	if open := c.headers[in]; !by.storm && (family == Keyed || family == Gauges) {
		if h := open.take(b, series); h != nil {
			of, by, b.Stamp = h.report, h.writer.author, h.stamp
		}
	}
	r = c.stretch(file, in, by, b)
	w := r.writer
	w.count(stat, b)
	switch {
	case by.storm && b.kind == logline.Counter && b.Stamp.Dated:
		c.storm.add(r, stat, b)
	case of != nil && family == Keyed:
		w.reported[stat] = w.reported[stat] || !of.isMixed()
	case b.Stamp.Dated:
		r.addCoverage(family, b.shape, b.Stamp)
		if b.window == logline.Period && b.Stat == catalog.Heartbeat {
			r.segments[len(r.segments)-1].heartbeats += b.lines
		}
	case b.kind != logline.Gauge:
		if finest, ok := w.undated[stat]; !ok || b.level() < finest {
			w.undated[stat] = b.level()
		}
	}
	return r, of
}

// stretch returns the stretch to which a block belongs.
func (c *collector) stretch(file *input.File, in channel, by author, b *block) *stretch {
	at := stream{channel: in, author: by, offset: b.Stamp.Offset, dated: b.Stamp.Dated}
	r := c.latest
	if r == nil || c.latestIn != at {
		r = c.open[at]
	}
	switch {
	case r == nil:
		r = c.begin(at, b, &stretch{writer: c.writer(file, in, by), file: &fileInfo{input: file}})
	case b.Stamp.Wall >= r.last.Wall:
	case b.window >= logline.Hour && r.openSegment[Keyed] > 0 && r.last.Wall-b.Stamp.Wall < b.window.Seconds():
		at.late = true
		main := r
		if r = c.open[at]; r == nil || r.main != main || r.last != b.Stamp {
			r = c.begin(at, b, &stretch{writer: main.writer, file: main.file, main: main})
		}
	default:
		r.after = c.begin(at, b, &stretch{writer: r.writer, file: r.file, before: r})
		r = r.after
	}
	r.last, c.latest, c.latestIn = b.Stamp, r, at
	r.writer.sampleZone(b.Stamp)
	return r
}

// begin puts r in the place of the stretch that is open in a stream.
func (c *collector) begin(at stream, s *block, r *stretch) *stretch {
	if old := c.open[at]; old != nil {
		old.finish(&c.spool)
	}
	r.id, r.first, r.main = len(c.stretches), s.Stamp, cmp.Or(r.main, r)
	if !c.query.OneSource {
		r.process = at.process
	}
	c.open[at], c.stretches, r.writer.stretches = r, append(c.stretches, r), append(r.writer.stretches, r)
	return r
}

func (c *collector) writer(file *input.File, in channel, by author) *writer {
	id := writerID{author: by}
	if c.query.OneSource {
		id.source = ""
	} else {
		path := file.Path
		// A relative path from grep or tail starts beside the file that holds it.
		if named := filepath.FromSlash(slashed(in.file)); filepath.IsAbs(named) {
			path = named
		} else if named != "" {
			path = filepath.Join(filepath.Dir(file.Path), named)
		}
		at, ok := c.places[path]
		if !ok {
			at = place{folder: input.Folder(path), stem: input.Stem(path)}
			c.places[path] = at
		}
		id.place, id.origin = at, in.origin
	}
	if c.writers[id] == nil {
		c.writers[id] = &writer{writerID: id, id: len(c.writers), reported: make(map[*Stat]bool), undated: make(map[*Stat]level), stats: make(map[*Stat]*Stat)}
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
		series.folded = series.overflow || strings.Contains(series.Key, keytext.Overflow) && slices.ContainsFunc(stat.anyLabels(series.Key), catalog.Label.Folded)
		switch {
		case stat.Selected && c.query.Filter.Selects(stat, series.Key):
			if c.counts[selected] >= c.query.MaxKeys {
				return nil, TooManyKeysError{c.query.MaxKeys}
			}
		case c.query.Filter.checks(stat.Name) && c.counts[check] < maxReferences:
			series.use = check
		case c.counts[reference] < maxReferences, stat.Selected && series.folded:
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

// reselect drops the series that were selected before their stat's labels were known.
func (l *Log) reselect() {
	for _, series := range l.series {
		if series.use == selected && len(l.query.Filter.Labels) > 0 && !l.query.Filter.Selects(series.Stat, series.Key) {
			series.use = reference
		}
	}
}
