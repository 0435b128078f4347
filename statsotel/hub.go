package statsotel

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/manager"
)

// hub is where a manager's providers and exports find each other.
type hub struct {
	mu        sync.Mutex
	providers []*MeterProvider // only ever appended to
	exports   map[*consumer]schedule
}

// schedule is what is known of an export's subscription.
type schedule struct {
	name   string
	period time.Duration
	// until is when the export is taken to have been unsubscribed, if no report has renewed
	// it. It is zero for one that will say so itself.
	until time.Time
}

func hubOf(m *manager.Manager) *hub {
	if m == nil {
		return new(hub)
	}
	return bridge.Shared[hub](m)
}

func (h *hub) addProvider(p *MeterProvider) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.providers = append(h.providers, p)
}

func (h *hub) allProviders() []*MeterProvider {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clip(h.providers)
}

func (h *hub) addExport(c *consumer, s schedule) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.exports == nil {
		h.exports = map[*consumer]schedule{}
	}
	h.exports[c] = s
}

func (h *hub) removeExport(c *consumer) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.exports, c)
}

func (h *hub) allExports(now time.Time) map[*consumer]schedule {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.exports, func(_ *consumer, s schedule) bool { return !s.until.IsZero() && now.After(s.until) })
	return maps.Clone(h.exports)
}

// ForceFlush calls the callbacks, and has every [Export] of the provider's manager send all
// that has been recorded. It waits for that until ctx ends, and returns the exports' errors.
func (p *MeterProvider) ForceFlush(ctx context.Context) error {
	exports := p.hub.allExports(p.m.Now())
	var names []string
	for c, s := range exports {
		c.flushes.Add(1)
		defer c.flushes.Add(-1)
		names = append(names, s.name)
	}
	slices.Sort(names)
	var err error
	for _, name := range slices.Compact(names) {
		err = errors.Join(err, p.m.Flush(ctx, name))
	}
	for c := range exports {
		err = errors.Join(err, c.lastError(), c.exporter.ForceFlush(ctx))
	}
	return err
}
