package statslog

import (
	"context"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

// stormRig is a manager that reports every second, to a test that prints.
type stormRig struct {
	*statstest.Rig
	last *statsset.Report
}

func newStormRig(t *testing.T, firstReport int64, source map[string]string) *stormRig {
	t.Helper()
	r := &stormRig{Rig: statstest.New(t, statstest.NewClock(time.Unix(firstReport-1, 0).UTC()), manager.Options{Source: source})}
	keep := func(_ context.Context, report *statsset.Report) error { r.last = report; return nil }
	require.NoError(t, r.Subscribe("test", keep, manager.SubscribeOptions{Period: time.Second, Deny: []string{"^STATROLL_"}}))
	r.Start()
	return r
}

func (r *stormRig) next() *statsset.Report {
	r.Pause(time.Second)
	return r.last
}

// stormFields prints a report, and returns each line's fields from the given one
// on, without their padding.
func stormFields(t *testing.T, r *statsset.Report, opts StormOptions, from int) (lines []string) {
	t.Helper()
	var out strings.Builder
	require.NoError(t, StormConsumer(&out, opts)(t.Context(), r))
	for line := range strings.Lines(out.String()) {
		fields := strings.Split(line, "\t")
		require.Len(t, fields, 5, "%q", line)
		lines = append(lines, strings.Join(strings.Fields(strings.Join(fields[from-1:], " ")), " "))
	}
	return lines
}

func stormLabels(names ...string) statsset.Options { return statsset.Options{Labels: names} }

// storm-sample.log is what Storm 2.0.0's own classes printed.
func TestStormSample(t *testing.T) {
	text, err := os.ReadFile("testdata/storm-sample.log")
	require.NoError(t, err)
	sample := strings.SplitAfter(string(text), "\n")
	// line returns a line of the sample, with the changes that we make on purpose.
	line := func(n int, changes ...string) string { return strings.NewReplacer(changes...).Replace(sample[n-1]) }
	// printed returns the lines as written at the same moment as line n.
	printed := func(n int, r *statsset.Report, opts StormOptions) string {
		prefix := strings.Fields(line(n))
		now, err := time.Parse("2006-01-02 15:04:05,000", prefix[0]+" "+prefix[1])
		require.NoError(t, err)
		ran, err := time.ParseDuration(prefix[2] + "ms")
		require.NoError(t, err)
		var out strings.Builder
		p := &stormPrinter{
			out: output{w: &out}, opts: opts,
			now: func() time.Time { return now }, uptime: func(time.Time) time.Duration { return ran },
		}
		require.NoError(t, p.consume(t.Context(), r))
		return out.String()
	}
	const taskTime, clusterTime = 1541070680, 1541490711
	split := map[string]string{"host": "10.0.0.5", "port": "6700", "task": "3", "component": "split"}

	r := newStormRig(t, taskTime, split)
	r.Counter("count", stormLabels()).Add(42)
	assert.Equal(t, line(1), printed(1, r.next(), StormOptions{}))

	r = newStormRig(t, taskTime, split)
	emitted := r.Counter("__emit-count", stormLabels("stream"))
	emitted.Add(120, "default")
	emitted.Add(2, "audit")
	emitted.Add(7, "orders")
	latency := r.Distribution("__execute-latency", stormLabels("source", "stream"))
	latency.Observe(1, "spout", "default")
	latency.Observe(2, "spout", "default")
	assert.Equal(t, line(2, "default=120, audit=2", "audit=2, default=120")+line(4), printed(2, r.next(), StormOptions{}))
	for range 3 {
		idle := *r.next()
		idle.End = time.Unix(taskTime, 0).UTC() // the sample's two reads share a stamp
		assert.Equal(t, line(3, "default=0, audit=0", "audit=0, default=0")+line(5), printed(3, &idle, StormOptions{}))
	}

	r = newStormRig(t, taskTime, split)
	r.Gauge("abcdefghijklmnopqrstuvwxyz", stormLabels()).SetFloat(1e7)
	r.Gauge("uptimeSecs", stormLabels("host", "port", "task", "component")).
		SetFloat(61.25, "broker-17.example.internal", "16700", "1234", "a-long-component-name")
	assert.Equal(t, line(6, "uvw", "uvwxyz")+line(8), printed(6, r.next(), StormOptions{}))

	r = newStormRig(t, taskTime, map[string]string{"host": "h", "port": "80"})
	r.Gauge("abcdefghijklmnopqrstuv😀", stormLabels()).Set(1)
	r.Gauge("memory/nonHeap", stormLabels("figure")).Set(1024, "committedBytes")
	r.Counter("消息数", stormLabels()).Inc()
	assert.Equal(t, line(12, "?", "😀")+line(9, "\t1024", "dBytes\t1024")+line(11), printed(9, r.next(), StormOptions{Expand: true}))

	r = newStormRig(t, clusterTime, split)
	const host, id = "192.168.99.100", "5bbd576d-218c-4365-ac5e-865b1f6e9b29"
	perSupervisor := statsset.Options{Cluster: true, Labels: []string{"host", "supervisor"}}
	r.Gauge("supervisors", statsset.Options{Cluster: true}).Set(1)
	r.Gauge("slotsFree", statsset.Options{Cluster: true}).Set(4)
	r.Gauge("totalMem", perSupervisor).SetFloat(3072, host, id)
	perSupervisor.DisplayName = "slotsTotal"
	r.Gauge("supervisor.slotsTotal", perSupervisor).Set(4, host, id)
	r.Counter("count", stormLabels()).Inc()
	assert.Equal(t, line(14)+line(13)+line(15)+line(16), printed(13, r.next(), StormOptions{Cluster: true}))
}

func TestStormPrefixAndDefaults(t *testing.T) {
	r := newStormRig(t, 1000, nil)
	r.Counter("😀", stormLabels()).Add(math.MaxInt64)
	var out strings.Builder
	require.NoError(t, StormConsumer(&out, StormOptions{})(t.Context(), r.next()))

	host, err := os.Hostname()
	require.NoError(t, err)
	assert.Regexp(t, `^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3} \d[\d ]{7} 1000\t *`+regexp.QuoteMeta(host)+
		":0   \t -1:__system   \t😀 {21}\t9223372036854775807\n$", out.String())
}

func TestStormHeaders(t *testing.T) {
	r := newStormRig(t, 1000, map[string]string{"host": "h", "port": "1"})
	acks := r.Counter("acks", stormLabels("stream", "task", "component"))
	idle := r.Distribution("mean", stormLabels("task", "component"))
	for _, task := range []int{10, 9} {
		acks.Add(int64(task), "x", strconv.Itoa(task), "bolt")
		acks.Inc("y", strconv.Itoa(task), "bolt")
	}
	idle.Observe(0.00099, "9", "bolt")
	idle.Item("10", "bolt")
	acks.Add(5, "too few labels")
	r.Counter("hidden", statsset.Options{NoLines: true}).Inc()
	r.Counter("no keys", stormLabels("stream"))
	r.Gauge("uptime", statsset.Options{Cluster: true, Labels: []string{"host"}}).Set(7, "master")
	r.Gauge("a-disk", statsset.Options{Cluster: true, Labels: []string{"supervisor", "port"}}).Set(8, "s1", "6700")

	report := r.next()
	assert.Equal(t, []string{
		"h:1 -1:__system acks {(other)=5}",
		"h:1 9:bolt acks {x=9, y=1}",
		"h:1 9:bolt mean 9.9E-4",
		"h:1 10:bolt acks {x=10, y=1}",
	}, stormFields(t, report, StormOptions{}, 2))
	assert.Equal(t, []string{
		"<cluster> <cluster> uptime {master=7}",
		"h s1 a-disk {6700=8}",
	}, stormFields(t, report, StormOptions{Cluster: true}, 2))

	r = newStormRig(t, 1000, map[string]string{"host": "h", "supervisor": "s2"})
	r.Gauge("slots", statsset.Options{Cluster: true}).Set(4)
	assert.Equal(t, []string{"h s2 slots 4"}, stormFields(t, r.next(), StormOptions{Cluster: true}, 2))
}

func TestStormFiltersSeeTheExpandedName(t *testing.T) {
	r := newStormRig(t, 1000, nil)
	acks := r.Counter("ACKS", statsset.Options{Labels: []string{"source", "stream"}, DisplayName: "__ack-count"})
	acks.Add(1, "spout", "default")
	acks.Add(2, "spout", "audit")
	r.Gauge("backlog", stormLabels()).Set(3)
	r.Distribution("latency", stormLabels("stream")).Item("default")
	report := r.next()
	pattern := func(s string) []*regexp.Regexp {
		return []*regexp.Regexp{regexp.MustCompile("^never$"), regexp.MustCompile(s)}
	}

	for _, c := range []struct {
		opts StormOptions
		want []string
	}{
		{StormOptions{Allow: pattern("ack")}, []string{"__ack-count {spout:audit=2, spout:default=1}", "backlog 3"}},
		{StormOptions{Allow: pattern("default")}, nil},
		{StormOptions{Deny: pattern("ack")}, []string{"latency {}"}},
		{StormOptions{Expand: true, Allow: pattern("default")}, []string{"__ack-count.spout:default 1"}},
		{StormOptions{Expand: true, Separator: "/", Deny: pattern("t/spout:d")}, []string{"__ack-count/spout:audit 2", "backlog 3"}},
		{StormOptions{Expand: true}, []string{"__ack-count.spout:audit 2", "__ack-count.spout:default 1", "backlog 3"}},
	} {
		assert.Equal(t, c.want, stormFields(t, report, c.opts, 4), "%+v", c.opts)
	}

	selected := StormOptions{Expand: true, Allow: pattern("audit")}.Select(report)
	require.Len(t, selected.Stats, 1)
	require.Len(t, selected.Stats[0].Rows, 1)
	assert.EqualValues(t, 3, selected.Stats[0].Total.Sum())
	assert.Len(t, report.Stat("ACKS").Rows, 2, "the shared report is unchanged")
}

func TestStormCountReadsZeroBeforeItsFirstWrite(t *testing.T) {
	r := newStormRig(t, 1000, nil)
	r.Counter("count", stormLabels())
	r.Distribution("mean", stormLabels())
	r.Gauge("level", stormLabels())
	report := r.next()
	assert.Equal(t, []string{"count 0"}, stormFields(t, report, StormOptions{}, 4))
	assert.Empty(t, stormFields(t, report, StormOptions{Expand: true, Deny: []*regexp.Regexp{regexp.MustCompile("count")}}, 4))
}

func TestStormNamesCannotBreakALine(t *testing.T) {
	r := newStormRig(t, 1000, map[string]string{"host": "a\tb\n", "port": "1"})
	set := r.Counter("tab\tnew\nline", stormLabels("component", "key"))
	for _, key := range []string{"(other)", "a=1, b", "}\u2028\xff\\"} {
		set.Inc("c\r", key)
	}
	pairs := r.Counter("pairs", stormLabels("a", "b"))
	pairs.Inc("x:y", "z")
	pairs.Inc("x", "y:z")

	report := r.next()
	assert.Equal(t, []string{
		`a\x09b\x0a:1 -1:__system pairs {x\x3ay:z=1, x:y\x3az=1}`,
		`a\x09b\x0a:1 -1:c\x0d tab\x09new\x0aline {\x28other)=1, a\x3d1\x2c\x20b=1, \x7d\xe2\x80\xa8\xff\x5c=1}`,
	}, stormFields(t, report, StormOptions{}, 2))
	assert.Contains(t, stormFields(t, report, StormOptions{Expand: true, Separator: "\t"}, 4),
		`tab\x09new\x0aline\x09a=1,\x20b 1`)
}

func TestStormKeepsTheLabelsOfFoldedRows(t *testing.T) {
	r := newStormRig(t, 1000, map[string]string{"host": "h", "port": "1"})
	full := func(name string, labels ...string) *statsset.Counter {
		return r.Counter(name, statsset.Options{Labels: labels, MaxKeys: 1, HotKeys: -1})
	}
	calls, acks, tasks := full("calls", "client", "result"), full("acks", "task", "stream"), full("tasks", "task", "stream")
	calls.Inc("(other)", "ok")
	acks.Inc("7", "first")
	tasks.Inc("7", "x")
	for i := range 100 {
		calls.Add(2, strconv.Itoa(i), "ok")
		calls.Add(3, strconv.Itoa(i), "error")
		acks.Add(4, "7", strconv.Itoa(i))
		acks.Add(5, "-1", strconv.Itoa(i))
		tasks.Add(6, strconv.Itoa(100+i), "x")
	}
	acks.Add(9, "too few labels")

	report := r.next()
	assert.Equal(t, []string{
		"h:1 -1:__system acks {(other)=9, -1:(other)=500}",
		`h:1 -1:__system calls {(other):error=300, (other):ok=200, \x28other):ok=1}`,
		"h:1 -1:__system tasks {(other):x=600}",
		"h:1 7:__system acks {(other)=400, first=1}",
		"h:1 7:__system tasks {x=1}",
	}, stormFields(t, report, StormOptions{}, 2))
}

func TestStormWithoutAPeriodCountsOnce(t *testing.T) {
	m, err := manager.New(manager.Options{})
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, m.Subscribe("storm", StormConsumer(&out, StormOptions{}), manager.SubscribeOptions{}))
	m.Counter("count", stormLabels()).Add(42)
	require.NoError(t, m.Close(t.Context())) // reports the minute, the hour and the day
	assert.Equal(t, 1, strings.Count(out.String(), "\t42\n"))
}

func TestStormFileOptions(t *testing.T) {
	dir := t.TempDir()
	file, err := OpenFile(dir+"/worker.log.metrics", StormFileOptions())
	require.NoError(t, err)
	mebibyte := []byte(strings.Repeat(strings.Repeat("x", 1023)+"\n", 1024))
	for range 2*11 + 1 {
		_, err := file.Write(mebibyte)
		require.NoError(t, err)
	}
	require.NoError(t, file.Close())

	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, files, 1+9)
	info, err := os.Stat(dir + "/worker.log.metrics")
	require.NoError(t, err)
	assert.EqualValues(t, 1<<20, info.Size())
}
