package cli

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/cmd/statroll/internal/totals"
	"github.com/statroll/statroll/internal/keytext"
)

func (a *app) backlog() *cobra.Command {
	o := &options{stats: []string{catalog.Puts, catalog.Gets}, whole: catalog.Puts}
	cmd := command("backlog", "Find the groups that consume more slowly than their topic is produced",
		`Set what each group read beside what was written to its topic, and rank by the
shortfall: the growth of its backlog in the selected time.

Sources are summed unless --by source shows them apart, so give a broker's
replicas too if groups read from them. A minute in which either figure is
missing is left out. A group that filters by tag reads less without falling
behind, and one that broadcasts reads more.`,
		`  statroll backlog logs/
  statroll backlog --since 30m --topic orders --by source logs/`)
	o.keyFlags(cmd)
	var by string
	choice(cmd, &by, "by", byKey, "one row for each key, or for each on each source", byKey, bySource)
	o.limitFlag(cmd, 20, "rows")
	return a.question(cmd, o, func(s *session) error { return s.backlog(by == bySource) })
}

// flow is one group's reading of one topic, on one source or on all.
type flow struct {
	sourceKey
	topic, group       string
	produced, consumed totals.Sum
	// unknown is the seconds that are left out.
	unknown int64
}

// sourceKey is a key on one source, or on all together if that is nil.
type sourceKey struct {
	key    string
	source *logindex.Source
}

// flows is the reads and writes of the selected time.
type flows struct {
	*session
	apart bool
	gets  *logindex.Stat
	byID  map[sourceKey]*flow
	// readers and writers hold the lines behind each flow and each topic.
	readers, writers map[sourceKey][]member
}

func (s *session) backlog(apart bool) error {
	for _, name := range s.stats {
		if s.Stat(name) == nil {
			return s.noStat(name)
		}
	}
	fs := flows{session: s, apart: apart, gets: s.Stat(catalog.Gets)}
	if fs.find(); len(fs.byID) == 0 {
		return cmp.Or(s.Err(), s.noKey([]*logindex.Stat{fs.gets}))
	}
	if err := fs.add(); err != nil {
		return err
	}
	if slices.ContainsFunc(s.Sources, (*logindex.Source).Lossy) || len(s.tally.Overflowed) > 0 {
		s.byMinute(fs.leaveOutUnknown)
	}
	return s.print(fs.answer())
}

func (fs *flows) id(key string, source *logindex.Source) sourceKey {
	if !fs.apart {
		source = nil
	}
	return sourceKey{key, source}
}

// topicID undoes escapes, since an @ is escaped only where a key has several labels.
func (fs *flows) topicID(topic string, source *logindex.Source) sourceKey {
	return fs.id(keytext.Unescape(topic), source)
}

// find looks through all the log, since a group that reads nothing may print nothing.
func (fs *flows) find() {
	fs.byID, fs.readers, fs.writers = make(map[sourceKey]*flow), make(map[sourceKey][]member), make(map[sourceKey][]member)
	for _, m := range fs.members() {
		if key := m.series.Key; m.series.Stat != fs.gets && !m.series.IsOverflow() {
			id := fs.topicID(key, m.source)
			fs.writers[id] = append(fs.writers[id], m)
		} else if topic, ok := fs.gets.Label(key, "topic"); ok {
			id := fs.id(key, m.source)
			group, _ := fs.gets.Label(key, "group")
			fs.byID[id], fs.readers[id] = &flow{sourceKey: id, topic: topic, group: group}, append(fs.readers[id], m)
		}
	}
}

func (fs *flows) add() error {
	produced := make(map[sourceKey]totals.Sum)
	err := fs.each(func(r *logindex.Record) {
		if r.Series.Stat != fs.gets && !r.Series.IsOverflow() {
			id := fs.topicID(r.Series.Key, r.Source)
			total := produced[id]
			total.AddLine(&r.Figures)
			produced[id] = total
		} else if f := fs.byID[fs.id(r.Series.Key, r.Source)]; f != nil {
			f.consumed.AddLine(&r.Figures)
		}
	})
	for _, f := range fs.byID {
		f.produced = produced[fs.topicID(f.topic, f.source)]
	}
	return err
}

// leaveOutUnknown takes a minute out of each flow that lacks either of its figures.
func (fs *flows) leaveOutUnknown(m *logindex.Minutes) {
	if !fs.span.Has(m.End) {
		return
	}
	for id, f := range fs.byID {
		var unknown int64
		read := func(members []member) (total totals.Sum) {
			for _, one := range members {
				lines, seconds, known := m.Read(m.Track(one.source, one.series))
				if total.Add(lines.Sum); !known {
					unknown = max(unknown, seconds)
				}
			}
			return total
		}
		if produced, consumed := read(fs.writers[fs.topicID(f.topic, f.source)]), read(fs.readers[id]); unknown > 0 {
			f.produced, f.consumed, f.unknown = f.produced.Minus(produced), f.consumed.Minus(consumed), f.unknown+unknown
		}
	}
}

func (fs *flows) answer() *answer {
	ans := &answer{heading: fs.heading("Messages produced and consumed", logindex.Keyed), caveats: append(fs.gapCaveats(logindex.Keyed), fs.endedCaveats()...)}
	name := func(f *flow) string {
		if f.source == nil {
			return ""
		}
		return f.source.Name
	}
	sorted := slices.SortedFunc(maps.Values(fs.byID), func(a, b *flow) int {
		return cmp.Or(b.produced.Minus(b.consumed).Compare(a.produced.Minus(a.consumed)),
			strings.Compare(a.topic, b.topic), strings.Compare(a.group, b.group), strings.Compare(name(a), name(b)))
	})
	if len(fs.tally.Overflowed) > 0 {
		ans.caveats = append(ans.caveats, "Some counts are under "+keytext.Overflow+", which names no topic or group, and are left out.")
	}
	if slices.ContainsFunc(sorted, func(f *flow) bool { return f.unknown > 0 }) {
		ans.caveats = append(ans.caveats, "Only the minutes in which both figures are known are compared.")
	}

	var source render.Column
	if fs.apart {
		source = textColumn(bySource)
	}
	ans.columns = []render.Column{
		textColumn("group"), textColumn("topic"), source, numberColumn("produced", "PRODUCED"), numberColumn("consumed", "CONSUMED"),
		numberColumn("ratio", "KEPT UP"), numberColumn("shortfall", "SHORTFALL"), numberColumn("shortfall_tps", "PER SECOND"),
	}
	seconds := fs.seconds(logindex.Keyed, fs.span)
	for _, f := range limited(fs.options, ans, sorted) {
		short := f.produced.Minus(f.consumed)
		ans.add(render.Key(f.group), render.Key(f.topic), render.Text(name(f)), exact(f.produced), exact(f.consumed), render.Percent(f.consumed.Float()/f.produced.Float()),
			exact(short), render.Float(short.PerSecond(seconds[f.source]-f.unknown)))
	}
	return ans
}
