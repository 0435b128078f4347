package statshttp

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"

	"github.com/statroll/statroll/internal/rowjson"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// usualLimit is the size of body that nginx, among others, takes by default.
const usualLimit = 1 << 20

// encode makes the body of the first part, which it halves until the receiver would take it.
func (d *delivery) encode() {
	for {
		d.body = d.f.identified(d.parts[0], len(d.parts) > 1)
		if limit := d.f.limit.Load(); limit == 0 || int64(len(d.body)) <= limit || !d.halve() {
			return
		}
	}
}

// identified returns a part's body with its identity: the same whenever it is sent again,
// and another for any other run or subscription, even if the figures are equal.
func (f *forwarder) identified(r *statsset.Report, more bool) []byte {
	sent := *r
	sent.Stats = slices.Clone(r.Stats)
	for i := range sent.Stats {
		stat := &sent.Stats[i]
		stat.Options.MaxKeys, stat.Options.HotKeys, stat.Options.IdleAfter = 0, 0, 0 // of no use to a receiver
		if stat.Keys = nil; stat.Options.NoTotal {
			stat.Total = statsitem.Summary{}
		}
	}
	b := bytes.TrimSuffix(sent.AppendJSON(nil, f.opts.Histograms), []byte{'}'})
	b = rowjson.AppendString(append(b, `,"consumer":`...), f.opts.Name)
	id := sha256.New()
	fmt.Fprintf(id, "%q%q", r.Origin, r.Subscription)
	id.Write(b)
	b = rowjson.AppendString(append(b, `,"run":`...), r.Origin)
	if b = fmt.Appendf(b, `,"id":"%x"`, id.Sum(nil)[:16]); more {
		b = append(b, `,"more":true`...)
	}
	return append(b, "}\n"...)
}

// shrink reports whether a status says that the body was too large, and the part could be halved.
// A server in Go that limits what it reads tends to answer 400.
func (d *delivery) shrink(status int) bool {
	size := int64(len(d.body))
	tooLarge := status == http.StatusRequestEntityTooLarge || status == http.StatusBadRequest && size > usualLimit
	if !tooLarge || !d.halve() {
		return false
	}
	if size > usualLimit {
		d.f.limit.Store(usualLimit)
	} else {
		d.f.limit.Store(size * 3 / 4)
	}
	d.body = nil
	return true
}

// halve replaces the first part with two, unless it has only one row. Of a stat that is in
// both, the first has the total and the second one of zeros, so that totals still add up.
func (d *delivery) halve() bool {
	whole := d.parts[0]
	size := func(stat statsset.Stat) int { return max(len(stat.Rows), 1) }
	rows := 0
	for _, stat := range whole.Stats {
		rows += size(stat)
	}
	if rows < 2 {
		return false
	}
	at, left := 0, rows/2
	for ; left >= size(whole.Stats[at]); at++ {
		left -= size(whole.Stats[at])
	}
	first, second := *whole, *whole
	first.Stats, second.Stats = slices.Clone(whole.Stats[:at]), slices.Clone(whole.Stats[at:])
	if left > 0 {
		head, tail := whole.Stats[at], &second.Stats[0]
		head.Rows, tail.Rows, tail.Total = head.Rows[:left], head.Rows[left:], statsitem.Summary{}
		first.Stats = append(first.Stats, head)
	}
	d.parts = slices.Replace(d.parts, 0, 1, &first, &second)
	return true
}

// joinParts returns one report of what the parts have.
func joinParts(parts []*statsset.Report) *statsset.Report {
	joined := *parts[0]
	joined.Stats = nil
	for _, part := range parts {
		for _, stat := range part.Stats {
			if last := len(joined.Stats) - 1; last >= 0 && joined.Stats[last].Name == stat.Name {
				joined.Stats[last].Rows = slices.Concat(joined.Stats[last].Rows, stat.Rows)
			} else {
				joined.Stats = append(joined.Stats, stat)
			}
		}
	}
	return &joined
}
