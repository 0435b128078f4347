package toprows

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/statsset"
)

const (
	// minFoldedRows is the bound on a stat's folded rows, unless a tenth of MaxKeys is more.
	minFoldedRows = 1000
	// maxOpenLabels is how many names of open labels can be kept. All others fold into otherLabels.
	maxOpenLabels = 24
	otherLabels   = "other_labels"
	// busyShare is how much of what is folded makes a value of a folded label keep its name.
	busyShare = 0.01
)

func maxFoldedRows(opts *statsset.Options) int { return max(minFoldedRows, opts.MaxKeys/10) }

// rule says which folded row a key goes to. The label with the most values is folded, and
// then the next for as long as the rows would pass their bound. If that takes several
// labels, a busy value of one of them is kept all the same.
//
// It is not safe for concurrent use.
type rule struct {
	opts   *statsset.Options
	names  map[string]bool // of the open labels that can be kept
	folded []string        // names, that with the most values first
	busy   []label         // the busiest first

	labels []label // scratch
	text   []byte  // scratch
}

// label is a part of a key, as it prints.
type label struct{ name, value string }

// newRule returns the rule for a stat that has these rows. Weights, which may be nil, says how
// much of each row is to be folded. The labels that an earlier rule folded stay folded
// unless others clearly have more values, so that series do not come and go.
func newRule(opts *statsset.Options, rows []statsset.Row, weights []float64, earlier []string) *rule {
	r := &rule{opts: opts}
	if opts.OpenLabels {
		r.chooseNames(rows)
	}
	bound := maxFoldedRows(opts)
	for _, name := range r.widestFirst(rows, earlier) {
		limit := bound
		if slices.Contains(earlier, name) {
			limit -= bound / 4
		}
		if len(r.folded) > 0 && r.fits(rows, limit) {
			break
		}
		r.folded = append(r.folded, name)
	}
	if len(r.folded) > 1 {
		r.busy = r.busyValues(rows, weights)
		for len(r.busy) > 0 && !r.fits(rows, bound) {
			r.busy = r.busy[:len(r.busy)/2]
		}
	}
	return r
}

// split returns a key's labels, which last until the next call. The overflow row has none.
func (r *rule) split(key string) []label {
	r.labels = r.labels[:0]
	switch {
	case key == keytext.Overflow:
	case r.opts.OpenLabels:
		for key != "" {
			var pair string
			pair, key, _ = strings.Cut(key, ",")
			name, value, _ := strings.Cut(pair, "=")
			r.labels = append(r.labels, label{name, value})
		}
	default:
		for i, name := range r.opts.Labels {
			value := key
			if i+1 < len(r.opts.Labels) {
				value, key, _ = strings.Cut(key, string(keytext.Separator))
			}
			r.labels = append(r.labels, label{name, value})
		}
	}
	return r.labels
}

// chooseNames picks the open labels that most rows have.
func (r *rule) chooseNames(rows []statsset.Row) {
	uses := map[string]int{}
	for i := range rows {
		for _, l := range r.split(rows[i].Key) {
			uses[l.name]++
		}
	}
	delete(uses, otherLabels)
	r.names = map[string]bool{}
	for _, name := range largestFirst(uses, strings.Compare)[:min(len(uses), maxOpenLabels)] {
		r.names[name] = true
	}
}

func largestFirst[K comparable, V cmp.Ordered](sizes map[K]V, tie func(a, b K) int) []K {
	return slices.SortedFunc(maps.Keys(sizes), func(a, b K) int { return cmp.Or(cmp.Compare(sizes[b], sizes[a]), tie(a, b)) })
}

// widestFirst returns the labels in the order in which they fold. Sums by a label that the
// set has folded itself are lost already, so it comes before any other.
func (r *rule) widestFirst(rows []statsset.Row, earlier []string) []string {
	// A label with more values than the bound must fold, however many more.
	enough := maxFoldedRows(r.opts) + 1
	values := map[string]map[string]bool{}
	for i := range rows {
		for _, l := range r.split(rows[i].Key) {
			seen := values[l.name]
			if seen == nil && (r.names == nil || r.names[l.name]) {
				seen = map[string]bool{}
				values[l.name] = seen
			}
			if seen != nil && (len(seen) < enough || l.value == keytext.Overflow) {
				seen[l.value] = true
			}
		}
	}
	widths := map[string]int{}
	for name, seen := range values {
		if widths[name] = 2 * len(seen); slices.Contains(earlier, name) && len(seen) < enough {
			widths[name] = min(3*len(seen), 2*enough-1)
		}
		if seen[keytext.Overflow] {
			widths[name] += 4 * enough
		}
	}
	return largestFirst(widths, func(a, b string) int {
		return cmp.Or(cmp.Compare(slices.Index(r.opts.Labels, a), slices.Index(r.opts.Labels, b)), strings.Compare(a, b))
	})
}

// fits reports whether the rows fold into at most limit.
func (r *rule) fits(rows []statsset.Row, limit int) bool {
	seen := map[string]bool{}
	for i := range rows {
		if key := r.fold(rows[i].Key, r.busy); !seen[string(key)] {
			if seen[string(key)] = true; len(seen) > limit {
				return false
			}
		}
	}
	return true
}

func (r *rule) busyValues(rows []statsset.Row, weights []float64) []label {
	var total float64
	sums := map[label]float64{}
	for i, weight := range weights {
		if total += weight; weight == 0 {
			continue
		}
		for _, l := range r.split(rows[i].Key) {
			if l.value != keytext.Overflow && slices.Contains(r.folded, l.name) {
				sums[l] += weight
			}
		}
	}
	maps.DeleteFunc(sums, func(_ label, sum float64) bool { return sum < busyShare*total })
	return largestFirst(sums, func(a, b label) int {
		return cmp.Or(strings.Compare(a.name, b.name), strings.Compare(a.value, b.value))
	})
}

// fold returns the key of the row that a key goes to, which keeps the first of the busy
// values that it has. The text lasts until the next call.
func (r *rule) fold(key string, busy []label) []byte {
	labels := r.split(key)
	var spared label
	if i := slices.IndexFunc(busy, func(l label) bool { return slices.Contains(labels, l) }); i >= 0 {
		spared = busy[i]
	}
	if r.opts.OpenLabels {
		if labels = slices.DeleteFunc(labels, func(l label) bool { return !r.names[l.name] }); len(labels) < len(r.labels) {
			labels = withFolded(labels, otherLabels)
		}
	}
	kept := 0
	for i, l := range labels {
		if l != spared && slices.Contains(r.folded, l.name) {
			labels[i].value = keytext.Overflow
		} else if l.value != keytext.Overflow {
			kept++
		}
	}
	if kept == 0 {
		r.text = append(r.text[:0], keytext.Overflow...)
		return r.text
	}
	if kept == len(labels) { // the key lacks the open labels that fold, and its row must not pass for it
		labels = withFolded(labels, otherLabels)
	}
	r.text = r.text[:0]
	for _, l := range labels {
		if r.opts.OpenLabels {
			r.text = append(append(append(append(r.text, l.name...), '='), l.value...), ',')
		} else {
			r.text = append(append(r.text, l.value...), keytext.Separator)
		}
	}
	return r.text[:len(r.text)-1]
}

// withFolded adds a folded open label in its place.
func withFolded(labels []label, name string) []label {
	at, _ := slices.BinarySearchFunc(labels, name, func(l label, name string) int { return strings.Compare(keytext.Unescape(l.name), name) })
	return slices.Insert(labels, at, label{name, keytext.Overflow})
}
