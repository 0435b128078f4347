package logline

import (
	"bytes"
	"strconv"
	"time"
)

// stampPattern is the least that a stamp has; 0 stands for any digit.
const stampPattern = "0000-00-00 00:00:00"

func isStamp(b []byte) bool {
	if len(b) < len(stampPattern) {
		return false
	}
	for i := len(stampPattern) - 1; i >= 0; i-- {
		switch c, want := b[i], stampPattern[i]; {
		case want == '0' && isDigit(c), want != '0' && c == want, want == ' ' && c == 'T', want == '-' && c == '/':
		default:
			return false
		}
	}
	return true
}

// firstStamp returns where the first stamp in text begins, or -1.
func firstStamp(text []byte) int {
	const firstColon = len("0000-00-00 00")
	for from := firstColon; from < len(text); from++ {
		i := bytes.IndexByte(text[from:], ':')
		if i < 0 {
			break
		}
		if from += i; isStamp(text[from-firstColon:]) {
			return from - firstColon
		}
	}
	return -1
}

func hasStamp(text []byte) bool { return firstStamp(text) >= 0 }

// lastStamp returns the last stamp in text and where it begins, or -1. One that
// names no real time is not Dated.
func lastStamp(text []byte) (int, Stamp) {
	last := -1
	for from := 0; ; from = last + 1 {
		i := firstStamp(text[from:])
		if i < 0 {
			break
		}
		last = from + i
	}
	if last < 0 {
		return -1, Stamp{}
	}
	return last, readStamp(text[last:])
}

// readStamp reads the stamp with which b begins.
func readStamp(b []byte) Stamp {
	two := func(i int) int { return int(twoDigits(b[i:])) }
	year, month, day := two(0)*100+two(2), time.Month(two(5)), two(8)
	t := time.Date(year, month, day, two(11), two(14), two(17), 0, time.UTC)
	if t.Month() != month || t.Day() != day || two(11) > 23 || two(14) > 59 || two(17) > 59 {
		return Stamp{}
	}
	stamp := Stamp{Wall: t.Unix(), Dated: true}

	b = b[len(stampPattern):]
	if len(b) > 0 && (b[0] == '.' || b[0] == ',') {
		b = bytes.TrimLeft(b[1:], "0123456789")
	}
	switch {
	case len(b) > 0 && b[0] == 'Z':
		stamp.Zoned = true
	case len(b) >= 5 && (b[0] == '+' || b[0] == '-') && isDigit(b[1]) && isDigit(b[2]):
		if minutes, _ := cut(b[3:], ":"); len(minutes) >= 2 && isDigit(minutes[0]) && isDigit(minutes[1]) {
			stamp.Zoned, stamp.Offset = true, int32(two(1)*3600)+int32(twoDigits(minutes)*60)
		}
		if b[0] == '-' {
			stamp.Offset = -stamp.Offset
		}
	}
	return stamp
}

// StampOf returns the stamp that a time has in its zone.
func StampOf(t time.Time) Stamp {
	_, offset := t.Zone()
	return Stamp{Wall: t.Unix() + int64(offset), Offset: int32(offset), Dated: true, Zoned: true}
}

// Instant returns the Unix time of a stamp that is Zoned.
func (s Stamp) Instant() int64 { return s.Wall - int64(s.Offset) }

// lastTime remembers a record's time, which the next is likely to share.
type lastTime struct {
	text  string
	stamp Stamp
}

func (l *lastTime) of(text string) Stamp {
	if text == "" {
		return Stamp{}
	}
	if text != l.text {
		l.text, l.stamp = text, wrapperStamp(text)
	}
	return l.stamp
}

// wrapperStamp reads a time as collectors write it, and is not Dated for other text.
func wrapperStamp(text string) Stamp {
	if isStamp([]byte(text)) {
		return readStamp([]byte(text))
	}
	if n, err := strconv.ParseFloat(text, 64); err == nil && n >= 1e9 && n < 1e19 {
		for n >= 1e11 { // Milliseconds, microseconds or nanoseconds.
			n /= 1000
		}
		return Stamp{Wall: int64(n), Dated: true, Zoned: true}
	}
	if t, err := time.Parse("Jan 2, 2006 @ 15:04:05", text); err == nil { // Kibana
		return Stamp{Wall: t.Unix(), Dated: true}
	}
	if t, err := time.Parse(time.Stamp, text); err == nil {
		// Syslog gives no year, so the date is the latest such. Zones differ by up to a day.
		limit := time.Now().AddDate(0, 0, 2)
		if t = t.AddDate(limit.Year(), 0, 0); t.After(limit) {
			t = t.AddDate(-1, 0, 0)
		}
		return Stamp{Wall: t.Unix(), Dated: true}
	}
	return Stamp{}
}
