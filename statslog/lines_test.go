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
