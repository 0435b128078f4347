package statsset_test

import (
	"context"
	"log/slog"
	"strconv"
	"testing"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

// BenchmarkFullSet is a write of a name that never comes again, to a full set with hot places.
func BenchmarkFullSet(b *testing.B) {
	const names, maxKeys = 1 << 18, 1000
	clients := make([]string, names)
	for i := range clients {
		clients[i] = "client-" + strconv.Itoa(i)
	}
	results := [...]string{"ok", "error", "ok", "ok"}
	for _, c := range []struct {
		name   string
		labels []string
		write  func(set *statsset.Counter, i int)
	}{
		{"one label", []string{"client"}, func(set *statsset.Counter, i int) { set.Add(3, clients[i%names]) }},
		{"one of two folded", []string{"client", "result"}, func(set *statsset.Counter, i int) { set.Add(3, clients[i%names], results[i%4]) }},
		{"both folded", []string{"client", "queue"}, func(set *statsset.Counter, i int) { set.Add(3, clients[i%names], clients[(i+7)%names]) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			m, err := manager.New(manager.Options{Logger: slog.New(slog.DiscardHandler)})
			if err != nil {
				b.Fatal(err)
			}
			defer m.Close(context.Background()) //nolint:errcheck // it has no consumer
			set := m.Counter("CALLS", statsset.Options{Labels: c.labels, MaxKeys: maxKeys, HotKeys: 256})
			i := 0
			for ; i < 100*maxKeys; i++ {
				c.write(set, i)
			}
			b.ReportAllocs()
			for ; b.Loop(); i++ {
				c.write(set, i)
			}
		})
	}
}
