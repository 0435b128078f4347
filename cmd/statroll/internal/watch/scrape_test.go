package watch_test

import (
	"compress/gzip"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/cmd/statroll/internal/watch"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func answer(body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		fmt.Fprint(w, body)
	}
}

func stateOf(t *testing.T, opts watch.Options, target string) string {
	opts.Dir, opts.Targets = t.TempDir(), []string{target}
	return watch.NewStepped(t, opts).Scrape(noon)
}

func fileOf(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// everything returns the names and the contents of a folder's files.
func everything(t *testing.T, dir string) (all string) {
	require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path) // a folder has none
		all += path + "\n" + string(content)
		return err
	}))
	return all
}

func TestEachFaultHasItsCause(t *testing.T) {
	protobuf := string(expfmt.NewFormat(expfmt.TypeProtoDelim))
	for want, handler := range map[string]http.HandlerFunc{
		"up":                                    answer("a 1\n"),
		"http_404":                              http.NotFound,
		"not_metrics: the reply is a web page":  answer("\n<!doctype html><p>Please log in"),
		"not_metrics: the reply is JSON":        answer(`{"error": "no"}`),
		"empty":                                 answer(""),
		"malformed: line 2 ":                    answer("a 1\nInternal error\n"),
		"malformed: the reply":                  answer("\x02\xff\xff", "Content-Type", protobuf),
		"cut: the reply broke off":              answer("a 1\n", "Content-Length", "8"),
		"cut: the reply ends within a line":     answer("a 1\nb 12"),
		"cut: the reply ends within a family":   answer("\xff\xff\xff\xff\xff\xff\x01abc", "Content-Type", protobuf),
		"cut: the reply ends before # EOF":      answer("a 1\n", "Content-Type", expfmt.OpenMetricsType+"; version=1.0.0"),
		"too_large":                             answer("a 1\n", "Content-Length", fmt.Sprint(64<<20+1)),
		"redirect: it redirects without end":    func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/again", http.StatusFound) },
		"connection: it gives no reply in HTTP": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"too_large: the reply is over 64 MiB": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			zipper, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
			for lines, err := strings.Repeat("# \n", 1<<16), error(nil); err == nil; err = zipper.Flush() {
				_, _ = io.WriteString(zipper, lines)
			}
		},
	} {
		assert.Contains(t, stateOf(t, watch.Options{}, serve(t, handler)), want)
	}
	closed := httptest.NewServer(nil)
	closed.Close()
	assert.Contains(t, stateOf(t, watch.Options{}, closed.URL), "refused")
	assert.Contains(t, stateOf(t, watch.Options{}, strings.Replace(serve(t, answer("a 1\n")), "http", "https", 1)), "tls: it speaks http")
}

// logOf scrapes each reply in turn, and returns the log.
func logOf(t *testing.T, replies ...http.HandlerFunc) string {
	var next atomic.Int64
	dir := t.TempDir()
	s := watch.NewStepped(t, watch.Options{Dir: dir, Targets: []string{serve(t, func(w http.ResponseWriter, r *http.Request) { replies[next.Add(1)-1](w, r) })}})
	for i := range replies {
		require.Equal(t, "up", s.Scrape(noon.Add(time.Duration(i)*10*time.Second)))
	}
	s.Close()
	return everything(t, dir)
}

func TestTextOfOtherClients(t *testing.T) {
	for _, end := range []string{"", "# EOF\n"} {
		text := func(n int) http.HandlerFunc {
			return answer(fmt.Sprintf(`# TYPE wait_seconds histogram
wait_seconds_bucket{le="1.0"} %[1]d.0
wait_seconds_bucket{le="3.0"} %[2]d.0
wait_seconds_bucket{le="+Inf"} %[2]d.0
wait_seconds_count %[2]d.0
wait_seconds_sum %[2]d.5
wait_seconds_created 1.7e+09
%s`, n, 4*n, end))
		}
		log := logOf(t, text(1), text(3))
		assert.Contains(t, log, "[wait_seconds] [] Stats In One Minute, TIMES: 8 AVGRT: 1.00 P50: 2.00 ")
		assert.NotContains(t, log, "[wait_seconds_created]")
	}
}

func TestAFirstReplyThatIsCutUnseenIsNoSpike(t *testing.T) {
	unframed := func(body string) http.HandlerFunc { return answer(body, "Transfer-Encoding", "identity") }
	log := logOf(t, unframed("a_total 1\n"), unframed("a_total 2\nb_total 9000\n"), unframed("a_total 2\nb_total 9004\nc_total 7\n"))
	assert.Contains(t, log, "[b_total] [] Stats In One Minute, SUM: 4 ")
	assert.Contains(t, log, "[c_total] [] Stats In One Minute, SUM: 7 ")
}

func TestCredentials(t *testing.T) {
	var got atomic.Value
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		got.Store(r.Header.Get("Authorization"))
		fmt.Fprintln(w, "a 1")
	})
	const basic = "Basic bWU6cDp3" // me:p:w
	for _, c := range []struct {
		watch.Credentials
		user, want string
	}{
		{watch.Credentials{}, "", ""},
		{watch.Credentials{Bearer: "abc"}, "", "Bearer abc"},
		{watch.Credentials{Basic: "me:p:w"}, "", basic},
		{watch.Credentials{Bearer: "abc"}, "me:p%3Aw@", basic},
		{watch.Credentials{BearerFile: fileOf(t, "\xef\xbb\xbfabc \r\n"), Basic: "a:b"}, "", "Bearer abc"},
		{watch.Credentials{BearerFile: fileOf(t, "\xff\xfea\x00b\x00c\x00\r\x00\n\x00")}, "", "Bearer abc"},
		{watch.Credentials{BasicFile: fileOf(t, "me:p:w\r\n"), Bearer: "abc"}, "", basic},
	} {
		assert.Equal(t, "up", stateOf(t, watch.Options{Credentials: c.Credentials}, strings.Replace(url, "//", "//"+c.user, 1)))
		assert.Equal(t, c.want, got.Load())
	}

	token := fileOf(t, "old")
	s := watch.NewStepped(t, watch.Options{Dir: t.TempDir(), Targets: []string{url}, Credentials: watch.Credentials{BearerFile: token}})
	require.NoError(t, os.WriteFile(token, []byte("new"), 0o600))
	s.Scrape(noon)
	assert.Equal(t, "Bearer new", got.Load())
}

func TestCAFile(t *testing.T) {
	server := httptest.NewTLSServer(answer("a 1\n"))
	defer server.Close()
	assert.Contains(t, stateOf(t, watch.Options{}, server.URL), "tls: x509: ")
	ca := fileOf(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	assert.Equal(t, "up", stateOf(t, watch.Options{CAFile: ca}, server.URL))
}

func TestOnlyARedirectWithinTheTargetIsFollowed(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/away":
			http.Redirect(w, r, other, http.StatusFound)
		case r.URL.Path == "/metrics":
			http.Redirect(w, r, "/metrics/", http.StatusFound)
		case r.Header.Get("Authorization") == "Bearer abc":
			fmt.Fprintln(w, "a 1")
		}
	})
	opts := watch.Options{Credentials: watch.Credentials{Bearer: "abc"}}
	assert.Equal(t, "up", stateOf(t, opts, url))
	assert.Contains(t, stateOf(t, opts, url+"/away"), "redirect")
}
