package storestats

import (
	"strconv"
	"time"

	"github.com/statroll/statroll/internal/putbucket"
	"github.com/statroll/statroll/statsitem"
)

const bucketCount = len(putbucket.All)

// bucketEdges returns the engine's edges. Its buckets include their upper edge,
// so each ends a nanosecond before the next begins.
func bucketEdges() (edges []float64) {
	for _, next := range putbucket.All[1:] {
		edges = append(edges, inMillis(next.From-time.Nanosecond))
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
		list += "[" + putbucket.All[i].Key + "]:" + strconv.FormatInt(n, 10) + " "
	}
	return list
}
