package statshttp_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsset"
)

// whole returns all of a reply.
func (r *rig) whole(route string) (got object) {
	r.t.Helper()
	w := fetch(r.page, "/api/"+route)
	require.Equal(r.t, http.StatusOK, w.Code, "%s: %s", route, w.Body)
	decoder := json.NewDecoder(w.Body)
	decoder.UseNumber()
	require.NoError(r.t, decoder.Decode(&got))
	return got
}

// fields lists some fields of each object, as in "a=1 b=2".
func fields(objects []object, names ...string) string {
	var all []string
	for _, o := range objects {
		var values []string
		for _, name := range names {
			values = append(values, fmt.Sprint(o[name]))
		}
		all = append(all, strings.Join(values, "="))
	}
	return strings.Join(all, " ")
}

func TestQueries(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	requests := r.Counter("REQ", statsset.Options{Labels: []string{"route", "co,de"}, KeepMinutes: 3, MaxKeys: 3})
	for _, scale := range []int64{1000, 100, 10, 1} {
		requests.Add(1*scale, "/a", "200")
		requests.Add(2*scale, "/a", "500")
		requests.Add(4*scale, "/b", "200")
		requests.Add(scale, "lacks a label")
		r.run(time.Minute)
	}
	for query, want := range map[string]string{
		"minutes=2":                              "/b@200=44 /a@500=22 (other)=11 /a@200=11",
		"minutes=9&top=1":                        "/b@200=444",
		"minutes=2&top=2&order=asc":              "/a@500=22 /b@200=44",
		"minutes=2&by=route":                     "/b=44 /a=33 (other)=11",
		`minutes=1&by=co\x2cde,route&search=500`: "500@/a=2",
		"window=last_minute&label.co,de=200":     "/b@200=4 /a@200=1",
		`label.route=/a&by=co\x2cde&top=1`:       "500=2222",
	} {
		assert.Equal(t, want, fields(r.get("rows?stat=REQ&"+query).Rows, "key", "sum"), query)
	}

	got := r.whole("rows?stat=REQ&minutes=9&label.route=/a&by=route")
	assert.Subset(t, got, object{
		"window": "minutes", "minutes": json.Number("3"), "keep_minutes": json.Number("3"), "seconds": json.Number("180"),
		"partial": true, "start": "2026-03-01T12:01:00Z", "by": []any{"route"},
	})
	assert.Subset(t, got["total"], object{"sum": json.Number("888")})
	assert.Subset(t, got["matched_total"], object{"sum": json.Number("333"), "tps": json.Number("1.85")})
	assert.Subset(t, got["rows"].([]any)[0], object{"labels": object{"route": "/a"}})
	assert.Subset(t, r.whole("stats?minutes=2")["stats"].([]any)[0], object{"stat": "REQ", "minutes": json.Number("2")})

	for key, want := range map[string]string{"&key=/a@500": "20 2", "&key=(other)": "10 1", "": "80 8"} {
		assert.Equal(t, want, fields(r.get("history?stat=REQ&minutes=2" + key).History["minutes"], "sum"))
	}
	rows := r.get("rows?stat=REQ&minutes=2").Rows
	requests.Delete("/b", "200") // its minutes stay
	for _, row := range rows {
		assert.Equal(t, row, r.get("history?stat=REQ&minutes=2&key="+row["key"].(string)).Row)
	}
}

func TestBadQueries(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	r.Counter("PUTS", topicLabel)
	r.Counter("OPEN", statsset.Options{OpenLabels: true})
	for route, reason := range map[string]string{
		"rows?stat=PUTS&by=group":                        `unknown label \"group\": this stat has topic`,
		"rows?stat=PUTS&by=":                             `unknown label \"\"`,
		"rows?stat=PUTS&by=topic,topic":                  "twice",
		"rows?stat=OPEN&by=" + strings.Repeat("a,", 500): "at most 32",
		"rows?stat=PUTS&by=topic&hot=true":               "cannot go with by",
		"rows?stat=PUTS&top=0":                           "from 1 to",
		"history?stat=PUTS&minutes=1441":                 "from 1 to 1440",
		"stats?minutes=5&window=hour":                    "not both",
	} {
		w := fetch(r.page, "/api/"+route)
		assert.Equal(t, http.StatusBadRequest, w.Code, route)
		assert.Contains(t, w.Body.String(), reason, route)
	}
}

