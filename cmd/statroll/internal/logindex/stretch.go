package logindex

import (
	"encoding/binary"

	"github.com/statroll/statroll/cmd/statroll/internal/input"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

// extentSize is how much of a stretch is in memory while it is written or merged.
const extentSize = 16 << 10

// stretch is a part of one writer's file in which the stamps do not go back.
type stretch struct {
	id          int
	writer      *writer
	source      *Source
	file        *fileInfo
	first, last logline.Stamp
	// process is the process id that a wrapper gives its lines.
	process string
	// before and after are its neighbours in the file.
	before, after *stretch
	// An hour or day line can be written late, after a newer minute line. It
	// gets a side stretch, whose main is the stretch that it interrupted. For any other
	// stretch, main is the stretch itself.
	main *stretch
	// second says that it starts in the second pass through a repeated hour.
	second bool

	// segments are what its lines cover. openSegment holds, plus 1, the index of the
	// segment that each family's next minute may extend.
	segments    []segment
	openSegment [families]int

	// cut are its minutes and periods that have SPAN.
	cut []segment

	// holds says which uses of series it has rows of.
	holds   [ignored]bool
	extents []extent
	// buf is the extent being filled, and pending its stamps.
	buf     []byte
	pending extent
	report  *report
}

// fileInfo is what is true of all the stretches of a file.
type fileInfo struct {
	input      *input.File
	hasMinutes bool
}

// extent is a part of the spool with rows of one stretch. A row is its series' ID
// plus 1 and its figures; a 0 introduces the stamp and the report of the rows after it.
type extent struct {
	offset      int64
	size        int
	first, last logline.Stamp
}

func (r *stretch) add(s *spool, series *Series, stamp logline.Stamp, of *report, figures []byte) {
	r.holds[series.use] = true
	if len(r.buf) == 0 {
		r.pending.first = stamp
	}
	if len(r.buf) == 0 || stamp != r.pending.last || of != r.report {
		r.pending.last, r.report = stamp, of
		zone := int64(stamp.Offset) << 1
		if stamp.Zoned {
			zone |= 1
		}
		r.buf = binary.AppendVarint(binary.AppendVarint(append(r.buf, 0), stamp.Wall), zone)
		if of == nil {
			r.buf = append(r.buf, 0)
		} else {
			r.buf = binary.AppendUvarint(r.buf, uint64(of.id))
		}
	}
	r.buf = append(binary.AppendUvarint(r.buf, uint64(series.ID)+1), figures...)
	if len(r.buf) >= extentSize {
		r.flush(s)
	}
}

func (r *stretch) flush(s *spool) {
	if len(r.buf) > 0 {
		r.pending.offset, r.pending.size = s.append(r.buf), len(r.buf)
		r.extents, r.buf = append(r.extents, r.pending), r.buf[:0]
	}
}

func (r *stretch) finish(s *spool) {
	r.flush(s)
	r.buf = nil
}

func (d *decoder) stamp() logline.Stamp {
	wall, zone := d.varint(), d.varint()
	return logline.Stamp{Wall: wall, Offset: int32(zone >> 1), Dated: true, Zoned: zone&1 != 0}
}
