package e2e

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel/metric"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
)

// A tee gives both providers the very same durations. What it embeds is ours, so an
// instrument that it does not double fails the comparison.
type (
	teeProvider struct {
		metric.MeterProvider
		sdk metric.MeterProvider
		mu  *sync.Mutex // both must see one order, since the first keys win under a cap
	}
	teeMeter struct {
		metric.Meter
		sdk metric.Meter
		mu  *sync.Mutex
	}
	teeInt64Histogram struct {
		metric.Int64Histogram
		sdk metric.Int64Histogram
		mu  *sync.Mutex
	}
	teeFloat64Histogram struct {
		metric.Float64Histogram
		sdk metric.Float64Histogram
		mu  *sync.Mutex
	}
)

func (p teeProvider) Meter(name string, opts ...metric.MeterOption) metric.Meter {
	return teeMeter{p.MeterProvider.Meter(name, opts...), p.sdk.Meter(name, opts...), p.mu}
}

func (m teeMeter) Int64Histogram(name string, opts ...metric.Int64HistogramOption) (metric.Int64Histogram, error) {
	return teeInt64Histogram{otelMust(m.Meter.Int64Histogram(name, opts...)), otelMust(m.sdk.Int64Histogram(name, opts...)), m.mu}, nil
}

func (m teeMeter) Float64Histogram(name string, opts ...metric.Float64HistogramOption) (metric.Float64Histogram, error) {
	return teeFloat64Histogram{otelMust(m.Meter.Float64Histogram(name, opts...)), otelMust(m.sdk.Float64Histogram(name, opts...)), m.mu}, nil
}

func (h teeInt64Histogram) Record(ctx context.Context, v int64, opts ...metric.RecordOption) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.Int64Histogram.Record(ctx, v, opts...)
	h.sdk.Record(ctx, v, opts...)
}

func (h teeFloat64Histogram) Record(ctx context.Context, v float64, opts ...metric.RecordOption) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.Float64Histogram.Record(ctx, v, opts...)
	h.sdk.Record(ctx, v, opts...)
}

// otelHTTPTraffic returns a function that makes some requests and waits until they are recorded.
func otelHTTPTraffic(t *testing.T, provider metric.MeterProvider, rng *rand.Rand) func() {
	mux := http.NewServeMux()
	mux.HandleFunc("/orders/{id}", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	})
	mux.HandleFunc("/fail", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "down", http.StatusBadGateway) })
	handler := otelhttp.NewHandler(mux, "shop", otelhttp.WithMeterProvider(provider))
	served := make(chan struct{}, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler.ServeHTTP(w, r)
		served <- struct{}{}
	}))
	t.Cleanup(server.Close)
	client := http.Client{Transport: otelhttp.NewTransport(server.Client().Transport, otelhttp.WithMeterProvider(provider))}
	return func() {
		for range 30 {
			url := server.URL + []string{"/orders/1", "/orders/2", "/fail", "/missing"}[rng.IntN(4)]
			request := otelMust(http.NewRequest([]string{"POST", "PUT"}[rng.IntN(2)], url, strings.NewReader(strings.Repeat("x", rng.IntN(3000)))))
			request.Host = []string{"", "shop.example", "shop.example:8080"}[rng.IntN(3)]
			response, err := client.Do(request)
			require.NoError(t, err)
			otelMust(io.Copy(io.Discard, response.Body))
			require.NoError(t, response.Body.Close())
			<-served
		}
	}
}

// otelGRPCTraffic makes some calls, a few of which fail, and waits until they are recorded.
func otelGRPCTraffic(t *testing.T, provider metric.MeterProvider, rng *rand.Rand) {
	listener := otelMust(net.Listen("tcp", "127.0.0.1:0"))
	server := grpc.NewServer(grpc.StatsHandler(otelgrpc.NewServerHandler(otelgrpc.WithMeterProvider(provider))), grpc.WaitForHandlers(true))
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	go func() { _ = server.Serve(listener) }()
	defer server.GracefulStop()
	conn := otelMust(grpc.NewClient("passthrough:///"+listener.Addr().String(), grpc.WithNoProxy(), grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithStatsHandler(otelgrpc.NewClientHandler(otelgrpc.WithMeterProvider(provider)))))
	defer func() { assert.NoError(t, conn.Close()) }()
	for range 20 {
		service := []string{"", "", "unknown"}[rng.IntN(3)]
		_, err := grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{Service: service})
		require.Equal(t, service != "", err != nil, err)
	}
}

func TestOtelHTTPAndGRPCTrafficAgreesWithTheSDK(t *testing.T) {
	for name, setup := range otelSetups {
		t.Run(name, func(t *testing.T) {
			p, rng := newOtelPair(t, setup), rand.New(rand.NewPCG(1, 1))
			both := teeProvider{p.ours, p.sdk, new(sync.Mutex)}
			httpTraffic := otelHTTPTraffic(t, both, rng)
			p.rig.Start()
			for range 3 {
				httpTraffic()
				otelGRPCTraffic(t, both, rng)
				assert.Subset(t, p.compare(t, p.nextPeriod), []string{
					"http.server.request.duration", "http.server.request.body.size", "http.server.response.body.size",
					"http.client.request.duration", "rpc.server.call.duration", "rpc.client.call.duration",
				})
				p.compare(t, p.nextPeriod) // and a quiet period
			}
		})
	}
}
