package statslog_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

func TestRecordsHaveTheMembersOfJSONLines(t *testing.T) {
	t.Run("plain", func(t *testing.T) { compareRecordsWithLines(t, false) })
	t.Run("with histograms", func(t *testing.T) { compareRecordsWithLines(t, true) })
}

func compareRecordsWithLines(t *testing.T, histograms bool) {
	var records strings.Builder
	lines := printed(t, statslog.Options{JSON: true, PrintIdle: true, Top: 2, Histograms: histograms}, "", func(m *manager.Manager) {
		consume := statslog.SlogConsumer(slog.New(slog.NewJSONHandler(&records, nil)), statslog.SlogOptions{Level: slog.LevelWarn, RowsOnly: true, PrintIdle: true, Top: 2, Histograms: histograms})
		require.NoError(t, m.Subscribe("slog", consume, manager.SubscribeOptions{Deny: []string{"^STATROLL_"}}))
		gets := m.Counter("GETS", statsset.Options{Labels: []string{"topic", "group"}, Unit: "bytes"})
		for i, topic := range []string{"a b", "订单", "c"} {
			gets.Add(int64(10-i), topic, "g@1")
		}
		m.Counter("COST", statsset.Options{Decimals: 6}).AddFloat(0.004)
		m.Counter("HIDDEN", statsset.Options{NoLines: true}).Inc()
		m.Distribution("RT", statsset.Options{OpenLabels: true}).Observe(0.25, statsset.Key(
			statsset.Label{Name: "code", Value: "200", Type: statsset.LabelInt}, statsset.Label{Name: "version", Value: "2"},
			statsset.Label{Name: "rate", Value: "0.5", Type: statsset.LabelFloat}, statsset.Label{Name: "tls", Value: "true", Type: statsset.LabelBool},
			statsset.Label{Name: "odd", Value: "NaN", Type: statsset.LabelFloat},
		))
		lag := m.Gauge("LAG", statsset.Options{})
		lag.Set(900)
		lag.Set(4)
		time.Sleep(150 * time.Second)
	})
	got := strings.Split(strings.TrimSpace(records.String()), "\n")
	require.Greater(t, len(lines), 15)
	require.Len(t, got, len(lines))
	for i, line := range lines {
		assert.JSONEq(t, `{"level":"WARN","msg":"stats",`+line[1:], got[i])
	}
	assert.Contains(t, strings.Join(lines, ""), `"labels":{"code":200,"odd":"NaN","rate":0.5,"tls":true,"version":"2"}`)
}

func TestAHandlersErrorIsReturnedAndItsLevelObeyed(t *testing.T) {
	report := &statsset.Report{
		Source: map[string]string{"host": "a"},
		Stats:  []statsset.Stat{{Name: "PUTS", Kind: statsset.KindCounter, Rows: []statsset.Row{{Key: "a"}, {Key: "b"}}}},
	}
	w := new(failingOnce)
	logger := slog.New(slog.NewTextHandler(w, nil))
	require.NoError(t, statslog.SlogConsumer(logger, statslog.SlogOptions{Level: slog.LevelDebug})(t.Context(), report))
	require.Empty(t, w.writes)

	defer slog.SetDefault(slog.Default())
	slog.SetDefault(logger)
	consume := statslog.SlogConsumer(nil, statslog.SlogOptions{})
	require.ErrorIs(t, consume(t.Context(), report), errFirstWrite)
	require.Len(t, w.writes, 2)
	assert.Contains(t, w.writes[1], " source.host=a stat=PUTS kind=counter key=b sum=0 ")

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, consume(ended, report), context.Canceled)
	require.Len(t, w.writes, 2)
}
