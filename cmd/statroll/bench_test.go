package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

var megabytes = flag.Int("mb", 20, "the size of the benchmarks' logs, in MB")

// pipeline is what operators type today. It is wrong on overlapping copies, and
// finds no gaps.
const pipeline = `grep -hF '[TOPIC_PUT_NUMS]' "$1"/*.log | awk '$10 == "Minute," {s[$6]+=$12} END {for (k in s) printf "%s %.0f\n", k, s[k]}' | sort -k2,2nr`

// brokerStats are those of a RocketMQ broker: 1 line in 8 is TOPIC_PUT_NUMS.
var brokerStats = []string{
	"TOPIC_PUT_NUMS topic-%d", "TOPIC_PUT_SIZE topic-%d",
	"GROUP_GET_NUMS topic-%d@billing", "GROUP_GET_NUMS topic-%d@shipping",
	"GROUP_GET_SIZE topic-%d@billing", "GROUP_GET_SIZE topic-%d@shipping",
	"GROUP_GET_LATENCY 0@topic-%d@billing", "SNDBCK_PUT_NUMS topic-%d@billing",
}

// writeLogs fills a folder with logs of 500 topics, in files of up to 100 MB.
func writeLogs(t testing.TB, size int, stats []string) (dir string) {
	dir = t.TempDir()
	random := rand.New(rand.NewPCG(3, 4))
	now := at("00:00")
	for part := 0; size > 0; part++ {
		file, err := os.Create(filepath.Join(dir, fmt.Sprintf("stats.%d.log", part)))
		require.NoError(t, err)
		w := bufio.NewWriterSize(file, 1<<20)
		for written := 0; written < 100e6 && size > 0; {
			now = now.Add(time.Minute)
			for _, window := range []string{"Minute", "Hour"} {
				if window == "Hour" && now.Minute() != 0 {
					break
				}
				for _, stat := range stats {
					name, key, _ := strings.Cut(stat, " ")
					head := now.Format(time.DateTime) + " INFO - [" + name + "] [" + key + "] Stats In One " + window + ", SUM: %d TPS: %d.%02d AVGPT: 1.00\n"
					if name == "GROUP_GET_LATENCY" {
						head = strings.NewReplacer("SUM", "TIMES", "TPS", "AVGRT", " AVGPT: 1.00", "").Replace(head)
					}
					for topic := range 500 {
						sum := 20_000 + random.IntN(5000)
						if topic == 7 && now.Hour() == 3 && now.Day() == 1 {
							sum *= 5 // A spike and slow reads, for report to find.
						}
						n, _ := fmt.Fprintf(w, head, topic, sum, sum/60, sum%60*100/60)
						written, size = written+n, size-n
					}
				}
			}
		}
		require.NoError(t, w.Flush())
		require.NoError(t, file.Sync()) // Or writing back would compete with the runs.
		require.NoError(t, file.Close())
	}
	return dir
}

func topCommand(binary, dir string) *exec.Cmd {
	return exec.Command(binary, "top", "--stat", "TOPIC_PUT_NUMS", "--limit", "0", "--format", "json", dir)
}

func timed(b *testing.B, cmd *exec.Cmd, total *time.Duration) string {
	start := time.Now()
	out, err := cmd.Output()
	*total += time.Since(start)
	require.NoError(b, err)
	return string(out)
}

// BenchmarkTop runs top and the pipeline in turn, and checks that they agree.
// "vs-pipeline" is top's time over the pipeline's.
func BenchmarkTop(b *testing.B) {
	if _, err := exec.LookPath("awk"); err != nil {
		b.Skip("needs sh, grep, awk and sort")
	}
	binary := build(b, ".")
	for _, log := range []struct {
		name  string
		stats []string
	}{{"broker", brokerStats}, {"one-stat", brokerStats[:1]}} {
		b.Run(log.name, func(b *testing.B) {
			dir := writeLogs(b, *megabytes*1e6, log.stats)
			var ours, theirs time.Duration
			var answer, want string
			for b.Loop() {
				answer = timed(b, topCommand(binary, dir), &ours)
				// The C locale is grep's fastest.
				want = timed(b, exec.Command("sh", "-c", "export LC_ALL=C; "+pipeline, "sh", dir), &theirs)
			}
			want = strings.NewReplacer("[", "", "]", "").Replace(strings.TrimSpace(want))
			require.ElementsMatch(b, strings.Split(want, "\n"), result{stdout: answer}.sums(b))
			b.ReportMetric(float64(ours)/float64(b.N), "ns/op")
			b.ReportMetric(float64(theirs)/float64(b.N), "pipeline-ns/op")
			b.ReportMetric(float64(ours)/float64(theirs), "vs-pipeline")
		})
	}
}

