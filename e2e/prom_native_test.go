package e2e

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/statsset"
	"github.com/statroll/statroll/storestats"
)

func TestPrometheusReadsAFleetsNativeHistograms(t *testing.T) {
	t.Parallel()
	var (
		rts     []*statsset.Distribution
		targets []string
	)
	for range 2 {
		b := newPromBroker(t, storestats.Options{}, statsprom.RocketMQOptions{})
		b.m.Start()
		rt := b.m.Distribution("RT", statsset.Options{Labels: []string{"topic"}, Unit: "ms"})
		rt.Item("orders")
		server := httptest.NewServer(b)
		t.Cleanup(server.Close)
		rts, targets = append(rts, rt), append(targets, server.Listener.Addr().String())
	}
	prometheus := startPrometheus(t, targets, "--enable-feature=native-histograms")
	// Each key is one series, and is native while it is still empty.
	prometheus.await(t, `count(histogram_count(rt_seconds) == 0)`, promResult{"": 2}, 0)

	// One server is fast and busy and the other slow, so that neither has the fleet's p99.
	random := rand.New(rand.NewPCG(1, 2))
	var seconds []float64
	for i, server := range []struct {
		values int
		median float64
	}{{19_000, 0.8}, {1000, 25}} {
		for range server.values {
			ms := server.median * math.Exp(random.NormFloat64())
			rts[i].Observe(ms, "orders")
			seconds = append(seconds, ms/1000)
		}
	}
	slices.Sort(seconds)
	prometheus.await(t, `histogram_count(sum(rt_seconds))`, promResult{"": float64(len(seconds))}, 0)
	for _, q := range []float64{0.01, 0.5, 0.9, 0.99, 0.999} {
		want := promResult{"": seconds[int(math.Round(q*float64(len(seconds))))-1]}
		for _, histogram := range []string{"rt_seconds", "rt_seconds_all", "rate(rt_seconds[5m])"} {
			prometheus.await(t, fmt.Sprintf("histogram_quantile(%v, sum(%s))", q, histogram), want, 0.03)
		}
		t.Logf("q %v: %v, for a true %v", q, prometheus.query(t, fmt.Sprintf("histogram_quantile(%v, sum(rt_seconds))", q))[""], want[""])
	}
}
