package statshttp_test

import (
	"encoding/json"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsset"
)

func objects(list any) (all []object) {
	for _, item := range list.([]any) {
		all = append(all, item.(object))
	}
	return all
}

func TestFailuresByLabels(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	jobs := r.Counter("JOBS", statsset.Options{Labels: []string{"tenant", "result"}, KeepMinutes: 5})
	rt := r.Distribution("RT", statsset.Options{OpenLabels: true, Unit: "s"})
	r.Counter("USERS", statsset.Options{Labels: []string{"status"}}).Inc("active")
	r.Counter("SENT", statsset.Options{Labels: []string{"status"}, Unit: "bytes"}).Inc("500")
	route := statsset.Label{Name: "route", Value: "/a@b"}
	for minute := range int64(3) {
		jobs.Add(10, "acme", "ok")
		jobs.Add(5*minute, "acme", "error")
		jobs.Add(4, "(other)", "timeout")
		jobs.Inc("lacks a label")
		rt.Observe(100, statsset.Key(route))
		rt.Observe(7, statsset.Key(route, statsset.Label{Name: "error.type", Value: "EOF"}))
		r.run(time.Minute)
	}
	assert.Equal(t, "JOBS=JOBS RT=RT", fields(objects(r.whole("failures")["stats"]), "stat", "calls_stat"))

	got := r.whole("failures?stat=JOBS&minutes=2&by=tenant&history=true")
	assert.Subset(t, got["total"], object{"failed": json.Number("23"), "calls": json.Number("43"), "unknown": json.Number("2")})
	assert.Equal(t, `acme=15=35 \x28other)=8=8 (other)=0=0`, fields(objects(got["rows"]), "key", "failed", "calls"))
	assert.Equal(t, "9=19=60 14=24=60", fields(objects(got["history"]), "failed", "calls", "seconds"))
	assert.Equal(t, "error=1 ok=0", fields(objects(r.whole("failures?stat=JOBS&label.tenant=acme&by=result")["rows"]), "key", "share"))
	assert.Equal(t, "/a@b=3=0.5", fields(objects(r.whole("failures?stat=RT&by=route")["rows"]), "key", "failed", "share"))
	assert.Subset(t, r.whole("failures?stat=RT&minutes=5"), object{"minutes": json.Number("1"), "partial": true})
	assert.Subset(t, objects(r.whole("stats")["stats"])[1], object{"seen_labels": []any{"error.type", "route"}, "outcome_labels": []any{"error.type"}})
	assert.Equal(t, http.StatusBadRequest, fetch(r.page, "/api/failures?stat=SENT").Code)
}

func TestFailuresHaveTheGroupsOfRows(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	calls := r.Counter("CALLS", statsset.Options{Labels: []string{"client", "tenant", "result"}, MaxKeys: 4, HotKeys: -1})
	calls.Inc("a@b", "(other)", "error")
	for client := range 100 {
		calls.Inc(strconv.Itoa(client), "x@y", "error")
	}
	calls.Inc("lacks a label")
	r.run(time.Minute)
	for _, by := range []string{"client", "tenant", "client,tenant", "tenant,client", "result,client"} {
		assert.ElementsMatch(t, r.get("rows?stat=CALLS&by="+by).keys(), r.get("failures?stat=CALLS&by="+by).keys(), by)
	}
	assert.Subset(t, r.get("failures?stat=CALLS&by=client,tenant").keys(), []string{`a\x40b@\x28other)`, `(other)@x\x40y`, "(other)"})
}

func TestFailuresInAStatOfTheirOwn(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	for range 3 {
		r.Counter("PUT_ERRORS", statsset.Options{Labels: []string{"topic", "code"}}).Add(2, "orders", "500")
		r.Counter("PUT_REQUESTS", topicLabel).Add(8, "orders")
		r.Counter("PUT_REQUESTS", topicLabel).Add(12, "clicks")
		r.Counter("SYNC_FAILED", topicLabel).Add(1, "orders")
		r.Counter("SYNC_OK", topicLabel).Add(3, "orders")
		r.Counter("DISK_ERRORS", statsset.Options{}).Inc()
		r.run(time.Minute)
	}
	totals := map[any]any{}
	for _, stat := range objects(r.whole("failures?minutes=2")["stats"]) {
		totals[stat["stat"]] = fields([]object{stat["total"].(object)}, "failed", "calls", "share")
	}
	assert.Equal(t, map[any]any{"PUT_ERRORS": "4=40=0.1", "SYNC_FAILED": "2=8=0.25", "DISK_ERRORS": "2=<nil>=<nil>"}, totals)
	assert.Equal(t, "orders=0.25 clicks=0", fields(objects(r.whole("failures?stat=PUT_ERRORS&by=topic")["rows"]), "key", "share"))
	assert.Equal(t, "0.1 0.1", fields(objects(r.whole("failures?stat=PUT_ERRORS&minutes=2&history=true")["history"]), "share"))
	assert.Equal(t, http.StatusBadRequest, fetch(r.page, "/api/failures?stat=PUT_ERRORS&by=code").Code, "the calls lack that label")
}

