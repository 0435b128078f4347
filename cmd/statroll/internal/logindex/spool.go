package logindex

import (
	"encoding/binary"
	"math"
	"os"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

// spoolMemory is how much a spool holds before it writes to a temporary file.
const spoolMemory = 1 << 20

// spool is an append-only store of bytes. Where no temporary file can be
// written, it keeps them in memory.
type spool struct {
	file *os.File
	// tail follows the flushed bytes in the file.
	flushed int64
	tail    []byte
	noDisk  bool
}

// append stores data, which is never split, and returns its offset.
func (s *spool) append(data []byte) int64 {
	if len(s.tail)+len(data) > spoolMemory && !s.noDisk {
		s.noDisk = s.flush() != nil
	}
	s.tail = append(s.tail, data...)
	return s.flushed + int64(len(s.tail)-len(data))
}

func (s *spool) flush() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "statroll-"); err != nil {
			return err
		}
		// Where an open file can be removed, even a kill leaves nothing behind.
		_ = os.Remove(s.file.Name())
	}
	if _, err := s.file.Write(s.tail); err != nil {
		return err
	}
	s.flushed, s.tail = s.flushed+int64(len(s.tail)), s.tail[:0]
	return nil
}

func (s *spool) read(dst []byte, offset int64) error {
	if offset >= s.flushed {
		copy(dst, s.tail[offset-s.flushed:])
		return nil
	}
	_, err := s.file.ReadAt(dst, offset)
	return err
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}

// rareFields are those that a broker's counter lines never have.
const rareFields = ^(logline.HasSum | logline.HasTPS | logline.HasAvg)

// rareDecimals pairs the rare decimal figures with their bits.
func rareDecimals(f *logline.Figures, each func(logline.Field, *float64)) {
	each(logline.HasP50, &f.P50)
	each(logline.HasP99, &f.P99)
	each(logline.HasP999, &f.P999)
	each(logline.HasMin, &f.Min)
	each(logline.HasMax, &f.Max)
	each(logline.HasValue, &f.Value)
	each(logline.HasAge, &f.Age)
	each(logline.HasSpan, &f.Span)
}

// appendFigures encodes f, in about 8 bytes for a counter.
func appendFigures(b []byte, f *logline.Figures) []byte {
	b = binary.AppendUvarint(append(b, byte(f.Kind)<<4|byte(f.Window)), uint64(f.Has))
	b = appendDecimal(appendDecimal(binary.AppendVarint(b, f.Sum), f.TPS), f.Avg)
	if f.Has&rareFields == 0 {
		return b
	}
	if b = binary.AppendVarint(b, f.Times); f.Has&rareFields == logline.HasTimes {
		return b
	}
	b = binary.AppendVarint(binary.AppendVarint(b, f.Length), f.Nanos)
	b = append(binary.AppendUvarint(b, uint64(len(f.Bins))), f.Bins...)
	rareDecimals(f, func(has logline.Field, v *float64) {
		if f.Has&has != 0 {
			b = appendDecimal(b, *v)
		}
	})
	return b
}

// appendDecimal writes a number of hundredths plus 1, or 0 and all 64 bits.
func appendDecimal(b []byte, v float64) []byte {
	if v >= 0 && v < 1e13 {
		if n := int64(v*100 + 0.5); float64(n)/100 == v {
			return binary.AppendUvarint(b, uint64(n)+1)
		}
	}
	return binary.LittleEndian.AppendUint64(append(b, 0), math.Float64bits(v))
}

// decoder reads what this process wrote, so it checks nothing.
type decoder struct {
	data []byte
	at   int
}

func (d *decoder) more() bool { return d.at < len(d.data) }

func (d *decoder) uvarint() (n uint64) {
	for shift := uint(0); ; shift += 7 {
		b := d.data[d.at]
		d.at++
		if n |= uint64(b&0x7f) << (shift & 63); b < 0x80 {
			return n
		}
	}
}

func (d *decoder) varint() int64 {
	n := d.uvarint()
	return int64(n>>1) ^ -int64(n&1)
}

func (d *decoder) decimal() float64 {
	if n := d.uvarint(); n > 0 {
		return float64(int64(n-1)) / 100
	}
	d.at += 8
	return math.Float64frombits(binary.LittleEndian.Uint64(d.data[d.at-8:]))
}

func (d *decoder) figures(f *logline.Figures) {
	form := d.uvarint()
	*f = logline.Figures{Kind: logline.Kind(form >> 4), Window: logline.Window(form & 15)}
	f.Has = logline.Field(d.uvarint())
	f.Sum = d.varint()
	f.TPS = d.decimal()
	f.Avg = d.decimal()
	if f.Has&rareFields == 0 {
		return
	}
	if f.Times = d.varint(); f.Has&rareFields == logline.HasTimes {
		return
	}
	f.Length = d.varint()
	f.Nanos = d.varint()
	size := int(d.uvarint())
	f.Bins, d.at = logline.Bins(d.data[d.at:d.at+size]), d.at+size
	rareDecimals(f, func(has logline.Field, v *float64) {
		if f.Has&has != 0 {
			*v = d.decimal()
		}
	})
}
