package logindex

import (
	"container/heap"
	"fmt"
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

// cursor reads the rows of one stretch.
type cursor struct {
	stretch *stretch
	extents []extent
	decoder
	// stamp is that of the next rows, and instant its moment.
	stamp   logline.Stamp
	instant int64
	// report is theirs, or nil.
	report *report
}

// cursors is a heap, earliest first.
type cursors []*cursor

func (h cursors) Len() int      { return len(h) }
func (h cursors) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)   { *h = append(*h, c.(*cursor)) }

func (h *cursors) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

func (h cursors) Less(i, j int) bool {
	a, b := h[i], h[j]
	switch {
	case a.instant != b.instant:
		return a.instant < b.instant
	case a.stretch.source != b.stretch.source:
		return a.stretch.source.ID < b.stretch.source.ID
	}
	return a.stretch.id < b.stretch.id
}

// merge passes the rows of the cursors to row in order of time. It calls done
// after the last row that a source has under a stamp, and stops where the spool fails.
func (l *Log) merge(h cursors, row func(c *cursor, series *Series, f *logline.Figures), done func()) {
	for _, c := range h {
		c.stamp = c.extents[0].first
		c.instant = c.stretch.instant(c.stamp)
	}
	heap.Init(&h)
	var f logline.Figures
	for len(h) > 0 {
		c := h[0]
		instant, source := c.instant, c.stretch.source
		for c.instant == instant && (c.more() || len(c.extents) > 0) {
			if !c.more() {
				e := c.extents[0]
				c.extents, c.decoder = c.extents[1:], decoder{data: slices.Grow(c.data[:0], e.size)[:e.size]}
				if err := l.spool.read(c.data, e.offset); err != nil {
					l.err = fmt.Errorf("reading back the temporary file: %w", err)
					return
				}
			}
			if id := c.uvarint(); id > 0 {
				series := l.series[id-1]
				if c.figures(&f); c.report != nil {
					c.report.complete(series.Stat, &f)
				} else if c.stretch.writer.storm {
					series.Stat.completeStorm(&f)
				}
				row(c, series, &f)
			} else {
				c.stamp, c.report = c.decoder.stamp(), nil
				if id := c.uvarint(); id > 0 {
					c.report = l.reports[id-1]
				}
				c.instant = c.stretch.instant(c.stamp)
			}
		}
		if c.instant == instant {
			c.data = nil
			heap.Pop(&h)
		} else {
			heap.Fix(&h, 0)
		}
		if len(h) == 0 || h[0].instant != instant || h[0].stretch.source != source {
			done()
		}
	}
}
