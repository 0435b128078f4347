package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsset"
)

// runConsoleBlocks gives each command on these pages of docs to a shell, in order and in one
// folder, and compares what it prints. Before each, the shell runs the prelude.
func runConsoleBlocks(t *testing.T, prelude string, env []string, pages ...string) {
	shell, dir := need(t, "bash"), t.TempDir()
	for _, name := range pages {
		page, err := os.ReadFile(filepath.Join("..", "docs", name))
		require.NoError(t, err)
		blocks := regexp.MustCompile("(?s)```console(\n.*?)\n```").FindAllStringSubmatch(strings.ReplaceAll(string(page), "\r\n", "\n"), -1)
		require.NotEmpty(t, blocks, name)
		for _, block := range blocks {
			for _, step := range strings.Split(block[1], "\n$ ")[1:] {
				line, want, _ := strings.Cut(step, "\n")
				cmd := exec.Command(shell, "-o", "pipefail", "-c", prelude+"\n"+line)
				cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
				got, err := cmd.CombinedOutput()
				assert.NoError(t, err, "%s: %s", name, line)
				assert.Equal(t, want+"\n", string(got), "%s: %s", name, line)
			}
		}
	}
}

func TestTheManualsRecipes(t *testing.T) {
	t.Parallel()
	const prelude = `statroll() { "$STATROLL" "$@"; }; go() { [[ "$1 $2" == "run ./examples/recipes" ]] && "$RECIPES" "$3"; }`
	env := []string{"STATROLL=" + built(t, "cmd/statroll"), "RECIPES=" + built(t, "examples/recipes")}
	runConsoleBlocks(t, prelude, env, "recipes.md", "lines.md")
}

func TestTheManualsRequestsForJSON(t *testing.T) {
	t.Parallel()
	need(t, "curl")
	need(t, "jq")
	mock := clock.NewMock()
	m, err := manager.New(manager.Options{Clock: mock})
	require.NoError(t, err)
	m.Start()
	defer func() { assert.NoError(t, m.Close(t.Context())) }()
	requests := m.Counter("HTTP_REQUESTS", statsset.Options{Labels: []string{"route", "status"}, KeepMinutes: 5})
	latency := m.Distribution("HTTP_LATENCY", statsset.Options{Labels: []string{"route"}, Unit: "ms", KeepMinutes: 5})
	for range 5 {
		requests.AddN(48, 48, "GET /fail", "503")
		requests.AddN(12, 12, "GET /fail", "200")
		requests.AddN(60, 60, "GET /slow", "200")
		requests.AddN(600, 600, "/hello", "200")
		for i := range 60 {
			latency.Observe(float64(200+10*i), "GET /slow")
			latency.Observe(1, "GET /fail")
		}
		mock.Add(time.Minute)
		require.NoError(t, m.Sync(t.Context()))
	}
	mux := http.NewServeMux()
	mux.Handle("GET /stats/", statshttp.Handler(m, statshttp.Options{}))
	server := httptest.NewServer(mux)
	defer server.Close()
	runConsoleBlocks(t, "", []string{"SERVER=" + server.URL, "no_proxy=127.0.0.1"}, "page.md", "page-json.md")
}
