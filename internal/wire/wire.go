// Package wire has the primitives of the history file: varints, floats, strings
// and times.
package wire

import (
	"encoding/binary"
	"errors"
	"math"
	"time"
)

// Writer appends values to Buf.
type Writer struct {
	Buf    []byte
	filled [][]byte // earlier buffers
}

const bufferSize = 1 << 20

// Rotate begins a new Buf if this one is large, so that a long payload is never copied to grow.
func (w *Writer) Rotate() {
	if len(w.Buf) > bufferSize-bufferSize/64 {
		w.filled, w.Buf = append(w.filled, w.Buf), make([]byte, 0, bufferSize)
	}
}

// Parts returns all that was written, in order.
func (w *Writer) Parts() [][]byte { return append(w.filled, w.Buf) }

// Uint appends an unsigned varint.
func (w *Writer) Uint(v uint64) { w.Buf = binary.AppendUvarint(w.Buf, v) }

// Int appends a zig-zag varint.
func (w *Writer) Int(v int64) { w.Buf = binary.AppendVarint(w.Buf, v) }

// Len appends the number of items that follow.
func (w *Writer) Len(n int) { w.Uint(uint64(n)) }

// Bool appends one byte.
func (w *Writer) Bool(v bool) {
	if v {
		w.Uint(1)
	} else {
		w.Uint(0)
	}
}

// Float appends eight bytes.
func (w *Writer) Float(v float64) {
	w.Buf = binary.LittleEndian.AppendUint64(w.Buf, math.Float64bits(v))
}

// String appends a length and the bytes.
func (w *Writer) String(s string) {
	w.Len(len(s))
	w.Buf = append(w.Buf, s...)
}

// Sorted appends a string of a sorted list: how many bytes it shares with the one before, and the rest.
func (w *Writer) Sorted(s, previous string) {
	shared := 0
	for shared < min(len(previous), len(s)) && previous[shared] == s[shared] {
		shared++
	}
	w.Len(shared)
	w.String(s[shared:])
}

// Time appends Unix nanoseconds, or 0 for the zero time.
func (w *Writer) Time(t time.Time) {
	if t.IsZero() {
		w.Int(0)
	} else {
		w.Int(t.UnixNano())
	}
}

// Reader reads what a Writer wrote. After the first fault every method returns
// zero, so a decoder need only check Err at the end.
type Reader struct {
	// Version is that of the file, for the decoders whose format has changed.
	Version uint32

	rest []byte
	err  error
}

// NewReader returns a reader of data.
func NewReader(data []byte) *Reader { return &Reader{rest: data} }

// Before3 reports whether the file is of version 1 or 2.
func (r *Reader) Before3() bool { return r.Version == 1 || r.Version == 2 }

// Check makes a condition that does not hold a fault, and reports whether the
// reader is still sound.
func (r *Reader) Check(ok bool, fault string) bool {
	if !ok && r.err == nil {
		r.err, r.rest = errors.New(fault), nil
	}
	return r.err == nil
}

// Err returns the first fault.
func (r *Reader) Err() error { return r.err }

// More reports whether any bytes are left.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Done returns the first fault, counting unread bytes as one.
func (r *Reader) Done() error {
	r.Check(len(r.rest) == 0, "bytes after the end")
	return r.err
}

// Uint reads an unsigned varint.
func (r *Reader) Uint() uint64 {
	v, size := binary.Uvarint(r.rest)
	if !r.Check(size > 0, "a number is cut off") {
		return 0
	}
	r.rest = r.rest[size:]
	return v
}

// Int reads a zig-zag varint.
func (r *Reader) Int() int64 {
	v := r.Uint()
	return int64(v>>1) ^ -int64(v&1)
}

// Len reads a number of items. Each takes a byte at least, so it is never more
// than the bytes that are left.
func (r *Reader) Len() int {
	n := r.Uint()
	if !r.Check(n <= uint64(len(r.rest)), "a length runs past the end") {
		return 0
	}
	return int(n)
}

// Bool reads one byte.
func (r *Reader) Bool() bool { return r.Uint() != 0 }

// Float reads eight bytes.
func (r *Reader) Float() float64 {
	if !r.Check(len(r.rest) >= 8, "a float is cut off") {
		return 0
	}
	v := binary.LittleEndian.Uint64(r.rest)
	r.rest = r.rest[8:]
	return math.Float64frombits(v)
}

// Bytes reads n bytes without copying them. After a fault it returns none.
func (r *Reader) Bytes(n int) []byte {
	if !r.Check(n <= len(r.rest), "bytes are cut off") {
		return nil
	}
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}

// String reads a length and copies that many bytes.
func (r *Reader) String() string { return string(r.Bytes(r.Len())) }

// Sorted reads a string of a sorted list into the room of the one before.
func (r *Reader) Sorted(previous []byte) []byte {
	shared := min(r.Uint(), uint64(len(previous)))
	return append(previous[:shared], r.Bytes(r.Len())...)
}

// Time reads Unix nanoseconds.
func (r *Reader) Time() time.Time { return time.Unix(0, r.Int()) }
