package cli

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
)

func (a *app) lag() *cobra.Command {
	o := &options{stats: []string{catalog.FallSize, catalog.FallTime}}
	cmd := command("lag", "Find the queues that are furthest behind, and how old each reading is",
		`Rank queues by their last reading of `+catalog.FallSize+` and
`+catalog.FallTime+`.

A reading is taken when the group reads, and RocketMQ prints the last one for
ever. So AGE is the time from its last change to the end of the selected time:
an old reading belongs to a group that stopped, and is further behind by now.
In statroll's own logs a reading expires, so one that still prints is current.`,
		`  statroll lag logs/
  statroll lag --group billing --until 03:00 --sort time logs/`)
	o.keyFlags(cmd)
	var order string
	choice(cmd, &order, "sort", "size", "rank by", "size", "time")
	o.limitFlag(cmd, 20, "rows")
	return a.question(cmd, o, func(s *session) error { return s.lag(order == "time") })
}

type queueLag struct {
	sourceKey
	stat       *logindex.Stat
	size, time reading
}

func (s *session) lag(byTime bool) error {
	queues := make(map[sourceKey]*queueLag)
	err := s.each(func(r *logindex.Record) {
		id := sourceKey{r.Series.Key, r.Source}
		q := queues[id]
		if q == nil {
			q = &queueLag{sourceKey: id, stat: r.Series.Stat}
			queues[id] = q
		}
		if r.Series.Stat.Name == catalog.FallSize {
			q.size.add(r)
		} else {
			q.time.add(r)
		}
	})
	if err != nil {
		return err
	}
	sorted := slices.SortedFunc(maps.Values(queues), func(a, b *queueLag) int {
		first, second := cmp.Compare(b.size.value(), a.size.value()), cmp.Compare(b.time.value(), a.time.value())
		if byTime {
			first, second = second, first
		}
		return cmp.Or(first, second, strings.Compare(a.key, b.key), strings.Compare(a.source.Name, b.source.Name))
	})

	ans := &answer{
		heading: s.heading("Queues by their last reading", logindex.Gauges),
		columns: []render.Column{
			{Name: "key"}, textColumn("group"), textColumn("topic"), textColumn("queue"), s.sourceColumn(),
			numberColumn("behind_bytes", "BEHIND"), numberColumn("behind_ms", "IN TIME"),
			{Name: "time", Title: "READ BY"}, numberColumn("age_seconds", "AGE"),
		},
	}
	for _, q := range limited(s.options, ans, sorted) {
		row := []render.Cell{render.Text(q.key)}
		for _, label := range []string{"group", "topic", "queue"} {
			value, ok := q.stat.Label(q.key, label)
			if !ok && label == "group" {
				value = q.key
			}
			row = append(row, render.Key(value))
		}
		newer := &q.size
		if !newer.dated || q.time.dated && q.time.set > newer.set {
			newer = &q.time
		}
		var at render.Cell
		if newer.dated {
			at = s.timeCell(newer.set)
		}
		behind := levelCell(&q.time.figures)
		if ms := q.time.value(); ms >= 1000 && ms < math.MaxInt64 {
			behind = behind.As(render.Duration(int64(ms / 1000)))
		} else if q.time.seen {
			behind = behind.As(behind.String() + "ms")
		}
		ans.add(append(row, render.Text(q.source.Name), levelCell(&q.size.figures).In("bytes"), behind, at, s.age(newer))...)
	}
	return s.print(ans)
}
