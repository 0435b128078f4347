package e2e

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsconfig"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsotel/otlpconfig"
	"github.com/statroll/statroll/statsset"
)

// manualBlocks returns a page's fenced blocks in a language, each without its last newline.
func manualBlocks(t *testing.T, page, language string) (blocks []string) {
	t.Helper()
	text := strings.ReplaceAll(manualFile(t, "..", page), "\r\n", "\n")
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)\n```").FindAllStringSubmatch(text, -1) {
		blocks = append(blocks, block[1])
	}
	require.NotEmpty(t, blocks, page)
	return blocks
}

func manualFile(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(text)
}

// filledIn replaces a placeholder, which the text must have.
func filledIn(t *testing.T, text, placeholder, value string) string {
	t.Helper()
	require.Contains(t, text, placeholder)
	return strings.ReplaceAll(text, placeholder, value)
}

// startLine gives a line of the manual to a shell in dir. The tests' own builds stand
// for "statroll" and "go run ./FOLDER".
func startLine(t *testing.T, dir, line string) *watchedProcess {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot be interrupted")
	}
	require.NotContains(t, line, "\n", "only one command would run")
	program, args, _ := strings.Cut(line, " ")
	if rest, ok := strings.CutPrefix(line, "go run ./"); ok {
		program, args, _ = strings.Cut(rest, " ")
		program = built(t, program)
	} else if program == "statroll" {
		program = built(t, "cmd/statroll")
	} else {
		program = need(t, program)
	}
	return startWatched(t, dir, need(t, "bash"), "-c", `exec "$0" `+args, program)
}

// runConsoleBlocks gives each command on these pages of docs to a shell, in order and in one
// folder, and compares what it prints. Before each, the shell runs the prelude.
func runConsoleBlocks(t *testing.T, prelude string, env []string, pages ...string) {
	shell, dir := need(t, "bash"), t.TempDir()
	for _, name := range pages {
		for _, block := range manualBlocks(t, "docs/"+name, "console") {
			require.True(t, strings.HasPrefix(block, "$ "), "%s: %s", name, block)
			for _, step := range strings.Split("\n"+block, "\n$ ")[1:] {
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

func TestTheManualsBroker(t *testing.T) {
	t.Parallel()
	first, ok := strings.CutSuffix(regexp.MustCompile(` +#.*`).ReplaceAllString(manualBlocks(t, "README.md", "sh")[0], ""), "\ngo test work")
	require.True(t, ok, "the README's first block ends with the command that runs this test")
	require.Equal(t, []string{first}, manualBlocks(t, "examples/natsbroker/README.md", "sh"), "one run stands for both pages")

	dir := t.TempDir()
	broker := startLine(t, dir, first)
	broker.await("Live at", 1)
	assert.Contains(t, promGet(t, regexp.MustCompile(`http://\S+`).FindString(broker.said.String())), "<html")
	broker.interrupt()
	assert.Contains(t, broker.said.String(), "JetStream's own counts")
	assert.Regexp(t, `\[TOPIC_PUT_NUMS\] .* SUM: [1-9]`, manualFile(t, dir, "logs/natsbroker/stats.log"))
}

func TestTheManualsPubSub(t *testing.T) {
	t.Parallel()
	dir, blocks := t.TempDir(), manualBlocks(t, "examples/pubsub/README.md", "sh")
	server := startLine(t, dir, blocks[0])
	server.await("Logs", 1)
	port := regexp.MustCompile(`redis-cli -p (\d+)`).FindStringSubmatch(server.said.String())[1]
	lines := strings.Split(filledIn(t, blocks[1], "PORT", port), "\n")
	require.Len(t, lines, 3)

	subscriber := startLine(t, dir, lines[0])
	subscriber.await("message\nalarm\n", 1)
	require.NoError(t, startLine(t, dir, lines[1]).Wait())
	server.interrupt()

	top := startLine(t, dir, lines[2])
	require.NoError(t, top.Wait())
	assert.Regexp(t, `(?m)^fleet +[1-9]`, top.said.String())
	assert.Regexp(t, `(?m)^127\.0\.0\.1:\d+ +[1-9]`, top.said.String(), "the benchmark's clients have no names")
}

