package logindex

import (
	"sync"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// Tally counts what became of the selected rows.
type Tally struct {
	// Used counts by window the rows that were passed on, and Unused those in
	// the range that another window stands in for.
	Used, Unused [logline.Day + 1]int64
	Repeats      int64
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
	// Ended counts the keys of other sources that stop with no line of zeros.
	Ended int64
	// Overflowed has the stats whose (other) row took writes in the range.
	Overflowed []*Stat
}

// Loss is the least number of selected lines that a source lost.
type Loss struct {
	Source *Source
	Lines  int64
}

// Each passes on the selected records in a range: first those with no stamp,
// then the others in order of their stamps. A record is valid during the call.
func (l *Log) Each(span when.Range, use func(*Record)) (Tally, error) {
	return (&pass{Log: l, span: span, use: use}).run()
}

// EachEverywhere is Each that also passes on the records of other times and
// sources, with Selected false. They are what the selected ones are judged by.
// use runs on another goroutine, and may not call Source.Lossy.
func (l *Log) EachEverywhere(span when.Range, use func(*Record)) (Tally, error) {
	feed, wait := pipeline(use)
	defer wait()
	return (&pass{Log: l, span: span, use: feed, everywhere: true}).run()
}

// pipeline calls use in order on a goroutine of its own, so that merging the runs
// and using their records take a core each.
func pipeline(use func(*Record)) (feed func(*Record), wait func()) {
	const batches, batchSize = 4, 512
	full, free := make(chan []Record, batches), make(chan []Record, batches)
	for range batches {
		free <- make([]Record, 0, batchSize)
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
		if batch = append(batch, *r); len(batch) == batchSize {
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
func (l *Log) EachCheck(span when.Range, use func(*Record)) error {
	_, err := (&pass{Log: l, span: span, use: use, wanted: check}).run()
	return err
}

func (p *pass) run() (Tally, error) {
	var dated, undated cursors
	for _, r := range p.runs {
		switch {
		case !r.holds[p.wanted] && (p.wanted == check || !r.holds[reference]), !r.source.Selected && !p.everywhere:
		case r.first.Dated:
			dated = append(dated, &cursor{run: r, extents: r.extents})
		default:
			undated = append(undated, &cursor{run: r, extents: r.extents})
		}
	}
	p.rows, p.losses = p.newStampRows(), make([]*lossCounter, len(p.AllSources))
	err := p.merge(undated, p.undatedRow, func() {})
	if err == nil {
		err = p.merge(dated, p.datedRow, p.flush)
	}
	p.countLosses()
	return p.tally, err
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
	run   *run
	stamp logline.Stamp
	shape shape
	stat  *Stat

	family Family
	covers when.Range
	used   bool
}

// undatedRow cannot tell a repeat, since equal lines may be different minutes.
func (p *pass) undatedRow(c *cursor, series *Series, f *logline.Figures) {
	if series.use != p.wanted || !c.run.source.Selected {
		return
	}
	form, source := shapeOf(f), c.run.source
	used := f.Kind == logline.Gauge
	if only := p.query.Window; only != nil {
		used = used || f.Window == *only
	} else if !used {
		used = form.level() == source.undated[series.Stat]
		for finer := range source.coverage[FamilyOf(series.Stat.Name, f.Kind)] {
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
	watched := series.Stat.Selected && p.wanted == selected
	if series.use != p.wanted && !watched {
		return
	}
	at := p.place(c, series, f)
	if watched {
		p.watch(c, series, f, at)
	}
	if series.use != p.wanted {
		return
	}
	used := at.used
	if f.Window != logline.Minute && p.query.Window == nil {
		// Finer lines with no stamp may be the very ones that this one covers.
		if finest, ok := c.run.source.undated[series.Stat]; ok && finest < at.shape.level() {
			used = false
		}
	}
	inside := within(f.Window, at.covers, p.span) && c.run.source.Selected
	switch {
	case !c.run.source.Selected:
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
		if h := p.rows.add(c.run, series, f); h != nil {
			h.Source, h.Dated, h.Selected, h.Stamp, h.Covers = c.run.source, true, inside, c.instant, at.covers
		} else {
			p.emit(&Record{Series: series, Source: c.run.source, Figures: *f, Dated: true, Selected: inside, Stamp: c.instant, Covers: at.covers})
		}
	}
}

func (p *pass) place(c *cursor, series *Series, f *logline.Figures) *placement {
	at := &p.last
	if at.run != c.run || at.stamp != c.stamp || at.stat != series.Stat || !at.shape.fits(f) {
		form, family := shapeOf(f), FamilyOf(series.Stat.Name, f.Kind)
		covers := p.instants(c.run, f.Window, c.stamp, c.stamp, form.covers(c.stamp.Wall))
		*at = placement{c.run, c.stamp, form, series.Stat, family, covers, p.uses(c.run, family, form, form.touches(covers, c.instant))}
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
		p.tally.Used[r.Window]++
	}
	p.use(r)
}
