package javanum

import (
	"bytes"
	"math"
	"strconv"
)

// AppendDecimal appends units/10^decimals exactly, with all those decimals, as
// Java's BigDecimal.toPlainString does.
func AppendDecimal(dst []byte, units int64, decimals int) []byte {
	if decimals == 0 {
		return AppendInt(dst, units)
	}
	size := uint64(units)
	if units < 0 {
		dst, size = append(dst, '-'), -size
	}
	var buf [20]byte
	digits := strconv.AppendUint(buf[:0], size, 10)
	whole := max(len(digits)-decimals, 0)
	if whole == 0 {
		dst = append(dst, '0')
	}
	dst = append(append(dst, digits[:whole]...), '.')
	for range decimals - len(digits) {
		dst = append(dst, '0')
	}
	return append(dst, digits[whole:]...)
}

// AppendSignificant is AppendFixed2, except that a figure under 1 gets the
// decimals that three significant digits need: 0.004, 0.0123, 0.25.
func AppendSignificant(dst []byte, v float64) []byte {
	size := math.Abs(v)
	if !(size > 0 && size < 1) {
		return AppendFixed2(dst, v)
	}
	var buf [32]byte
	shortest, exponent, _ := bytes.Cut(strconv.AppendFloat(buf[:0], size, 'e', -1, 64), []byte("e-"))
	var units int64
	for _, i := range [...]int{0, 2, 3, 4} { // four digits, around the point
		if units *= 10; i < len(shortest) {
			units += int64(shortest[i] - '0')
		}
	}
	zeros, _ := strconv.Atoi(string(exponent))
	units, decimals := (units+5)/10, zeros+2
	for units%10 == 0 && decimals > 2 {
		units, decimals = units/10, decimals-1
	}
	if v < 0 {
		units = -units
	}
	return AppendDecimal(dst, units, decimals)
}
