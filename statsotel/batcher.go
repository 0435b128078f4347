package statsotel

import (
	"context"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"
)

// pendingMetric is a metric whose points are made one batch at a time.
type pendingMetric struct {
	metricdata.Metrics // without Data
	series             []*series
	data               func([]*series) metricdata.Aggregation
}

// batcher exports metrics in requests of a bounded size. A request that is refused does
// not keep the others back.
type batcher struct {
	exporter sdkmetric.Exporter
	resource *resource.Resource
	size     int

	scopes []metricdata.ScopeMetrics
	places map[scopeID]int // in scopes
	points int

	batches, failed int
	firstErr        error
}

func (b *batcher) add(ctx context.Context, scope scopeID, m pendingMetric) {
	for len(m.series) > 0 {
		if b.places == nil {
			b.places = map[scopeID]int{}
		}
		place, known := b.places[scope]
		if !known {
			place = len(b.scopes)
			b.places[scope], b.scopes = place, append(b.scopes, metricdata.ScopeMetrics{Scope: scope.scope()})
		}
		n := min(len(m.series), b.size-b.points)
		m.Data, m.series = m.data(m.series[:n]), m.series[n:]
		b.scopes[place].Metrics = append(b.scopes[place].Metrics, m.Metrics)
		if b.points += n; b.points == b.size {
			b.flush(ctx)
		}
	}
}

func (b *batcher) flush(ctx context.Context) {
	if b.points == 0 {
		return
	}
	err := ctx.Err()
	if err == nil {
		err = b.exporter.Export(ctx, &metricdata.ResourceMetrics{Resource: b.resource, ScopeMetrics: b.scopes})
	}
	if b.batches++; err != nil {
		if b.failed++; b.failed == 1 {
			b.firstErr = err
		}
	}
	b.scopes, b.places, b.points = nil, nil, 0
}
