package statsset_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/statroll/statroll/statsset"
)

// BenchmarkRecord is the hot path alone; run it with -cpu 1,2. The bench module
// puts it beside other libraries. With -tags purego, a distribution and a fraction release
// their spin lock with an atomic store in place of a plain one.
func BenchmarkRecord(b *testing.B) {
	m := newManager()
	m.Start()
	defer func() { _ = m.Close(context.Background()) }()
	one := m.Counter("ONE", statsset.Options{Labels: []string{"topic"}})
	three := m.Counter("THREE", statsset.Options{Labels: []string{"queue", "topic", "group"}})
	handle, rt := one.Item("handle"), m.Distribution("RT", statsset.Options{}).Item()
	inFlight := m.Gauge("IN_FLIGHT", statsset.Options{}).Item()
	cost := m.Counter("COST", statsset.Options{Labels: []string{"topic"}, Unit: "ms", Decimals: 2})
	spent := cost.Item("handle")
	topics := make([]string, 10_000)
	for i := range topics {
		topics[i] = fmt.Sprintf("orders_region_%08d", i)
		one.Item(topics[i])
		cost.Item(topics[i])
		three.Item("0", topics[i], "billing")
	}

	for _, c := range []struct {
		name   string
		record func(i int)
	}{
		{"handle", func(int) { handle.Add(100) }},
		{"one key", func(int) { one.Add(100, topics[0]) }},
		{"10000 keys", func(i int) { one.Add(100, topics[i]) }},
		{"three labels", func(i int) { three.Add(100, "0", topics[i], "billing") }},
		{"float", func(int) { spent.AddFloat(0.25) }},
		{"fraction", func(int) { spent.AddFloat(0.004) }},
		{"duration", func(i int) { spent.AddDuration(time.Duration(i)) }},
		{"durations of 10000 keys", func(i int) { cost.AddDuration(time.Duration(i), topics[i]) }},
		{"refund", func(int) { handle.Add(-1) }},
		{"distribution", func(i int) { rt.Observe(float64(i + 1)) }},
		{"gauge", func(int) { inFlight.Add(1) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			b.RunParallel(func(pb *testing.PB) {
				for x := rand.Uint64(); pb.Next(); x = x*6364136223846793005 + 1 {
					c.record(int(x >> 32 * uint64(len(topics)) >> 32))
				}
			})
		})
	}
}