func TestTheManualsLogin(t *testing.T) {
	t.Parallel()
	dir, line := t.TempDir(), manualBlocks(t, "docs/attaching.md", "sh")[0]
	require.NoError(t, os.WriteFile(filepath.Join(dir, "token"), []byte("open-sesame\n"), 0o600))
	var trusted []byte
	hosts := regexp.MustCompile(`https://\S+`).FindAllString(line, -1)
	require.NotEmpty(t, hosts)
	for _, host := range hosts {
		target := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if assert.Equal(t, "Bearer open-sesame", r.Header.Get("Authorization")) {
				fmt.Fprintln(w, "has_leader 1")
			}
		}))
		defer target.Close()
		line = filledIn(t, line, host, target.URL)
		trusted = append(trusted, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: target.Certificate().Raw})...)
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "ca.pem"), trusted, 0o600))

	watch := startLine(t, dir, line+" --listen 0") // the usual port may be taken
	watch.await("is up", len(hosts))
	watch.interrupt()
	logs, err := filepath.Glob(filepath.Join(dir, "logs/*/stats.log"))
	require.NoError(t, err)
	require.Len(t, logs, len(hosts))
	for _, log := range logs {
		assert.Regexp(t, `\[has_leader\] .* Value: 1\b`, manualFile(t, log))
	}
}

// startConfigured starts a manager with a page's config file, which sends to url in place of the address that it has.
func startConfigured(t *testing.T, page, url, dir string) *statstest.Rig {
	block := manualBlocks(t, page, "yaml")[0]
	addresses := regexp.MustCompile(`https?://[^/"]+`).FindAllString(block, -1)
	require.Len(t, addresses, 1)
	config, err := statsconfig.Parse([]byte(filledIn(t, block, addresses[0], url)), statsconfig.Options{
		Dir: dir, Classes: map[string]statsconfig.Class{"OtlpConsumer": otlpconfig.Class},
	})
	require.NoError(t, err)
	rig := statstest.New(t, statstest.NewClock(time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC)), manager.Options{})
	require.NoError(t, config.Apply(rig.Manager))
	rig.Start()
	return rig
}

func TestTheManualsConfig(t *testing.T) {
	t.Parallel()
	var posted statstest.Log
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, err := io.Copy(&posted, r.Body)
		assert.NoError(t, err)
	}))
	defer receiver.Close()
	dir := t.TempDir()
	rig := startConfigured(t, "docs/consumers.md", receiver.URL, dir)
	rig.Counter("__emit-count", statsset.Options{}).Add(3)
	rig.Counter("PUTS", statsset.Options{}).Add(4)
	rig.Run(time.Minute)
	require.NoError(t, rig.Close(t.Context()))

	assert.Regexp(t, `"length_seconds":15,.*"stat":"__emit-count".*"sum":3,`, posted.String())
	assert.NotContains(t, posted.String(), "PUTS")
	assert.Regexp(t, `"window":"minute".*"stat":"PUTS".*"sum":4,`, manualFile(t, dir, "stats.jsonl"))
}

func TestTheManualsConfigForOTLP(t *testing.T) {
	t.Parallel()
	url, sink := startOtelReceiver(t)
	rig := startConfigured(t, "docs/opentelemetry.md", url, t.TempDir())
	rig.Distribution("PUT_RT", statsset.Options{}).Observe(3)
	rig.Run(10 * time.Second)
	require.NoError(t, rig.Close(t.Context()))

	require.NotEmpty(t, sink.AllMetrics())
	sent := sink.AllMetrics()[0].ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().At(0)
	require.Equal(t, "PUT_RT", sent.Name())
	require.Equal(t, pmetric.MetricTypeExponentialHistogram, sent.Type())
	assert.Equal(t, pmetric.AggregationTemporalityDelta, sent.ExponentialHistogram().AggregationTemporality())
	point := sent.ExponentialHistogram().DataPoints().At(0)
	assert.InDelta(t, 3, point.Sum(), 0)
	assert.Equal(t, 10*time.Second, point.Timestamp().AsTime().Sub(point.StartTimestamp().AsTime()))
}
