package statslog

import (
	"cmp"
	"context"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"time"
	"unicode/utf16"

	"github.com/statroll/statroll/internal/javanum"
	"github.com/statroll/statroll/internal/uptime"
	"github.com/statroll/statroll/statsset"
)

// StormOptions says which of Storm's data points a consumer gets, and how they
// are named. The zero value suits worker.log.metrics.
type StormOptions struct {
	// Cluster takes the sets declared with Cluster, as for nimbus.log.metrics.
	// Otherwise it takes all the others.
	Cluster bool
	// Expand makes a point of each key, named name.key, in place of one point
	// whose value is {key=value, …}.
	Expand bool
	// Separator goes between name and key in an expanded name. The default is ".".
	Separator string
	// NoSeparator puts nothing between them, whatever Separator is.
	NoSeparator bool
	// Allow and Deny are searched for in a point's name, after expansion and
	// before escaping. It must match one of Allow, if there are any, and none of
	// Deny.
	Allow, Deny []*regexp.Regexp
}

// StormFileOptions returns Storm's limits for a metrics log: it rolls at 2 MiB,
// and 9 backups are kept.
func StormFileOptions() FileOptions { return FileOptions{MaxSize: 2 << 20, Backups: 9} }

// StormConsumer returns a consumer for the manager's Subscribe that prints
// Storm's metrics lines to w. A counter gives its sum, a distribution its mean
// and a gauge its level, under the set's DisplayName if it has one.
//
// A set with the label "supervisor" prints supervisor lines, any other set
// declared with Cluster prints cluster lines, and the rest print task lines. The
// labels "host", "port", "task", "component" and "supervisor" fill a line's
// header, and the manager's Source fills what they leave. Other labels make the
// key, joined with ":". Open labels make the key as they print, and fill no header.
// Lines are grouped by header, the cluster's first.
//
// It leaves out sets declared with NoLines. A line does not say how long its
// window was, so it also leaves out the hours and days of a subscription without
// a period. It uses w as [Consumer] does, and is safe for concurrent use.
func StormConsumer(w io.Writer, opts StormOptions) func(context.Context, *statsset.Report) error {
	host, _ := os.Hostname()
	p := &stormPrinter{out: output{w: w}, opts: opts, host: cmp.Or(host, "localhost"), now: time.Now, uptime: uptime.At}
	return p.consume
}

type stormPrinter struct {
	out    output
	opts   StormOptions
	host   string // for a Source that names none
	now    func() time.Time
	uptime func(time.Time) time.Duration
}

// stormLine is a line's last two fields.
type stormLine struct {
	name  string
	value []byte
}

const stormNameWidth = 23

func (p *stormPrinter) consume(_ context.Context, r *statsset.Report) error {
	if hourOrDay(r) {
		return nil
	}
	batches := map[stormHeader][]stormLine{}
	r = p.opts.Select(r)
	for i := range r.Stats {
		if stat := &r.Stats[i]; !stat.Options.NoLines {
			p.gather(batches, stat, r.Source)
		}
	}
	headers := slices.SortedFunc(maps.Keys(batches), stormHeader.compare)
	return p.out.print(r, func() {
		now := p.now()
		prefix := now.In(r.End.Location()).AppendFormat(nil, "2006-01-02 15:04:05,000 ")
		prefix = appendLeft(prefix, strconv.FormatInt(p.uptime(now).Milliseconds(), 10), 8)
		prefix = strconv.AppendInt(append(prefix, ' '), r.End.Unix(), 10)
		for _, header := range headers {
			head := header.appendTo(prefix)
			for _, l := range batches[header] {
				line := appendLeft(append(p.out.buf, head...), l.name, stormNameWidth)
				p.out.endLine(append(append(line, '\t'), l.value...))
			}
		}
	})
}

// gather adds a stat's lines to the batches.
func (p *stormPrinter) gather(batches map[stormHeader][]stormLine, stat *statsset.Stat, source map[string]string) {
	set := newStormSet(stat, source, p.host)
	name := stormEscape(set.name, "")
	entries := map[stormHeader][]byte{}
	for row := range set.rows() {
		header, key := set.split(row.Key)
		// The mean of nothing is Storm's null, which is left out.
		null := stat.Kind == statsset.KindDistribution && row.Times() == 0
		switch {
		case len(key) > 0 && !p.opts.Expand:
			list := entries[header]
			if !null {
				list = appendStormValue(append(append(append(list, ", "...), key.escaped(",={}")...), '='), stat, row)
			}
			entries[header] = list
		case null:
		case len(key) > 0:
			expanded := name + stormEscape(p.opts.separator(), "") + key.escaped("")
			batches[header] = append(batches[header], stormLine{expanded, appendStormValue(nil, stat, row)})
		default:
			batches[header] = append(batches[header], stormLine{name, appendStormValue(nil, stat, row)})
		}
	}
	for header, list := range entries {
		list = list[min(len(list), len(", ")):]
		batches[header] = append(batches[header], stormLine{name, slices.Concat([]byte("{"), list, []byte("}"))})
	}
}

func appendStormValue(dst []byte, stat *statsset.Stat, row statsset.Row) []byte {
	switch {
	case stat.Kind == statsset.KindDistribution:
		return javanum.AppendDouble(dst, row.Avg())
	case stat.Kind == statsset.KindCounter:
		return appendCount(dst, row.Summary, stat.Options.Decimals)
	case row.Whole():
		return strconv.AppendInt(dst, row.Sum(), 10)
	}
	return javanum.AppendDouble(dst, row.Value())
}

func appendLeft(dst []byte, s string, width int) []byte {
	return appendPadding(append(dst, s...), s, width)
}

func appendRight(dst []byte, s string, width int) []byte {
	return append(appendPadding(dst, s, width), s...)
}

// appendPadding appends the spaces that s lacks. Java counts UTF-16 code units.
func appendPadding(dst []byte, s string, width int) []byte {
	for _, r := range s {
		width -= utf16.RuneLen(r)
	}
	for range width {
		dst = append(dst, ' ')
	}
	return dst
}
