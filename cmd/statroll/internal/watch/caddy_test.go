package watch_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/cmd/statroll/internal/watch"
)

// An episode takes many minutes of log, so this test of a real server is not among those in e2e,
// which watch in real time.
func TestReportFindsABurstOfFailuresInCaddy(t *testing.T) {
	program, err := exec.LookPath("caddy")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("caddy is not on PATH")
	}
	require.NoError(t, err)
	free := httptest.NewServer(nil)
	free.Close()
	url, home, dir := free.URL, t.TempDir(), t.TempDir()
	caddy := exec.CommandContext(t.Context(), program, "run", "--adapter", "caddyfile", "--config", fileOf(t, fmt.Sprintf(`{
	admin off
	auto_https off
	servers {
		metrics
	}
}
%s {
	bind 127.0.0.1
	respond /ok 200
	respond /fail 503
	metrics /metrics
}
`, url)))
	caddy.Env = append(os.Environ(), "XDG_DATA_HOME="+home, "XDG_CONFIG_HOME="+home)
	require.NoError(t, caddy.Start())
	t.Cleanup(func() { _ = caddy.Wait() }) // the test's context has killed it
	get := func(path string) bool {
		reply, err := http.Head(url + path)
		return err == nil && reply.Body.Close() == nil
	}
	require.Eventually(t, func() bool { return get("/ok") }, time.Minute, 20*time.Millisecond)

	s := watch.NewStepped(t, watch.Options{Dir: dir, Targets: []string{url}})
	require.Equal(t, "up", s.Scrape(noon))
	for minute := range 30 {
		for i := range 100 {
			if minute >= 20 && minute < 23 && i < 40 {
				require.True(t, get("/fail"))
			} else {
				require.True(t, get("/ok"))
			}
		}
		require.Equal(t, "up", s.Scrape(noon.Add(time.Duration(minute+1)*time.Minute)))
	}
	s.Close()

	type episode struct{ Kind, Start, End string }
	var episodes []episode
	text := ask(t, "report", "--format", "json", dir)
	require.NoError(t, json.Unmarshal([]byte(text), &episodes))
	// Caddy times its calls on the real clock, where a busy machine does slow them.
	episodes = slices.DeleteFunc(episodes, func(e episode) bool { return e.Kind == "slow" })
	require.Len(t, episodes, 1, text)
	assert.Equal(t, "failure 2026-03-01T12:20:00 2026-03-01T12:23:00", fmt.Sprint(episodes[0].Kind, " ", episodes[0].Start, " ", episodes[0].End), text)
	assert.Contains(t, ask(t, "report", dir), "only as fine as its source's buckets")
}
