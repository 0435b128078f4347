package statsotel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/internal/toprows"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// consumer makes an export of each report. The report says when, and of which stats, and
// has their deltas and levels. Cumulative points come from the engine's totals, and an
// observable's points from the provider's latest round of callbacks.
type consumer struct {
	exporter     sdkmetric.Exporter
	opts         ExportOptions
	subscribed   bool    // by Export, so nothing stands between it and the manager
	delay        float64 // its share of the longest wait before sending
	badVariables []string
	failure      atomic.Pointer[error] // of the latest export
	flushes      atomic.Int32          // calls of ForceFlush in progress

	mu      sync.Mutex               // an exporter takes one call at a time; it guards these:
	stats   map[string]*exportedStat // by id
	bounds  *toprows.Cumulative
	from    time.Time     // the start of the first report since the last export
	elapsed time.Duration // of those reports
}

const (
	maxDelay = 30 * time.Second
	// A read that comes this soon after a window's end is stamped with that end.
	promptRead = time.Second
)

func (c *consumer) consume(ctx context.Context, r *statsset.Report) error {
	m, _ := bridge.FromContext(ctx).(*manager.Manager)
	switch {
	case c.exporter == nil:
		return errNoExporter
	case r.Window != statsitem.LastMinute && r.Window != statsitem.Period:
		return fmt.Errorf("statsotel: the window is %v, but only a subscription's reports are exported", r.Window)
	case m == nil:
		return errors.New("statsotel: a consumer needs the context that the manager gives it")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	period := cmp.Or(r.Length, time.Minute)
	for _, name := range c.badVariables {
		m.WarnOnce(name + " is ignored, as it is not a positive whole number")
	}
	stats := c.take(r)
	// A report that has waited for a whole window has the next one behind it, which is sent with it.
	flush := c.flushes.Load() > 0
	if !r.Last && !flush && m.Now().Sub(r.End) >= period && r.End.Equal(bridge.PeriodEnd(period, r.End.Add(-1))) {
		return nil
	}

	c.failure.Store(&errUnfinished)
	metrics, err := c.collect(ctx, m, r, stats, flush)
	if wait := time.Duration(c.delay*float64(min(period/2, maxDelay))) - m.Now().Sub(r.End); wait > 0 && !flush {
		bridge.Pause(ctx, m, wait)
	}
	err = errors.Join(err, c.send(ctx, m, r, metrics))
	c.failure.Store(&err)
	return err
}

var errUnfinished = errors.New("statsotel: the export did not finish")

func (c *consumer) lastError() error {
	if err := c.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// take notes a report for the next export, and returns its stats.
func (c *consumer) take(r *statsset.Report) []*exportedStat {
	if c.from.IsZero() {
		c.from = r.Start
	}
	c.elapsed += r.Elapsed
	stats := make([]*exportedStat, len(r.Stats))
	for i := range r.Stats {
		stat := &r.Stats[i]
		// A restored set is in reports before it is declared, and may then change in any way.
		if known := c.stats[idOf(stat)]; known == nil || !known.isDeclaredAs(stat) {
			c.stats[idOf(stat)] = newExportedStat(stat, c.exporter, c.opts.Top)
			c.stats[idOf(stat)].boundAs = fmt.Sprint(len(c.stats), " ", stat.Name)
		}
		stats[i] = c.stats[idOf(stat)]
		stats[i].take(stat)
	}
	return stats
}

// sources is what an export's points are made of, beside its reports.
type sources struct {
	window
	totalsAt           time.Time
	totals             map[string]*statsset.Stat // by id
	latest, passedOver []round                   // of each provider
}

// window is the time since the last export.
type window struct {
	from, to time.Time
	elapsed  time.Duration
}

func (c *consumer) collect(ctx context.Context, m *manager.Manager, r *statsset.Report, stats []*exportedStat, flush bool) (metrics []pendingMetric, err error) {
	src := sources{window: window{c.from, r.End, c.elapsed}}
	c.from, c.elapsed = time.Time{}, 0
	for _, p := range hubOf(m).allProviders() {
		latest, passedOver := p.roundsFor(ctx, r, flush)
		src.latest, src.passedOver = append(src.latest, latest), append(src.passedOver, passedOver)
	}
	src.totals, src.totalsAt = c.readTotals(m, stats, r.Last || flush)
	if src.totalsAt.Sub(r.End) < promptRead {
		src.totalsAt = r.End
	}
	for _, e := range stats {
		metrics = append(metrics, e.metrics(e.points(&src), r)...)
	}
	for _, producer := range c.opts.Producers {
		produced, failure := c.produce(ctx, producer)
		metrics, err = append(metrics, produced...), errors.Join(err, failure)
	}
	return metrics, err
}

// readTotals reads the stats that need it since start, and bounds their rows. The last
// read may hold nothing back.
func (c *consumer) readTotals(m *manager.Manager, stats []*exportedStat, last bool) (map[string]*statsset.Stat, time.Time) {
	wanted := map[string]*exportedStat{}
	for _, e := range stats {
		if e.source == fromTotals {
			wanted[e.id] = e
		}
	}
	// The engine has the present names, and leaves out the sets that are only restored.
	var names []string
	if len(wanted) > 0 {
		for _, stat := range m.Read(manager.Query{Window: statsitem.LastMinute, NoRows: true}).Stats {
			if e := wanted[idOf(&stat)]; e != nil && e.isDeclaredAs(&stat) {
				names = append(names, stat.Name)
			}
		}
	}
	if len(names) == 0 {
		return nil, time.Time{}
	}
	read := m.Read(manager.Query{Window: statsitem.SinceStart, Stats: names, Starts: true})
	read.Stats = slices.DeleteFunc(read.Stats, func(stat statsset.Stat) bool { return wanted[idOf(&stat)] == nil })
	totals := map[string]*statsset.Stat{}
	for i := range read.Stats {
		stat := &read.Stats[i]
		e := wanted[idOf(stat)]
		if table, found := m.Lookup(stat.Name); found && !c.subscribed {
			e.withhold(stat, table)
		}
		totals[e.id], stat.Name = stat, e.boundAs
	}
	read.Last = last
	c.bounds.Bound(read)
	return totals, read.End
}

func (c *consumer) produce(ctx context.Context, producer sdkmetric.Producer) (metrics []pendingMetric, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.opts.Timeout)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("statsotel: producer %T panicked: %v", producer, cause)
		}
	}()
	var scopes []metricdata.ScopeMetrics
	if scopes, err = producer.Produce(ctx); err != nil {
		err = fmt.Errorf("statsotel: producer %T: %w", producer, err)
	}
	for _, scope := range scopes {
		for _, m := range scope.Metrics {
			metrics = append(metrics, producedMetric(scope.Scope, m))
		}
	}
	return metrics, err
}

