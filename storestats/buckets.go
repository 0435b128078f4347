package storestats

import (
	"strconv"
	"time"

	"github.com/statroll/statroll/statsitem"
)

const bucketCount = 13

// latencyBuckets is RocketMQ's histogram of writes: each bucket's name, and the
// shortest latency that it holds.
var latencyBuckets = [bucketCount]struct {
	name string
	from time.Duration
}{
	{"<=0ms", 0},
	{"0~10ms", time.Millisecond},
	{"10~50ms", 10 * time.Millisecond},
	{"50~100ms", 50 * time.Millisecond},
	{"100~200ms", 100 * time.Millisecond},
	{"200~500ms", 200 * time.Millisecond},
	{"500ms~1s", 500 * time.Millisecond},
	{"1~2s", time.Second},
	{"2~3s", 2 * time.Second},
	{"3~4s", 3 * time.Second},
	{"4~5s", 4 * time.Second},
	{"5~10s", 5 * time.Second},
	{"10s~", 10 * time.Second},
}

// bucketEdges returns the engine's edges. Its buckets include their upper edge,
// so each ends a nanosecond before the next begins.
func bucketEdges() (edges []float64) {
	for _, next := range latencyBuckets[1:] {
		edges = append(edges, inMillis(next.from-time.Nanosecond))
	}
	return edges
}

func bucketsOf(latency statsitem.Summary) (buckets [bucketCount]int64) {
	copy(buckets[:], latency.Buckets())
	return buckets
}

// bucketList prints the histogram, with RocketMQ's space at the end.
func bucketList(buckets [bucketCount]int64) (list string) {
	for i, n := range buckets {
		list += "[" + latencyBuckets[i].name + "]:" + strconv.FormatInt(n, 10) + " "
	}
	return list
}
