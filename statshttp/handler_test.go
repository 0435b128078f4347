package statshttp_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/statshttp"
)

func TestAnyPrefix(t *testing.T) {
	page := newRig(t, statshttp.Options{}).page
	for _, mount := range []struct {
		prefix string
		page   http.Handler
	}{
		{"/", page},
		{"/stats/", page},
		{"/api/assets/", page},
		{"/a/b/", http.StripPrefix("/a/b", page)},
		{"/a/b/", http.StripPrefix("/a/b/", page)},
	} {
		mux := http.NewServeMux()
		mux.Handle(mount.prefix, mount.page)
		for route, kind := range map[string]string{
			"": "text/html", "assets/main.js": "text/javascript", "assets/frame.css": "text/css", "api/stats": "application/json",
		} {
			w := fetch(mux, mount.prefix+route)
			assert.Equal(t, http.StatusOK, w.Code, mount.prefix+route)
			assert.Contains(t, w.Header().Get("Content-Type"), kind, mount.prefix+route)
			assert.Contains(t, w.Header().Get("Content-Security-Policy"), "default-src 'none'")
		}
	}

	w := fetch(http.StripPrefix("/a/b", page), "/a/b")
	assert.Equal(t, http.StatusTemporaryRedirect, w.Code)
	assert.Equal(t, "./b/", w.Header().Get("Location"))
}

func TestAssets(t *testing.T) {
	page := newRig(t, statshttp.Options{}).page
	files, err := os.ReadDir("page")
	require.NoError(t, err)
	for _, file := range files {
		w := fetch(page, "/assets/"+file.Name())
		require.Equal(t, http.StatusOK, w.Code, file.Name())
		assert.NotEmpty(t, w.Header().Get("Content-Type"), file.Name())
		for _, address := range regexp.MustCompile(`\w+://[^"' ]*`).FindAllString(w.Body.String(), -1) {
			assert.Equal(t, "http://www.w3.org/2000/svg", address, "%s refers to the outside", file.Name())
		}

		again, request := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/assets/"+file.Name(), nil)
		request.Header.Set("If-None-Match", w.Header().Get("ETag"))
		page.ServeHTTP(again, request)
		assert.Equal(t, http.StatusNotModified, again.Code, file.Name())
	}
}

func TestMethods(t *testing.T) {
	page := newRig(t, statshttp.Options{}).page
	for _, target := range []string{"/", "/assets/main.js", "/api/stats"} {
		for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodDelete, http.MethodOptions} {
			w := httptest.NewRecorder()
			page.ServeHTTP(w, httptest.NewRequest(method, target, nil))
			assert.Equal(t, http.StatusMethodNotAllowed, w.Code)
			assert.Equal(t, "GET, HEAD", w.Header().Get("Allow"))
		}
		head := httptest.NewRecorder()
		page.ServeHTTP(head, httptest.NewRequest(http.MethodHead, target, nil))
		assert.Equal(t, http.StatusOK, head.Code)
		assert.Equal(t, fetch(page, target).Header(), head.Header())
		assert.Empty(t, head.Body.String())
	}
}

func TestBadRequests(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	puts := r.Counter("PUTS", topicLabel)
	puts.Inc("orders")
	for _, c := range []struct {
		route  string
		status int
		reason string
	}{
		{"rows?stat=NOPE", 404, `unknown stat "NOPE"`},
		{"history?stat=NOPE", 404, `unknown stat "NOPE"`},
		{"history?stat=PUTS&key=absent", 404, `has no key "absent"`},
		{"history?stat=PUTS&key=(other)", 404, `has no key "(other)"`},
		{"nope", 404, "serves changes, failures, history, rows, stats"},
		{"runtime", 404, "no such route"},
		{"broker-stats?stat=PUTS&key=orders", 404, "no such route"},
		{"main.js", 404, "no such route"},
		{"rows", 400, `"stat" is required`},
		{"stats?window=week", 400, `window "week" is not one of`},
		{"stats?window=period", 400, `window "period" is not one of`},
		{"stats?windw=day", 400, `unknown parameter "windw"`},
		{"stats?label.topic=x", 400, `unknown parameter "label.topic"`},
		{"stats?window=%zz", 400, "malformed"},
		{"rows?stat=PUTS&stat=PUTS", 400, "more than once"},
		{"rows?stat=PUTS&label.group=x", 400, `unknown label "group": this stat has topic`},
		{"rows?stat=PUTS&sort=p99", 400, "not one of sum, times, tps, avg, key"},
		{"rows?stat=PUTS&order=up", 400, "not one of asc, desc"},
		{"rows?stat=PUTS&limit=1001", 400, "from 0 to 1000"},
		{"rows?stat=PUTS&limit=", 400, "from 0 to 1000"},
		{"rows?stat=PUTS&offset=-1", 400, `offset "-1"`},
		{"rows?stat=PUTS&offset=99999999999999999999", 400, "offset"},
	} {
		w := fetch(r.page, "/api/"+c.route)
		var refusal struct{ Error string }
		require.NoError(t, json.Unmarshal(w.Body.Bytes(), &refusal), c.route)
		assert.Equal(t, c.status, w.Code, c.route)
		assert.Contains(t, refusal.Error, c.reason, c.route)
	}
	_, declared := r.Lookup("NOPE")
	assert.False(t, declared)
	assert.Equal(t, 1, puts.Len())
}

func TestStuckCallback(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int32
		release := make(chan struct{})
		r := newRig(t, statshttp.Options{Runtime: func() map[string]string {
			calls.Add(1)
			<-release
			return nil
		}})
		for range 3 {
			began := time.Now()
			w := fetch(r.page, "/api/runtime")
			assert.Equal(t, http.StatusServiceUnavailable, w.Code)
			assert.Contains(t, w.Body.String(), "Runtime callback has not returned")
			assert.Equal(t, 2*time.Second, time.Since(began))
			r.get("stats")
		}
		assert.EqualValues(t, 1, calls.Load())

		close(release)
		synctest.Wait()
		assert.Equal(t, "{}\n", fetch(r.page, "/api/runtime").Body.String())
	})
}

func TestPanickingCallback(t *testing.T) {
	calls := 0
	r := newRig(t, statshttp.Options{Properties: func() map[string]string {
		if calls++; calls == 1 {
			panic("no version")
		}
		return map[string]string{"version": "2"}
	}})
	w := fetch(r.page, "/api/properties")
	assert.Equal(t, http.StatusInternalServerError, w.Code)
	assert.Contains(t, w.Body.String(), "panicked: no version")
	assert.JSONEq(t, `{"version":"2"}`, fetch(r.page, "/api/properties").Body.String())
}

func TestRequestsBesideWritesTicksAndClose(t *testing.T) {
	r := newRig(t, statshttp.Options{Properties: func() map[string]string { return nil }})
	puts := r.Counter("PUTS", topicLabel)
	var readers sync.WaitGroup
	for _, route := range []string{"stats", "rows?stat=PUTS&search=t", "history?stat=PUTS&window=trailing_minute", "properties", "properties"} {
		readers.Go(func() {
			for range 200 {
				assert.Equal(t, http.StatusOK, fetch(r.page, "/api/"+route).Code)
			}
		})
	}
	for i := range 200 {
		puts.Inc(string(rune('a' + i%26)))
		r.run(5 * time.Second)
	}
	require.NoError(t, r.Close(context.Background()))
	readers.Wait()
	assert.Equal(t, json.Number("200"), r.get("rows?stat=PUTS").Total["sum"])
}
