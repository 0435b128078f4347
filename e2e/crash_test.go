package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

// fastClock jumps from tick to tick as fast as the engine can follow.
type fastClock struct{ unix atomic.Int64 }

func (c *fastClock) Now() time.Time                     { return time.Unix(c.unix.Load(), 0) }
func (*fastClock) After(time.Duration) <-chan time.Time { return nil }

// run is one life of a server that keeps its log and its history in a folder.
type run struct {
	*manager.Manager
	clock *fastClock
	puts  *statsset.Counter
}

func startRun(t *testing.T, dir string, unix int64) run {
	clock := new(fastClock)
	clock.unix.Store(unix)
	m, err := manager.New(manager.Options{Location: time.UTC, Clock: clock, HistoryFile: filepath.Join(dir, "stats.history")})
	require.NoError(t, err)
	log, err := statslog.OpenFile(filepath.Join(dir, "stats.log"), statslog.FileOptions{})
	require.NoError(t, err)
	require.NoError(t, m.Subscribe("log", statslog.Consumer(log, statslog.Options{}), manager.SubscribeOptions{Cleanup: log.Close}))
	m.Start()
	return run{m, clock, m.Counter("TOPIC_PUT_NUMS", statsset.Options{Labels: []string{"topic"}})}
}

func (r run) pass(t *testing.T, seconds int64) {
	r.clock.unix.Add(seconds)
	require.NoError(t, r.Sync(context.Background()))
}

// readerSums asks the statroll command for each topic's sum three times: from the
// whole folder, from the hour lines alone, and from the day lines alone.
func readerSums(t *testing.T, dir string) map[string]map[string]int64 {
	command := built(t, "cmd/statroll")
	log, err := os.ReadFile(filepath.Join(dir, "stats.log"))
	require.NoError(t, err)

	inputs := map[string]string{"Minute": dir}
	for _, window := range []string{"Hour", "Day"} {
		var kept strings.Builder
		for line := range strings.Lines(string(log)) {
			if strings.Contains(line, "Stats In One "+window) {
				kept.WriteString(line)
			}
		}
		inputs[window] = filepath.Join(t.TempDir(), "stats.log")
		require.NoError(t, os.WriteFile(inputs[window], []byte(kept.String()), 0o600))
	}
	sums := map[string]map[string]int64{}
	for window, input := range inputs {
		out, err := exec.Command(command, "top", "--stat", "TOPIC_PUT_NUMS", "--limit", "0", "--format", "json", input).Output()
		require.NoError(t, err)
		var rows []struct {
			Key string
			Sum int64
		}
		require.NoError(t, json.Unmarshal(out, &rows))
		sums[window] = map[string]int64{}
		for _, row := range rows {
			sums[window][row.Key] = row.Sum
		}
	}
	return sums
}

var beforeMidnight = time.Date(2026, 3, 1, 22, 58, 0, 0, time.UTC).Unix()

func TestReaderAgreesAcrossRestarts(t *testing.T) {
	t.Parallel()
	dir, at, want := t.TempDir(), beforeMidnight, map[string]int64{"orders": 0}
	for _, life := range []struct{ up, down int64 }{
		{13, 0}, {13, 4}, {30, 0}, // three parts of one minute, the last ending on its boundary
		{40, 50}, {3500, 200}, // across the end of an hour, and across midnight
		{90, 3 * 86400}, {600, 2 * 86400},
	} {
		r := startRun(t, dir, at)
		for range life.up {
			r.pass(t, 1)
			r.puts.Add(7, "orders")
			want["orders"] += 7
		}
		require.NoError(t, r.Close(t.Context()))
		at += life.up + life.down
	}
	require.NoError(t, startRun(t, dir, at).Close(t.Context()))
	for window, sums := range readerSums(t, dir) {
		require.Equal(t, want, sums, window)
	}
}

var long = flag.Bool("long", false, "kill the server 100 times, and not 20")

const childVariable = "STATROLL_CRASH_CHILD"

// liveUntilKilled records 1 to its own topic in every tick, and says so first.
func liveUntilKilled(t *testing.T, dir, topic string, unix int64) {
	r := startRun(t, dir, unix)
	require.Zero(t, r.Read(manager.Query{Window: statsitem.SinceStart}).Stat("STATROLL_HISTORY_FAULTS").Total.Sum())
	// These keys make each save long enough to be hit.
	ballast := r.Counter("BALLAST", statsset.Options{Labels: []string{"n"}, NoLines: true})
	for i := range 2000 {
		ballast.Inc(strconv.Itoa(i))
	}
	for range 100_000 { // far more than it lives for, but an orphan must end
		fmt.Println(r.clock.unix.Load())
		r.puts.Inc(topic)
		r.pass(t, 10)
	}
}

func TestKilledOverAndOver(t *testing.T) {
	if args := strings.Split(os.Getenv(childVariable), "\n"); len(args) == 3 {
		unix, err := strconv.ParseInt(args[2], 10, 64)
		require.NoError(t, err)
		liveUntilKilled(t, args[0], args[1], unix)
		return
	}
	t.Parallel()
	rng := rand.New(rand.NewPCG(9, 9))
	dir, at := t.TempDir(), beforeMidnight
	temp := filepath.Join(dir, "stats.history.tmp")
	announced, midSave := map[string]int64{}, 0
	lives := statstest.Size(20, 6)
	if *long {
		lives = 100
	}
	// A kill that is aimed at a save can miss it, so a shorter run goes on until one has not.
	for life := 0; life < lives || midSave == 0 && life < 100; life++ {
		topic := fmt.Sprint("life", life)
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), fmt.Sprintf("%s=%s\n%s\n%d", childVariable, dir, topic, at))
		stdout, err := child.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, child.Start())
		t.Cleanup(func() { _ = child.Process.Kill() })

		lines := bufio.NewScanner(stdout)
		for killAt := 1 + rng.Int64N(120); lines.Scan(); {
			at, err = strconv.ParseInt(lines.Text(), 10, 64)
			require.NoError(t, err, "life %d did not start", life)
			if announced[topic]++; announced[topic] != killAt {
				continue
			}
			if life == 0 {
				// A second process starts, and leaves alone the file that the first still has.
				second, err := manager.New(manager.Options{HistoryFile: filepath.Join(dir, "stats.history")})
				require.NoError(t, err)
				require.NoError(t, second.Close(t.Context()))
			}
			time.Sleep(time.Duration(rng.IntN(2000)) * time.Microsecond)
			for tries := 0; life%2 == 0 && tries < 100_000 && !exists(temp); tries++ {
				continue
			}
			require.NoError(t, child.Process.Kill())
		}
		require.Error(t, child.Wait())
		require.Positive(t, announced[topic], "life %d did not start", life)
		if exists(temp) {
			midSave++
		}
		at += 10 + 10*rng.Int64N([]int64{3, 400, 9000}[rng.IntN(3)])
	}
	require.NoError(t, startRun(t, dir, at+2*86400).Close(t.Context()))

	t.Logf("%d of %d kills left a save unfinished", midSave, len(announced))
	require.Positive(t, midSave)
	for window, sums := range readerSums(t, dir) {
		for topic, recorded := range announced {
			require.LessOrEqual(t, sums[topic], recorded, "%s, %s: counted twice", window, topic)
			require.GreaterOrEqual(t, sums[topic], recorded-6, "%s, %s: lost more than a minute", window, topic)
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