func TestChanges(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	puts := r.Counter("PUTS", statsset.Options{Labels: []string{"topic", "queue"}, KeepMinutes: 60})
	rt, lag := r.Distribution("RT", topicLabel), r.Gauge("LAG", topicLabel)
	changes := func(query string) string {
		return fields(objects(r.whole("changes?stat=" + query)["rows"]), "key", "before", "now")
	}
	for minute := range 30 {
		pick := func(before, now int64) int64 { return []int64{before, now}[minute/29] }
		puts.Add(pick(60_000, 66_000), "steady", "0")
		puts.Add(pick(1, 4), "rare", "0")
		puts.Add(pick(600, 0), "stops", "0")
		puts.Add(pick(60, 300), "grows", "0")
		puts.Add(pick(0, 120), "grows", "1")
		for range 30 {
			rt.Observe(float64(pick(10, 40)), "slows")
			rt.Observe(10, "steady")
		}
		lag.Set(pick(10, 500), "grows")
		lag.Set(pick(9000, 9900), "steady")
		if r.run(time.Minute); minute == 0 {
			assert.Subset(t, r.whole("changes?stat=PUTS"), object{"before_seconds": json.Number("0"), "rows": []any{}})
		}
	}
	assert.Equal(t, "stops@0=10=0 grows@0=1=5 grows@1=0=2", changes("PUTS"))
	assert.Equal(t, "stops=10=0 grows=1=7", changes("PUTS&by=topic"))
	assert.Equal(t, "grows@0=1=3", changes("PUTS&minutes=2&label.topic=grows&limit=1"))
	assert.Equal(t, "slows=10=40", changes("RT&figure=avg"))
	assert.Empty(t, changes("RT"))
	assert.Equal(t, "grows=10=500", changes("LAG"))
	assert.Equal(t, http.StatusBadRequest, fetch(r.page, "/api/changes?stat=RT&minutes=5").Code)
}

func TestGroupsHaveHistories(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	labels := []string{"topic", "group"}
	gets, lag := r.Counter("GETS", statsset.Options{Labels: labels}), r.Gauge("LAG", statsset.Options{Labels: labels, Unit: "ms"})
	for tick := range int64(3) {
		gets.Add(tick, "orders", "billing")
		gets.Add(10, "clicks", "billing")
		gets.Add(7, "clicks", "search")
		lag.Set(76, "orders", "billing")
		lag.Set(66+10*tick, "clicks", "billing")
		r.run(10 * time.Second)
	}
	group := r.get("history?stat=GETS&label.group=billing")
	assert.Equal(t, json.Number("33"), group.Row["sum"])
	assert.Equal(t, "10 11 12", fields(group.History["trailing_minute"], "sum"))
	assert.Equal(t, "76 76 86", fields(r.get("history?stat=LAG&label.group=billing").History["trailing_minute"], "value"))

	rows := r.get("rows?stat=GETS&by=group&top=2&history=true&window=trailing_minute&order=asc").Rows
	assert.Equal(t, "7 7 7", fields(objects(rows[0]["history"]), "sum"))
	assert.Equal(t, "10 11 12", fields(objects(rows[1]["history"]), "sum"))
	assert.Equal(t, http.StatusBadRequest, fetch(r.page, "/api/rows?stat=GETS&history=true").Code)
}

func TestEveryTotalHasItsMinutes(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	plain, long := r.Counter("PLAIN", topicLabel), r.Counter("PROLONGED", statsset.Options{KeepMinutes: 65})
	for range 70 {
		plain.Inc("orders")
		long.Inc()
		r.run(time.Minute)
	}
	assert.Len(t, r.get("history?stat=PLAIN&minutes=15").History["minutes"], 15)
	assert.Subset(t, r.whole("rows?stat=PLAIN&minutes=15"), object{"minutes": json.Number("1"), "partial": true})
	all := r.whole("stats?minutes=90")
	assert.Equal(t, "PLAIN=60 PROLONGED=65", fields(objects(all["stats"])[:2], "stat", "minutes"))
	assert.Equal(t, json.Number("3600"), all["seconds"])
}

