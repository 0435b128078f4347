package statsotel

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/metric"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

func hang(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestEveryStatReachesASlowCollector(t *testing.T) {
	onFakeTime(t, func(t *testing.T, m *manager.Manager, _ *MeterProvider) {
		e := &exporter{before: func(ctx context.Context) error {
			select {
			case <-time.After(20 * time.Second):
			case <-ctx.Done():
			}
			return ctx.Err()
		}}
		require.NoError(t, Export(m, e, ExportOptions{BatchSize: 1, Deny: []string{"^STATROLL_"}}))
		for i := range 10 {
			m.Counter(fmt.Sprint("C", i), statsset.Options{}).Inc()
		}
		m.Start()
		time.Sleep(5 * time.Minute)
		assert.Len(t, e.take(), 10)
		assert.Empty(t, rowsOf(t, m, "STATROLL_CONSUMER_FAULTS"))
	})
}

func TestCloseDoesNotWaitBehindAStuckExport(t *testing.T) {
	onFakeTime(t, func(t *testing.T, m *manager.Manager, p *MeterProvider) {
		e := &exporter{before: hang}
		require.NoError(t, Export(m, e, ExportOptions{Timeout: time.Hour}))
		c := must(p.Meter("").Int64Counter("c"))
		must(p.Meter("").Int64ObservableGauge("g", counting(nil)))
		m.Start()
		c.Add(ctx, 1)
		time.Sleep(95 * time.Second)
		e.intercept(nil)
		c.Add(ctx, 1)
		closing, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		require.NoError(t, m.Close(closing))
		assert.Equal(t, []int64{2}, e.take().series("c", ""))
		assert.Empty(t, rowsOf(t, m, "STATROLL_CONSUMER_FAULTS"))
	})
}

func TestCloseWaitsForOnlyOneTimeoutOfADeadCollector(t *testing.T) {
	onFakeTime(t, func(t *testing.T, m *manager.Manager, _ *MeterProvider) {
		require.NoError(t, m.Subscribe("otlp", Consumer(&exporter{before: hang}, ExportOptions{BatchSize: 1}), manager.SubscribeOptions{}))
		for i := range 10 {
			m.Counter("C", byID).Inc(fmt.Sprint(i))
		}
		began := time.Now()
		require.NoError(t, m.Close(ctx))
		assert.Equal(t, defaultTimeout, time.Since(began))
	})
}

// toServer exports over OTLP/HTTP to a handler.
func (r *rig) toServer(handler http.HandlerFunc) {
	server := httptest.NewServer(handler)
	r.t.Cleanup(func() {
		assert.NoError(r.t, r.Close(ctx))
		server.Close()
	})
	require.NoError(r.t, Export(r.Manager, must(otlpmetrichttp.New(ctx, otlpmetrichttp.WithEndpointURL(server.URL+"/v1/metrics"))), ExportOptions{Period: period}))
}

func TestRequestsFitTheDefaultOfGRPC(t *testing.T) {
	statstest.OneWriter(t)
	edges := make([]float64, maxEdges)
	for i := range edges {
		edges[i] = float64(i)
	}
	r := newRig(t, InstrumentOptions{Buckets: edges})
	sizes := make(chan int64, 100)
	r.toServer(func(_ http.ResponseWriter, request *http.Request) { sizes <- must(io.Copy(io.Discard, request.Body)) })
	h, c := must(r.meter.Float64Histogram("h")), must(r.meter.Int64Counter("c"))
	for i := range 1200 {
		h.Record(ctx, 1, id(i), metric.WithAttributes(attribute.String("long", strings.Repeat("a", 900))))
		c.Add(ctx, 1, id(i), metric.WithAttributes(attribute.IntSlice("list", make([]int, 150))))
	}
	r.next()
	var total int64
	for range len(sizes) {
		size := <-sizes
		assert.LessOrEqual(t, size, int64(4<<20))
		total += size
	}
	assert.Greater(t, total, int64(6<<20))
}

func TestAPartialSuccessLosesOnlyWhatWasRejected(t *testing.T) {
	r := newRig(t, InstrumentOptions{})
	r.toServer(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/x-protobuf")
		_, _ = w.Write([]byte("\x0a\x07\x08\x03\x12\x03old")) // partial_success {rejected_data_points: 3, error_message: "old"}
	})
	r.next()
	assert.Empty(t, r.rows("STATROLL_CONSUMER_FAULTS"))
	assert.Equal(t, map[string]float64{"otlp": 3}, r.rows("STATROLL_POINTS_REJECTED"))
}
