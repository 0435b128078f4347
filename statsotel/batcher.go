package statsotel

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/instrumentation"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"
)

// pendingMetric is a metric whose points are made one request at a time.
type pendingMetric struct {
	metricdata.Metrics // without Data
	scope              instrumentation.Scope
	points             int
	once               bool // no later export makes up for it

	bytes func(i int) int // at most, of a point's attributes and buckets in OTLP
	data  func(from, to int) metricdata.Aggregation
	sent  func(from, to int)
}

// Bounds on sizes in OTLP's protobuf.
const (
	maxRequestBytes = 4 << 20 // what a gRPC server takes by default
	maxVarintBytes  = 10
	// fieldBytes covers the tags and lengths around an attribute or an element, and a number.
	fieldBytes = 24
	// fixedBytes covers a point's times and figures, and the frame of a metric, scope or resource.
	fixedBytes = 128
)

func attributeBytes(attrs attribute.Set) (n int) {
	for each := attrs.Iter(); each.Next(); {
		n += len(each.Attribute().Key) + valueBytes(each.Attribute().Value)
	}
	return n
}

func valueBytes(v attribute.Value) int {
	switch v.Type() {
	case attribute.STRING:
		return fieldBytes + len(v.AsString())
	case attribute.BOOL, attribute.INT64, attribute.FLOAT64:
		return fieldBytes
	}
	return fieldBytes * (1 + len(v.String())/2) // an element and its comma print as two bytes or more
}

// producedMetric returns a producer's metric. All of the SDK's aggregations have DataPoints.
func producedMetric(scope instrumentation.Scope, m metricdata.Metrics) pendingMetric {
	data := reflect.ValueOf(m.Data)
	points := data.FieldByName("DataPoints")
	return pendingMetric{
		Metrics: m, scope: scope, points: points.Len(), once: true, sent: func(int, int) {},
		bytes: func(i int) int { return producedBytes(points.Index(i)) },
		data: func(from, to int) metricdata.Aggregation {
			part := reflect.New(data.Type()).Elem()
			part.Set(data)
			part.FieldByName("DataPoints").Set(points.Slice3(from, to, to))
			return part.Interface().(metricdata.Aggregation)
		},
	}
}

func producedBytes(v reflect.Value) (n int) {
	switch part := v.Interface().(type) {
	case attribute.Set:
		return attributeBytes(part)
	case attribute.Value:
		return valueBytes(part)
	}
	switch v.Kind() {
	case reflect.String:
		return fieldBytes + v.Len()
	case reflect.Slice:
		for i := range v.Len() {
			n += producedBytes(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).IsExported() {
				n += producedBytes(v.Field(i))
			}
		}
	}
	return n + maxVarintBytes
}

// batcher exports metrics in requests of a bounded size. Each has its own timeout, and one
// that fails does not keep the others back.
type batcher struct {
	exporter  sdkmetric.Exporter
	resource  *resource.Resource
	maxPoints int
	timeout   time.Duration
	closing   context.Context

	// The request being filled:
	scopes        []metricdata.ScopeMetrics
	points, bytes int
	sent          []func()

	requests, failed int
	firstErr         error
	timedOut         bool
	rejected         int64 // points
	partial          error // the latest answer that was a partial success
}

func (b *batcher) add(ctx context.Context, m pendingMetric) {
	frame := 2*fixedBytes + len(m.Name) + len(m.Description) + len(m.Unit) +
		len(m.scope.Name) + len(m.scope.Version) + len(m.scope.SchemaURL) + attributeBytes(m.scope.Attributes)
	for next := 0; next < m.points; {
		if b.points == 0 {
			b.bytes = fixedBytes + len(b.resource.SchemaURL()) + attributeBytes(*b.resource.Set())
		}
		from := next
		for b.bytes += frame; next < m.points && b.points < b.maxPoints; next++ {
			if b.bytes += fixedBytes + m.bytes(next); b.bytes > maxRequestBytes && b.points > 0 {
				break
			}
			b.points++
		}
		if to := next; to > from {
			m.Data = m.data(from, to)
			scope := b.scope(m.scope)
			scope.Metrics, b.sent = append(scope.Metrics, m.Metrics), append(b.sent, func() { m.sent(from, to) })
		}
		if next < m.points {
			b.flush(ctx)
		}
	}
}

func (b *batcher) scope(scope instrumentation.Scope) *metricdata.ScopeMetrics {
	i := slices.IndexFunc(b.scopes, func(s metricdata.ScopeMetrics) bool {
		return s.Scope.Name == scope.Name && s.Scope.Version == scope.Version && s.Scope.SchemaURL == scope.SchemaURL &&
			(s.Scope.Attributes.Len()+scope.Attributes.Len() == 0 || s.Scope.Attributes.Equals(&scope.Attributes))
	})
	if i < 0 {
		i, b.scopes = len(b.scopes), append(b.scopes, metricdata.ScopeMetrics{Scope: scope})
	}
	return &b.scopes[i]
}

func (b *batcher) flush(ctx context.Context) {
	if b.points == 0 {
		return
	}
	b.requests++
	if err := b.export(ctx); err == nil {
		for _, sent := range b.sent {
			sent()
		}
	} else if b.failed++; b.failed == 1 {
		b.firstErr = err
	}
	b.scopes, b.sent, b.points = nil, nil, 0
}

func (b *batcher) export(ctx context.Context) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if b.timedOut && b.closing.Err() != nil {
		return context.DeadlineExceeded // or Close would wait as long again for each request
	}
	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	err := b.exporter.Export(ctx, &metricdata.ResourceMetrics{Resource: b.resource, ScopeMetrics: b.scopes})
	b.timedOut = err != nil && ctx.Err() != nil
	if rejected, partial := rejectedPoints(err); partial {
		b.rejected, b.partial = b.rejected+rejected, err
		return nil
	}
	return err
}

// rejectedPoints reads a partial success. The OTLP exporters return it as an error of an
// internal type, which only its method and its field's name give away.
func rejectedPoints(err error) (points int64, partial bool) {
	var typed interface{ ErrorType() string }
	if !errors.As(err, &typed) || typed.ErrorType() != "rejected" {
		return 0, false
	}
	if v := reflect.Indirect(reflect.ValueOf(typed)); v.Kind() == reflect.Struct && v.FieldByName("RejectedItems").CanInt() {
		return max(v.FieldByName("RejectedItems").Int(), 0), true
	}
	return 0, false
}
