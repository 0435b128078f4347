package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const asCommand = "NATSBROKER_TEST_AS_COMMAND"

// TestMain lets the test binary stand in for the command.
func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
		return
	}
	m.Run()
}

// command returns the command, with empty folders of its own to work in and for
// temporary files. It must leave nothing in the second.
func command(t *testing.T, args ...string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	cmd, temp := exec.CommandContext(ctx, self, args...), t.TempDir()
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), asCommand+"=1", "TMPDIR="+temp, "TMP="+temp)
	t.Cleanup(func() {
		cancel()
		left, err := os.ReadDir(temp)
		assert.NoError(t, err)
		assert.Empty(t, left)
	})
	return cmd
}

// launch starts cmd, and returns its output.
func launch(t *testing.T, cmd *exec.Cmd) *bufio.Reader {
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	cmd.Stderr = t.Output()
	require.NoError(t, cmd.Start())
	return bufio.NewReader(out)
}

// await reads up to the first line with a match, and returns the match.
func await(t *testing.T, out *bufio.Reader, pattern string) string {
	for {
		line, err := out.ReadString('\n')
		require.NoError(t, err, "no line has %s", pattern)
		if match := regexp.MustCompile(pattern).FindString(line); match != "" {
			return match
		}
	}
}

// finish waits for a clean exit, and returns the rest of the output.
func finish(t *testing.T, cmd *exec.Cmd, out io.Reader) string {
	rest, err := io.ReadAll(out)
	require.NoError(t, err)
	require.NoError(t, cmd.Wait())
	return string(rest)
}

// sums adds up the pattern's second group, for each value of its first.
func sums(t *testing.T, text, pattern string) map[string]int64 {
	all := make(map[string]int64)
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		n, err := strconv.ParseInt(match[2], 10, 64)
		require.NoError(t, err)
		all[match[1]] += n
	}
	return all
}

func readFile(t *testing.T, dir, name string) string {
	data, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return string(data)
}

func minuteSums(t *testing.T, dir, stat string) map[string]int64 {
	return sums(t, readFile(t, dir, "stats.log"), ` - \[`+stat+`\] \[(\S+)\] Stats In One Minute, SUM: (\d+) `)
}

// requireAddsUp checks the logs against the counts that JetStream gave, in the
// output of one or more runs.
func requireAddsUp(t *testing.T, dir, output string) {
	stored, delivered := sums(t, output, `stored +(\S+) +(\d+)`), sums(t, output, `delivered +(\S+) +(\d+)`)
	require.Len(t, stored, 3)
	require.Len(t, delivered, 5)
	assert.Equal(t, stored, minuteSums(t, dir, "TOPIC_PUT_NUMS"))
	assert.Equal(t, delivered, minuteSums(t, dir, "GROUP_GET_NUMS"))

	var puts int64
	for _, topic := range topics {
		puts += stored[topic.name]
		assert.Equal(t, stored[topic.name]*int64(topic.size), minuteSums(t, dir, "TOPIC_PUT_SIZE")[topic.name])
		for _, g := range topic.groups {
			key := topic.name + "@" + g.name
			assert.Equal(t, delivered[key]*int64(topic.size), minuteSums(t, dir, "GROUP_GET_SIZE")[key])
		}
	}
	store := readFile(t, dir, "store.log")
	assert.Equal(t, puts, sums(t, store, `\[PAGECACHERT\] (TotalPut) (\d+),`)["TotalPut"])
	assert.Equal(t, puts, sums(t, store, `(\]):(\d+) `)["]"], "the buckets")
}

