package e2e

import (
	"context"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll"
	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsprom"
)

// importingHost is the manual's program, around a host's work.
//
//nolint:errcheck // as the manual has it
func importingHost(mux *http.ServeMux, work func()) {
	m, err := statroll.Open("logs", statroll.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close(context.Background())

	if err := statsprom.Import(m, prometheus.DefaultGatherer, statsprom.ImportOptions{}); err != nil {
		log.Fatal(err)
	}
	mux.Handle("GET /stats/", statshttp.Handler(m, statshttp.Options{}))
	work()
}

func TestAHostThatImportsKeepsEveryCall(t *testing.T) {
	t.Chdir(t.TempDir())
	requests := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "orders_requests_total", Help: "Requests."}, []string{"code"})
	prometheus.MustRegister(requests)
	defer prometheus.Unregister(requests)
	orders := promhttp.InstrumentHandlerCounter(requests, http.NotFoundHandler())

	for _, n := range []int{30, 12} {
		mux := http.NewServeMux()
		importingHost(mux, func() {
			for range n {
				orders.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/orders", nil))
			}
			assert.HTTPBodyContains(t, mux.ServeHTTP, http.MethodGet, "/stats/api/stats", nil, "go_goroutines")
		})
	}
	text, err := os.ReadFile(filepath.Join("logs", "stats.log"))
	require.NoError(t, err)
	var lines statstest.Log
	_, _ = lines.Write(text)
	assert.EqualValues(t, 42, lines.Sum(t, regexp.MustCompile(`SUM: (\d+) `), "[orders_requests_total] [code="+strconv.Quote("404")+"]", "One Minute"))
}
