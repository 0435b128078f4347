// Package javanum prints and rounds numbers as Java does, so that lines match
// RocketMQ's and Storm's byte for byte.
//
// Digits are always the shortest that identify the double. Java before 19
// prints more for a few huge values, such as 1.9999999999999998E23 for 2e23.
package javanum

import (
	"bytes"
	"math"
	"strconv"
)

// fixedLimit bounds the fast path of AppendFixed2. Below it, a tie such as
// 2.675 has at most 15 digits, and no two such decimals share a double.
const fixedLimit = 1e12

// AppendFixed2 appends v as Java's %.2f prints it: the shortest decimal that
// identifies v, rounded half away from zero. So 1.005 gives 1.01, where Go
// prints 1.00, and -0.001 gives -0.00. It allocates only to grow dst.
func AppendFixed2(dst []byte, v float64) []byte {
	if math.Float64bits(v) >= math.Float64bits(fixedLimit) { // or negative, or not finite
		if name := nonFinite(v); name != "" {
			return append(dst, name...)
		} else if math.Signbit(v) {
			return AppendFixed2(append(dst, '-'), -v)
		}
		return appendLargeFixed2(dst, v)
	}
	// The product is off by far less than 1/16, so it decides all but a near tie.
	sixteenths := int64(v * 1600)
	cents := (sixteenths + 7) >> 4
	// The division yields the double nearest to the tie above cents. That
	// double's shortest decimal is the tie itself, and shortest decimals are
	// ordered as their doubles are, so the comparison is exact.
	if (sixteenths-7)&15 < 2 && v >= float64(2*cents+1)/200 {
		cents++
	}
	return appendCents(dst, uint64(cents))
}

// appendCents appends cents/100 with two decimals.
func appendCents(dst []byte, cents uint64) []byte {
	whole := cents / 100
	pair := pairs[cents-100*whole]
	if whole < 10 {
		return append(dst, '0'+byte(whole), '.', pair[0], pair[1])
	}
	return append(AppendInt(dst, int64(whole)), '.', pair[0], pair[1])
}

// AppendInt is [strconv.AppendInt] in base 10, and faster for up to eight digits.
func AppendInt(dst []byte, n int64) []byte {
	u := uint32(n)
	switch {
	case uint64(n) >= 1e8:
		return strconv.AppendInt(dst, n, 10)
	case u < 10:
		return append(dst, '0'+byte(u))
	case u < 100:
		return append(dst, pairs[u][0], pairs[u][1])
	case u < 1000:
		return append(dst, '0'+byte(u/100), pairs[u%100][0], pairs[u%100][1])
	case u >= 1e4:
		dst, u = AppendInt(dst, int64(u/1e4)), u%1e4
	}
	high, low := pairs[u/100], pairs[u%100]
	return append(dst, high[0], high[1], low[0], low[1])
}

var pairs = func() (digits [100][2]byte) {
	for n := range byte(len(digits)) {
		digits[n] = [2]byte{'0' + n/10, '0' + n%10}
	}
	return digits
}()

// appendLargeFixed2 rounds the shortest decimal of a finite v >= fixedLimit.
func appendLargeFixed2(dst []byte, v float64) []byte {
	start := len(dst)
	dst = strconv.AppendFloat(dst, v, 'f', -1, 64)
	point := bytes.IndexByte(dst[start:], '.')
	if point < 0 {
		return append(dst, ".00"...)
	}
	// Only a double below 2^52 has a fraction, so its thousandths fit.
	var mills uint64
	for i := range point + len(".000") {
		if i == point {
			continue
		}
		mills *= 10
		if start+i < len(dst) {
			mills += uint64(dst[start+i] - '0')
		}
	}
	return appendCents(dst[:start], (mills+5)/10)
}

// AppendDouble appends v as Java's Double.toString prints it: always with a
// fraction (100.0), and from 1e7 up and below 1e-3 with an exponent (1.0E7,
// 1.25E-4). It allocates only to grow dst.
func AppendDouble(dst []byte, v float64) []byte {
	if name := nonFinite(v); name != "" {
		return append(dst, name...)
	}
	if abs := math.Abs(v); abs == 0 || abs >= 1e-3 && abs < 1e7 {
		dst = strconv.AppendFloat(dst, v, 'f', -1, 64)
		if v == math.Trunc(v) {
			dst = append(dst, ".0"...)
		}
		return dst
	}
	var buf [32]byte
	text := strconv.AppendFloat(buf[:0], v, 'E', -1, 64)
	if bytes.IndexByte(text, '.') < 0 {
		// Java takes the nearest two digits: the least double is 4.9E-324.
		text = strconv.AppendFloat(buf[:0], v, 'E', 1, 64)
	}
	sign := bytes.IndexByte(text, 'E') + 1
	dst = append(dst, text[:sign]...)
	if text[sign] == '-' {
		dst = append(dst, '-')
	}
	return append(dst, bytes.TrimPrefix(text[sign+1:], []byte("0"))...)
}

// Double returns what AppendDouble appends.
func Double(v float64) string {
	var buf [32]byte
	return string(AppendDouble(buf[:0], v))
}

// Round2 rounds v to two decimals as rocketmq-exporter does: to the nearest by
// the exact binary value, ties to even. So 0.125 gives 0.12 and 2.675 gives
// 2.67. NaN and the infinities stay as they are.
func Round2(v float64) float64 {
	var buf [32]byte
	// ParseFloat accepts whatever AppendFloat prints.
	rounded, _ := strconv.ParseFloat(string(strconv.AppendFloat(buf[:0], v, 'f', 2, 64)), 64)
	return rounded
}

// nonFinite returns Java's name for NaN or an infinity, and "" for a number.
func nonFinite(v float64) string {
	switch {
	case math.Abs(v) <= math.MaxFloat64:
		return ""
	case v > 0:
		return "Infinity"
	case v < 0:
		return "-Infinity"
	}
	return "NaN"
}
