// Package grouping has the rule by which the levels of a gauge's keys make the level of a
// group. Amounts add up. The sum of two lags or two ratios is a figure that no key had, so
// those give the largest.
package grouping

import (
	"slices"
	"strings"
	"unicode"
)

// Rule is how levels combine.
type Rule uint8

// The rules.
const (
	Sum Rule = iota
	Max
)

// String returns "sum" or "max".
func (r Rule) String() string {
	if r == Max {
		return "max"
	}
	return "sum"
}

// Combine returns the level of two keys or groups together. A group starts from its first
// key's level and not from 0, since levels may be negative.
func (r Rule) Combine(a, b float64) float64 {
	if r == Max {
		return max(a, b)
	}
	return a + b
}

var (
	// maxUnits are the times and ratios, in UCUM and in words.
	maxUnits = strings.Fields(`ns us µs ms s min h d nanos micros millis secs nanoseconds microseconds milliseconds
		seconds minutes hours days % percent ratio cel celsius`)
	// maxNames end the name of a time or a ratio, as maxUnits do.
	maxNames = strings.Fields("time uptime timestamp age latency duration delay pct percentage fraction utilization utilisation")
	// A rate of these is a share of the calls, where any other is an amount per second.
	shares = strings.Fields("error failure success hit miss")
	// qualifiers may follow the word that says what a name measures.
	qualifiers = strings.Fields("max min avg mean median current last p50 p90 p95 p99 p999")
)

// Of returns a gauge's rule. Its unit decides, or the end of its name if it has none, as in
// replica_lag_seconds. OpenTelemetry's "1" is given to counts and ratios alike, so it is none.
func Of(name, unit string) Rule {
	if unit != "" && unit != "1" {
		return maxIf(slices.Contains(maxUnits, strings.ToLower(unit)))
	}
	last, before := lastWord(name)
	for slices.Contains(qualifiers, last) {
		last, before = lastWord(before)
	}
	previous, _ := lastWord(before)
	if last == "rate" {
		return maxIf(slices.Contains(shares, previous))
	}
	return maxIf(previous != "per" && (slices.Contains(maxNames, last) || len(last) > 1 && slices.Contains(maxUnits, last)))
}

func maxIf(worst bool) Rule {
	if worst {
		return Max
	}
	return Sum
}

// lastWord cuts the last word, in lower case, off a name such as LAG_TIME, cpu.time or uptimeSecs.
func lastWord(name string) (word, before string) {
	separates := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	runes := []rune(strings.TrimRightFunc(name, separates))
	start := max(len(runes)-1, 0)
	for start > 0 && !separates(runes[start-1]) && (!unicode.IsUpper(runes[start]) || !unicode.IsLower(runes[start-1])) {
		start--
	}
	return strings.ToLower(string(runes[start:])), string(runes[:start])
}
