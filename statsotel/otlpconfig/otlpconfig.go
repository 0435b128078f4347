// Package otlpconfig lets a config file set up an OTLP consumer. It is a module of its own,
// so that only a host that imports it takes on the exporters and gRPC.
package otlpconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsconfig"
	"github.com/statroll/statroll/statsotel"
	"github.com/statroll/statroll/statsset"
)

// Class is a [statsconfig.Class] that exports over OTLP. Its argument is the Collector's
// URL, or has these keys:
//
//	url           over HTTP, if it has no path, /v1/metrics
//	protocol      http/protobuf or grpc
//	headers       a map
//	temporality   cumulative, delta or lowmemory
//	histograms    explicit or exponential
//	gzip          true or false
//	top           [statsotel.ExportOptions.Top]
//	timeout.secs  [statsotel.ExportOptions.Timeout]
//	batch.size    [statsotel.ExportOptions.BatchSize]
//
// What is left out follows the OTEL_EXPORTER_OTLP_ and OTEL_METRIC_EXPORT_ variables, and
// then the exporter's defaults.
func Class(entry statsconfig.Entry) (statsconfig.Consumer, error) {
	var a argument
	if entry.Argument(&a.URL) != nil {
		if err := entry.Argument(&a); err != nil {
			return statsconfig.Consumer{}, err
		}
	}
	exporter, err := a.exporter()
	if err != nil {
		return statsconfig.Consumer{}, err
	}
	opts := statsotel.ExportOptions{Name: entry.Name, Top: a.Top, BatchSize: a.BatchSize, Timeout: time.Duration(a.TimeoutSecs) * time.Second}
	// Most entries go through Subscribe, and a provider would wait to hear from a Consumer.
	consumer := sync.OnceValue(func() func(context.Context, *statsset.Report) error { return statsotel.Consumer(exporter, opts) })
	return statsconfig.Consumer{
		Consume: func(ctx context.Context, r *statsset.Report) error { return consumer()(ctx, r) },
		Cleanup: func() error { return exporter.Shutdown(context.Background()) },
		Subscribe: func(m *manager.Manager, s manager.SubscribeOptions) error {
			opts.Period, opts.Allow, opts.Deny = s.Period, s.Allow, s.Deny
			return statsotel.Export(m, exporter, opts)
		},
	}, nil
}

type argument struct {
	URL         string            `yaml:"url"`
	Protocol    string            `yaml:"protocol"`
	Headers     map[string]string `yaml:"headers"`
	Temporality string            `yaml:"temporality"`
	Histograms  string            `yaml:"histograms"`
	Gzip        *bool             `yaml:"gzip"`
	Top         int               `yaml:"top"`
	TimeoutSecs int32             `yaml:"timeout.secs"`
	BatchSize   int               `yaml:"batch.size"`
	Unknown     map[string]any    `yaml:",inline"`
}

// settings is a checked argument. What is zero is left to the exporter.
type settings struct {
	url         *url.URL
	headers     map[string]string
	gzip        *bool
	temporality sdkmetric.TemporalitySelector
	aggregation sdkmetric.AggregationSelector
}

func (a *argument) exporter() (sdkmetric.Exporter, error) {
	var err error
	for _, key := range slices.Sorted(maps.Keys(a.Unknown)) {
		err = errors.Join(err, fmt.Errorf("unknown key %q; known: url, protocol, headers, temporality, histograms, gzip, top, timeout.secs, batch.size", key))
	}
	if a.Top < 0 || a.TimeoutSecs < 0 || a.BatchSize < 0 {
		err = errors.Join(err, errors.New("top, timeout.secs and batch.size must not be negative"))
	}
	endpoint, urlErr := checkedURL(a.URL)
	temporality, temporalityErr := choose("temporality", a.Temporality, map[string]sdkmetric.TemporalitySelector{
		"cumulative": sdkmetric.CumulativeTemporalitySelector, "delta": sdkmetric.DeltaTemporalitySelector, "lowmemory": sdkmetric.LowMemoryTemporalitySelector,
	})
	aggregation, aggregationErr := choose("histograms", a.Histograms, map[string]sdkmetric.AggregationSelector{
		"explicit": sdkmetric.DefaultAggregationSelector, "exponential": exponentialHistograms,
	})
	key, protocol := a.protocol()
	newExporter, protocolErr := choose(key, protocol, map[string]func(settings) (sdkmetric.Exporter, error){"http/protobuf": overHTTP, "grpc": overGRPC})
	if err = errors.Join(err, urlErr, temporalityErr, aggregationErr, protocolErr); err != nil {
		return nil, err
	}
	return newExporter(settings{endpoint, a.Headers, a.Gzip, temporality, aggregation})
}

