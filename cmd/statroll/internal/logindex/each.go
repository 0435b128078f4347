package logindex

import (
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// Tally counts what became of the selected rows.
type Tally struct {
	// Used counts by window the rows that were passed on, and Unused those in
	// the range that another window stands in for.
	Used, Unused [logline.Day + 1]int64
	Repeats      int64
	// Undated rows are left out of any range but all time.
	Undated int64
	// Straddling rows are hours or days that lie only partly in the range.
	Straddling int64
	// Outside rows lie wholly outside it.
	Outside int64
}

// Each passes on the selected records in a range: first those with no stamp,
// then the others in order of their stamps. A record is valid during the call.
func (l *Log) Each(span when.Range, use func(*Record)) (Tally, error) {
	var dated, undated cursors
	for _, r := range l.runs {
		switch {
		case len(r.extents) == 0:
		case r.first.Dated:
			dated = append(dated, &cursor{run: r, extents: r.extents})
		default:
			undated = append(undated, &cursor{run: r, extents: r.extents})
		}
	}
	p := pass{Log: l, span: span, use: use, rows: l.newStampRows()}
	err := l.merge(undated, p.undatedRow, func() {})
	if err == nil {
		err = l.merge(dated, p.datedRow, p.flush)
	}
	return p.tally, err
}

// pass is one walk through the records.
type pass struct {
	*Log
	span  when.Range
	use   func(*Record)
	tally Tally
	rows  *stampRows
	last  placement
}

// placement is where a row lies in time, which most rows share with the one before.
type placement struct {
	run   *run
	stamp logline.Stamp
	shape shape
	stat  *Stat

	covers when.Range
	used   bool
}

// undatedRow cannot tell a repeat, since equal lines may be different minutes.
func (p *pass) undatedRow(c *cursor, series *Series, f *logline.Figures) {
	if series.use != selected {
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
		p.emit(&Record{Series: series, Source: source, Figures: *f})
	}
}

func (p *pass) datedRow(c *cursor, series *Series, f *logline.Figures) {
	if series.use != selected {
		return
	}
	at := p.place(c, series, f)
	used := at.used
	if f.Window != logline.Minute && p.query.Window == nil {
		// Finer lines with no stamp may be the very ones that this one covers.
		if finest, ok := c.run.source.undated[series.Stat]; ok && finest < at.shape.level() {
			used = false
		}
	}
	inside := within(f.Window, at.covers, p.span)
	switch {
	case !inside && used && f.Window != logline.Minute && !at.covers.Clip(p.span).Empty():
		p.tally.Straddling++
	case !inside:
		p.tally.Outside++
	case !used:
		p.tally.Unused[f.Window]++
	case !p.query.KeepRepeats && p.rows.needsCheck(series) && p.repeats(p.rows, c, series, f):
		p.tally.Repeats++
	default:
		if h := p.rows.add(c.run, series, f); h != nil {
			h.Source, h.Dated, h.Stamp, h.Covers = c.run.source, true, c.instant, at.covers
		} else {
			p.emit(&Record{Series: series, Source: c.run.source, Figures: *f, Dated: true, Stamp: c.instant, Covers: at.covers})
		}
	}
}

func (p *pass) place(c *cursor, series *Series, f *logline.Figures) *placement {
	at := &p.last
	if at.run != c.run || at.stamp != c.stamp || at.stat != series.Stat || !at.shape.fits(f) {
		form, family := shapeOf(f), FamilyOf(series.Stat.Name, f.Kind)
		covers := p.instants(c.run, f.Window, c.stamp, c.stamp, form.covers(c.stamp.Wall))
		*at = placement{c.run, c.stamp, form, series.Stat, covers, p.uses(c.run, family, form, form.touches(covers, c.instant))}
	}
	return at
}

func (p *pass) flush() {
	for i := range p.rows.rows {
		p.emit(&p.rows.rows[i].Record)
	}
	p.rows.reset()
}

func (p *pass) emit(r *Record) {
	p.tally.Used[r.Window]++
	p.use(r)
}
