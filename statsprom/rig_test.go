package statsprom_test

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsprom"
)

// newManager returns a manager that has not started.
func newManager(t testing.TB) *manager.Manager {
	t.Helper()
	return statstest.NewManager(t, manager.Options{})
}

// running runs a test on fake time, from midnight, with a started manager.
func running(t *testing.T, test func(*testing.T, *manager.Manager, *statsprom.Collector)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		m := newManager(t)
		m.Start()
		test(t, m, statsprom.NewCollector(m, statsprom.Options{}))
	})
}

// pass lets fake time go by, and the engine catch up.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// scrapeText scrapes as a strict host does: any fault in a series fails all.
func scrapeText(t testing.TB, collectors ...prometheus.Collector) string {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(collectors...)
	reply := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	require.Equal(t, http.StatusOK, reply.Code, reply.Body)
	return reply.Body.String()
}

// samples maps each series, as the text format spells it, to its value.
type samples map[string]float64

func scrape(t testing.TB, collectors ...prometheus.Collector) samples {
	t.Helper()
	return parse(t, scrapeText(t, collectors...))
}

func parse(t testing.TB, text string) samples {
	t.Helper()
	all := samples{}
	for lines := bufio.NewScanner(strings.NewReader(text)); lines.Scan(); {
		line := lines.Text()
		if strings.HasPrefix(line, "#") {
			continue
		}
		cut := strings.LastIndexByte(line, ' ')
		value, err := strconv.ParseFloat(line[cut+1:], 64)
		if _, twice := all[line[:cut]]; twice || err != nil { // testify would cost more than the scrape
			require.NoError(t, err)
			t.Fatalf("%s is there twice", line[:cut])
		}
		all[line[:cut]] = value
	}
	return all
}

func familyOf(series string) string {
	name, _, _ := strings.Cut(series, "{")
	return name
}

// family returns the series of one name, keyed by their labels.
func (s samples) family(name string) samples {
	found := samples{}
	for series, value := range s {
		if familyOf(series) == name {
			found[strings.TrimPrefix(series, name)] = value
		}
	}
	return found
}

func (s samples) sum() (sum float64) {
	for _, value := range s {
		sum += value
	}
	return sum
}

// has checks that every wanted series is there, with exactly that value.
func (s samples) has(t *testing.T, want samples) {
	t.Helper()
	got := samples{}
	for series := range want {
		if value, ok := s[series]; ok {
			got[series] = value
		}
	}
	assert.Equal(t, want, got)
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	statstest.Golden(t, name, got)
}
