package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

// TestMain lets a test run this binary as the command.
func TestMain(m *testing.M) {
	if os.Getenv("CLUSTER_TEST_MAIN") != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

// points is a Storm log's values, by the third field and then by name.
type points map[string]map[string][]string

func readPoints(t *testing.T, path string) points {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	all := points{}
	for line := range strings.Lines(string(text)) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		require.Len(t, fields, 5, line)
		require.Regexp(t, `^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3} \d+ +\d+$`, fields[0])
		who, name := strings.TrimSpace(fields[2]), strings.TrimSpace(fields[3])
		if all[who] == nil {
			all[who] = map[string][]string{}
		}
		all[who][name] = append(all[who][name], fields[4])
	}
	return all
}

func get(t *testing.T, url string) string {
	t.Helper()
	resp, err := http.Get(url)
	require.NoError(t, err)
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, resp.StatusCode, url)
	return string(body)
}

func TestTwelveSeconds(t *testing.T) {
	dir := t.TempDir()
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-for", "12s", "-dir", dir, "-listen", "127.0.0.1:0")
	var stderr strings.Builder
	cmd.Env, cmd.Stderr = append(os.Environ(), "CLUSTER_TEST_MAIN=1"), &stderr
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	var printed []string
	var site string
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		printed = append(printed, lines.Text())
		if found := regexp.MustCompile(`(http://127\.0\.0\.1:\d+)/stats/`).FindStringSubmatch(lines.Text()); found != nil {
			site = found[1]
		}
		if strings.Contains(lines.Text(), "lost its connection") {
			assert.Contains(t, get(t, site+"/stats/"), "<html")
			assert.Contains(t, get(t, site+"/stats/api/subscribers"), "statestore-subscriber.last-recovery-time")
			assert.Contains(t, get(t, site+"/metrics"), `topic="catalog-update"`)
		}
	}
	require.NoError(t, cmd.Wait(), &stderr)
	assert.Empty(t, stderr.String())
	assert.Contains(t, printed[0], "simulated")
	assert.Contains(t, strings.Join(printed, "\n"), "lost its connection", "the page was looked at")
	assert.FileExists(t, filepath.Join(dir, "stats.history"))
	assert.FileExists(t, filepath.Join(dir, "stats.log"))

	nimbus := readPoints(t, filepath.Join(dir, "nimbus.log.metrics"))
	assert.Len(t, nimbus, 1+3)
	assert.Len(t, nimbus["<cluster>"], 7+27)
	for name, want := range map[string]string{
		"supervisors": "3", "topologies": "2", "slotsTotal": "12", "slotsUsed": "3", "slotsFree": "9",
		"executorsTotal": "5", "tasksTotal": "5",
	} {
		assert.Equal(t, []string{want}, slices.Compact(nimbus["<cluster>"][name]), name)
	}
	first := nimbus["5bbd576d-218c-4365-ac5e-865b1f6e9b29"]
	assert.Equal(t, []string{"slotsTotal", "slotsUsed", "totalCpu", "totalMem", "usedCpu", "usedMem"}, slices.Sorted(maps.Keys(first)))
	assert.GreaterOrEqual(t, len(first["slotsTotal"]), 3, "two periods and the rest")
	assert.Equal(t, []string{"4"}, slices.Compact(first["slotsTotal"]))
	assert.Equal(t, []string{"3072.0"}, slices.Compact(first["totalMem"]))

	worker := readPoints(t, filepath.Join(dir, "worker.log.metrics"))
	assert.Regexp(t, `^\{sentences:default=\d+\.\d+\}$`, worker["2:split"]["__execute-latency"][1])
	assert.Contains(t, worker["-1:__system"], "memory/heap")
	assert.NotContains(t, worker["-1:__system"], "slotsTotal")
	var logged int
	for _, task := range worker {
		for _, value := range task["__emit-count"] {
			n, err := strconv.Atoi(strings.Trim(value, "{default=}"))
			require.NoError(t, err)
			logged += n
		}
	}
	assert.Positive(t, logged)
	assert.Regexp(t, fmt.Sprintf(`^The tasks emitted %d tuples\. The receiver got \d reports, which add up to %[1]d\.$`, logged),
		printed[len(printed)-1])
}

func TestALongerRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, err := manager.New(manager.Options{})
		require.NoError(t, err)
		var out strings.Builder
		sim, err := newSimulation(m, &out)
		require.NoError(t, err)
		m.Start()
		ctx, stop := context.WithCancel(t.Context())
		stopped := make(chan struct{})
		go func() { sim.run(ctx); close(stopped) }()

		// at returns how many cluster sets have rows, and the supervisors' memory.
		at := func(seconds time.Duration) (sets int, used *statsset.Stat) {
			time.Sleep(seconds*time.Second - time.Since(sim.began))
			r := m.Read(manager.Query{})
			for _, stat := range r.Stats {
				if stat.Options.Cluster && len(stat.Rows) > 0 {
					sets++
				}
			}
			return sets, r.Stat("supervisors:used-mem")
		}
		sets, used := at(19)
		assert.Equal(t, 7+6+27, sets)
		assert.Equal(t, []float64{3, 0, 832, 1664}, []float64{float64(used.Total.Times()), used.Total.Min(), used.Total.Avg(), used.Total.Max()})
		sets, _ = at(21)
		assert.Zero(t, sets, "a follower has no rows")
		sets, _ = at(36)
		assert.Equal(t, 7+6+27, sets)
		_, used = at(46)
		assert.Len(t, used.Rows, 2)
		_, used = at(61)
		assert.Len(t, used.Rows, 3)

		stop()
		<-stopped
		require.NoError(t, m.Close(t.Context()))
		assert.Regexp(t, `(?s)lost leadership.*regained leadership`, out.String())
		snapshot := sim.subscriber.Snapshot()
		assert.True(t, snapshot.Connected)
		assert.EqualValues(t, 1, snapshot.ConnectionFailures)
		assert.Equal(t, 3*time.Second, snapshot.LastRecoveryDuration)
		assert.Len(t, snapshot.Topics, 3)
		assert.InDelta(t, 0.001, snapshot.Topics["impala-request-queue"].ProcessingTime.Mean, 0.0005)
	})
}

func TestReceiverDropsRepeats(t *testing.T) {
	c := newReceiver()
	for _, end := range []string{"a", "a", "b"} {
		body := `{"time":"` + end + `","stats":[{"stat":"__emit-count","total":{"sum":5}}]}`
		c.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
	}
	reports, emitted := c.totals()
	assert.Equal(t, []int64{2, 10}, []int64{reports, emitted})
}

func TestAFailedSetUpIsAnError(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "nimbus.log.metrics"), 0o700))
	require.ErrorContains(t, run(t.Context(), time.Second, dir, "127.0.0.1:0", io.Discard), "nimbus.log.metrics")
	assert.NoFileExists(t, filepath.Join(dir, "worker.log.metrics"))
}
