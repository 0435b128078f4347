package logline

import (
	"bytes"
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

// nextStatFast reads a line that is like the last one up to its stat, if that is ordinary.
func (p *Parser) nextStatFast(text []byte, ended bool) bool {
	const statEnd = "] ["
	from := len(p.prefix) - len(statEnd) - len(p.line.Stat)
	if len(p.prefix) == 0 || !bytes.HasPrefix(text, p.prefix[:from]) {
		return false
	}
	to := from
	for to < len(text) && ('A' <= text[to] && text[to] <= 'Z' || isDigit(text[to]) || text[to] == '_') {
		to++
	}
	rest, ok := cut(text[to:], statEnd)
	if !ok || to == from || !p.keyedFast(rest, ended) {
		return false
	}
	p.line.Stat, p.line.SameHead = p.name(text[from:to]), false
	p.prefix = append(p.prefix[:from], text[from:to+len(statEnd)]...)
	return true
}

// SkipAlike passes over the lines at the start of text that differ from the last one
// read only in key and figures, and that Parse would read with no error. It checks
// their form and converts nothing. It may stop early.
func (p *Parser) SkipAlike(text []byte) (rest []byte, lines int) {
	if len(p.rowForm.holes) > 0 {
		return p.skipRows(text)
	}
	last := &p.rows[0].Figures
	if len(p.prefix) == 0 || last.Window != Minute || last.Has&HasSpan != 0 || last.Kind > Timing {
		return text, 0
	}
	for bytes.HasPrefix(text, p.prefix) {
		rest = text[len(p.prefix):]
		rest = rest[plainKey(rest):]
		// With this much left, no step below can run off the end.
		const enough = 128
		if len(rest) < enough || len(text)-len(rest) > MaxLine-enough {
			break
		}
		var n int
		if last.Kind == Counter {
			n = counterLength(rest)
		} else {
			n = timingLength(rest)
		}
		if rest[n] == '\r' {
			n++
		}
		if n <= 1 || rest[n] != '\n' {
			break
		}
		text, lines = rest[n+1:], lines+1
	}
	return text, lines
}

// counterLength returns the length of what follows a counter's key in text, or 0 if
// that is not of the usual form.
func counterLength(text []byte) int {
	const front, rate, average = keyEnd + "In One Minute, SUM: ", " TPS: ", " AVGPT: "
	n := len(front) + countDigits(text[len(front):])
	if string(text[:len(front)]) != front || n == len(front) || string(text[n:n+len(rate)]) != rate {
		return 0
	}
	if n = endOfHundredths(text, n+len(rate)); n == 0 || string(text[n:n+len(average)]) != average {
		return 0
	}
	return endOfHundredths(text, n+len(average))
}

// timingLength is counterLength for a timing.
func timingLength(text []byte) int {
	const front, average = keyEnd + "In One Minute, TIMES: ", " AVGRT: "
	n := len(front) + countDigits(text[len(front):])
	if string(text[:len(front)]) != front || n == len(front) || string(text[n:n+len(average)]) != average {
		return 0
	}
	return endOfHundredths(text, n+len(average))
}

// endOfHundredths returns where the number with two decimals at text[from] ends, or 0.
func endOfHundredths(text []byte, from int) int {
	if n := countDigits(text[from:]); n > 0 && isHundredths(text[from+n:]) {
		return from + n + len(".00")
	}
	return 0
}

// plainKey returns where text has its first newline, bracket, brace or ESC, with which
// a key ends or could be taken for part of another shape. It may stop earlier.
func plainKey(text []byte) (n int) {
	zeros := func(w uint64) uint64 { return (w - eachByte) &^ w & highBits }
	for ; len(text)-n >= 8; n += 8 {
		w := binary.LittleEndian.Uint64(text[n:])
		// With these bits set, ESC, '[' and '{' are one byte, and so is ';'.
		if found := zeros(w^']'*eachByte) | zeros(w^'\n'*eachByte) | zeros((w|0x60*eachByte)^'{'*eachByte); found != 0 {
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

// countDigits returns with how many digits b's first 8 bytes begin.
func countDigits(b []byte) int {
	w := binary.LittleEndian.Uint64(b) ^ '0'*eachByte
	return bits.TrailingZeros64((w|(w+0x76*eachByte))&highBits) / 8
}

// eightDigits returns the number in the n digits with which b's first 8 bytes
// begin.
func eightDigits(b []byte) (value int64, n int) {
	n = countDigits(b)
	// Leading zeros fill the word. Each step then joins neighbours: digits, pairs, fours.
	w := (binary.LittleEndian.Uint64(b) ^ '0'*eachByte) << (uint(64-8*n) & 63)
	w = (w * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
	w = (w * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
	return int64(w * (10000<<32 + 1) >> 32), n
}
