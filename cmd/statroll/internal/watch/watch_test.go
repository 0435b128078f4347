package watch_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/cmd/statroll/internal/cli"
	"github.com/statroll/statroll/internal/statstest"
)

// live is the command, run in real time.
type live struct {
	t         *testing.T
	dir, page string
	said      statstest.Log
	stop      func() int
}

func start(t *testing.T, args ...string) *live {
	l := &live{t: t, dir: t.TempDir()}
	ctx, cancel := context.WithCancel(context.Background())
	code := make(chan int)
	go func() {
		code <- cli.Run(ctx, append([]string{"watch", "--dir", l.dir, "--listen", "0", "--interval", "100ms"}, args...), cli.Env{Stdout: &l.said, Stderr: &l.said})
	}()
	l.stop = sync.OnceValue(func() int {
		cancel()
		return <-code
	})
	t.Cleanup(func() { l.stop() })
	l.page = l.await(`the page is at (http://127\.0\.0\.1:\d+/)`)[1]
	return l
}

func (l *live) await(pattern string) (match []string) {
	l.t.Helper()
	require.Eventually(l.t, func() bool {
		match = regexp.MustCompile(pattern).FindStringSubmatch(l.said.String())
		return match != nil
	}, time.Minute, 10*time.Millisecond, "no %s in:\n%s", pattern, &l.said)
	return match
}

func (l *live) get(path, host string) string {
	request, err := http.NewRequest(http.MethodGet, l.page+path, nil)
	require.NoError(l.t, err)
	request.Host = host
	reply, err := http.DefaultClient.Do(request)
	require.NoError(l.t, err)
	defer func() { _ = reply.Body.Close() }()
	body, err := io.ReadAll(reply.Body)
	require.NoError(l.t, err)
	return reply.Status + "\n" + string(body)
}

func TestAHungTargetDelaysNoOther(t *testing.T) {
	var scrapes atomic.Int64
	var ending atomic.Bool
	hung := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if !ending.Load() {
			<-r.Context().Done()
		}
	})
	l := start(t, "--timeout", "1m", "hung="+hung, "good="+serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "jobs_total", scrapes.Add(1)) }))
	require.Eventually(t, func() bool { return scrapes.Load() > 5 }, 50*time.Second, 10*time.Millisecond)
	assert.Regexp(t, `(?s)href="./hung/".*not scraped yet.*href="./good/".*up.*jobs_total`, l.get("", ""))
	assert.Contains(t, l.get("good/api/stats", ""), "jobs_total")
	assert.Contains(t, l.get("good", "localhost"), "<html")
	assert.Contains(t, l.get("hung/", ""), "503")
	assert.Contains(t, l.get("good/api/stats", "stats.example"), "403")
	ending.Store(true)
	assert.Zero(t, l.stop())
}

func TestASlowTargetTimesOut(t *testing.T) {
	l := start(t, "--timeout", "50ms", serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "a 1")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	l.await(`is down \(timeout: no whole reply in 50ms\)`)
}

func TestTheEndTakesALastScrapeAndAFolderHasOneWatch(t *testing.T) {
	var jobs atomic.Int64
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "jobs_total", jobs.Load()) })
	l := start(t, "--interval", "1m", url)
	l.await("is up")

	var said strings.Builder
	assert.Equal(t, 1, cli.Run(t.Context(), []string{"watch", "--dir", l.dir, "--listen", "off", url}, cli.Env{Stdout: &said, Stderr: &said}))
	assert.Contains(t, said.String(), "another statroll watch")

	jobs.Store(42)
	assert.Zero(t, l.stop())
	assert.Contains(t, everything(t, l.dir), "[jobs_total] [] Stats In One Minute, SUM: 42 ")
}

func TestNoSecretIsShown(t *testing.T) {
	t.Setenv("STATROLL_BEARER_TOKEN", "hush-token")
	var scrapes atomic.Int64
	labels := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		fmt.Fprintf(w, "requests_total{query=%q,login=%q} %d\n", r.URL.RawQuery, r.Header.Get("Authorization")+password, scrapes.Add(1))
	})
	echoes := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprintln(w, "a", r.Header.Get("Authorization")[7:]) })
	breaks := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	l := start(t, "a="+labels+"/?api_key=hush%2Fquery", "b="+strings.Replace(labels, "//", "//me:hush-password@", 1), "c="+echoes, breaks+"/hush-path?x=hush")
	l.await("c is down")
	name := l.await(`(\S+) is down \(connection`)[1]
	require.Eventually(t, func() bool {
		return strings.Contains(l.get("a/api/rows?stat=requests_total&window=since_start", ""), "(secret)") &&
			strings.Contains(l.get("b/api/rows?stat=requests_total&window=since_start", ""), "(secret)")
	}, time.Minute, 20*time.Millisecond)
	shown := l.get("", "")
	for _, name := range []string{"a", "b", "c", name} {
		shown += l.get(name+"/api/stats", "") + l.get(name+"/api/properties", "") + l.get(name+"/api/rows?stat=requests_total&window=since_start", "")
	}
	assert.Zero(t, l.stop())
	assert.NotRegexp(t, "hush|bWU6aHVza", shown+l.said.String()+everything(t, l.dir))
}

func TestBadCommandLines(t *testing.T) {
	url := serve(t, answer("a 1\n"))
	for want, args := range map[string][]string{
		"takes the URL":            {},
		"target 2 is not an http":  {url, strings.Replace(url, "http://", "ftp://me:hush@", 1)},
		"target 1 has @ after":     {url + "/hush@host/metrics"},
		"are the same":             {url, "b=" + url + "/metrics"},
		"both named A":             {"a=" + url, "A=" + url + "/other"},
		"must divide a minute":     {"--interval", "7s", url},
		"--timeout is 0s":          {"--timeout", "0", url},
		"missing closing":          {"--only", "(", url},
		"give it once":             {"--omit", "a", "--omit", "b", url},
		"--bearer-token-file: no ": {"--bearer-token-file", "hush", url},
		"the file is empty":        {"--bearer-token-file", fileOf(t, "\n"), url},
		"one line":                 {"--bearer-token-file", fileOf(t, "hush\nhush\n"), url},
		"USER:PASSWORD":            {"--basic-auth-file", fileOf(t, "hush"), url},
		"give one":                 {"--basic-auth-file", "a", "--bearer-token-file", "b", url},
		"no certificate":           {"--ca-file", fileOf(t, "hush"), url},
		"give --listen another":    {"--listen", strings.TrimPrefix(url, "http://"), url},
	} {
		var said strings.Builder
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		assert.Equal(t, 1, cli.Run(ctx, append([]string{"watch", "--dir", t.TempDir(), "--listen", "off"}, args...), cli.Env{Stdout: &said, Stderr: &said}), want)
		assert.Contains(t, said.String(), want)
		assert.NotContains(t, said.String(), "hush")
	}
}
