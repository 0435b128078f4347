package modeltest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"github.com/statroll/statroll/statshttp"
)

// object is a line of JSON Lines, a reply of the page, or a row in one.
type object map[string]any

var figureNames = []string{"sum", "times", "avg", "tps", "min", "max", "last", "stddev", "p50", "p99", "p999", "value", "age_seconds"}

func (o object) figures() map[string]float64 {
	fields := map[string]float64{}
	for _, name := range figureNames {
		if v, ok := o[name].(float64); ok {
			fields[name] = v
		}
	}
	return fields
}

func (r *run) checkJSONWindow(at place, want report, name string, got object) {
	seconds, _ := got["seconds"].(float64)
	if got["window"] != name || got["stat"] != at.stat || (got["partial"] == true) != want.partial() || seconds != want.elapsed.Seconds() ||
		got["start"] != want.start.Format(time.RFC3339Nano) || got["time"] != want.end.Format(time.RFC3339Nano) {
		r.failf("%v: want %v to %v, which ran %v, got %v", at, want.start, want.end, want.elapsed, got)
	}
}

func (r *run) checkJSONRow(at place, s stat, want row, got object) {
	at.key = want.key
	r.checkFields(at, want.fields, got.figures())
	labels, _ := got["labels"].(map[string]any)
	var values []string
	for _, name := range s.Labels {
		if value, ok := labels[name].(string); ok {
			values = append(values, value)
		}
	}
	if got["key"] != want.key || isOverflow(want.key) && labels != nil ||
		!isOverflow(want.key) && (len(values) != len(s.Labels) || printed(values) != want.key) {
		r.failf("%v: got the key of %v", at, got)
	}
}

func (r *run) checkJSONLine(in report, s stat, want row, line string) {
	at := place{"JSON Lines", in.name, s.name, want.key}
	var got object
	r.must(json.Unmarshal([]byte(line), &got))
	r.checkJSONWindow(at, in, strings.TrimPrefix(in.name.String(), "last_"), got)
	r.checkJSONRow(at, s, want, got)
}

func (r *run) get(h http.Handler, path string) []byte {
	reply := httptest.NewRecorder()
	h.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
	if reply.Code != http.StatusOK {
		r.failf("GET %s: %d %s", path, reply.Code, reply.Body)
	}
	return reply.Body.Bytes()
}

func (r *run) checkPage(in report, s stat) {
	at := place{"the page's JSON", in.name, s.name, totalKey}
	body := r.get(statshttp.Handler(r.m, statshttp.Options{}), "/api/rows?sort=key&stat="+s.name+"&window="+in.name.String())
	var head object
	var got struct {
		Total object
		Rows  []object
	}
	r.must(json.Unmarshal(body, &head))
	r.must(json.Unmarshal(body, &got))
	r.checkJSONWindow(at, in, in.name.String(), head)
	r.checkFields(at, s.total.fields, got.Total.figures())
	var keys []string
	for _, row := range got.Rows {
		key, _ := row["key"].(string)
		keys = append(keys, key)
	}
	for _, want := range r.present(at, s.rows, slices.Sorted(slices.Values(keys))) {
		r.checkJSONRow(at, s, want, got.Rows[slices.Index(keys, want.key)])
	}
}
