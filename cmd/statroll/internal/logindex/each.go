package logindex

import (
	"slices"
	"sync"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// Tally counts what became of the selected rows.
type Tally struct {
	// Used counts by window the rows that were passed on, and Unused those in
	// the range that another window stands in for.
	Used, Unused [logline.Day + 1]int64
	// Coarse counts those in Used that are longer than the minutes for which they stand in.
	Coarse  [logline.Day + 1]int64
	Repeats int64
	// Doubtful rows were used, but may hold what another file has as well.
	Doubtful int64
	// Undated rows are left out of any range but all time.
	Undated int64
	// Straddling rows are hours or days that lie only partly in the range.
	Straddling int64
	// Outside rows lie wholly outside it.
	Outside int64

	// Lost has the sources that lack minute lines in the range.
	Lost []Loss
	// Short has the reports in the range that lack some of the rows that they announce.
	Short []Short
	// Ended counts the keys of other sources that stop with no line of zeros.
	Ended int64
	// Overflowed has the stats whose folded rows took writes in the range, and Hidden those
	// of them in which such a row is not selected, and may hold a part of what is.
	Overflowed, Hidden []*Stat
}

// Loss is the least number of selected lines that a source lost.
type Loss struct {
	Source *Source
	Lines  int64
}

// Short is a report with fewer rows than its header says.
type Short struct {
	Source        *Source
	Stamp         int64
	Missing, Rows int64
}

// Each passes on the selected records in a range: first those with no stamp,
// then the others in order of their stamps. A record is valid during the call.
func (l *Log) Each(span when.Range, use func(*Record)) Tally {
	return (&pass{Log: l, span: span, use: use}).run()
}

// EachEverywhere is Each that also passes on the records of other times and
// sources, with Selected false. They are what the selected ones are judged by.
func (l *Log) EachEverywhere(span when.Range, use func(*Record)) Tally {
	return (&pass{Log: l, span: span, use: use, everywhere: true}).run()
}

// Pipeline calls use in order on a goroutine of its own, so that merging the stretches
// and using their records take a core each. use may not call Source.Lossy.
func Pipeline(use func(*Record)) (feed func(*Record), wait func()) {
	// use works in a burst at the end of each minute, which the batches must outlast.
	const batches, batchSize = 16, 512
	full, free := make(chan []Record, batches), make(chan []Record, batches)
	for range batches {
		free <- nil
	}
	var wg sync.WaitGroup
	wg.Go(func() {
		for batch := range full {
			for i := range batch {
				use(&batch[i])
			}
			free <- batch[:0]
		}
	})
	batch := <-free
	feed = func(r *Record) {
		if batch = append(slices.Grow(batch, batchSize-len(batch)), *r); len(batch) == batchSize {
			full <- batch
			batch = <-free
		}
	}
	return feed, func() {
		full <- batch
		close(full)
		wg.Wait()
	}
}

// EachCheck is Each for the stats in Filter.Checks.
func (l *Log) EachCheck(span when.Range, use func(*Record)) {
	(&pass{Log: l, span: span, use: use, wanted: check}).run()
}

func (p *pass) run() Tally {
	var dated, undated cursors
	for _, r := range p.stretches {
		switch {
		case !r.holds[p.wanted] && (p.wanted == check || !r.holds[reference]), !r.source.Selected && !p.everywhere:
		case r.first.Dated:
			dated = append(dated, &cursor{stretch: r, extents: r.extents})
		default:
			undated = append(undated, &cursor{stretch: r, extents: r.extents})
		}
	}
	p.rows, p.losses = p.newStampRows(), make([]*lossCounter, len(p.AllSources))
	p.merge(undated, p.undatedRow, func() {})
	p.merge(dated, p.datedRow, p.flush)
	p.countLosses()
	return p.tally
}

// pass is one walk through the records.
type pass struct {
	*Log
	span       when.Range
	use        func(*Record)
	wanted     use
	everywhere bool

	tally  Tally
	losses []*lossCounter
	rows   *stampRows
	last   placement
}

// placement is where a row lies in time, which most rows share with the one before.
type placement struct {
	stretch *stretch
	stamp   logline.Stamp
	shape   shape
	stat    *Stat
	report  *report

	family Family
	covers when.Range
	used   bool
}

// undatedRow cannot tell a repeat, since equal lines may be different minutes.
func (p *pass) undatedRow(c *cursor, series *Series, f *logline.Figures) {
	if series.use != p.wanted || !c.stretch.source.Selected {
		return
	}
	form, source := shapeOf(f), c.stretch.source
	used := f.Kind == logline.Gauge
	if only := p.query.Window; only != nil {
		used = used || f.Window == *only
	} else if !used {
		used = form.level() == source.undated[series.Stat]
		for finer := range source.coverage[familyOf(series.Stat.Name, f.Kind)] {
			used = used && finer >= form.level()
		}
	}
	switch {
	case p.span != when.Always():
		p.tally.Undated++
	case !used:
		p.tally.Unused[f.Window]++
	default:
		p.emit(&Record{Series: series, Source: source, Figures: *f, Selected: true})
	}
}

func (p *pass) datedRow(c *cursor, series *Series, f *logline.Figures) {
	checked := series.Stat.Selected && p.wanted == selected
	if series.use != p.wanted && !checked {
		return
	}
	at := p.place(c, series, f)
	if checked {
		p.checkLoss(c, series, f, at)
	}
	if series.use != p.wanted {
		return
	}
	used := at.used
	if f.Window != logline.Minute && p.query.Window == nil {
		// Finer lines with no stamp may be the very ones that this one covers.
		if finest, ok := c.stretch.source.undated[series.Stat]; ok && finest < at.shape.level() {
			used = false
		}
	}
	inside := within(f.Window, at.covers, p.span) && c.stretch.source.Selected
	switch {
	case !c.stretch.source.Selected:
	case !inside && used && f.Window != logline.Minute && !at.covers.Clip(p.span).Empty():
		p.tally.Straddling++
	case !inside:
		p.tally.Outside++
	case !used:
		p.tally.Unused[f.Window]++
	}
	switch {
	case !used || !inside && !p.everywhere:
	case !p.query.KeepRepeats && p.rows.needsCheck(series) && p.repeats(p.rows, c, series, f):
		if inside {
			p.tally.Repeats++
		}
	default:
		if h := p.rows.add(c, series, f); h != nil {
			h.Source, h.Dated, h.Selected, h.Stamp, h.Covers = c.stretch.source, true, inside, c.instant, at.covers
		} else {
			p.emit(&Record{Series: series, Source: c.stretch.source, Figures: *f, Dated: true, Selected: inside, Stamp: c.instant, Covers: at.covers})
		}
	}
}

func (p *pass) place(c *cursor, series *Series, f *logline.Figures) *placement {
	at := &p.last
	if at.stretch != c.stretch || at.stamp != c.stamp || at.stat != series.Stat || at.report != c.report || !at.shape.fits(f) {
		window := segment{family: familyOf(series.Stat.Name, f.Kind), shape: shapeOf(f)}
		var covers when.Range
		if c.report != nil && f.Kind != logline.Gauge {
			covers = c.report.covers()
			window.report, window.covers = c.report, covers
		} else {
			covers = c.stretch.instants(f.Window, c.stamp, c.stamp, window.shape.covers(c.stamp.Wall))
			window.covers = window.shape.touches(covers, c.instant)
		}
		*at = placement{c.stretch, c.stamp, window.shape, series.Stat, c.report, window.family, covers, p.uses(c.stretch, &window, series.Stat)}
	}
	return at
}

func (p *pass) flush() {
	for i := range p.rows.rows {
		h := &p.rows.rows[i]
		if h.Selected && !p.query.KeepRepeats && p.rows.mayOverlap(h) {
			p.tally.Doubtful++
		}
		p.emit(&h.Record)
	}
	p.rows.reset()
}

func (p *pass) emit(r *Record) {
	if r.lossy = r.Source.lossy; r.Selected {
		if p.tally.Used[r.Window]++; (r.Window > logline.Period || r.Length > LongestMinute) && r.Series.Stat.Family().HasMinutes() {
			p.tally.Coarse[r.Window]++
		}
	}
	p.use(r)
}