func (c *consumer) send(ctx context.Context, m *manager.Manager, r *statsset.Report, metrics []pendingMetric) error {
	// Close is about to send newer totals, and has a deadline to keep.
	closing := bridge.Closing(m)
	supersedable := !r.Last && !slices.ContainsFunc(metrics, func(m pendingMetric) bool { return m.once })
	if supersedable {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(closing, cancel)()
	}
	b := batcher{exporter: c.exporter, resource: c.resourceOf(r), maxPoints: c.opts.BatchSize, timeout: c.opts.Timeout, closing: closing}
	for _, metric := range metrics {
		b.add(ctx, metric)
	}
	b.flush(ctx)
	if b.rejected > 0 {
		m.Counter("STATROLL_POINTS_REJECTED", statsset.Options{
			Labels: []string{"consumer"}, Help: "Points that a collector rejected, of a request that it took.",
		}).AddN(b.rejected, b.rejected, r.Subscription)
	}
	if b.partial != nil {
		m.WarnOnce("a collector took a request only in part, or with a warning", "consumer", r.Subscription, "error", b.partial)
	}
	if b.failed == 0 || supersedable && closing.Err() != nil {
		return nil
	}
	return fmt.Errorf("statsotel: %d of %d requests failed: %w", b.failed, b.requests, b.firstErr)
}

func (c *consumer) resourceOf(r *statsset.Report) *resource.Resource {
	attrs := c.opts.Resource.Attributes()
	for name, value := range r.Source {
		attrs = append(attrs, attribute.String(validText(name), validText(value)))
	}
	return resource.NewWithAttributes(c.opts.Resource.SchemaURL(), attrs...)
}