// protocol returns the protocol, and the key or variable that asks for it.
func (a *argument) protocol() (key, protocol string) {
	for _, variable := range []string{"OTEL_EXPORTER_OTLP_METRICS_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL"} {
		if value := strings.TrimSpace(os.Getenv(variable)); value != "" && a.Protocol == "" {
			return variable, value
		}
	}
	return "protocol", cmp.Or(a.Protocol, "http/protobuf")
}

// checkedURL is needed since an exporter only logs a bad URL, and then sends to its default one.
func checkedURL(text string) (*url.URL, error) {
	if text == "" {
		return nil, nil
	}
	u, err := url.Parse(strings.TrimSpace(text))
	switch {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("url must start with http:// or https:// and a host")
	case u.User != nil || u.RawQuery != "":
		return nil, errors.New("url has a user or a query, which the exporter would not send; use headers")
	}
	return u, nil
}

func choose[T any](key, value string, choices map[string]T) (T, error) {
	choice, known := choices[strings.ToLower(value)]
	if !known && value != "" {
		return choice, fmt.Errorf("%s is %q, but must be one of %s", key, value, strings.Join(slices.Sorted(maps.Keys(choices)), ", "))
	}
	return choice, nil
}

func overHTTP(s settings) (sdkmetric.Exporter, error) {
	var opts []otlpmetrichttp.Option
	if s.url != nil {
		s.url.Path = cmp.Or(strings.TrimSuffix(s.url.Path, "/"), "/v1/metrics")
		opts = append(opts, otlpmetrichttp.WithEndpointURL(s.url.String()))
	}
	if len(s.headers) > 0 {
		opts = append(opts, otlpmetrichttp.WithHeaders(s.headers))
	}
	if s.gzip != nil {
		compression := otlpmetrichttp.NoCompression
		if *s.gzip {
			compression = otlpmetrichttp.GzipCompression
		}
		opts = append(opts, otlpmetrichttp.WithCompression(compression))
	}
	if s.temporality != nil {
		opts = append(opts, otlpmetrichttp.WithTemporalitySelector(s.temporality))
	}
	if s.aggregation != nil {
		opts = append(opts, otlpmetrichttp.WithAggregationSelector(s.aggregation))
	}
	return otlpmetrichttp.New(context.Background(), opts...)
}

func overGRPC(s settings) (sdkmetric.Exporter, error) {
	var opts []otlpmetricgrpc.Option
	if s.url != nil {
		opts = append(opts, otlpmetricgrpc.WithEndpointURL(s.url.Scheme+"://"+s.url.Host))
	}
	if len(s.headers) > 0 {
		opts = append(opts, otlpmetricgrpc.WithHeaders(s.headers))
	}
	if s.gzip != nil {
		compressor := "none"
		if *s.gzip {
			compressor = "gzip"
		}
		opts = append(opts, otlpmetricgrpc.WithCompressor(compressor))
	}
	if s.temporality != nil {
		opts = append(opts, otlpmetricgrpc.WithTemporalitySelector(s.temporality))
	}
	if s.aggregation != nil {
		opts = append(opts, otlpmetricgrpc.WithAggregationSelector(s.aggregation))
	}
	return otlpmetricgrpc.New(context.Background(), opts...)
}

func exponentialHistograms(kind sdkmetric.InstrumentKind) sdkmetric.Aggregation {
	if kind == sdkmetric.InstrumentKindHistogram {
		return sdkmetric.AggregationBase2ExponentialHistogram{MaxSize: 160, MaxScale: 20}
	}
	return sdkmetric.DefaultAggregationSelector(kind)
}