func reportCommand(binary, dir string) *exec.Cmd {
	return exec.Command(binary, "report", "--format", "json", dir)
}

// BenchmarkReport runs report and top in turn. "vs-top" is report's time over
// top's, and "cpu-vs-top" the same for the time on all cores.
func BenchmarkReport(b *testing.B) {
	binary, dir := build(b, "."), writeLogs(b, *megabytes*1e6, brokerStats)
	var times, cpuTimes [2]time.Duration
	for b.Loop() {
		for i, cmd := range []*exec.Cmd{reportCommand(binary, dir), topCommand(binary, dir)} {
			out := timed(b, cmd, &times[i])
			cpuTimes[i] += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			// The log reaches the spike at about 100 MB.
			if i == 0 && *megabytes >= 200 {
				require.Equal(b, []string{"slow 0@topic-7@billing", "spike topic-7"}, result{stdout: out}.fields(b, "kind key"))
			}
		}
	}
	b.ReportMetric(float64(times[0])/float64(b.N), "ns/op")
	b.ReportMetric(float64(times[0])/float64(times[1]), "vs-top")
	b.ReportMetric(float64(cpuTimes[0])/float64(cpuTimes[1]), "cpu-vs-top")
}

// BenchmarkGrowth sets a command on the full size against the same on a tenth of
// the lines with the same keys.
func BenchmarkGrowth(b *testing.B) {
	binary := build(b, ".")
	small, large := writeLogs(b, *megabytes*1e5, brokerStats), writeLogs(b, *megabytes*1e6, brokerStats)
	for _, command := range []func(binary, dir string) *exec.Cmd{topCommand, reportCommand} {
		b.Run(command(binary, "").Args[1], func(b *testing.B) {
			var smallTime, largeTime time.Duration
			for b.Loop() {
				timed(b, command(binary, small), &smallTime)
				timed(b, command(binary, large), &largeTime)
			}
			b.ReportMetric(float64(largeTime)/float64(b.N), "ns/op")
			b.ReportMetric(float64(largeTime)/float64(smallTime), "time-ratio")
			if smallPeak := peakMiB(b, command(binary, small)); smallPeak > 0 {
				b.ReportMetric(smallPeak, "tenth-MiB")
				b.ReportMetric(peakMiB(b, command(binary, large)), "full-MiB")
			}
		})
	}
}

// peakMiB returns a command's peak resident size, or 0 outside Linux. It watches
// /proc, since the figure from wait includes this process's own peak.
func peakMiB(b *testing.B, cmd *exec.Cmd) (peak float64) {
	require.NoError(b, cmd.Start())
	highWater := regexp.MustCompile(`VmHWM:\s*(\d+) kB`)
	for {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
		m := highWater.FindSubmatch(status)
		if m == nil {
			break
		}
		kB, _ := strconv.ParseFloat(string(m[1]), 64)
		peak = kB / 1024
		time.Sleep(200 * time.Microsecond)
	}
	require.NoError(b, cmd.Wait())
	return peak
}

