package statsprom

import (
	"bufio"
	"strconv"
	"strings"
)

var (
	helpEscaper  = strings.NewReplacer(`\`, `\\`, "\n", `\n`)
	valueEscaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, `"`, `\"`)
)

// writeText writes the family in Prometheus's text format, each line byte for byte as
// client_golang does. Our names never need quoting.
func (f *family) writeText(w *bufio.Writer, withHeader bool) error {
	var text []byte
	if withHeader {
		text = append(text, "# HELP "+f.name+" "+helpEscaper.Replace(f.help)+"\n"...)
		text = append(text, "# TYPE "+f.name+" "+strings.ToLower(f.kind.String())+"\n"...)
	}
	if f.kind == histogram {
		return f.writeHistograms(w, text)
	}
	for _, s := range f.list.series {
		if text = append(text, f.name...); s.end > s.start {
			text = append(f.list.appendLabels(text, s), '}')
		}
		// A write for each line would slow a large scrape by 3%.
		if text = appendValue(text, f.value(int(s.row))); len(text) >= 1<<10 {
			if _, err := w.Write(text); err != nil {
				return err
			}
			text = text[:0]
		}
	}
	_, err := w.Write(text)
	return err
}

// writeHistograms puts text before the first.
func (f *family) writeHistograms(w *bufio.Writer, text []byte) error {
	edges := make([]string, 0, len(f.layout.edges)+1)
	for _, edge := range f.layout.edges {
		edges = append(edges, `le="`+string(appendNumber(nil, edge))+`"}`)
	}
	edges = append(edges, `le="+Inf"}`)

	var labels, bucket []byte
	var counts []uint64
	for _, s := range f.list.series {
		labels, bucket = labels[:0], append(append(bucket[:0], f.name...), "_bucket"...)
		if s.end > s.start {
			labels = f.list.appendLabels(labels, s)
			bucket = append(append(bucket, labels...), ',')
			labels = append(labels, '}')
		} else {
			bucket = append(bucket, '{')
		}
		summary := f.summary(int(s.row))
		counts = f.layout.accumulate(counts, summary)
		for i, edge := range edges {
			text = appendValue(append(append(text, bucket...), edge...), float64(counts[i]))
		}
		part := func(suffix string, v float64) {
			text = appendValue(append(append(append(text, f.name...), suffix...), labels...), v)
		}
		part("_sum", f.layout.unit.toBase(summary.Value()))
		part("_count", float64(counts[len(counts)-1]))
		if _, err := w.Write(text); err != nil {
			return err
		}
		text = text[:0]
	}
	return nil
}

// appendLabels appends a series' labels, without the closing brace.
func (l *seriesList) appendLabels(dst []byte, s series) []byte {
	for i, lead := range l.shapes[s.shape].leads {
		value := l.values[int(s.start)+i]
		if !l.plain && needsEscape(value) {
			value = valueEscaper.Replace(value)
		}
		dst = append(append(dst, lead...), value...)
	}
	return append(dst, '"')
}

func needsEscape(value string) bool {
	return strings.IndexByte(value, '"') >= 0 || strings.IndexByte(value, '\\') >= 0 || strings.IndexByte(value, '\n') >= 0
}

// appendValue ends a line.
func appendValue(dst []byte, v float64) []byte {
	return append(appendNumber(append(dst, ' '), v), '\n')
}

func appendNumber(dst []byte, v float64) []byte {
	// Below a million the format has no exponent, and whole numbers are far quicker.
	if -1e6 < v && v < 1e6 && v == float64(int32(v)) {
		return strconv.AppendInt(dst, int64(v), 10)
	}
	return strconv.AppendFloat(dst, v, 'g', -1, 64)
}
