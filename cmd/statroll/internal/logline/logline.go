// Package logline reads one line of a stats log: RocketMQ's broker, store and
// client lines, statslog's text and JSON Lines, and any of them behind grep's
// prefixes.
package logline

// Lines of store.log and broker.log name no stat, so they are given one.
const (
	// StoreRates has a Rate row for each of RateKeys.
	StoreRates = "STORETPS"
	// PutLatency has a Counter row of puts for each of putbucket.All.
	PutLatency = "PAGECACHERT"
	// DailyTotals has one Counter row for a Day, with the key "put" or "get".
	DailyTotals = "YESTERDAY"
)

// RateKeys are the keys of StoreRates, in the order of the line.
var RateKeys = [...]string{"put_tps", "get_found_tps", "get_miss_tps", "get_transferred_tps"}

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

func (w Window) String() string {
	return [...]string{"minute", "period", "hour", "day"}[w]
}

// Seconds returns the usual length of the window, and 0 for Period.
func (w Window) Seconds() int64 {
	return [...]int64{60, 0, 3600, 86400}[w]
}

// Field is a set of the figures that a row has. A missing figure is not 0.
type Field uint16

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
)

// Figures are the numbers of one row. All are finite.
type Figures struct {
	Kind   Kind
	Window Window
	Has    Field

	Sum, Times          int64
	TPS, Avg            float64
	P50, P99, P999, Max float64
	Value               float64
	// Age is how many seconds before the stamp a gauge was set.
	Age float64
	// Span is how many seconds the writer ran in a window of unusual length.
	Span float64
	// Length is how many seconds a Period covers.
	Length int64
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
	// File is the path that grep put before the line.
	File string
	// Source names the writer of a JSON line, as "cluster=c,host=a".
	Source string
	Stamp  Stamp
	// Stat is as printed in a text line, escapes included.
	Stat string
	// Unit is given by JSON lines only.
	Unit string
}

// Line is a stat line that was read.
type Line struct {
	Head
	// SameHead is a hint that Head is that of the line before.
	SameHead bool
	// Labels are the names of the key's parts, which only JSON lines give.
	Labels []string
	Rows   []Row
}
