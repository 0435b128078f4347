package logindex

import (
	"encoding/binary"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

// extentSize is how much of a run is in memory while it is written or merged.
const extentSize = 16 << 10

// run is a stretch of one file in which the stamps do not go back.
type run struct {
	id          int
	writer      *writer
	source      *Source
	file        *fileInfo
	first, last logline.Stamp
	// before and after are its neighbours in the file.
	before, after *run
	// An hour or day line can be written late, after a newer minute line. It
	// gets a side run, whose main is the run that it interrupted. For any other
	// run, main is the run itself.
	main *run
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
}

// fileInfo is what is true of all the runs of a file.
type fileInfo struct{ hasMinutes bool }

// extent is a part of the spool with rows of one run. A row is its series' ID
// plus 1 and its figures; a 0 introduces the stamp of the rows after it.
type extent struct {
	offset      int64
	size        int
	first, last logline.Stamp
}

func (r *run) add(s *spool, series *Series, stamp logline.Stamp, figures []byte) {
	r.holds[series.use] = true
	if len(r.buf) == 0 {
		r.pending.first = stamp
	}
	if len(r.buf) == 0 || stamp != r.pending.last {
		r.pending.last = stamp
		zone := int64(stamp.Offset) << 1
		if stamp.Zoned {
			zone |= 1
		}
		r.buf = binary.AppendVarint(binary.AppendVarint(append(r.buf, 0), stamp.Wall), zone)
	}
	r.buf = append(binary.AppendUvarint(r.buf, uint64(series.ID)+1), figures...)
	if len(r.buf) >= extentSize {
		r.flush(s)
	}
}

func (r *run) flush(s *spool) {
	if len(r.buf) > 0 {
		r.pending.offset, r.pending.size = s.append(r.buf), len(r.buf)
		r.extents, r.buf = append(r.extents, r.pending), r.buf[:0]
	}
}

func (r *run) finish(s *spool) {
	r.flush(s)
	r.buf = nil
}

func (d *decoder) stamp() logline.Stamp {
	wall, zone := d.varint(), d.varint()
	return logline.Stamp{Wall: wall, Offset: int32(zone >> 1), Dated: true, Zoned: zone&1 != 0}
}