func TestGaugeWindows(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	lag := r.Gauge("LAG", statsset.Options{Labels: []string{"topic"}, KeepMinutes: 5})
	r.run(40 * time.Second)
	lag.Set(20, "steady")
	for _, levels := range [][]int64{{10}, {50000, 12}} {
		for _, level := range levels {
			lag.Set(level, "spiky")
		}
		r.run(10 * time.Second)
	}
	assert.Equal(t, "10=10=10 12=10=50000", fields(r.get("history?stat=LAG&key=spiky").History["trailing_minute"], "value", "min", "max"))
	assert.Equal(t, "30 32", fields(r.get("history?stat=LAG").History["trailing_minute"], "value"))

	lag.Set(7, "young")
	assert.Equal(t, "spiky=50000 steady=20 young=<nil>", fields(r.get("rows?stat=LAG&window=last_minute&sort=max").Rows, "key", "max"))
	assert.NotContains(t, r.get("history?stat=LAG&key=young&minutes=5").Row, "value")

	r.Gauge("ONE", statsset.Options{}).Set(1)
	assert.Equal(t, 1, strings.Count(fetch(r.page, "/api/rows?stat=ONE&limit=0").Body.String(), `"max"`), "no member is repeated")
}

func TestOpenLabels(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	calls, open := r.Counter("CALLS", statsset.Options{OpenLabels: true}), r.Gauge("OPEN", statsset.Options{OpenLabels: true})
	code := statsset.Label{Name: "code", Value: "200", Type: statsset.LabelInt}
	calls.Add(1, statsset.Key(code, statsset.Label{Name: "route", Value: "/a b"}))
	calls.Add(2, statsset.Key(code))
	calls.Add(4)

	rows := r.get("rows?stat=CALLS&label.route=/a+b").Rows
	require.Len(t, rows, 1)
	assert.Equal(t, object{"code": json.Number("200"), "route": "/a b"}, rows[0]["labels"])
	assert.Equal(t, rows[0], r.get("history?stat=CALLS&key="+url.QueryEscape(rows[0]["key"].(string))).Row)
	assert.Equal(t, "=4 200=3", fields(r.get("rows?stat=CALLS&by=code").Rows, "key", "sum"))
	assert.Empty(t, r.get("rows?stat=CALLS&label.absent=1").Rows)

	open.Set(1)
	open.Set(2, statsset.Key(code))
	assert.NotContains(t, r.get("rows?stat=OPEN").Total, "value", "the key without labels is not the whole set")
}

func TestDecimalsSortExactly(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	cost := r.Counter("COST", statsset.Options{Labels: []string{"tenant"}, Decimals: 6})
	for key, fraction := range map[string]float64{"a": 0.000001, "b": 0.000002} { // the sums are one float
		cost.Add(1e12, key)
		cost.AddFloat(fraction, key)
	}
	assert.Equal(t, "b=1000000000000.000002 a=1000000000000.000001", fields(r.get("rows?stat=COST").Rows, "key", "sum"))
}

func TestHotKeys(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	messages := r.Counter("MSGS", statsset.Options{Labels: []string{"client"}, MaxKeys: 1, HotKeys: 2})
	messages.Inc("first")
	assert.Empty(t, r.get("rows?stat=MSGS&hot=true").Rows)
	for range 3 {
		for range 5000 {
			messages.Inc("noisy")
		}
		r.run(10 * time.Second)
	}
	assert.Equal(t, []string{"noisy"}, r.get("rows?stat=MSGS&hot=true").keys())
	assert.Subset(t, r.whole("rows?stat=MSGS"), object{"hot_keys": json.Number("1"), "keys": json.Number("2")})
}

func TestMiddlewareKeepsMinutes(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	handler := statshttp.Middleware(r.Manager, http.NotFoundHandler(), statshttp.MiddlewareOptions{KeepMinutes: 5})
	fetch(handler, "/")
	r.run(3 * time.Minute)
	assert.EqualValues(t, 1, r.Read(manager.Query{Minutes: 5, Match: map[string]string{"status": "404"}}).Stat("HTTP_REQUESTS").Total.Sum())
}
