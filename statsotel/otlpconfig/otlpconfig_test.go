package otlpconfig_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	colmetricpb "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsconfig"
	"github.com/statroll/statroll/statsotel/otlpconfig"
)

func apply(m *manager.Manager, argument string) error {
	text := []byte("statroll.consumer.register:\n  - class: OtlpConsumer\n    argument: " + argument)
	config, err := statsconfig.Parse(text, statsconfig.Options{
		Classes: map[string]statsconfig.Class{"OtlpConsumer": otlpconfig.Class},
	})
	if err != nil {
		return err
	}
	return config.Apply(m)
}

func ExampleClass() {
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		fmt.Println(r.URL, r.Header.Get("X-Tenant"), r.Header.Get("Content-Encoding"))
	}))
	defer collector.Close()
	m, err := manager.New(manager.Options{})
	if err == nil {
		err = apply(m, "{url: '"+collector.URL+"', headers: {X-Tenant: shop}, gzip: true}")
	}
	if err == nil {
		err = m.Close(context.Background())
	}
	if err != nil {
		log.Print(err)
	}
	// Output: /v1/metrics shop gzip
}

func TestTheArgumentMayBeAURL(t *testing.T) {
	for path, want := range map[string]string{"": "/v1/metrics", "/": "/v1/metrics", "/otlp/v1/metrics": "/otlp/v1/metrics"} {
		paths := make(chan string, 1)
		collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { paths <- r.URL.Path }))
		m := statstest.NewManager(t, manager.Options{})
		require.NoError(t, apply(m, collector.URL+path))
		require.NoError(t, m.Close(context.Background()))
		collector.Close()
		require.Len(t, paths, 1)
		assert.Equal(t, want, <-paths)
	}
}

type grpcCollector struct {
	colmetricpb.UnimplementedMetricsServiceServer
	tenants chan []string
}

func (c grpcCollector) Export(ctx context.Context, _ *colmetricpb.ExportMetricsServiceRequest) (*colmetricpb.ExportMetricsServiceResponse, error) {
	c.tenants <- metadata.ValueFromIncomingContext(ctx, "x-tenant")
	return &colmetricpb.ExportMetricsServiceResponse{PartialSuccess: &colmetricpb.ExportMetricsPartialSuccess{RejectedDataPoints: 2}}, nil
}

func TestTheEnvironmentChoosesTheProtocolAndThePeriod(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server, collector := grpc.NewServer(), grpcCollector{tenants: make(chan []string, 10)}
	colmetricpb.RegisterMetricsServiceServer(server, collector)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://"+listener.Addr().String())
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
	t.Setenv("OTEL_METRIC_EXPORT_INTERVAL", "20000")

	for _, argument := range []string{"{headers: {x-tenant: shop}}", "{headers: {x-tenant: shop}, gzip: true, url: 'http://" + listener.Addr().String() + "/'}"} {
		r := statstest.New(t, statstest.NewClock(time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)), manager.Options{})
		require.NoError(t, apply(r.Manager, argument))
		r.Start()
		r.Run(time.Minute)
		require.NoError(t, r.Close(context.Background()))
		require.Len(t, collector.tenants, 4)
		for range 4 {
			assert.Equal(t, []string{"shop"}, <-collector.tenants)
		}
		assert.EqualValues(t, 8, r.Read(manager.Query{}).Stat("STATROLL_POINTS_REJECTED").Total.Sum())
	}
}

func TestAKeyWinsOverItsVariable(t *testing.T) {
	m := statstest.NewManager(t, manager.Options{})
	require.NoError(t, m.Close(context.Background())) // so that nothing is sent
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
	t.Setenv("OTEL_EXPORTER_OTLP_METRICS_PROTOCOL", "http/json")
	require.ErrorContains(t, apply(m, "{}"), `OTEL_EXPORTER_OTLP_METRICS_PROTOCOL is "http/json"`)
	require.ErrorIs(t, apply(m, "{protocol: http/protobuf}"), manager.ErrClosed)
}

func TestMistakesAreNamed(t *testing.T) {
	// A closed manager takes no consumer, so a mistake that passed would still send nothing.
	m := statstest.NewManager(t, manager.Options{})
	require.NoError(t, m.Close(context.Background()))
	for argument, want := range map[string]string{
		"collector:4318":              "url must start with http://",
		"http://me:secret@collector":  "use headers",
		"{endpoint: a}":               `unknown key "endpoint"`,
		"{temporality: deltas}":       "cumulative, delta, lowmemory",
		"{protocol: http/json}":       "grpc, http/protobuf",
		"{histograms: native}":        "explicit, exponential",
		"{timeout.secs: -1}":          "must not be negative",
		"{batch.size: a lot}":         "a lot",
		"[http://a.test, http://b.c]": "line 3",
	} {
		err := apply(m, argument)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "secret")
	}
}
