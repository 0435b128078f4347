package statsotel

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/manager"
)

// hub is where a manager's providers and exports find each other.
type hub struct {
	mu        sync.Mutex
	providers []*MeterProvider // only ever appended to
	exports   map[*consumer]bridge.Subscription
}

// unattached counts the results of [Consumer] that have had no report, and so have no known manager.
var unattached atomic.Int32

func hubOf(m *manager.Manager) *hub { return bridge.Shared[hub](m) }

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

func (h *hub) addExport(c *consumer, s bridge.Subscription) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.exports == nil {
		h.exports = map[*consumer]bridge.Subscription{}
	}
	h.exports[c] = s
}

func (h *hub) removeExport(c *consumer) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.exports, c)
}

func (h *hub) allExports(m *manager.Manager) map[*consumer]bridge.Subscription {
	h.mu.Lock()
	exports := maps.Clone(h.exports)
	h.mu.Unlock()
	for c, s := range exports {
		// Only Export is told when its subscription ends.
		if !c.subscribed && !slices.Contains(bridge.Subscriptions(m), s) {
			h.removeExport(c)
			delete(exports, c)
		}
	}
	return exports
}

// exportPeriods returns the periods of m's exports. Until its first report, any subscription may be
// that of a Consumer. If it is not the longest, its export runs a round itself, and none is lost.
func (h *hub) exportPeriods(m *manager.Manager) (periods []time.Duration) {
	awaited := unattached.Load() > 0 // first, since a consumer is among the exports before it leaves this count
	for _, s := range h.allExports(m) {
		periods = append(periods, s.Period)
	}
	if !awaited || len(periods) > 0 {
		return periods
	}
	for _, s := range bridge.Subscriptions(m) {
		if len(periods) == 0 || s.Period > periods[0] {
			periods = []time.Duration{s.Period}
		}
	}
	return periods
}
