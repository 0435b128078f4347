package statslog

import (
	"cmp"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/statsset"
)

// Select returns the part of r that the options take, so that any consumer can
// be filtered as Storm's are. A stat with no point left is left out, and Total
// still covers all of a stat's keys. It does not change r.
func (o StormOptions) Select(r *statsset.Report) *statsset.Report {
	selected := *r
	selected.Stats = nil
	for _, stat := range r.Stats {
		if stat.Options.Cluster == o.Cluster && o.narrow(&stat, r.Source) && hasPoints(&stat) {
			selected.Stats = append(selected.Stats, stat)
		}
	}
	return &selected
}

// narrow drops the keys whose points do not pass, or returns false if none can.
func (o StormOptions) narrow(stat *statsset.Stat, source map[string]string) bool {
	set := newStormSet(stat, source, "")
	if !o.Expand || len(o.Allow)+len(o.Deny) == 0 {
		return o.passes(set.name)
	}
	var keys []string
	for row := range set.rows() {
		name := set.name
		if _, key := set.split(row.Key); len(key) > 0 {
			name += o.separator() + key.join(func(label statsset.Label) string { return label.Value })
		}
		if o.passes(name) {
			keys = append(keys, row.Key)
		}
	}
	stat.Keys = slices.Values(keys)
	stat.Rows = slices.DeleteFunc(slices.Clone(stat.Rows), func(row statsset.Row) bool {
		_, kept := slices.BinarySearch(keys, row.Key)
		return !kept
	})
	return len(keys) > 0
}

func hasPoints(stat *statsset.Stat) bool {
	for range (stormSet{stat: stat}).rows() {
		return true
	}
	return false
}

func (o StormOptions) passes(name string) bool {
	matches := func(re *regexp.Regexp) bool { return re.MatchString(name) }
	return (len(o.Allow) == 0 || slices.ContainsFunc(o.Allow, matches)) && !slices.ContainsFunc(o.Deny, matches)
}

func (o StormOptions) separator() string {
	if o.NoSeparator {
		return ""
	}
	return cmp.Or(o.Separator, ".")
}

// stormShape is a kind of line, in the order of printing.
type stormShape int

const (
	clusterLine stormShape = iota
	supervisorLine
	taskLine
)

// stormHeader says whose points a line has.
type stormHeader struct {
	shape                                   stormShape
	host, port, task, component, supervisor string
}

// field returns the field that a label fills, or nil if this shape has none.
func (h *stormHeader) field(label string) *string {
	switch {
	case h.shape != clusterLine && label == "host":
		return &h.host
	case h.shape == supervisorLine && label == "supervisor":
		return &h.supervisor
	case h.shape != taskLine:
		return nil
	case label == "port":
		return &h.port
	case label == "task":
		return &h.task
	case label == "component":
		return &h.component
	}
	return nil
}

func (h stormHeader) compare(other stormHeader) int {
	numbers := func(a, b string) int {
		x, _ := strconv.Atoi(a)
		y, _ := strconv.Atoi(b)
		return cmp.Or(cmp.Compare(x, y), strings.Compare(a, b))
	}
	return cmp.Or(cmp.Compare(h.shape, other.shape), strings.Compare(h.host, other.host),
		strings.Compare(h.supervisor, other.supervisor), numbers(h.port, other.port),
		numbers(h.task, other.task), strings.Compare(h.component, other.component))
}

// appendTo appends the second and third fields, with a tab on either side.
func (h stormHeader) appendTo(dst []byte) []byte {
	if h.shape == clusterLine {
		h.host, h.supervisor = "<cluster>", "<cluster>"
	}
	dst = appendRight(append(dst, '\t'), stormEscape(h.host, ""), 15)
	if h.shape == taskLine {
		dst = appendLeft(append(dst, ':'), stormEscape(h.port, ":"), 4)
		dst = appendRight(append(dst, '\t'), stormEscape(h.task, ":"), 3)
		dst = appendLeft(append(dst, ':'), stormEscape(h.component, ""), 11)
	} else {
		dst = appendRight(append(dst, '\t'), stormEscape(h.supervisor, ""), 40)
	}
	return append(dst, '\t')
}

// stormSet is a stat as Storm would see it.
type stormSet struct {
	stat   *statsset.Stat
	name   string
	header stormHeader // before the labels fill it
}

func newStormSet(stat *statsset.Stat, source map[string]string, host string) stormSet {
	// Storm gives a process's own metrics this task and component.
	header := stormHeader{shape: taskLine, host: host, port: "0", task: "-1", component: "__system"}
	switch opts := stat.Options; {
	case slices.Contains(opts.Labels, "supervisor"), opts.Cluster && source["supervisor"] != "":
		header = stormHeader{shape: supervisorLine, host: host}
	case opts.Cluster:
		header = stormHeader{shape: clusterLine}
	}
	for label, value := range source {
		if field := header.field(label); field != nil {
			*field = value
		}
	}
	return stormSet{stat, cmp.Or(stat.Options.DisplayName, stat.Name), header}
}

// rows yields idle keys too, as Storm does. A gauge is never idle.
func (s stormSet) rows() iter.Seq[statsset.Row] {
	if s.stat.Kind == statsset.KindGauge {
		return slices.Values(s.stat.Rows)
	}
	return func(yield func(statsset.Row) bool) {
		none := true
		for row := range s.stat.AllRows() {
			if none = false; !yield(row) {
				return
			}
		}
		// Storm's plain count reads 0 from the moment that it is registered.
		if none && s.stat.Kind == statsset.KindCounter && len(s.stat.Options.Labels) == 0 {
			yield(statsset.Row{})
		}
	}
}

// split shares a printed key's labels between the header and the point's key. A folded label
// fills no header, so that its row cannot pass for the process's own figure.
func (s stormSet) split(printed string) (header stormHeader, key stormKey) {
	header = s.header
	labels, named := s.stat.Pairs(printed)
	switch {
	case !named:
		return header, stormKey{{Value: printed, Type: statsset.LabelFolded}}
	case s.stat.Options.OpenLabels && printed != "": // values alone would not tell the keys apart
		return header, stormKey{{Value: printed}}
	}
	for _, label := range labels {
		if field := header.field(label.Name); field != nil && label.Type != statsset.LabelFolded {
			*field = label.Value
		} else {
			key = append(key, label)
		}
	}
	if header == s.header && len(key) == 1 && key[0].Type == statsset.LabelFolded { // as the overflow row prints
		return header, labels
	}
	return header, key
}

// stormKey is a key within a point's map. It is empty for a point that has a plain value.
type stormKey []statsset.Label

func (k stormKey) join(text func(statsset.Label) string) string {
	parts := make([]string, len(k))
	for i, label := range k {
		parts[i] = text(label)
	}
	return strings.Join(parts, ":")
}

// escaped returns the key as it prints among the given punctuation. Distinct
// keys print distinctly.
func (k stormKey) escaped(punctuation string) string {
	if len(k) > 1 {
		punctuation += ":"
	}
	return k.join(func(label statsset.Label) string {
		if label.Value == statsset.OverflowKey && label.Type != statsset.LabelFolded {
			return stormEscape(label.Value, "(")
		}
		return stormEscape(label.Value, punctuation)
	})
}

// stormEscape leaves nothing that could end a field or pass for its padding.
func stormEscape(s, punctuation string) string {
	return string(keytext.AppendEscaped(nil, s, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || strings.ContainsRune(punctuation, r)
	}))
}