func TestTheRecentWindowHasBothMinutes(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	rt := r.Distribution("RT", topicLabel)
	rt.Observe(9000, "orders")
	r.run(time.Minute)
	rt.Observe(10, "orders")
	r.run(80 * time.Second)
	rt.Observe(30, "orders")
	rt.Observe(50, "clicks")
	got := r.whole("rows?stat=RT&window=recent")
	assert.Subset(t, got, object{"window": "recent", "start": "2026-03-01T12:01:00Z", "time": "2026-03-01T12:02:20Z", "seconds": json.Number("80")})
	assert.Equal(t, "orders=2=30=0.025 clicks=1=50=0.0125", fields(objects(got["rows"]), "key", "times", "max", "tps"))
	assert.Equal(t, json.Number("3"), r.get("history?stat=RT&window=recent").Row["times"])
}

func TestUnlikeThingsHaveNoTotal(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	r.Gauge("HEAP", statsset.Options{Labels: []string{"part"}, NoTotal: true}).Set(1, "used")
	assert.NotContains(t, objects(r.whole("stats")["stats"])[0], "total")
	assert.NotContains(t, r.whole("rows?stat=HEAP"), "total")
	assert.Equal(t, http.StatusBadRequest, fetch(r.page, "/api/history?stat=HEAP").Code)
	assert.Equal(t, json.Number("1"), r.get("history?stat=HEAP&key=used").Row["value"])
}

func TestEachResultIsExactUnderAFlood(t *testing.T) {
	clients := 1_000_000
	if testing.Short() {
		clients = 30_000
	}
	r := newRig(t, statshttp.Options{})
	calls := r.Counter("CALLS", statsset.Options{Labels: []string{"client", "result"}, MaxKeys: 1000})
	for i := range clients {
		calls.Inc("c"+strconv.Itoa(i), []string{"ok", "error", "ok", "error", "ok"}[i%5])
		if i%(clients/5) == 0 {
			r.run(10 * time.Second)
		}
	}
	calls.Inc("last", "timeout")
	r.run(10 * time.Second)

	ok, failed := strconv.Itoa(clients/5*3), strconv.Itoa(clients/5*2)
	for _, window := range []string{"window=since_start", "window=last_minute", "window=trailing_minute", "window=this_hour", "minutes=5"} {
		query := "?stat=CALLS&" + window
		assert.Equal(t, "ok="+ok+" error="+failed+" timeout=1", fields(r.get("rows"+query+"&by=result").Rows, "key", "sum"), window)
		assert.Equal(t, json.Number(failed), r.get("history" + query + "&label.result=error").Row["sum"], window)
		total := r.get("failures" + query).Total
		assert.Subset(t, total, object{"failed": json.Number(strconv.Itoa(clients/5*2 + 1)), "calls": json.Number(strconv.Itoa(clients + 1))}, window)
		assert.NotContains(t, total, "unknown", window)
	}
	folded := r.get("rows?stat=CALLS&label.client=(other)")
	assert.Equal(t, []string{"(other)@ok", "(other)@error", "(other)@timeout"}, folded.keys())
	assert.Equal(t, object{"client": "(other)", "result": "ok"}, folded.Rows[0]["labels"])
	assert.Equal(t, folded.Rows[1], r.get("history?stat=CALLS&key=(other)@error").Row)

	exploded := objects(r.whole("rows?stat=CALLS&limit=0")["folded_labels"])
	assert.Equal(t, "client", fields(exploded, "name"))
	values, err := exploded[0]["values"].(json.Number).Float64()
	assert.NoError(t, err)
	assert.InEpsilon(t, clients, values, 0.1)
}

func TestAGaugesValueLiesWithinItsOwnRange(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	lag := r.Gauge("LAG", topicLabel)
	for level := range int64(8) {
		lag.Set(100*level, "orders")
		r.run(9 * time.Minute)
	}
	lag.Set(5000, "orders")
	for window, want := range map[string]string{"last_minute": "700=700=700", "trailing_minute": "700=700=700", "last_hour": "0=600=600", "recent": "700=5000=5000"} {
		assert.Equal(t, want, fields(r.get("rows?stat=LAG&window="+window).Rows, "min", "value", "max"), window)
	}
}

func TestAKeyThatCameBackHasOnlyWhatIsKnown(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	lag := r.Gauge("LAG", topicLabel)
	lag.Set(900, "orders")
	r.run(15 * time.Minute)
	lag.Delete("orders")
	r.run(20 * time.Minute)
	lag.Set(5, "orders")
	r.run(time.Minute)
	key, all := r.get("history?stat=LAG&key=orders").History, r.get("history?stat=LAG").History
	assert.Equal(t, "2026-03-01T12:35:00Z=5", fields(key["trailing_day"], "start", "value"))
	assert.Equal(t, "2026-03-01T12:10:00Z=900 2026-03-01T12:36:00Z=5", fields(all["trailing_hour"], "time", "value"))
}
