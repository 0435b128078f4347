package grouping

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheUnitDecides(t *testing.T) {
	for _, unit := range []string{"ns", "µs", "ms", "s", "min", "h", "seconds", "%", "ratio", "Cel"} {
		assert.Equal(t, Max, Of("QUEUE_DEPTH", unit), unit)
	}
	for _, unit := range []string{"bytes", "By", "msgs", "{request}", "By/s", "1/s"} {
		assert.Equal(t, Sum, Of("LAG_TIME", unit), unit)
	}
}

func TestWithoutAUnitTheNameDecides(t *testing.T) {
	for _, unit := range []string{"", "1"} {
		for _, name := range []string{
			"GROUP_GET_FALL_TIME", "replica_lag_seconds", "uptimeSecs", "system.cpu.utilization", "cache_hit_ratio",
			"__complete-latency", "oldestAgeMs", "wait_seconds_max", "ERROR_RATE", "latency_p99",
		} {
			assert.Equal(t, Max, Of(name, unit), name)
		}
		for _, name := range []string{
			"", "_", "max", "QUEUE_DEPTH", "consumer_lag", "storage", "memory_usage", "latency_exceeded_count",
			"message_rate", "bytes_per_ms", "heap_bytes_max", "runtime", "bytes/s",
		} {
			assert.Equal(t, Sum, Of(name, unit), name)
		}
	}
}

func TestCombine(t *testing.T) {
	assert.Equal(t, []any{162.0, "sum"}, []any{Sum.Combine(76, 86), Sum.String()})
	assert.Equal(t, []any{-76.0, "max"}, []any{Max.Combine(-76, -86), Max.String()})
}
