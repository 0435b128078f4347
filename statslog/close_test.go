package statslog_test

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

func TestClosePrintsTheGauges(t *testing.T) {
	for ran, stamp := range map[time.Duration]string{
		3 * time.Minute: "00:03:00", 200 * time.Second: "00:03:20", 3*time.Minute - time.Millisecond: "00:02:59",
	} {
		synctest.Test(t, func(t *testing.T) {
			m, err := manager.New(manager.Options{Location: time.UTC})
			require.NoError(t, err)
			var log bytes.Buffer
			require.NoError(t, m.Subscribe("log", statslog.Consumer(&log, statslog.Options{RowsOnly: true}), manager.SubscribeOptions{Allow: []string{"LAG"}}))
			m.Start()
			m.Gauge("LAG", statsset.Options{}).Set(42)
			time.Sleep(ran)
			require.NoError(t, m.Close(t.Context()))
			require.Equal(t, "2000-01-01 "+stamp+" INFO - [LAG] [] Stats Every 5 Minutes, Value: 42\n", log.String())
		})
	}
}

// syncRecorder shows each Sync as a line.
type syncRecorder struct {
	strings.Builder
	err error
}

func (s *syncRecorder) Sync() error {
	s.WriteString("sync\n")
	return s.err
}

func TestHoursAndDaysAreSynced(t *testing.T) {
	report := func(w statsitem.Window) *statsset.Report {
		return &statsset.Report{Window: w, Stats: []statsset.Stat{{Name: "PUTS", Kind: statsset.KindCounter, Rows: make([]statsset.Row, 1)}}}
	}
	for window, synced := range map[statsitem.Window]bool{statsitem.LastMinute: false, statsitem.Period: false, statsitem.LastHour: true, statsitem.LastDay: true} {
		var log syncRecorder
		require.NoError(t, statslog.Consumer(&log, statslog.Options{})(t.Context(), report(window)))
		require.Contains(t, log.String(), "[PUTS]")
		require.Equal(t, synced, strings.HasSuffix(log.String(), "\nsync\n"), window)
	}

	hour, broken := report(statsitem.LastHour), errors.New("broken disk")
	require.ErrorIs(t, statslog.Consumer(&syncRecorder{err: broken}, statslog.Options{})(t.Context(), hour), broken)
	require.NoError(t, statslog.Consumer(&syncRecorder{err: syscall.EINVAL}, statslog.Options{})(t.Context(), hour))
	r, w, err := os.Pipe()
	require.NoError(t, err)
	require.NoError(t, statslog.Consumer(w, statslog.Options{})(t.Context(), hour))
	require.NoError(t, errors.Join(r.Close(), w.Close()))
}
