package statsotel

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/internal/toprows"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// ExportOptions sets up [Export] or a [Consumer]. The zero value is ready to use.
type ExportOptions struct {
	// Resource names the service. As in the SDK, it is laid over what OTEL_SERVICE_NAME and
	// OTEL_RESOURCE_ATTRIBUTES say, and the default is [resource.Default]. The manager's
	// Source is laid over both.
	Resource *resource.Resource
	// Top, if positive, gives only that many of each stat's busiest keys points of their own,
	// and folds the rest. While the busiest change, up to twice as many have one.
	Top int
	// Producers add their metrics to each export. One that fails costs only its own.
	Producers []sdkmetric.Producer
	// BatchSize is the most points in one request. The default is
	// OTEL_METRIC_EXPORT_MAX_BATCH_SIZE, or else 2,000. A request also stays under 4 MiB.
	BatchSize int
	// Timeout bounds each request. The default is OTEL_METRIC_EXPORT_TIMEOUT, or else 30 seconds.
	Timeout time.Duration

	// The rest set up Export's subscription, as in [manager.SubscribeOptions]. Consumer ignores them.

	// Name is by default "otlp".
	Name string
	// Period is by default OTEL_METRIC_EXPORT_INTERVAL, rounded up to seconds, or else a minute.
	Period      time.Duration
	Allow, Deny []string
}

const (
	defaultBatchSize = 2000
	defaultTimeout   = 30 * time.Second
)

var errNoExporter = errors.New("statsotel: the exporter is nil")

// Export sends every set of m through the exporter each minute, as the SDK's periodic
// reader does, in the temporality and aggregation that the exporter asks for. The manager's
// Close sends the rest, shuts the exporter down, and returns the error if that last export failed.
//
// Windows end on the wall clock. So that many servers do not send at once, each waits for
// a random part of the period, which is at most half of it and 30 seconds.
//
// A failed export is counted by the manager. It loses its delta points, while the next
// cumulative ones make up for it.
//
// It fails for a bad option, if the exporter is nil, or if m is closed.
func Export(m *manager.Manager, exporter sdkmetric.Exporter, opts ExportOptions) error {
	if exporter == nil {
		return errNoExporter
	}
	c, h := newConsumer(exporter, opts), hubOf(m)
	interval := c.fromEnvironment("OTEL_METRIC_EXPORT_INTERVAL", int(time.Minute.Milliseconds()))
	s := bridge.Subscription{Name: cmp.Or(opts.Name, "otlp"), Period: cmp.Or(opts.Period, time.Duration((interval-1)/1000+1)*time.Second)}
	c.subscribed = true
	h.addExport(c, s)
	err := m.Subscribe(s.Name, c.consume, manager.SubscribeOptions{Period: s.Period, Allow: opts.Allow, Deny: opts.Deny, Cleanup: func() error {
		h.removeExport(c)
		ctx, cancel := context.WithTimeout(context.Background(), c.opts.Timeout)
		defer cancel()
		return errors.Join(c.lastError(), exporter.Shutdown(ctx))
	}})
	if err != nil {
		h.removeExport(c)
	}
	return err
}

// Consumer returns what [Export] subscribes, for a host that wraps it or sets up the
// subscription itself. It is for one call of a manager's Subscribe, and needs the context
// that the manager gives it. Without a Period it exports the minutes, and passes over the
// hours and days that repeat them. It does not shut the exporter down: do that in the
// subscription's Cleanup.
func Consumer(exporter sdkmetric.Exporter, opts ExportOptions) func(context.Context, *statsset.Report) error {
	c := newConsumer(exporter, opts)
	unattached.Add(1)
	attached := sync.OnceFunc(func() { unattached.Add(-1) })
	runtime.AddCleanup(c, func(attached func()) { attached() }, attached) // for one that is never subscribed
	return func(ctx context.Context, r *statsset.Report) error {
		if r.Window == statsitem.LastHour || r.Window == statsitem.LastDay {
			return nil
		}
		if m, ok := bridge.FromContext(ctx).(*manager.Manager); ok && exporter != nil {
			hubOf(m).addExport(c, bridge.Subscription{Name: r.Subscription, Period: cmp.Or(r.Length, time.Minute)})
		}
		attached()
		return c.consume(ctx, r)
	}
}

func newConsumer(exporter sdkmetric.Exporter, opts ExportOptions) *consumer {
	c := &consumer{exporter: exporter, stats: map[string]*exportedStat{}, delay: rand.Float64()}
	if opts.BatchSize <= 0 {
		opts.BatchSize = c.fromEnvironment("OTEL_METRIC_EXPORT_MAX_BATCH_SIZE", defaultBatchSize)
	}
	if opts.Timeout <= 0 {
		opts.Timeout = time.Duration(c.fromEnvironment("OTEL_METRIC_EXPORT_TIMEOUT", int(defaultTimeout.Milliseconds()))) * time.Millisecond
	}
	// The environment's resource has no schema, so neither merge can fail. The default one
	// has the environment as it was when it was first asked for.
	if opts.Resource == nil {
		opts.Resource, _ = resource.Merge(resource.Default(), resource.Environment())
	} else {
		opts.Resource, _ = resource.Merge(resource.Environment(), opts.Resource)
	}
	opts.Top = max(opts.Top, 0)
	c.opts, c.bounds = opts, toprows.NewCumulative(opts.Top, 0)
	return c
}

// fromEnvironment returns a variable's number. As in the SDK, a bad one is ignored with a warning.
func (c *consumer) fromEnvironment(name string, otherwise int) int {
	text := strings.TrimSpace(os.Getenv(name))
	n, err := strconv.ParseInt(text, 10, 32)
	if err == nil && n > 0 {
		return int(n)
	}
	if text != "" {
		c.badVariables = append(c.badVariables, name)
	}
	return otherwise
}
