package statsotel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// ExportOptions sets up [Export] or a [Consumer]. The zero value is ready to use.
type ExportOptions struct {
	// Resource names the service, as in the SDK's WithResource, and the manager's Source
	// is added to it. The default is what OTEL_SERVICE_NAME and OTEL_RESOURCE_ATTRIBUTES say.
	Resource *resource.Resource
	// BatchSize is the most points in one call of the exporter, by default 2,000.
	BatchSize int
	// Timeout bounds the export of one report, with all its batches. The default is
	// 30 seconds, or 8 of the subscription's periods if that is less.
	Timeout time.Duration
}

const (
	defaultBatchSize = 2000
	defaultTimeout   = 30 * time.Second
	// timeoutWindows is half of what a subscription's queue holds by default.
	timeoutWindows = 8
)

var errNoExporter = errors.New("statsotel: the exporter is nil")

// Export sends every set of m through the exporter each minute, as the SDK's periodic
// reader does, in a subscription named "otlp". The manager's Close sends the rest, shuts
// the exporter down, and returns the error if that last export failed.
//
// It fails if the exporter is nil or m is closed. For another period, or only some
// sets, subscribe a [Consumer].
func Export(m *manager.Manager, exporter sdkmetric.Exporter, opts ExportOptions) error {
	if exporter == nil {
		return errNoExporter
	}
	c := newConsumer(exporter, opts)
	return m.Subscribe("otlp", c.consume, manager.SubscribeOptions{Cleanup: c.shutDown})
}

// Consumer returns a function for one call of a manager's Subscribe that exports
// every set, in the temporality and aggregation that the exporter asks for. Without a
// Period it exports the minutes, and passes over the hours and days that repeat them.
// It does not shut the exporter down: do that in the subscription's Cleanup.
//
// Cumulative points add up the reports. A failed export returns its error, so the manager
// counts it; it loses its delta points, while the next cumulative ones make up for it.
// Reports that have queued behind a slow export are sent as one, so that with the default
// Timeout and QueueSize none is dropped. One that is dropped is missing from the totals.
func Consumer(exporter sdkmetric.Exporter, opts ExportOptions) func(context.Context, *statsset.Report) error {
	return newConsumer(exporter, opts).consume
}

func newConsumer(exporter sdkmetric.Exporter, opts ExportOptions) *consumer {
	if opts.Resource == nil {
		opts.Resource = resource.Environment()
	}
	opts.BatchSize = cmp.Or(max(opts.BatchSize, 0), defaultBatchSize)
	return &consumer{exporter: exporter, opts: opts, stats: map[string]*exportedStat{}}
}

type consumer struct {
	exporter sdkmetric.Exporter
	opts     ExportOptions

	mu    sync.Mutex // an exporter takes one call at a time
	stats map[string]*exportedStat
	from  time.Time     // the start of the first report since the last export
	lag   time.Duration // from the end of the latest report's window until it was dealt with
	err   error         // of the latest export
}

func (c *consumer) shutDown() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return errors.Join(c.err, c.exporter.Shutdown(context.Background()))
}

func (c *consumer) consume(ctx context.Context, r *statsset.Report) error {
	switch {
	case c.exporter == nil:
		return errNoExporter
	case r.Window == statsitem.LastHour || r.Window == statsitem.LastDay:
		return nil
	case r.Window != statsitem.LastMinute && r.Window != statsitem.Period:
		return fmt.Errorf("statsotel: the window is %v, but only a subscription's reports add up", r.Window)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lag = max(c.lag-r.Elapsed, 0)
	defer func(began time.Time) { c.lag += time.Since(began) }(time.Now())

	if c.from.IsZero() {
		c.from = r.Start
	}
	stats := make([]*exportedStat, len(r.Stats))
	for i := range r.Stats {
		stat := &r.Stats[i]
		// A restored set is in reports before it is declared, and may then change in any way.
		if known := c.stats[stat.Name]; known == nil || !known.isDeclaredAs(stat) {
			c.stats[stat.Name] = newExportedStat(stat, c.exporter)
		}
		stats[i] = c.stats[stat.Name]
		stats[i].take(r, stat)
	}
	// A report that has waited for a whole window has the next one behind it, unless Close
	// has cut it short.
	if r.Length > 0 && c.lag >= r.Length && r.End.Sub(r.Start) == r.Length {
		return nil
	}

	from, sent := c.from, false
	defer func() { // even if the exporter panics, or the deltas would be sent again
		c.from = time.Time{}
		for _, s := range stats {
			s.settle(sent)
		}
	}()
	c.err = c.export(ctx, r, from, stats)
	sent = c.err == nil
	return c.err
}

func (c *consumer) export(ctx context.Context, r *statsset.Report, from time.Time, stats []*exportedStat) error {
	timeout := c.opts.Timeout
	if timeout <= 0 {
		timeout = min(defaultTimeout, timeoutWindows*cmp.Or(r.Length, time.Minute))
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	b := batcher{exporter: c.exporter, resource: c.resourceOf(r), size: c.opts.BatchSize}
	for _, s := range stats {
		for _, m := range s.metrics(r, from) {
			b.add(ctx, s.Scope, m)
		}
	}
	if b.flush(ctx); b.failed > 0 {
		return fmt.Errorf("statsotel: %d of %d batches failed: %w", b.failed, b.batches, b.firstErr)
	}
	return nil
}

func (c *consumer) resourceOf(r *statsset.Report) *resource.Resource {
	attrs := c.opts.Resource.Attributes()
	for name, value := range r.Source {
		attrs = append(attrs, attribute.String(validText(name), validText(value)))
	}
	return resource.NewWithAttributes(c.opts.Resource.SchemaURL(), attrs...)
}
