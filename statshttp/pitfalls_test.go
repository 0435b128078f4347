package statshttp_test

import (
	"bytes"
	"encoding/json"
	"net/url"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

func TestPitfallLogAndAPIAgree(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	var lines, jsonLines bytes.Buffer
	only := manager.SubscribeOptions{Allow: []string{"^PUTS$", "^RT$"}}
	require.NoError(t, r.Subscribe("log", statslog.Consumer(&lines, statslog.Options{}), only))
	require.NoError(t, r.Subscribe("json", statslog.Consumer(&jsonLines, statslog.Options{JSON: true}), only))
	puts, rt := r.Counter("PUTS", topicLabel), r.Distribution("RT", topicLabel)
	for i := range 600 {
		puts.Inc("orders")
		rt.Observe(float64(i), "orders")
	}
	r.run(time.Minute)
	require.Contains(t, lines.String(), "12:01:00 INFO - [PUTS] [orders] Stats In One Minute, SUM: 600 TPS: 10.00 AVGPT: 1.00")
	logged := map[any]object{}
	decoder := json.NewDecoder(&jsonLines)
	for decoder.UseNumber(); decoder.More(); {
		var line object
		require.NoError(t, decoder.Decode(&line))
		logged[line["stat"]] = line
	}

	for _, wait := range []time.Duration{time.Second, 58 * time.Second} {
		puts.Add(7, "orders") // the next minute's
		r.run(wait)
		for _, stat := range []string{"PUTS", "RT"} {
			rows, history := r.get("rows?window=minute&stat="+stat), r.get("history?window=last_minute&key=orders&stat="+stat)
			assert.Equal(t, json.Number("600"), rows.Rows[0]["times"])
			assert.Subset(t, logged[stat], rows.Rows[0])
			assert.Equal(t, rows.Rows[0], history.Row)
			assert.Equal(t, logged[stat]["time"], rows.Time)
			assert.Equal(t, logged[stat]["time"], history.Time)
		}
	}
}

func TestPitfallSumIsNotARate(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	puts := r.Counter("PUTS", topicLabel)
	for range 60 {
		puts.Inc("orders")
		r.run(time.Second)
	}
	for _, window := range []string{"last_minute", "trailing_minute", "this_hour", "since_start"} {
		rows := r.get("rows?stat=PUTS&window=" + window)
		for _, figures := range []object{
			rows.Rows[0], rows.Total, r.get("stats?window=" + window).Stats[0].Total, r.get("history?stat=PUTS&key=orders&window=" + window).Row,
		} {
			assert.Subset(t, figures, object{"sum": json.Number("60"), "tps": json.Number("1")}, window)
		}
	}
}

func TestPitfallEveryFigureIsPresentAtStart(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	r.Counter("C", topicLabel).Item("idle")
	r.Distribution("D", topicLabel).Item("idle")
	r.Gauge("G", topicLabel).Item("idle")
	r.Gauge("EMPTY", statsset.Options{})
	figures := []string{"sum", "times", "tps", "avg"}
	numbers := func(o object, fields []string) {
		for _, field := range fields {
			assert.IsType(t, json.Number(""), o[field], "%s in %v", field, o)
		}
	}
	for _, wait := range []time.Duration{0, time.Second, 10 * time.Second} {
		r.run(wait)
		for w := statsitem.SinceStart; w <= statsitem.LastDay; w++ {
			window := "?window=" + w.String()
			for _, stat := range r.get("stats" + window).Stats {
				numbers(stat.Total, figures)
				for _, route := range []string{"stats" + window, "rows" + window + "&stat=" + stat.Stat, "history" + window + "&stat=" + stat.Stat} {
					assert.NotContains(t, fetch(r.page, "/api/"+route).Body.String(), "null", route)
				}
			}
			for stat, fields := range map[string][]string{"C": figures, "D": figures, "G": {"value", "age_seconds"}} {
				numbers(r.get("rows" + window + "&stat=" + stat).Rows[0], fields)
				numbers(r.get("history"+window+"&key=idle&stat="+stat).Row, fields)
			}
		}
	}
	assert.NotContains(t, r.get("rows?stat=D").Rows[0], "min", "the least of no values is not 0")
}

func TestPitfallHostileKeys(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	hostile := []string{"", " ", "a]b", "a\nb", "\xff", "\xfe", `\xff`, "\ufffd", "<script>", `"`, "(other)", "a@b", "\u2028", "\x00", "&x=%41+#"}
	puts := r.Counter("A \xff\\x41</script>", statsset.Options{Labels: []string{"to\xffpic"}})
	for i, key := range hostile {
		puts.Add(int64(i+1), key)
	}
	stat := "?stat=" + url.QueryEscape(r.get("stats").Stats[0].Stat)

	body := fetch(r.page, "/api/rows"+stat).Body.String()
	assert.True(t, utf8.ValidString(body))
	assert.NotContains(t, body, "<")
	assert.Equal(t, 1, strings.Count(body, "\n"))

	rows := r.get("rows" + stat).Rows
	require.Len(t, rows, len(hostile))
	for _, row := range rows {
		// What a reply calls a key or a label finds that key again, and no other.
		assert.Equal(t, row, r.get("history"+stat+"&key="+url.QueryEscape(row["key"].(string))).Row)
		require.Len(t, row["labels"], 1)
		for name, value := range row["labels"].(object) {
			assert.Equal(t, []object{row}, r.get("rows"+stat+"&"+url.Values{"label." + name: {value.(string)}}.Encode()).Rows)
		}
	}
}

func TestPitfallGaugeShowsItsAge(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	lag := r.Gauge("LAG", topicLabel)
	lag.Set(500, "stale")
	r.Gauge("ONE", statsset.Options{}).Set(500)
	r.run(time.Hour)
	lag.Set(1, "fresh")

	rows := r.get("rows?stat=LAG&sort=age_seconds").Rows
	for _, stale := range []object{rows[0], r.get("history?stat=LAG&key=stale").Row, r.get("stats").Stats[1].Total} {
		age, err := stale["age_seconds"].(json.Number).Float64()
		require.NoError(t, err)
		assert.InDelta(t, 3600, age, 10)
		assert.Equal(t, json.Number("500"), stale["value"])
	}
	assert.Equal(t, json.Number("0"), rows[1]["age_seconds"])
}
