// Package logline reads one line of a stats log: RocketMQ's broker, store and
// client lines, statslog's text, JSON Lines and slog records, and Storm's.
// It first takes off what collectors put around a line: a prefix, or a JSON, CSV or
// logfmt record.
package logline

import (
	"encoding/binary"
	"math"
	"slices"
)

// Kind says how a row's figures combine with those of other rows.
type Kind uint8

// The kinds of row.
const (
	// Counter rows have a Sum, which adds up.
	Counter Kind = iota
	// Timing rows have Times and Avg, and may have quantiles.
	Timing
	// Gauge rows have a Value: a level at the time of the stamp.
	Gauge
	// Rate rows have a TPS, or nothing where the line left it blank.
	Rate
)

func (k Kind) String() string {
	return [...]string{"counter", "timing", "gauge", "rate"}[k]
}

// Window is the stretch of time that a row covers. It ends at the stamp.
type Window uint8

// The windows. Rows of different windows count the same events, so they must
// never be added together. A gauge's window is Minute.
const (
	Minute Window = iota
	// Period is a subscription's own period, of the length in Figures.Length.
	Period
	Hour
	Day
)

var windowNames = []string{"minute", "period", "hour", "day"}

func (w Window) String() string { return windowNames[w] }

// WindowNamed undoes String.
func WindowNamed(name string) (w Window, ok bool) {
	at := slices.Index(windowNames, name)
	return Window(max(0, at)), at >= 0
}

// Seconds returns the usual length of the window, and 0 for Period.
func (w Window) Seconds() int64 {
	return [...]int64{60, 0, 3600, 86400}[w]
}

// Field is a set of the figures that a row has. A missing figure is not 0.
type Field uint32

// One bit for each optional member of Figures.
const (
	HasSum Field = 1 << iota
	HasTimes
	HasTPS
	HasAvg
	HasP50
	HasP99
	HasP999
	HasMax
	HasValue
	// HasWhole says that Sum holds a gauge's Value exactly.
	HasWhole
	HasAge
	HasSpan
	HasLength
	// MayLackSpan marks a line that ends, with no newline, where SPAN would begin.
	MayLackSpan
	HasMin
	// HasNanos says that Sum has a fraction.
	HasNanos
	HasBins
)

// Figures are the numbers of one row. All are finite.
type Figures struct {
	Kind   Kind
	Window Window
	Has    Field

	Sum, Times int64
	// Nanos is the fraction of Sum in billionths, with the same sign.
	Nanos          int64
	TPS, Avg       float64
	P50, P99, P999 float64
	// Min and Max are of a timing's values, or of a gauge's levels in its window.
	Min, Max float64
	Value    float64
	// Age is how many seconds before the stamp a gauge was set.
	Age float64
	// Span is how many seconds the writer ran in a window of unusual length.
	Span float64
	// Length is how many seconds a Period covers.
	Length int64
	Bins   Bins
}

// Total returns Sum with its fraction.
func (f *Figures) Total() float64 {
	if f.Nanos == 0 {
		return float64(f.Sum)
	}
	return float64(f.Sum) + float64(f.Nanos)/1e9
}

// IsZero reports whether a counter or a timing recorded nothing.
func (f *Figures) IsZero() bool { return f.Sum|f.Nanos|f.Times == 0 }

// Peak returns the highest level that a gauge's line knows of.
func (f *Figures) Peak() float64 {
	if f.Has&HasMax != 0 {
		return max(f.Value, f.Max)
	}
	return f.Value
}

// Bins is a timing's histogram, packed into a string so that Figures can be
// copied freely.
type Bins string

const binSize = 16

func appendBin(b []byte, value float64, count int64) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(b, math.Float64bits(value)), uint64(count))
}

// All yields each bin's value and count.
func (b Bins) All(yield func(value float64, count int64) bool) {
	for ; len(b) >= binSize; b = b[binSize:] {
		bin := []byte(b[:binSize])
		if !yield(math.Float64frombits(binary.LittleEndian.Uint64(bin)), int64(binary.LittleEndian.Uint64(bin[8:]))) {
			return
		}
	}
}

// Row is one key's figures.
type Row struct {
	// Key is as printed, escapes included.
	Key []byte
	Figures
}

// Stamp is the time on a line, cut to the second.
type Stamp struct {
	// Wall is the clock reading as written, in seconds from 1970-01-01 00:00.
	Wall int64
	// Offset is the zone in seconds east of UTC, if Zoned.
	Offset int32
	// Dated is false for a line with no stamp.
	Dated bool
	// Zoned is true if the stamp names its zone.
	Zoned bool
}

// Head is what a line says besides its rows. Neighbouring lines often share it.
type Head struct {
	// File is the path that grep or a collector gives for the line.
	File string
	// Origin is the host or pod that a wrapper names, as "host" or "host/program".
	Origin string
	// Process is the process id that a wrapper gives.
	Process string
	// Source names the writer of a header or a row with named members, as "cluster=c,host=a".
	Source string
	// Stamp is the end of the window. Only a row with named members has its Start.
	Stamp, Start Stamp
	// Stat is as printed in a text line, escapes included.
	Stat string
	// Unit is given by a declaration, and by a row with named members.
	Unit string
	// Task names the writer of one of Storm's lines, which say neither their kind nor their
	// window. It is empty for any other.
	Task string
}

// Line is a line that was read. It has Rows, a Report or a Declaration.
type Line struct {
	Head
	// SameHead is a hint that Head is that of the line before.
	SameHead bool
	// Labels are the names of the key's parts, which a text row does not give.
	Labels      []string
	Rows        []Row
	Report      *Report
	Declaration *Declaration
}

func (l *Line) isEmpty() bool { return len(l.Rows) == 0 && l.Report == nil && l.Declaration == nil }
