package statslog_test

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

// printed runs a manager from midnight until record returns, and gives the lines
// of its own sets that contain a text. RocketMQ's lines lose their stamp.
func printed(t *testing.T, opts statslog.Options, containing string, record func(*manager.Manager)) (lines []string) {
	t.Helper()
	var out bytes.Buffer
	opts.RowsOnly = true
	synctest.Test(t, func(t *testing.T) {
		m, err := manager.New(manager.Options{Location: time.UTC, Logger: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		require.NoError(t, m.Subscribe("log", statslog.Consumer(&out, opts), manager.SubscribeOptions{Deny: []string{"^STATROLL_"}}))
		m.Start()
		record(m)
		require.NoError(t, m.Close(t.Context()))
	})
	for line := range strings.Lines(out.String()) {
		if strings.Contains(line, containing) {
			if _, message, stamped := strings.Cut(line, " INFO - "); stamped {
				line = message
			}
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
	return lines
}

func TestSmallFiguresShow(t *testing.T) {
	assert.Equal(t, []string{
		"[COUNTED] [] Stats In One Minute, TIMES: 250 AVGRT: 0.00 SPAN: 1s",
		"[RATIO] [] Stats Every 5 Minutes, Value: -0.0123",
		"[RT] [] Stats In One Minute, TIMES: 1 AVGRT: 0.004 P50: 0.004 P99: 0.004 P999: 0.004 MAX: 0.004 SPAN: 1s",
	}, printed(t, statslog.Options{}, "Minute", func(m *manager.Manager) {
		m.Counter("COUNTED", statsset.Options{Unit: "ms"}).AddN(1, 250) // RocketMQ's line, so it keeps two decimals
		m.Gauge("RATIO", statsset.Options{}).SetFloat(-0.012345)
		m.Distribution("RT", statsset.Options{Unit: "s"}).ObserveDuration(4 * time.Millisecond)
		time.Sleep(time.Second)
	}))
}

func TestHistogramsAreAnOption(t *testing.T) {
	record := func(m *manager.Manager) {
		m.Counter("PUTS", statsset.Options{}).Inc()
		rt := m.Distribution("RT", statsset.Options{})
		for _, v := range []float64{20, 0.25, 20, -3} {
			rt.Observe(v)
		}
		time.Sleep(2 * time.Minute) // the second has a row of zeros
	}
	assert.Empty(t, printed(t, statslog.Options{JSON: true}, "histogram", record))
	lines := printed(t, statslog.Options{JSON: true, Histograms: true}, "histogram", record)
	require.Len(t, lines, 3, "the minute, the hour and the day")
	for _, line := range lines {
		assert.True(t, strings.HasSuffix(line, `"p999":20,"histogram":[[-3,1],[0.25,1],[20,2]]}`), line)
	}
}

func TestPeaksCoverTheTimeSinceTheLineBefore(t *testing.T) {
	record := func(m *manager.Manager) {
		lag := m.Gauge("LAG", statsset.Options{Labels: []string{"topic"}})
		lag.Set(10, "a")
		lag.Set(7, "back")
		lag.Set(7, "gone")
		lag.Set(1<<62+1, "huge")
		time.Sleep(61 * time.Second)
		lag.Set(50_000, "a")
		lag.Set(10, "a")
		lag.SetFloat(0.004, "ratio")
		lag.Delete("back")
		lag.Delete("gone")
		time.Sleep(2 * time.Minute)
		lag.Set(-3, "a")
		lag.Set(12, "a")
		lag.Set(1, "back")
		lag.SetFloat(0.5, "ratio")
		time.Sleep(2 * time.Minute)
		lag.DeleteFunc(func(labels []string) bool { return labels[0] != "a" })
		lag.Set(20, "a")
		time.Sleep(90 * time.Second)
		lag.Set(15, "a")
		time.Sleep(time.Minute)
	}
	assert.Equal(t, []string{
		"[LAG] [a] Stats Every 5 Minutes, Value: 12 MIN: -3 MAX: 50000",
		"[LAG] [back] Stats Every 5 Minutes, Value: 1 MIN: 1 MAX: 7",
		"[LAG] [huge] Stats Every 5 Minutes, Value: 4611686018427387905 MIN: 4611686018427387905 MAX: 4611686018427387905",
		"[LAG] [ratio] Stats Every 5 Minutes, Value: 0.50 MIN: 0.004 MAX: 0.50",
		"[LAG] [a] Stats Every 5 Minutes, Value: 15 MIN: 12 MAX: 20", // at Close
	}, printed(t, statslog.Options{Peaks: true}, "LAG", record))
	assert.Empty(t, printed(t, statslog.Options{}, "MIN", record))

	lines := printed(t, statslog.Options{JSON: true}, `"key":"a"`, record)
	require.Len(t, lines, 2)
	assert.Regexp(t, `"value":12,"age_seconds":1[12]\d,"min":-3,"max":50000}$`, lines[0])
	assert.Regexp(t, `"min":12,"max":20}$`, lines[1])
}

func TestDecimalsPrintExactly(t *testing.T) {
	var storm bytes.Buffer
	record := func(m *manager.Manager) {
		require.NoError(t, m.Subscribe("storm", statslog.StormConsumer(&storm, statslog.StormOptions{}), manager.SubscribeOptions{}))
		cost := m.Counter("COST", statsset.Options{Labels: []string{"tenant"}, Decimals: 6})
		for range 1000 {
			cost.AddFloat(0.004, "a")
		}
		cost.Add(-9_000_000_000_000, "b")
		cost.AddFloat(-0.000001, "b")
		time.Sleep(3*time.Minute + time.Second)
	}
	lines := printed(t, statslog.Options{PrintIdle: true}, "One Minute", record)
	assert.Equal(t, "[COST] [a] Stats In One Minute, SUM: 4.000000 TPS: 0.0667 AVGPT: 0.004", lines[0])
	assert.Contains(t, lines[1], "SUM: -9000000000000.000001 ")
	assert.Equal(t, "[COST] [a] Stats In One Minute, SUM: 0.000000 TPS: 0.00 AVGPT: 0.00", lines[4], "an idle key")
	assert.Contains(t, storm.String(), "\t{a=4.000000, b=-9000000000000.000001}\n")

	lines = printed(t, statslog.Options{JSON: true}, `"minute"`, record)
	assert.Contains(t, lines[0], `"sum":4.000000,"times":1000,`)
	assert.Contains(t, lines[1], `"sum":-9000000000000.000001,`)
}

func TestOpenLabelsPrintInEveryFormat(t *testing.T) {
	var storm bytes.Buffer
	record := func(m *manager.Manager) {
		require.NoError(t, m.Subscribe("storm", statslog.StormConsumer(&storm, statslog.StormOptions{}), manager.SubscribeOptions{}))
		calls := m.Counter("CALLS", statsset.Options{OpenLabels: true})
		calls.Add(1)
		calls.Add(2, statsset.Key(statsset.Label{Name: "code", Value: "200", Type: statsset.LabelInt}))
		calls.Add(3, statsset.Key(
			statsset.Label{Name: "tags", Value: "[\"a\\\"\u2028\",\n 1]", Type: statsset.LabelJSON},
			statsset.Label{Name: "torn", Value: "\"\xff\"", Type: statsset.LabelJSON},
			statsset.Label{Name: "x y", Value: "-Inf", Type: statsset.LabelFloat},
		))
		calls.Add(4, "too", "many")
	}
	lines := printed(t, statslog.Options{JSON: true}, `"minute"`, record)
	require.Len(t, lines, 4)
	assert.Contains(t, lines[0], `"key":"","sum":1,`)
	assert.Contains(t, lines[1], `"key":"(other)","sum":4,`)
	assert.Contains(t, lines[2], `"key":"code=200","labels":{"code":200},"sum":2,`)
	assert.Contains(t, lines[3], `"labels":{"tags":["a\"\u2028",1],"torn":"\"\\xff\"","x y":"-Inf"},"sum":3,`)
	assert.Regexp(t, `CALLS +\t1\n.*CALLS +\t\{\(other\)=4, code\\x3d200=2, tags\S+=3\}\n`, storm.String())
}