func TestMinuteLinesAddUpToTheBrokersCounts(t *testing.T) {
	t.Parallel()
	dir, output := t.TempDir(), ""
	for range 2 { // the second run takes over the first one's history
		cmd := command(t, "-for", "3s", "-dir", dir, "-listen", "127.0.0.1:0")
		output += finish(t, cmd, launch(t, cmd))
		requireAddsUp(t, dir, output)
	}
	assert.Contains(t, output, "Live at")
	assert.FileExists(t, filepath.Join(dir, "stats.history"))
	assert.NotContains(t, readFile(t, dir, "stats.log"), "_FAULTS")
	for line := range strings.Lines(readFile(t, dir, "stats.log")) {
		assert.Regexp(t, `^\S+ \S+ INFO - \[\w+\] \[\S+\] Stats (In One|Every 5)`, line)
	}

	gets := minuteSums(t, dir, "GROUP_GET_NUMS")
	assert.Less(t, gets["orders@archive"], minuteSums(t, dir, "TOPIC_PUT_NUMS")["orders"], "the slow group")
	assert.Positive(t, minuteSums(t, dir, "SNDBCK_PUT_NUMS")["payments@fraud"], "the flaky group")
}

func TestInterruptEndsABareRunCleanly(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot be interrupted on Windows")
	}
	t.Parallel()
	cmd := command(t)
	out := launch(t, cmd)
	await(t, out, "Live at")
	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	requireAddsUp(t, filepath.Join(cmd.Dir, "logs", "natsbroker"), finish(t, cmd, out))
}

func TestPageAndMetrics(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	reader, writer := io.Pipe()
	ended, dir := make(chan error), t.TempDir()
	go func() {
		err := run(ctx, config{dir: dir, listen: "127.0.0.1:0"}, writer)
		writer.CloseWithError(err)
		ended <- err
	}()
	defer func() {
		cancel()
		assert.NoError(t, <-ended)
	}()
	out := bufio.NewReader(reader)
	base := strings.TrimSuffix(await(t, out, `http://127\.0\.0\.1:\d+/stats/`), "/stats/")
	go io.Copy(io.Discard, out) //nolint:errcheck // it ends with the run
	get := func(path string) string {
		reply, err := http.Get(base + path)
		require.NoError(t, err)
		body, err := io.ReadAll(reply.Body)
		require.NoError(t, errors.Join(err, reply.Body.Close()))
		require.Equal(t, http.StatusOK, reply.StatusCode, path)
		return string(body)
	}
	time.Sleep(13 * time.Second)

	exporter, families := get("/metrics/rocketmq"), make(map[string]bool)
	for _, name := range regexp.MustCompile(`(?m)^rocketmq_\w+`).FindAllString(exporter, -1) {
		families[name] = true
	}
	t.Logf("%d families", len(families))
	assert.GreaterOrEqual(t, len(families), 46)
	for _, series := range []string{
		`producer_tps\{.*topic="orders"`, `producer_offset\{.*topic="orders"`, `consumer_offset\{.*group="billing"`,
		`group_diff\{.*group="archive"`, `group_get_latency_by_storetime\{.*group="archive"`, `group_count\{.*group="billing"`,
		`client_consume_fail_msg_count\{.*group="fraud"`,
	} {
		assert.Regexp(t, `(?m)^rocketmq_`+series+`.*\} [1-9]`, exporter)
	}
	assert.Regexp(t, `(?m)^\w*topic_put_nums\w*\{topic="orders"\} [1-9]`, get("/metrics"))
	assert.Contains(t, get("/"), "<html")
	assert.Contains(t, get("/stats/api/runtime"), "putMessageTimesTotal")
}

func TestBadInputIsNamed(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "not-a-folder")
	require.NoError(t, os.WriteFile(file, nil, 0o644))
	blocked := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(blocked, "store.log"), 0o755))
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { assert.NoError(t, taken.Close()) }()

	for want, args := range map[string][]string{
		"not-a-folder": {"-dir", file}, "store.log": {"-dir", blocked}, "-listen: ": {"-listen", taken.Addr().String()},
		"cannot be negative": {"-for", "-1s"}, "no arguments": {"extra"},
	} {
		out, err := command(t, args...).CombinedOutput()
		assert.Error(t, err, args)
		assert.Contains(t, string(out), want)
		assert.NotContains(t, string(out), "panic")
	}
}

func TestFlags(t *testing.T) {
	var usage bytes.Buffer
	flags := new(config).flags()
	flags.SetOutput(&usage)
	flags.PrintDefaults()
	assert.Equal(t, readFile(t, "testdata", "flags.golden"), usage.String())
}
