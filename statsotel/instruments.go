package statsotel

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"
)

// The API's instruments. Bind has the shape of the experimental interfaces in
// go.opentelemetry.io/otel/metric/x, which need not be imported to be met.
type (
	int64Counter struct {
		noop.Int64Counter
		*recorder
	}
	int64UpDownCounter struct {
		noop.Int64UpDownCounter
		*recorder
	}
	int64Histogram struct {
		noop.Int64Histogram
		*recorder
	}
	int64Gauge struct {
		noop.Int64Gauge
		*recorder
	}
	float64Counter struct {
		noop.Float64Counter
		*recorder
	}
	float64UpDownCounter struct {
		noop.Float64UpDownCounter
		*recorder
	}
	float64Histogram struct {
		noop.Float64Histogram
		*recorder
	}
	float64Gauge struct {
		noop.Float64Gauge
		*recorder
	}
	int64ObservableCounter struct {
		noop.Int64ObservableCounter
		*observable
	}
	int64ObservableUpDownCounter struct {
		noop.Int64ObservableUpDownCounter
		*observable
	}
	int64ObservableGauge struct {
		noop.Int64ObservableGauge
		*observable
	}
	float64ObservableCounter struct {
		noop.Float64ObservableCounter
		*observable
	}
	float64ObservableUpDownCounter struct {
		noop.Float64ObservableUpDownCounter
		*observable
	}
	float64ObservableGauge struct {
		noop.Float64ObservableGauge
		*observable
	}
)

func (i *int64Counter) Add(_ context.Context, v int64, opts ...metric.AddOption) {
	add(i.recorder, v, opts)
}

func (i *int64Counter) Enabled(context.Context) bool { return i.recorder != nil }

func (i *int64Counter) Bind(attrs ...attribute.KeyValue) metric.Int64Counter {
	return &int64Counter{recorder: i.bind(attrs)}
}

func (i *int64UpDownCounter) Add(_ context.Context, v int64, opts ...metric.AddOption) {
	add(i.recorder, v, opts)
}

func (i *int64UpDownCounter) Enabled(context.Context) bool { return i.recorder != nil }

func (i *int64UpDownCounter) Bind(attrs ...attribute.KeyValue) metric.Int64UpDownCounter {
	return &int64UpDownCounter{recorder: i.bind(attrs)}
}

func (i *int64Histogram) Record(_ context.Context, v int64, opts ...metric.RecordOption) {
	record(i.recorder, v, opts)
}

func (i *int64Histogram) Enabled(context.Context) bool { return i.recorder != nil }

func (i *int64Histogram) Bind(attrs ...attribute.KeyValue) metric.Int64Histogram {
	return &int64Histogram{recorder: i.bind(attrs)}
}

func (i *int64Gauge) Record(_ context.Context, v int64, opts ...metric.RecordOption) {
	record(i.recorder, v, opts)
}

func (i *int64Gauge) Enabled(context.Context) bool { return i.recorder != nil }

func (i *int64Gauge) Bind(attrs ...attribute.KeyValue) metric.Int64Gauge {
	return &int64Gauge{recorder: i.bind(attrs)}
}

func (i *float64Counter) Add(_ context.Context, v float64, opts ...metric.AddOption) {
	add(i.recorder, v, opts)
}

func (i *float64Counter) Enabled(context.Context) bool { return i.recorder != nil }

func (i *float64Counter) Bind(attrs ...attribute.KeyValue) metric.Float64Counter {
	return &float64Counter{recorder: i.bind(attrs)}
}

func (i *float64UpDownCounter) Add(_ context.Context, v float64, opts ...metric.AddOption) {
	add(i.recorder, v, opts)
}

func (i *float64UpDownCounter) Enabled(context.Context) bool { return i.recorder != nil }

func (i *float64UpDownCounter) Bind(attrs ...attribute.KeyValue) metric.Float64UpDownCounter {
	return &float64UpDownCounter{recorder: i.bind(attrs)}
}

func (i *float64Histogram) Record(_ context.Context, v float64, opts ...metric.RecordOption) {
	record(i.recorder, v, opts)
}

func (i *float64Histogram) Enabled(context.Context) bool { return i.recorder != nil }

func (i *float64Histogram) Bind(attrs ...attribute.KeyValue) metric.Float64Histogram {
	return &float64Histogram{recorder: i.bind(attrs)}
}

func (i *float64Gauge) Record(_ context.Context, v float64, opts ...metric.RecordOption) {
	record(i.recorder, v, opts)
}

func (i *float64Gauge) Enabled(context.Context) bool { return i.recorder != nil }

func (i *float64Gauge) Bind(attrs ...attribute.KeyValue) metric.Float64Gauge {
	return &float64Gauge{recorder: i.bind(attrs)}
}
