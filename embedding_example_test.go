package statroll_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"strconv"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/statroll/statroll"
	"github.com/statroll/statroll/manager"
)

// The recordings and reads of docs/embedding.md.
func Example_embedding() {
	mock := clock.NewMock()
	m, err := manager.New(manager.Options{Clock: mock, Location: time.UTC, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		log.Fatal(err)
	}
	m.Start()
	defer func() { _ = m.Close(context.Background()) }()

	gets := m.Counter("GETS", statroll.SetOptions{Labels: []string{"topic", "group"}})
	gets.Inc("orders", "billing")         // a value of 1, once
	gets.Add(32, "orders", "billing")     // a value of 32, once
	gets.AddN(87, 4, "orders", "billing") // 87 in all, in 4 times

	h := gets.Item("orders", "audit") // a handle skips the lookup
	h.Add(2)

	cost := m.Counter("COST", statroll.SetOptions{Labels: []string{"tenant"}, Decimals: 2})
	for range 100_000 {
		cost.AddFloat(0.0004, "acme")
	}
	cost.Add(-1, "acme") // a refund
	total := cost.Total(statroll.SinceStart)
	charged, refunded := total.Split()
	fmt.Println(total.Value(), charged.Value(), refunded.Value()) // 39 40 1

	rt := m.Distribution("PUT_RT", statroll.SetOptions{Labels: []string{"topic"}, Unit: "ms"})
	rt.Observe(0.25, "orders")
	rt.ObserveDuration(2*time.Millisecond, "orders")

	lag := m.Gauge("LAG_TIME", statroll.SetOptions{Labels: []string{"group", "queue"}, Unit: "ms"})
	lag.Set(76, "billing", "0")
	lag.Set(86, "billing", "1")

	billing, found := gets.Read(statroll.ThisHour, "orders", "billing")
	fmt.Println(billing.Sum(), found, gets.Total(statroll.ThisHour).Sum()) // 120 true 122
	check(printBusiestGroup(m))
	for _, stat := range m.Read(statroll.Query{Window: statroll.ThisHour, By: []string{"group"}, Top: 1}).Stats {
		fmt.Println(stat.Name, stat.Rows[0].Key, stat.Rows[0].Sum())
	}

	requests := m.Counter("REQUESTS", statroll.SetOptions{Labels: []string{"route"}, KeepMinutes: 5})
	for _, n := range []int64{1, 2} {
		requests.Add(100*n, "/cart")
		mock.Add(time.Minute)
		if err := m.Sync(context.Background()); err != nil {
			log.Print(err)
		}
	}

	stat := m.Read(statroll.Query{Stats: []string{"REQUESTS"}, Minutes: 2, By: []string{"route"}, Top: 1, History: true}).Stats[0]
	for _, p := range stat.Histories[0] {
		fmt.Println(stat.Rows[0].Key, p.End.Format("15:04"), p.Sum())
	}
	// Output:
	// 39 40 1
	// 120 true 122
	// billing 120
	// GETS billing 120
	// LAG_TIME billing 86
	// /cart 00:01 100
	// /cart 00:02 200
}

func printBusiestGroup(m *statroll.Manager) error {
	report := m.Read(statroll.Query{Window: statroll.ThisHour, Stats: []string{"GETS"}, By: []string{"group"}, Top: 1})
	if report.Err != nil {
		return report.Err
	}
	for _, row := range report.Stat("GETS").Rows {
		fmt.Println(row.Key, row.Sum()) // billing 120
	}
	return nil
}

func Example_flood() {
	m, err := manager.New(manager.Options{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = m.Close(context.Background()) }()

	calls := m.Counter("CALLS", statroll.SetOptions{Labels: []string{"client", "result"}, MaxKeys: 1000})
	for client := range 100_000 {
		calls.Inc(strconv.Itoa(client), []string{"ok", "ok", "ok", "error"}[client%4])
	}
	for _, row := range m.Read(statroll.Query{Stats: []string{"CALLS"}, Top: 2}).Stats[0].Rows {
		fmt.Println(row.Key, row.Sum())
	}
	// Output:
	// (other)@error 24750
	// (other)@ok 74250
}
