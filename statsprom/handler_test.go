package statsprom_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/statsset"
)

func TestHandlerOnlyReads(t *testing.T) {
	m := newManager(t)
	m.Counter("PUTS", statsset.Options{}).Add(3)
	handler := statsprom.Handler(statsprom.NewCollector(m, statsprom.Options{}))
	for method, status := range map[string]int{
		http.MethodGet: http.StatusOK, http.MethodHead: http.StatusOK,
		http.MethodPost: http.StatusMethodNotAllowed, http.MethodDelete: http.StatusMethodNotAllowed,
	} {
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, httptest.NewRequest(method, "/any/path", nil))
		assert.Equal(t, status, reply.Code, method)
		if status == http.StatusOK {
			parse(t, reply.Body.String()).has(t, samples{"puts_total": 3})
		} else {
			assert.Equal(t, "GET, HEAD", reply.Header().Get("Allow"))
		}
	}
}

func TestHandlerServesTheRestWhenANameIsTakenByTheHost(t *testing.T) {
	m := newManager(t)
	m.Counter("PUTS", statsset.Options{}).Add(3)
	m.Counter("GETS", statsset.Options{}).Add(4)
	hosts := prometheus.NewCounter(prometheus.CounterOpts{Name: "puts_total", Help: "The host's own."})
	handler := statsprom.Handler(hosts, statsprom.NewCollector(m, statsprom.Options{}))
	for faults := range 2 {
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/", nil))
		require.Equal(t, http.StatusOK, reply.Code)
		parse(t, reply.Body.String()).has(t, samples{
			"gets_total": 4, `promhttp_metric_handler_errors_total{cause="gathering"}`: float64(faults),
		})
	}
}

func TestHandlerDoesNotPileUpAbandonedScrapes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var collected atomic.Int64
		handler := statsprom.Handler(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "slow"}, func() float64 {
			time.Sleep(time.Minute)
			return float64(collected.Add(1))
		}))
		var scrapes sync.WaitGroup
		ask := func(patience time.Duration) *httptest.ResponseRecorder {
			reply := httptest.NewRecorder()
			scrapes.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				handler.ServeHTTP(reply, httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
			})
			synctest.Wait()
			return reply
		}
		for range 20 {
			ask(10 * time.Second)
		}
		patient := ask(time.Hour)
		scrapes.Wait()
		parse(t, patient.Body.String()).has(t, samples{"slow": 2})
	})
}
