package statsotel

import (
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"
)

// meter has the API's constructors. Each returns an instrument that is safe to use,
// even with an error.
//
// Every type of the API here embeds its noop, so that a method which a later release
// adds is no compile error for users.
type meter struct {
	noop.Meter
	p       *MeterProvider
	scope   scopeID
	refused error // if the scope is past the limit

	// p.mu guards these. Their keys have names in lower case.
	instruments map[identity]*instrument
	firstByName map[string]identity
}

func (m *meter) Int64Counter(name string, opts ...metric.Int64CounterOption) (metric.Int64Counter, error) {
	c := metric.NewInt64CounterConfig(opts...)
	i, _, err := m.instrument(identity{name, c.Description(), c.Unit(), counterKind, false}, nil, advisedFilter(opts))
	return &int64Counter{recorder: i.recorder}, err
}

func (m *meter) Int64UpDownCounter(name string, opts ...metric.Int64UpDownCounterOption) (metric.Int64UpDownCounter, error) {
	c := metric.NewInt64UpDownCounterConfig(opts...)
	i, _, err := m.instrument(identity{name, c.Description(), c.Unit(), upDownKind, false}, nil, advisedFilter(opts))
	return &int64UpDownCounter{recorder: i.recorder}, err
}

func (m *meter) Int64Histogram(name string, opts ...metric.Int64HistogramOption) (metric.Int64Histogram, error) {
	c := metric.NewInt64HistogramConfig(opts...)
	i, _, err := m.instrument(identity{name, c.Description(), c.Unit(), histogramKind, false}, c.ExplicitBucketBoundaries(), advisedFilter(opts))
	return &int64Histogram{recorder: i.recorder}, err
}

func (m *meter) Int64Gauge(name string, opts ...metric.Int64GaugeOption) (metric.Int64Gauge, error) {
	c := metric.NewInt64GaugeConfig(opts...)
	i, _, err := m.instrument(identity{name, c.Description(), c.Unit(), gaugeKind, false}, nil, advisedFilter(opts))
	return &int64Gauge{recorder: i.recorder}, err
}

func (m *meter) Int64ObservableCounter(name string, opts ...metric.Int64ObservableCounterOption) (metric.Int64ObservableCounter, error) {
	c := metric.NewInt64ObservableCounterConfig(opts...)
	o, err := m.observable(identity{name, c.Description(), c.Unit(), observableCounterKind, false}, advisedFilter(opts), int64Callbacks(c.Callbacks()))
	return int64ObservableCounter{observable: o}, err
}

func (m *meter) Int64ObservableUpDownCounter(name string, opts ...metric.Int64ObservableUpDownCounterOption) (metric.Int64ObservableUpDownCounter, error) {
	c := metric.NewInt64ObservableUpDownCounterConfig(opts...)
	o, err := m.observable(identity{name, c.Description(), c.Unit(), observableUpDownKind, false}, advisedFilter(opts), int64Callbacks(c.Callbacks()))
	return int64ObservableUpDownCounter{observable: o}, err
}

func (m *meter) Int64ObservableGauge(name string, opts ...metric.Int64ObservableGaugeOption) (metric.Int64ObservableGauge, error) {
	c := metric.NewInt64ObservableGaugeConfig(opts...)
	o, err := m.observable(identity{name, c.Description(), c.Unit(), observableGaugeKind, false}, advisedFilter(opts), int64Callbacks(c.Callbacks()))
	return int64ObservableGauge{observable: o}, err
}

func (m *meter) Float64Counter(name string, opts ...metric.Float64CounterOption) (metric.Float64Counter, error) {
	c := metric.NewFloat64CounterConfig(opts...)
	i, _, err := m.instrument(identity{name, c.Description(), c.Unit(), counterKind, true}, nil, advisedFilter(opts))
	return &float64Counter{recorder: i.recorder}, err
}

func (m *meter) Float64UpDownCounter(name string, opts ...metric.Float64UpDownCounterOption) (metric.Float64UpDownCounter, error) {
	c := metric.NewFloat64UpDownCounterConfig(opts...)
	i, _, err := m.instrument(identity{name, c.Description(), c.Unit(), upDownKind, true}, nil, advisedFilter(opts))
	return &float64UpDownCounter{recorder: i.recorder}, err
}

func (m *meter) Float64Histogram(name string, opts ...metric.Float64HistogramOption) (metric.Float64Histogram, error) {
	c := metric.NewFloat64HistogramConfig(opts...)
	i, _, err := m.instrument(identity{name, c.Description(), c.Unit(), histogramKind, true}, c.ExplicitBucketBoundaries(), advisedFilter(opts))
	return &float64Histogram{recorder: i.recorder}, err
}

func (m *meter) Float64Gauge(name string, opts ...metric.Float64GaugeOption) (metric.Float64Gauge, error) {
	c := metric.NewFloat64GaugeConfig(opts...)
	i, _, err := m.instrument(identity{name, c.Description(), c.Unit(), gaugeKind, true}, nil, advisedFilter(opts))
	return &float64Gauge{recorder: i.recorder}, err
}

func (m *meter) Float64ObservableCounter(name string, opts ...metric.Float64ObservableCounterOption) (metric.Float64ObservableCounter, error) {
	c := metric.NewFloat64ObservableCounterConfig(opts...)
	o, err := m.observable(identity{name, c.Description(), c.Unit(), observableCounterKind, true}, advisedFilter(opts), float64Callbacks(c.Callbacks()))
	return float64ObservableCounter{observable: o}, err
}

func (m *meter) Float64ObservableUpDownCounter(name string, opts ...metric.Float64ObservableUpDownCounterOption) (metric.Float64ObservableUpDownCounter, error) {
	c := metric.NewFloat64ObservableUpDownCounterConfig(opts...)
	o, err := m.observable(identity{name, c.Description(), c.Unit(), observableUpDownKind, true}, advisedFilter(opts), float64Callbacks(c.Callbacks()))
	return float64ObservableUpDownCounter{observable: o}, err
}

func (m *meter) Float64ObservableGauge(name string, opts ...metric.Float64ObservableGaugeOption) (metric.Float64ObservableGauge, error) {
	c := metric.NewFloat64ObservableGaugeConfig(opts...)
	o, err := m.observable(identity{name, c.Description(), c.Unit(), observableGaugeKind, true}, advisedFilter(opts), float64Callbacks(c.Callbacks()))
	return float64ObservableGauge{observable: o}, err
}
