package logline

import (
	"bytes"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// maxSeconds is more than any real span, and keeps time arithmetic in range.
const maxSeconds = 100 * 366 * 86400

func isDigit(c byte) bool { return c-'0' <= 9 }

// digits reads up to 13 digits, and returns -1 for none. A hundred times the
// result is still exact as a float64.
func digits(b []byte) (n int64, rest []byte) {
	i := 0
	for ; i < len(b) && i < 13 && isDigit(b[i]); i++ {
		n = n*10 + int64(b[i]-'0')
	}
	if i == 0 {
		return -1, b
	}
	return n, b[i:]
}

// hundredths reads a number with two decimals, and returns -1 for none.
func hundredths(b []byte) (n int64, rest []byte) {
	n, b = digits(b)
	if n < 0 || len(b) < 3 || !isHundredths(b) {
		return -1, b
	}
	return n*100 + twoDigits(b[1:]), b[3:]
}

func isHundredths(b []byte) bool {
	return (b[0] == '.' || b[0] == ',') && isDigit(b[1]) && isDigit(b[2])
}

func twoDigits(b []byte) int64 { return int64(b[0]-'0')*10 + int64(b[1]-'0') }

func parseWhole(b []byte) (int64, bool) {
	if n, rest := digits(b); n >= 0 && len(rest) == 0 {
		return n, true
	}
	n, err := strconv.ParseInt(string(b), 10, 64)
	return n, err == nil
}

func (f *Figures) setWhole(dst *int64, has Field, b []byte) bool {
	n, ok := parseWhole(b)
	*dst, f.Has = n, f.Has|has
	return ok
}

// decimalSum matches a sum with a fraction. The bounds keep big.Rat's work small.
var decimalSum = regexp.MustCompile(`^-?\d{1,19}(\.\d{1,24})?([eE][-+]?\d\d?)?$`)

// setSum reads a counter's sum exactly, to the nine decimals that one may have.
func (f *Figures) setSum(b []byte) bool {
	if f.setWhole(&f.Sum, HasSum, b) {
		return true
	}
	if !decimalSum.Match(b) {
		return false
	}
	exact, _ := new(big.Rat).SetString(string(b))
	whole, fraction, _ := strings.Cut(exact.FloatString(9), ".")
	if f.Nanos, _ = strconv.ParseInt(fraction, 10, 64); f.Nanos != 0 {
		f.Nanos, f.Has = f.Nanos*int64(exact.Sign()), f.Has|HasNanos
	}
	return f.setWhole(&f.Sum, HasSum, []byte(whole))
}

// setDecimal reads a number with a decimal point or comma, in plain or Java's
// scientific form. NaN and infinity are valid, and leave the figure missing.
func (f *Figures) setDecimal(dst *float64, has Field, b []byte) bool {
	if n, rest := hundredths(b); n >= 0 && len(rest) == 0 {
		*dst, f.Has = float64(n)/100, f.Has|has
		return true
	}
	switch string(bytes.TrimLeft(b, "+-")) {
	case "NaN", "Infinity", "Inf":
		return true
	}
	if len(bytes.Trim(b, "0123456789.,eE+-")) > 0 {
		return false
	}
	if whole, fraction, comma := bytes.Cut(b, []byte(",")); comma {
		// Only a figure under 1 has three decimals: any other such comma separates thousands.
		if len(fraction) == 3 && string(bytes.TrimPrefix(whole, []byte("-"))) != "0" {
			return false
		}
		b = bytes.Join([][]byte{whole, fraction}, []byte("."))
	}
	v, err := strconv.ParseFloat(string(b), 64)
	if err != nil || math.IsInf(v, 0) {
		return false
	}
	*dst, f.Has = v, f.Has|has
	return true
}

// setLevel reads a gauge's value, and keeps all 64 bits of a whole one.
func (f *Figures) setLevel(b []byte) bool {
	if n, ok := parseWhole(b); ok {
		f.Sum, f.Value, f.Has = n, float64(n), f.Has|HasValue|HasWhole
		return true
	}
	return f.setDecimal(&f.Value, HasValue, b) && f.Has&HasValue != 0
}
