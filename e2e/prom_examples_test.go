package e2e

import (
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// promExample builds and runs an example, and returns its base URL.
func promExample(t *testing.T, name string) string {
	t.Helper()
	need(t, "promtool") // before the build, which is slow
	return promServe(t, `http://(\S+)/stats/`, built(t, "examples/"+name), "-for", "5m", "-dir", t.TempDir(), "-listen", "127.0.0.1:0")
}

// promCheckBusyScrape lints a scrape that has a figure above zero for each pattern.
func promCheckBusyScrape(t *testing.T, url string, patterns ...string) {
	t.Helper()
	var scrape string
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		scrape = promGet(c, url)
		for _, pattern := range patterns {
			assert.Positive(c, slices.Max(append(promValues(c, scrape, pattern), 0)), pattern)
		}
	}, promPatience, 100*time.Millisecond)
	promtoolCheck(t, scrape, "metrics")
	assert.Empty(t, promValues(t, scrape, "statroll_name_collisions"))
	assert.Equal(t, []float64{0, 0}, promValues(t, scrape, "promhttp_metric_handler_errors_total"))
}

func TestPromtoolAcceptsTheNATSExample(t *testing.T) {
	t.Parallel()
	base := promExample(t, "natsbroker")
	families := regexp.MustCompile(`(?m)^# TYPE rocketmq_`)
	// They must not wait for a minute to end. The server's ticks tell the time, however busy the machine is.
	var exported int
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		ticks := slices.Max(append(promValues(c, promGet(c, base+"/metrics"), "statroll_ticks_total"), 0))
		exported = len(families.FindAllString(promGet(c, base+"/metrics/rocketmq"), -1))
		assert.True(c, exported >= 46 || ticks >= 2)
	}, promPatience, 250*time.Millisecond)
	require.GreaterOrEqual(t, exported, 46)

	promCheckBusyScrape(t, base+"/metrics", "topic_put_nums_total{", "group_get_nums_total{", "store_put_latency_seconds_count")

	require.EventuallyWithT(t, func(c *assert.CollectT) {
		scrape := promGet(c, base+"/metrics/rocketmq")
		assert.Positive(c, slices.Max(append(promValues(c, scrape, "rocketmq_producer_offset{"), 0)), "JetStream's offsets")
		assert.NotEmpty(c, promValues(c, scrape, "rocketmq_group_diff{"), "JetStream's backlog")
	}, promPatience, 100*time.Millisecond)
}

func TestPromtoolAcceptsTheClusterExample(t *testing.T) {
	t.Parallel()
	promCheckBusyScrape(t, promExample(t, "cluster")+"/metrics",
		"emit_count_total{", "execute_latency_seconds_count{", "supervisor_slots_total_value{", "statestore_subscriber_heartbeat_interval_time_seconds_count")
}
