package statsprom

import (
	"io"
	"strconv"
	"strings"
)

const textBufferSize = 8 << 10

// textWriter writes families in Prometheus's text format, each line byte for byte as
// client_golang does. Our names never need quoting.
type textWriter struct {
	w   io.Writer
	buf []byte
	err error // the first; nothing is written after it

	name string // of the latest family
}

func newTextWriter(w io.Writer) *textWriter {
	return &textWriter{w: w, buf: make([]byte, 0, 2*textBufferSize)}
}

// Write adds text from client_golang's own encoder.
func (t *textWriter) Write(p []byte) (int, error) {
	t.buf = append(t.buf, p...)
	t.flushIfFull()
	return len(p), t.err
}

func (t *textWriter) flushIfFull() {
	if len(t.buf) >= textBufferSize {
		t.flush()
	}
}

func (t *textWriter) flush() {
	if t.err == nil && len(t.buf) > 0 {
		_, t.err = t.w.Write(t.buf)
	}
	t.buf = t.buf[:0]
}

var (
	helpEscaper  = strings.NewReplacer(`\`, `\\`, "\n", `\n`)
	valueEscaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, `"`, `\"`)
)

func (t *textWriter) family(f *family) {
	if f.name != t.name {
		t.name = f.name
		t.buf = append(t.buf, "# HELP "+f.name+" "+helpEscaper.Replace(f.help)+"\n"...)
		t.buf = append(t.buf, "# TYPE "+f.name+" "+strings.ToLower(f.kind.String())+"\n"...)
	}
	if f.kind == histogram {
		t.histograms(f)
		return
	}
	for _, s := range f.list.series {
		line := append(t.buf, f.name...)
		if s.end > s.start {
			line = append(f.list.appendLabels(line, s), '}')
		}
		t.buf = appendValue(line, f.value(int(s.row)))
		if t.flushIfFull(); t.err != nil {
			return
		}
	}
}

func (t *textWriter) histograms(f *family) {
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
			t.buf = appendValue(append(append(t.buf, bucket...), edge...), float64(counts[i]))
		}
		part := func(suffix string, v float64) {
			t.buf = appendValue(append(append(append(t.buf, f.name...), suffix...), labels...), v)
		}
		part("_sum", f.layout.unit.toBase(summary.Value()))
		part("_count", float64(counts[len(counts)-1]))
		if t.flushIfFull(); t.err != nil {
			return
		}
	}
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
