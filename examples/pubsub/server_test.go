package main

import (
	"bufio"
	"context"
	"encoding/csv"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

func serve(t testing.TB, m *manager.Manager, writeTimeout time.Duration) *server {
	s, err := startServer(m, writeTimeout)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.stop()) })
	return s
}

// redis returns one of Redis's own programs, aimed at the test's server.
func redis(t testing.TB, s *server, program string, args ...string) *exec.Cmd {
	if _, err := exec.LookPath(program); err != nil {
		require.Empty(t, os.Getenv("CI"), "%v", err)
		t.Skipf("it needs Debian's redis-tools: %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return exec.CommandContext(ctx, program, append([]string{"-h", s.addr.IP.String(), "-p", strconv.Itoa(s.addr.Port)}, args...)...)
}

func output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

func flood(t testing.TB, s *server, messages int, args ...string) *exec.Cmd {
	return redis(t, s, "redis-benchmark", append(args, "-q", "-n", strconv.Itoa(messages), "-r", "1000000", "publish", "device:__rand_int__", "x")...)
}

// sumOfLines adds up the SUM of a log's lines that contain all of the parts.
func sumOfLines(t *testing.T, path string, parts ...string) int {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	var log statstest.Log
	_, _ = log.Write(text)
	return int(log.Sum(t, regexp.MustCompile(`SUM: (\d+)`), parts...))
}

func TestRedisCLI(t *testing.T) {
	s := serve(t, statstest.NewManager(t, manager.Options{}), patience)
	cli := func(args ...string) string { return strings.TrimSpace(output(t, redis(t, s, "redis-cli", args...))) }
	assert.Equal(t, "PONG", cli("ping"))
	assert.Equal(t, "0", cli("publish", "news", "unheard"))
	for _, bad := range [][]string{{"get", "x"}, {"publish", "news"}, {"subscribe"}, {"client"}} {
		assert.Contains(t, cli(bad...), "ERR this server knows")
	}

	subscriber := redis(t, s, "redis-cli", "subscribe", "news", "sport")
	pipe, err := subscriber.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, subscriber.Start())
	defer subscriber.Wait()         //nolint:errcheck // it is killed
	defer subscriber.Process.Kill() //nolint:errcheck // it may have ended
	lines := bufio.NewScanner(pipe)
	expect := func(want ...string) {
		for _, line := range want {
			require.True(t, lines.Scan())
			require.Equal(t, line, lines.Text())
		}
	}
	expect("subscribe", "news", "1", "subscribe", "sport", "2")

	named := redis(t, s, "redis-cli")
	named.Stdin = strings.NewReader("CLIENT SETNAME desk\nPUBLISH sport goal\n")
	assert.Equal(t, "OK\n1\n", output(t, named))
	expect("message", "sport", "goal")

	desk, _ := s.clientMsgs.Read(statsitem.SinceStart, "desk")
	sport, _ := s.channelBytes.Read(statsitem.SinceStart, "sport")
	assert.EqualValues(t, 1, desk.Sum())
	assert.EqualValues(t, len("goal"), sport.Sum())
	assert.EqualValues(t, 2, s.channelMsgs.Total(statsitem.SinceStart).Sum())
}

func TestANoisyChannelLeadsAFloodWithinAMinute(t *testing.T) {
	const filling, flooding, noise = 3 * maxKeys, 30_000, 3000
	dir := t.TempDir()
	logPath := filepath.Join(dir, "stats.log")
	r := statstest.New(t, statstest.NewClock(time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)), manager.Options{})
	require.NoError(t, logTo(r.Manager, logPath))
	s := serve(t, r.Manager, patience)
	r.Start()
	assert.NotContains(t, output(t, flood(t, s, filling)), "WARN")
	require.Equal(t, maxKeys, s.channelMsgs.Len())
	r.Run(time.Minute)

	background := flood(t, s, flooding)
	require.NoError(t, background.Start())
	output(t, redis(t, s, "redis-benchmark", "-q", "-c", "5", "-n", strconv.Itoa(noise), "publish", "latecomer", "x"))
	require.NoError(t, background.Wait())
	r.Run(time.Minute)

	top := exec.CommandContext(t.Context(), "go", "run", "./cmd/statroll", "top", "--stat", "CHANNEL_MSGS", "--format", "csv", dir)
	top.Dir, top.Stderr = "../..", t.Output()
	out, err := top.Output()
	require.NoError(t, err)
	rows, err := csv.NewReader(strings.NewReader(string(out))).ReadAll()
	require.NoError(t, err)
	rows = slices.DeleteFunc(rows[1:], func(row []string) bool { return row[0] == statsset.OverflowKey })
	require.NotEmpty(t, rows)
	assert.Equal(t, "latecomer", rows[0][0], "%s", out)

	assert.Greater(t, sumOfLines(t, logPath, "[CHANNEL_MSGS] [latecomer]"), noise-500, "the rest came before it had a place")
	for _, stat := range []string{"[CHANNEL_MSGS]", "[CHANNEL_BYTES]", "[CLIENT_MSGS]"} {
		assert.Equal(t, filling+flooding+noise, sumOfLines(t, logPath, stat, "One Minute"), stat)
	}
}

func TestAClientThatLeavesMakesRoom(t *testing.T) {
	s := serve(t, statstest.NewManager(t, manager.Options{}), patience)
	for i := range maxKeys - 1 {
		s.clientMsgs.Inc(fmt.Sprint("connected-", i))
	}
	once, cancel := context.WithCancel(t.Context())
	cancel()
	visit := func(name string) bool {
		_, err := publishUntil(once, s.addr, name, 1, func() string { return "news" })
		return assert.NoError(t, err) && s.clientMsgs.Has(name)
	}
	require.True(t, visit("first"))
	// The server learns of the disconnect a little later. Each name is new, so none wins a hot place.
	visits := 0
	require.Eventually(t, func() bool { visits++; return visit(fmt.Sprint("next-", visits)) }, time.Minute, time.Millisecond)
	assert.False(t, s.clientMsgs.Has("first"))
}

func TestASubscriberThatStopsReadingIsDisconnected(t *testing.T) {
	s := serve(t, nil, 100*time.Millisecond)
	conn, err := net.Dial("tcp", s.addr.String())
	require.NoError(t, err)
	defer conn.Close() //nolint:errcheck // the server has closed it
	_, err = conn.Write(appendCommand(nil, "SUBSCRIBE", "news"))
	require.NoError(t, err)
	_, err = conn.Read(make([]byte, 1))
	require.NoError(t, err)

	message := strings.Repeat("x", 1<<20)
	require.Eventually(t, func() bool { return s.publish(new(client), "news", message) == 0 }, time.Minute, time.Millisecond)
}

// BenchmarkPublish gives the throughput of redis-benchmark's 50 clients over a million
// channel names, sending one message at a time and 16.
func BenchmarkPublish(b *testing.B) {
	for _, pipeline := range []string{"1", "16"} {
		for _, recording := range []string{"off", "on"} {
			b.Run("pipeline="+pipeline+"/recording="+recording, func(b *testing.B) {
				var m *manager.Manager
				if recording == "on" {
					m = statstest.NewManager(b, manager.Options{})
					require.NoError(b, logTo(m, filepath.Join(b.TempDir(), "stats.log")))
				}
				cmd := flood(b, serve(b, m, patience), b.N, "-P", pipeline)
				m.Start()
				b.ResetTimer()
				output(b, cmd)
				b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "msgs/s")
			})
		}
	}
}
