package logindex

import (
	"slices"
	"time"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// The engine opens each report with a header that names its run and its window. This file
// gives each row to its header.

// report is a header, with what came of the rows that it announces.
type report struct {
	writer *writer
	// id is its index in Log.reports, plus 1.
	id    int
	shape shape
	stamp logline.Stamp
	seq   int64
	// from and to bound the window, in nanoseconds.
	from, to   int64
	rows, seen int64
	// missing is how many of the rows no file of the source has.
	missing           int64
	closed, continued bool
	// replayed says that the window had ended when the run began.
	replayed bool
	// interleaving is set if its rows stand among those of other reports.
	interleaving *interleaving
}

// interleaving is reports with one stamp that were written to one stream at once. A row does not
// show which of them it is of.
type interleaving struct {
	reports []*report
	// unseen is how many more rows they announce than have come.
	unseen int64
}

func newReport(h *logline.Report) *report {
	return &report{
		shape: shape{window: h.Window, partial: h.Partial, span: h.Span, length: h.Period}, stamp: logline.StampOf(h.To),
		seq: h.Seq, from: h.From.UnixNano(), to: h.To.UnixNano(), rows: h.Rows, closed: h.Closed, continued: h.Continued,
		replayed: h.Window >= logline.Hour && !h.To.After(h.Started),
	}
}

func (r *report) seconds() float64 {
	if r.shape.window == logline.Minute && !r.shape.partial {
		return 60
	}
	return r.shape.seconds()
}

// covers returns the window in whole seconds, of which a brief one gets the one that it is in.
func (r *report) covers() when.Range {
	from := time.Unix(0, r.from).Unix()
	// A late tick makes a window take somewhat longer than its bounds say. Beyond that the
	// clock was stepped, and only the stamp is on the clock of the lines that follow.
	if ran := int64(r.seconds() * 1e9); r.shape.window <= logline.Period && max(r.to-r.from-ran, ran-r.to+r.from) > max(60, r.shape.length)*1e9 {
		from = time.Unix(0, r.to-ran).Unix()
	}
	return when.Range{From: from, To: max(r.stamp.Instant(), from+1)}
}

// isAbsent reports whether a header came without any of its rows, as grep or the start of a
// file may leave it.
func (r *report) isAbsent() bool { return r.seen == 0 && r.rows > 0 }

// complete gives a row what the header knows better.
func (r *report) complete(stat *Stat, f *logline.Figures) {
	if f.Kind == logline.Gauge {
		return
	}
	if f.Kind == logline.Counter && f.Has&logline.HasTimes != 0 && stat.Kind() == logline.Timing {
		f.Kind = logline.Timing // as text prints it
	}
	if f.Span, f.Length, f.Has = r.shape.span, r.shape.length, f.Has&^(logline.HasSpan|logline.MayLackSpan); r.shape.partial {
		f.Has |= logline.HasSpan
	}
}

// maxOpen is how many headers of one stream may wait for rows.
const maxOpen = 64

// header is a report whose rows may follow.
type header struct {
	*report
	start  logline.Stamp
	source string
	// had holds the series that it has been given since it was interleaved.
	had map[*Series]bool
}

// openHeaders holds the latest header of each subscription in one stream, the newest last.
type openHeaders []header

func (open openHeaders) add(r *report, b *block) openHeaders {
	open = slices.DeleteFunc(open, func(h header) bool { return h.writer == r.writer && h.shape.window == r.shape.window })
	for _, h := range open {
		if h.stamp.Instant() != r.stamp.Instant() || h.seen >= h.rows || h.writer == r.writer || r.rows == 0 {
			continue
		}
		if h.interleaving == nil {
			h.interleaving = &interleaving{[]*report{h.report}, h.rows - h.seen}
		}
		r.interleaving = h.interleaving
		r.interleaving.reports, r.interleaving.unseen = append(r.interleaving.reports, r), r.interleaving.unseen+r.rows
		break
	}
	return append(open[max(0, len(open)+1-maxOpen):], header{report: r, start: logline.StampOf(b.report.From), source: b.Source})
}

// take returns the header of a block's rows, or nil, and counts them. That is the latest
// which fits, unless it has all its rows or has had the series, and another has not.
func (open openHeaders) take(b *block, series *Series) (found *header) {
	isFree := func(h *header) bool { return h.seen < h.rows && !h.had[series] }
	for i := len(open) - 1; i >= 0; i-- {
		if h := &open[i]; h.fits(b) && (found == nil || h.interleaving != nil && h.interleaving == found.interleaving && !isFree(found) && isFree(h)) {
			found = h
		}
	}
	if found == nil {
		return nil
	}
	if found.seen += int64(b.lines); found.interleaving != nil {
		if found.interleaving.unseen -= int64(b.lines); found.had == nil {
			found.had = make(map[*Series]bool)
		}
		found.had[series] = series != nil
	}
	return found
}

func (h *header) fits(b *block) bool {
	row, own := b.Stamp, h.stamp
	if b.Start.Dated { // A slog handler may have changed the stamp.
		row, own = b.Start, h.start
	}
	switch {
	case !row.Dated, row.Zoned && row.Instant() != own.Instant(), !row.Zoned && row.Wall != own.Wall, b.Start.Dated && b.Source != h.source:
		return false
	case b.kind == logline.Gauge:
		return h.shape.window <= logline.Period
	case b.window == logline.Period && !b.Start.Dated:
		return h.shape.window == logline.Period && b.length == h.shape.length
	}
	return b.window == h.shape.window && (b.window != logline.Period || max(b.seconds()-h.seconds(), h.seconds()-b.seconds()) <= 2)
}

// isMixed reports whether the report's rows may be those of another with the same window.
func (r *report) isMixed() bool {
	return r.interleaving != nil && slices.ContainsFunc(r.interleaving.reports, func(other *report) bool { return other != r && other.shape.window == r.shape.window })
}

// sharesWithAnotherRun reports whether the report's rows may be another run's.
func (r *report) sharesWithAnotherRun() bool {
	return r.interleaving != nil && slices.ContainsFunc(r.interleaving.reports, func(other *report) bool { return other.writer.run != r.writer.run })
}
