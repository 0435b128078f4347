package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
)

// watchedProcess is a program that runs until it is stopped, or the test ends.
type watchedProcess struct {
	*exec.Cmd
	t    *testing.T
	said statstest.Log
}

func startWatched(t *testing.T, home, program string, args ...string) *watchedProcess {
	p := &watchedProcess{Cmd: exec.CommandContext(t.Context(), program, args...), t: t}
	p.Dir, p.Stdout, p.Stderr = home, &p.said, &p.said
	p.Env = append(os.Environ(), "XDG_DATA_HOME="+home, "XDG_CONFIG_HOME="+home)
	require.NoError(t, p.Start())
	t.Cleanup(func() {
		if _ = p.Wait(); t.Failed() { // the test's context has killed it
			t.Logf("%s printed:\n%s", program, &p.said)
		}
	})
	return p
}

func (p *watchedProcess) await(text string, times int) {
	p.t.Helper()
	require.Eventually(p.t, func() bool { return strings.Count(p.said.String(), text) >= times }, promPatience, 10*time.Millisecond, text)
}

func (p *watchedProcess) interrupt() {
	require.NoError(p.t, p.Process.Signal(os.Interrupt))
	require.NoError(p.t, p.Wait())
}

// watchedServer is an unmodified server, and how to make it count a request that succeeds and one that does not.
type watchedServer struct {
	config     string // with its address as %s
	args       func(address string) []string
	ready      string // what it prints
	good, bad  string // paths
	stat       string
	goodLabels []string
	badLabels  []string
}

var watchedServers = map[string]watchedServer{
	"prometheus": {
		config: "# It scrapes nothing, not even %s.\n",
		args: func(address string) []string {
			return []string{"--config.file=config", "--storage.tsdb.path=data", "--web.listen-address=" + address}
		},
		ready: "Server is ready", good: "/api/v1/query?query=1", bad: "/api/v1/query?query=(", stat: "prometheus_http_requests_total",
		goodLabels: []string{"handler=/api/v1/query", "code=200"}, badLabels: []string{"handler=/api/v1/query", "code=400"},
	},
	"caddy": {
		config: "{\n admin off\n auto_https off\n servers {\n metrics\n }\n}\n" +
			"http://%s {\n bind 127.0.0.1\n respond /ok 202\n respond /fail 503\n metrics /metrics\n}\n",
		args:  func(string) []string { return []string{"run", "--adapter", "caddyfile", "--config", "config"} },
		ready: "serving initial configuration", good: "/ok", bad: "/fail", stat: "caddy_http_request_duration_seconds",
		goodLabels: []string{"code=202"}, badLabels: []string{"code=503"},
	},
}

func TestWatchAddsUpAcrossRestarts(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot be interrupted")
	}
	t.Parallel()
	command := built(t, "cmd/statroll")
	for name, s := range watchedServers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program, home, free := need(t, name), t.TempDir(), httptest.NewServer(nil)
			free.Close()
			address := free.Listener.Addr().String()
			require.NoError(t, os.WriteFile(filepath.Join(home, "config"), fmt.Appendf(nil, s.config, address), 0o600))
			serve := func() *watchedProcess {
				p := startWatched(t, home, program, s.args(address)...)
				p.await(s.ready, 1)
				return p
			}
			watch := func() *watchedProcess {
				p := startWatched(t, home, command, "watch", "--interval", "200ms", "--listen", "0", address)
				p.await("is up", 1)
				return p
			}
			traffic := func(path string, n int) {
				for range n {
					reply, err := http.Get(free.URL + path)
					require.NoError(t, err)
					_, err = io.Copy(io.Discard, reply.Body)
					require.NoError(t, err)
					require.NoError(t, reply.Body.Close())
				}
			}

			server := serve()
			traffic(s.good, 7) // before the baseline
			w := watch()
			traffic(s.good, 100)
			w.interrupt()
			traffic(s.good, 20) // while no watch runs
			w = watch()

			require.NoError(t, server.Process.Kill())
			w.await("is down (refused", 1)
			ups := strings.Count(w.said.String(), "is up")
			server = serve()
			w.await("is up", ups+1)
			traffic(s.good, 300)
			traffic(s.bad, 50)
			w.interrupt()

			// This restart is unseen, and its total has passed the old one.
			require.NoError(t, server.Process.Kill())
			_ = server.Wait() // it was killed
			serve()
			traffic(s.good, 400)
			watch().interrupt()

			ask := func(args ...string) []byte {
				out, err := exec.Command(command, append(args, filepath.Join(home, "logs"))...).Output()
				require.NoError(t, err)
				return out
			}
			count := func(labels []string) (n int64) {
				args := []string{"top", "--stat", s.stat, "--format", "json"}
				for _, label := range labels {
					args = append(args, "--label", label)
				}
				var rows []struct {
					Sum   float64
					Times *int64
				}
				require.NoError(t, json.Unmarshal(ask(args...), &rows))
				require.Len(t, rows, 1)
				if rows[0].Times != nil {
					return *rows[0].Times
				}
				return int64(rows[0].Sum)
			}
			assert.EqualValues(t, 820, count(s.goodLabels))
			assert.EqualValues(t, 50, count(s.badLabels))
			assert.Contains(t, string(ask("report")), "refused")
		})
	}
}
