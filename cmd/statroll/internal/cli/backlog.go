package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/internal/keytext"
)

func (a *app) backlog() *cobra.Command {
	o := &options{stats: []string{catalog.Puts, catalog.Gets}, whole: catalog.Puts}
	cmd := command("backlog", "Find the groups that consume more slowly than their topic is produced",
		`Set what each group read beside what was written to its topic, and rank by the
shortfall: the growth of its backlog in the selected time.

Sources are summed, so give a broker's replicas too if groups read from them. A
group that filters by tag reads less without falling behind, and one that
broadcasts reads more.`,
		`  statroll backlog logs/
  statroll backlog --since 30m --topic orders logs/`)
	o.keyFlags(cmd)
	o.limitFlag(cmd, 20, "rows")
	return a.question(cmd, o, (*session).backlog)
}

func (s *session) backlog() error {
	for _, name := range s.stats {
		if s.Stat(name) == nil {
			return s.noStat(name)
		}
	}
	type flow struct {
		topic, group       string
		produced, consumed sum
	}
	gets, filter := s.Stat(catalog.Gets), s.filter()
	// All the log's groups, since one that reads nothing may print nothing.
	var flows []*flow
	byKey := make(map[string]*flow)
	for _, key := range gets.Keys() {
		topic, hasTopic := gets.Label(key, "topic")
		group, _ := gets.Label(key, "group")
		if hasTopic && filter.Selects(gets, key) {
			byKey[key] = &flow{topic: topic, group: group}
			flows = append(flows, byKey[key])
		}
	}
	if len(flows) == 0 {
		return s.noKey([]*logindex.Stat{gets})
	}

	produced := make(map[string]sum)
	ans := &answer{heading: s.heading("Messages produced and consumed", logindex.Keyed), caveats: s.gapCaveats(logindex.Keyed)}
	overflow := false
	err := s.each(func(r *logindex.Record) {
		if r.Series.Key == keytext.Overflow {
			overflow = overflow || r.Sum != 0
		} else if r.Series.Stat != gets {
			// An @ in a topic is escaped only where the key has several labels.
			topic := keytext.Unescape(r.Series.Key)
			total := produced[topic]
			total.add(r.Sum)
			produced[topic] = total
		} else if f := byKey[r.Series.Key]; f != nil {
			f.consumed.add(r.Sum)
		}
	})
	if err != nil {
		return err
	}
	if overflow {
		ans.caveats = append(ans.caveats, "Some counts are under "+keytext.Overflow+", which names no topic or group, and are left out.")
	}
	for _, f := range flows {
		f.produced = produced[keytext.Unescape(f.topic)]
	}
	slices.SortFunc(flows, func(a, b *flow) int {
		return cmp.Or(b.produced.minus(b.consumed).compare(a.produced.minus(a.consumed)),
			strings.Compare(a.topic, b.topic), strings.Compare(a.group, b.group))
	})

	ans.columns = []render.Column{
		textColumn("group"), textColumn("topic"), numberColumn("produced", "PRODUCED"), numberColumn("consumed", "CONSUMED"),
		numberColumn("ratio", "KEPT UP"), numberColumn("shortfall", "SHORTFALL"), numberColumn("shortfall_tps", "PER SECOND"),
	}
	seconds := s.CoveredByAny(logindex.Keyed).Seconds(s.span)
	for _, f := range limited(s.options, ans, flows) {
		short := f.produced.minus(f.consumed)
		ans.add(render.Key(f.group), render.Key(f.topic), f.produced.cell(), f.consumed.cell(),
			render.Percent(f.consumed.float()/f.produced.float()), short.cell(), render.Float(short.perSecond(seconds)))
	}
	return s.print(ans)
}
