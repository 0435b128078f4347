package statslog_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

// everyShape returns what a consumer prints for a little of every kind of line.
func everyShape(t *testing.T, opts statslog.Options, period time.Duration) string {
	var out bytes.Buffer
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(3 * time.Minute)
		m, err := manager.New(manager.Options{
			Location: time.FixedZone("", 8*3600), Source: map[string]string{"host": "a", "cluster": "c"},
			Logger: slog.New(slog.DiscardHandler),
		})
		require.NoError(t, err)
		require.NoError(t, m.Subscribe("log", statslog.Consumer(&out, opts),
			manager.SubscribeOptions{Period: period, Deny: []string{"^STATROLL_"}}))
		m.Start()
		topic := []string{"topic"}
		gets := m.Counter("GETS", statsset.Options{Labels: []string{"topic", "group"}})
		gets.AddN(479, 30, "orders", "billing")
		gets.Add(1<<62, "订单 \"\u2028\xff", "a@b")
		m.Counter("GET_RT", statsset.Options{Labels: topic, Unit: "ms"}).AddN(1, 8, "orders")
		m.Counter("PUT_LATENCY", statsset.Options{Labels: topic, Unit: "ms", SumLine: true}).Add(90, "orders")
		m.Counter("HIDDEN", statsset.Options{NoLines: true}).Inc()
		m.Counter("odd name]\n", statsset.Options{}).Inc()
		m.Distribution("PUT_RT", statsset.Options{Labels: topic, Unit: "ms"}).Observe(0.25, "orders")
		lag := m.Gauge("LAG", statsset.Options{Labels: topic, Unit: "bytes"})
		lag.Set(1048576, "orders")
		lag.SetFloat(2.675, "ratio")
		time.Sleep(3*time.Minute + 23*time.Second)
		gets.Add(46, "too few")
		require.NoError(t, m.Close(context.Background()))
	})
	// The rows are what scripts rely on, whatever stands between them.
	return declarations.ReplaceAllString(out.String(), "")
}

var declarations = regexp.MustCompile(`(?m)^.*(INFO - #statroll |"statroll":\{).*\n`)

func TestConsumerGolden(t *testing.T) {
	for name, got := range map[string]string{
		"lines.golden":        everyShape(t, statslog.Options{}, 0),
		"lines-idle.golden":   everyShape(t, statslog.Options{PrintIdle: true}, 0),
		"lines-period.golden": everyShape(t, statslog.Options{}, 2*time.Minute),
		"json.golden":         everyShape(t, statslog.Options{JSON: true}, 0),
	} {
		want, err := os.ReadFile("testdata/" + name)
		require.NoError(t, err)
		require.Equal(t, string(want), got, name)
		for line := range strings.Lines(got) {
			require.Equal(t, name == "json.golden", json.Valid([]byte(line)), line)
		}
	}
}

type failingOnce struct{ writes []string }

var errFirstWrite = errors.New("the first write fails")

func (w *failingOnce) Write(p []byte) (int, error) {
	if w.writes = append(w.writes, string(p)); len(w.writes) == 1 {
		return 0, errFirstWrite
	}
	return len(p), nil
}
