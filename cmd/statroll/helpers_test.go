package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/cmd/statroll/internal/cli"
)

// updating reports whether -update was given, which here also rewrites the sample
// logs and the output in the manual.
func updating() bool { return flag.Lookup("update").Value.String() == "true" }

var seeds = flag.Int("seeds", 12, "the number of random histories of the engine to read back; a ninth as many fleets are made")

// TestMain lets the heap grow further than usual. The tests run the command thousands
// of times in a small heap, and would spend much of their time collecting it.
func TestMain(m *testing.M) {
	debug.SetGCPercent(800)
	m.Run()
}

// build compiles a program, without the race detector.
func build(t testing.TB, pkg string) string {
	binary := filepath.Join(t.TempDir(), "program.exe")
	out, err := exec.Command("go", "build", "-race=false", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, pkg).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return binary
}

type result struct {
	stdout, stderr string
	status         int
}

func runWith(t testing.TB, stdin string, args ...string) result {
	return runFrom(t, strings.NewReader(stdin), args...)
}

func runFrom(t testing.TB, stdin io.Reader, args ...string) result {
	var stdout, stderr strings.Builder
	status := cli.Run(t.Context(), args, cli.Env{Stdin: stdin, Stdout: &stdout, Stderr: &stderr})
	return result{stdout.String(), stderr.String(), status}
}

func run(t testing.TB, args ...string) result { return runWith(t, "", args...) }

// row is an object of a JSON answer. Numbers are kept as written, and null is "null".
type row map[string]string

func (r result) rows(t testing.TB) []row {
	t.Helper()
	require.Zero(t, r.status, r.stderr)
	var objects []map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(r.stdout), &objects), r.stdout)
	rows := make([]row, len(objects))
	for i, object := range objects {
		rows[i] = make(row)
		for name, raw := range object {
			text := string(raw)
			if raw[0] == '"' {
				text = text[1 : len(text)-1]
			}
			if strings.Contains(text, `\`) {
				require.NoError(t, json.Unmarshal(raw, &text))
			}
			rows[i][name] = text
		}
	}
	return rows
}

// ask returns some fields of each row of an answer, joined by spaces.
func ask(t testing.TB, fields string, args ...string) []string {
	t.Helper()
	return run(t, append(args, "--format", "json")...).fields(t, fields)
}

func (r result) fields(t testing.TB, fields string) []string {
	t.Helper()
	out := []string{}
	for _, row := range r.rows(t) {
		var values []string
		for name := range strings.FieldsSeq(fields) {
			require.Contains(t, row, name)
			values = append(values, row[name])
		}
		out = append(out, strings.Join(values, " "))
	}
	return out
}

// top runs the form of the command that scripts rely on.
func top(t testing.TB, args ...string) result {
	return run(t, append([]string{"top", "--stat", "TOPIC_PUT_NUMS", "--limit", "0", "--format", "json"}, args...)...)
}

func (r result) sums(t testing.TB) []string {
	t.Helper()
	return r.fields(t, "key sum")
}

// files maps paths to contents.
type files map[string]string

func (f files) write(t testing.TB) string {
	dir := t.TempDir()
	f.writeTo(t, dir)
	return dir
}

func (f files) writeTo(t testing.TB, dir string) {
	for name, text := range f {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	}
}

func logDir(t testing.TB, lines ...string) string {
	return files{"stats.log": strings.Join(lines, "")}.write(t)
}

func gzipped(t testing.TB, text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, err := w.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return b.String()
}

// at reads a wall time, which without a date is on 2026-03-01.
func at(text string) time.Time {
	if !strings.Contains(text, " ") {
		text = "2026-03-01 " + text
	}
	if strings.Count(text, ":") == 1 {
		text += ":00"
	}
	t, err := time.Parse(time.DateTime, text)
	if err != nil {
		panic(err)
	}
	return t
}

func keyed(stamp time.Time, stat, key, figures string) string {
	return fmt.Sprintf("%s INFO - [%s] [%s] Stats %s\n", stamp.Format(time.DateTime), stat, key, figures)
}

func counted(stamp time.Time, stat, key, window string, sum int64) string {
	seconds := map[string]float64{"Minute": 60, "Hour": 3600, "Day": 86400}[window]
	return keyed(stamp, stat, key, fmt.Sprintf("In One %s, SUM: %d TPS: %.2f AVGPT: %d.00", window, sum, float64(sum)/seconds, min(1, max(0, sum))))
}

// put is a line of TOPIC_PUT_NUMS.
func put(stamp, key, window string, sum int64) string {
	return counted(at(stamp), "TOPIC_PUT_NUMS", key, window, sum)
}

func withSpan(line string, seconds int) string {
	return fmt.Sprintf("%s SPAN: %ds\n", strings.TrimSpace(line), seconds)
}

// steady is a minute line of TOPIC_PUT_NUMS for each stamp from first to last.
func steady(first, last, key string, sum int64) string {
	var b strings.Builder
	for t := at(first); !t.After(at(last)); t = t.Add(time.Minute) {
		b.WriteString(counted(t, "TOPIC_PUT_NUMS", key, "Minute", sum))
	}
	return b.String()
}

func storeLines(stamp time.Time, putTPS float64, buckets [13]int64) string {
	head := stamp.Format(time.DateTime) + " INFO StoreStatsService - "
	var total int64
	var list string
	for i, name := range strings.Fields("<=0ms 0~10ms 10~50ms 50~100ms 100~200ms 200~500ms 500ms~1s 1~2s 2~3s 3~4s 4~5s 5~10s 10s~") {
		total += buckets[i]
		list += fmt.Sprintf("[%s]:%d ", name, buckets[i])
	}
	return fmt.Sprintf("%s[STORETPS] put_tps %.1f get_found_tps 40.0 get_miss_tps 6.0 get_transferred_tps %.1f\n", head, putTPS, putTPS) +
		fmt.Sprintf("%s[PAGECACHERT] TotalPut %d, PutMessageDistributeTime %s\n", head, total, list)
}

func golden(t *testing.T, path, got string) {
	t.Helper()
	if updating() {
		require.NoError(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, strings.ReplaceAll(string(want), "\r\n", "\n"), got, "go test ./cmd/statroll -update rewrites %s", path)
}

// words returns all that a command printed, with its line breaks undone.
func (r result) words() string { return strings.Join(strings.Fields(r.stderr+r.stdout), " ") }

func number(t testing.TB, text string) float64 {
	t.Helper()
	v, err := strconv.ParseFloat(text, 64)
	require.NoError(t, err)
	return v
}
