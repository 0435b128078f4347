package logline

import (
	"encoding/binary"
	"math/bits"
)

// This file has the fast paths for a line that begins like the one before. They
// take eight bytes at a time, since a loop over a key or a number of varying
// length costs a mispredicted branch. FuzzParse holds them to the general code.

const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

// keyedFast reads a line from its key on, if the key is ordinary.
func (p *Parser) keyedFast(text []byte, ended bool) bool {
	end := plainKey(text)
	rest, ok := cut(text[end:], keyEnd)
	if !ok {
		return false
	}
	row := &p.rows[0]
	row.Key, p.line.SameHead = text[:end], true
	if ended && fastCounter(&row.Figures, rest) {
		return true
	}
	if row.Figures = (Figures{}); ended && (fastTiming(&row.Figures, rest) || fastLevel(&row.Figures, rest)) {
		return true
	}
	return isPlain(rest) && readFigures(&row.Figures, rest, ended) == nil
}

// plainKey returns where text has its first bracket or brace or ESC, with which
// a key ends or could be taken for part of another shape. It may stop earlier.
func plainKey(text []byte) (n int) {
	zeros := func(w uint64) uint64 { return (w - eachByte) &^ w & highBits }
	for ; len(text)-n >= 8; n += 8 {
		w := binary.LittleEndian.Uint64(text[n:])
		// With these bits set, ESC, '[' and '{' are one byte, and so is ';'.
		if found := zeros(w^']'*eachByte) | zeros((w|0x60*eachByte)^'{'*eachByte); found != 0 {
			return n + bits.TrailingZeros64(found)/8
		}
	}
	return n
}

// fastCounter reads the figures of nearly every line of a broker's log.
func fastCounter(f *Figures, text []byte) bool {
	const window, rate, average = "In One Minute, SUM: ", " TPS: ", " AVGPT: "
	if len(text) < len(window)+8 || string(text[:len(window)]) != window {
		return false
	}
	text = text[len(window):]
	sum, n := eightDigits(text)
	if text = text[n:]; n == 0 || len(text) < len(rate)+8 || string(text[:len(rate)]) != rate {
		return false
	}
	text = text[len(rate):]
	tps, n := eightDigits(text)
	if text = text[n:]; n == 0 || len(text) < 3+len(average) || !isHundredths(text) || string(text[3:3+len(average)]) != average {
		return false
	}
	tps = tps*100 + twoDigits(text[1:])
	avg, text := digits(text[3+len(average):])
	if avg < 0 || len(text) != 3 || !isHundredths(text) {
		return false
	}
	avg = avg*100 + twoDigits(text[1:])

	if f.Has != HasSum|HasTPS|HasAvg || f.Window != Minute {
		*f = Figures{Has: HasSum | HasTPS | HasAvg}
	}
	f.Sum, f.TPS, f.Avg = sum, float64(tps)/100, float64(avg)/100
	return true
}

func fastTiming(f *Figures, text []byte) bool {
	text, timing := cut(text, "In One Minute, TIMES: ")
	times, text := digits(text)
	text, ok := cut(text, " AVGRT: ")
	avg, text := hundredths(text)
	if ok = ok && timing && times >= 0 && avg >= 0 && len(text) == 0; ok {
		f.Kind, f.Has, f.Times, f.Avg = Timing, HasTimes|HasAvg, times, float64(avg)/100
	}
	return ok
}

func fastLevel(f *Figures, text []byte) bool {
	text, ok := cut(text, "Every 5 Minutes, Value: ")
	value, text := digits(text)
	if ok = ok && value >= 0 && len(text) == 0; ok {
		f.Kind, f.Has, f.Sum, f.Value = Gauge, HasValue|HasWhole, value, float64(value)
	}
	return ok
}

// eightDigits returns the number in the n digits with which b's first 8 bytes
// begin.
func eightDigits(b []byte) (value int64, n int) {
	w := binary.LittleEndian.Uint64(b) ^ '0'*eachByte
	n = bits.TrailingZeros64((w|(w+0x76*eachByte))&highBits) / 8
	w <<= uint(64-8*n) & 63
	w = (w * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
	w = (w * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
	return int64(w * (10000<<32 + 1) >> 32), n
}
