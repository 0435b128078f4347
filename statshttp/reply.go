package statshttp

import (
	"github.com/statroll/statroll/internal/grouping"
	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/rowjson"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

func windowOf(r *statsset.Report) rowjson.Window {
	return rowjson.Window{Name: r.Window.String(), Start: r.Start, Time: r.End, Seconds: r.Elapsed.Seconds(), Partial: r.Partial}
}

// windowFor marks a window as partial if it has fewer minutes than a query asked for.
func windowFor(q manager.Query, w rowjson.Window) rowjson.Window {
	w.Partial = w.Partial || w.Seconds < float64(60*q.Minutes-1)
	return w
}

// statReply describes a set.
type statReply struct {
	Stat       string   `json:"stat"`
	Kind       string   `json:"kind"`
	Unit       string   `json:"unit"`
	Help       string   `json:"help"`
	LabelNames []string `json:"label_names"`
	Keys       int      `json:"keys"`
	MaxKeys    int      `json:"max_keys"`

	HotKeys     int  `json:"hot_keys,omitempty"`
	KeepMinutes int  `json:"keep_minutes,omitempty"`
	Decimals    int  `json:"decimals,omitempty"`
	OpenLabels  bool `json:"open_labels,omitempty"`
	NoTotal     bool `json:"no_total,omitempty"`
	Minutes     *int `json:"minutes,omitempty"` // how many the set covered, in that window alone

	GroupRule    string        `json:"group_rule,omitempty"`
	FoldedLabels []foldedReply `json:"folded_labels,omitempty"`
}

type foldedReply struct {
	Name   string `json:"name"`
	Values int    `json:"values"`
}

// newStatReply describes a set, given its part of the answer to q.
func newStatReply(table *statsset.Table, stat *statsset.Stat, q manager.Query) statReply {
	opts := table.Options()
	reply := statReply{
		Stat: keytext.ValidUTF8(table.Name()), Kind: table.Kind().String(), Unit: opts.Unit, Help: opts.Help,
		LabelNames: validNames(opts.Labels), Keys: table.Len(), MaxKeys: opts.MaxKeys, HotKeys: len(table.HotKeys()),
		KeepMinutes: opts.KeepMinutes, Decimals: opts.Decimals, OpenLabels: opts.OpenLabels, NoTotal: opts.NoTotal,
	}
	if q.Minutes > 0 {
		reply.Minutes = &stat.Minutes
	}
	if table.Kind() == statsset.KindGauge {
		reply.GroupRule = grouping.Of(table.Name(), opts.Unit).String()
	}
	for _, label := range table.FoldedLabels() {
		reply.FoldedLabels = append(reply.FoldedLabels, foldedReply{keytext.ValidUTF8(label.Name), label.Values})
	}
	return reply
}

func validNames(labels []string) []string {
	names := make([]string, len(labels))
	for i, name := range labels {
		names[i] = keytext.ValidUTF8(name)
	}
	return names
}
