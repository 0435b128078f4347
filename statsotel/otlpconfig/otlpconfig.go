// Package otlpconfig lets a config file set up an OTLP consumer. It is apart from
// statsconfig and statsotel, so that only a host that imports it builds the exporter.
package otlpconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/statroll/statroll/statsconfig"
	"github.com/statroll/statroll/statsotel"
)

// Class is a [statsconfig.Class] that exports over OTLP/HTTP. Its argument is the
// Collector's URL, or has these keys:
//
//	url           if it has no path, /v1/metrics
//	headers       a map
//	temporality   cumulative, delta or lowmemory
//	histograms    explicit or exponential
//	gzip          true or false
//	timeout.secs  [statsotel.ExportOptions.Timeout]
//	batch.size    [statsotel.ExportOptions.BatchSize]
//
// What is left out follows the exporter's OTEL_EXPORTER_OTLP_ variables and defaults.
func Class(entry statsconfig.Entry) (statsconfig.Consumer, error) {
	var a argument
	if entry.Argument(&a.URL) != nil {
		if err := entry.Argument(&a); err != nil {
			return statsconfig.Consumer{}, err
		}
	}
	opts, err := a.exporterOptions()
	if err != nil {
		return statsconfig.Consumer{}, err
	}
	exporter, err := otlpmetrichttp.New(context.Background(), opts...)
	if err != nil {
		return statsconfig.Consumer{}, err
	}
	return statsconfig.Consumer{
		Consume: statsotel.Consumer(exporter, statsotel.ExportOptions{BatchSize: a.BatchSize, Timeout: time.Duration(a.TimeoutSecs) * time.Second}),
		Cleanup: func() error { return exporter.Shutdown(context.Background()) },
	}, nil
}

type argument struct {
	URL         string            `yaml:"url"`
	Headers     map[string]string `yaml:"headers"`
	Temporality string            `yaml:"temporality"`
	Histograms  string            `yaml:"histograms"`
	Gzip        *bool             `yaml:"gzip"`
	TimeoutSecs int32             `yaml:"timeout.secs"`
	BatchSize   int               `yaml:"batch.size"`
	Unknown     map[string]any    `yaml:",inline"`
}

func (a *argument) exporterOptions() (opts []otlpmetrichttp.Option, err error) {
	for _, key := range slices.Sorted(maps.Keys(a.Unknown)) {
		err = errors.Join(err, fmt.Errorf("unknown key %q; known: url, headers, temporality, histograms, gzip, timeout.secs, batch.size", key))
	}
	if a.TimeoutSecs < 0 || a.BatchSize < 0 {
		err = errors.Join(err, errors.New("timeout.secs and batch.size must not be negative"))
	}
	// The exporter only logs a bad URL, and then sends to its default one.
	if a.URL != "" {
		if u, bad := url.Parse(strings.TrimSpace(a.URL)); bad != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			err = errors.Join(err, errors.New("url must start with http:// or https:// and a host"))
		} else if u.User != nil || u.RawQuery != "" {
			err = errors.Join(err, errors.New("url has a user or a query, which the exporter would not send; use headers"))
		} else {
			u.Path = cmp.Or(strings.TrimSuffix(u.Path, "/"), "/v1/metrics")
			opts = append(opts, otlpmetrichttp.WithEndpointURL(u.String()))
		}
	}
	if len(a.Headers) > 0 {
		opts = append(opts, otlpmetrichttp.WithHeaders(a.Headers))
	}
	if a.Gzip != nil {
		compression := otlpmetrichttp.NoCompression
		if *a.Gzip {
			compression = otlpmetrichttp.GzipCompression
		}
		opts = append(opts, otlpmetrichttp.WithCompression(compression))
	}
	choose := func(key, value string, choices map[string]otlpmetrichttp.Option) {
		if option, known := choices[strings.ToLower(value)]; known {
			opts = append(opts, option)
		} else if value != "" {
			err = errors.Join(err, fmt.Errorf("%s is %q, but must be one of %s", key, value, strings.Join(slices.Sorted(maps.Keys(choices)), ", ")))
		}
	}
	choose("temporality", a.Temporality, map[string]otlpmetrichttp.Option{
		"cumulative": otlpmetrichttp.WithTemporalitySelector(sdkmetric.CumulativeTemporalitySelector),
		"delta":      otlpmetrichttp.WithTemporalitySelector(sdkmetric.DeltaTemporalitySelector),
		"lowmemory":  otlpmetrichttp.WithTemporalitySelector(sdkmetric.LowMemoryTemporalitySelector),
	})
	choose("histograms", a.Histograms, map[string]otlpmetrichttp.Option{
		"explicit":    otlpmetrichttp.WithAggregationSelector(sdkmetric.DefaultAggregationSelector),
		"exponential": otlpmetrichttp.WithAggregationSelector(exponentialHistograms),
	})
	return opts, err
}

func exponentialHistograms(kind sdkmetric.InstrumentKind) sdkmetric.Aggregation {
	if kind == sdkmetric.InstrumentKindHistogram {
		return sdkmetric.AggregationBase2ExponentialHistogram{MaxSize: 160, MaxScale: 20}
	}
	return sdkmetric.DefaultAggregationSelector(kind)
}
