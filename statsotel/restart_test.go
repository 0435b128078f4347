package statsotel

import (
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

// Reports have a restored set before it is declared, and the history file keeps no Metadata.
func TestASetDeclaredLateAfterARestartIsExportedAsDeclared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var warnings statstest.Log
		opts := manager.Options{HistoryFile: filepath.Join(t.TempDir(), "history"), Logger: warnings.Logger()}
		run := func(at time.Time, edges ...float64) sent {
			r := &rig{t: t, Rig: statstest.New(t, statstest.NewClock(at), opts)}
			meter := NewMeterProvider(r.Manager, Options{}).Meter("shop")
			e := r.exportTo(&exporter{}, ExportOptions{})
			r.Start()
			r.Pause(0)
			r.next()
			must(meter.Int64Counter("orders", metric.WithUnit("{order}"))).Add(ctx, 5)
			r.Distribution("SIZE", statsset.Options{Buckets: edges}).Observe(50)
			r.next()
			require.NoError(t, r.Close(ctx))
			return e.take()
		}
		run(midnight, 1)
		got := run(midnight.Add(time.Minute), 1, 10, 100)

		require.NotEmpty(t, got["orders"])
		assert.Equal(t, "{order}", got["orders"][0].Unit)
		assert.Equal(t, map[string]int64{"": 5}, got.values("orders"))
		assert.Empty(t, got["orders"+timesSuffix])
		require.NotEmpty(t, got["SIZE"])
		point := got["SIZE"][0].Data.(metricdata.Histogram[float64]).DataPoints[0]
		assert.Equal(t, []float64{1, 10, 100}, point.Bounds)
		assert.Equal(t, []uint64{0, 0, 1, 0}, point.BucketCounts)
	})
}