// BenchmarkWrapped runs top in this process, on one log as collectors keep it. MB/s
// counts the lines without their wrappers.
func BenchmarkWrapped(b *testing.B) {
	log, err := os.ReadFile(filepath.Join(writeLogs(b, 2e6, brokerStats), "stats.0.log"))
	require.NoError(b, err)
	want := fieldSums(b, string(log))
	forms := maps.Clone(wrappers)
	forms["plain"], forms["docker"] = form("$LINE"), form(`{"log":$NL,"stream":"stdout","time":"$ISO.001234567Z"}`)
	for _, name := range []string{"plain", "kubectl --timestamps", "docker", "logstash", "slog's text", "CSV", "CSV with a header"} {
		b.Run(name, func(b *testing.B) {
			wrapped := []string{forms[name].header}
			for line := range strings.Lines(string(log)) {
				wrapped = append(wrapped, forms[name].wrap("mq-a", at(line[:len(time.DateTime)]), strings.TrimSpace(line)), "\n")
			}
			dir := logDir(b, wrapped...)
			b.SetBytes(int64(len(log)))
			b.ReportAllocs()
			var got result
			for b.Loop() {
				got = top(b, dir)
			}
			require.ElementsMatch(b, want, got.sums(b))
		})
	}
}

// formatLogs has the engine log one run in each format, for as long as the text takes to
// reach a size. It returns the path of each log.
func formatLogs(b *testing.B, size int64, stats, keys int, units []string) map[string]string {
	paths := make(map[string]string)
	m := statstest.New(b, statstest.NewClock(at("00:00")), manager.Options{Tick: time.Minute})
	for _, format := range []string{"text", "json", "slog-text"} {
		paths[format] = filepath.Join(b.TempDir(), "stats.log")
		file, err := os.Create(paths[format])
		require.NoError(b, err)
		w := bufio.NewWriter(file)
		require.NoError(b, m.Subscribe(format, logFormats[format](w), manager.SubscribeOptions{Cleanup: func() error { return errors.Join(w.Flush(), file.Close()) }}))
	}
	m.Start()
	random := rand.New(rand.NewPCG(3, 4))
	for written := int64(0); written < size; m.Run(time.Minute) {
		for stat := range stats {
			set := m.Counter(fmt.Sprint("STAT_", stat), statsset.Options{Labels: []string{"topic", "group"}, Unit: units[stat%len(units)]})
			for key := range keys {
				set.AddN(20_000+random.Int64N(5000), 1000+random.Int64N(100), fmt.Sprint("topic-", key), "billing")
			}
		}
		info, err := os.Stat(paths["text"])
		require.NoError(b, err)
		written = info.Size()
	}
	require.NoError(b, m.Close(b.Context()))

	for _, format := range []string{"text", "json"} {
		log, err := os.ReadFile(paths[format])
		require.NoError(b, err)
		paths["docker-"+format] = filepath.Join(b.TempDir(), "stats.log")
		require.NoError(b, os.WriteFile(paths["docker-"+format], []byte(dockerLog(string(log))), 0o644))
	}
	return paths
}

// BenchmarkFormats runs a command on the same rows as text and in another format, in turn.
// "vs-text" is the ratio of their times, and "cpu-vs-text" that of the time on all cores.
func BenchmarkFormats(b *testing.B) {
	binary := build(b, ".")
	// A row with named members is read fastest after one of the same kind, unit and labels.
	for _, host := range []struct {
		name        string
		stats, keys int
		units       []string
	}{{"500-keys", 8, 500, []string{""}}, {"5-keys", 40, 5, []string{""}}, {"5-keys-unlike-stats", 40, 5, []string{"", "jobs"}}} {
		paths := formatLogs(b, int64(*megabytes)*1e6, host.stats, host.keys, host.units)
		for _, command := range []string{"top --stat STAT_0", "report"} {
			for _, format := range []string{"json", "docker-text", "docker-json", "slog-text"} {
				b.Run(fmt.Sprintf("%s/%s/%s", host.name, strings.Fields(command)[0], format), func(b *testing.B) {
					var times, cpuTimes [2]time.Duration
					for b.Loop() {
						for i, path := range []string{paths[format], paths["text"]} {
							cmd := exec.Command(binary, append(strings.Fields(command), path)...)
							timed(b, cmd, &times[i])
							cpuTimes[i] += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
						}
					}
					b.ReportMetric(float64(times[0])/float64(b.N), "ns/op")
					b.ReportMetric(float64(times[0])/float64(times[1]), "vs-text")
					b.ReportMetric(float64(cpuTimes[0])/float64(cpuTimes[1]), "cpu-vs-text")
					b.ReportMetric(float64(cpuTimes[1])/float64(b.N), "text-cpu-ns/op")
				})
			}
		}
	}
}
