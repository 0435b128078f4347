package manager_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Every way to record, on a mock clock so that a minute passes at once.
func Example() {
	dir, err := os.MkdirTemp("", "stats")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	ctx, mock := context.Background(), clock.NewMock()

	m, err := manager.New(manager.Options{
		Location:    time.UTC,
		HistoryFile: filepath.Join(dir, "stats.history"),
		Clock:       mock,
	})
	check(err)
	check(m.Subscribe("log", statslog.Consumer(os.Stdout, statslog.Options{RowsOnly: true}), manager.SubscribeOptions{
		Deny: []string{"^STATROLL_"},
	}))
	m.Start()

	gets := m.Counter("GROUP_GET_NUMS", statsset.Options{
		Labels: []string{"topic", "group"}, MaxKeys: 1000, IdleAfter: time.Hour,
	})
	gets.Inc("orders", "billing")         // a value of 1, once
	gets.Add(32, "orders", "billing")     // a value of 32, once
	gets.AddN(87, 4, "orders", "billing") // 87 in all, in 4 times

	h := gets.Item("orders", "audit") // a handle skips the lookup
	h.Inc()
	h.Add(2)
	h.AddN(3, 1)

	rt := m.Distribution("PUT_RT", statsset.Options{Labels: []string{"topic"}, Unit: "ms"})
	rt.Observe(0.25, "orders")
	rt.ObserveDuration(2*time.Millisecond, "orders")

	gone := rt.Item("scratch")
	gone.Observe(1)
	gone.ObserveDuration(time.Second)
	m.Delete("topic", "scratch") // from every set that has this label

	mock.Add(time.Minute)
	check(m.Sync(ctx))
	check(m.Close(ctx))
	// Output:
	// 1970-01-01 00:01:00 INFO - [GROUP_GET_NUMS] [orders@audit] Stats In One Minute, SUM: 6 TPS: 0.10 AVGPT: 2.00
	// 1970-01-01 00:01:00 INFO - [GROUP_GET_NUMS] [orders@billing] Stats In One Minute, SUM: 120 TPS: 2.00 AVGPT: 20.00
	// 1970-01-01 00:01:00 INFO - [PUT_RT] [orders] Stats In One Minute, TIMES: 2 AVGRT: 1.13 P50: 0.25 P99: 2.00 P999: 2.00 MAX: 2.00
}

func ExampleManager_Read() {
	m, err := manager.New(manager.Options{})
	check(err)
	puts := m.Counter("PUTS", statsset.Options{Labels: []string{"topic"}})
	puts.Add(5, "orders")
	puts.Add(2, "audit")

	report := m.Read(manager.Query{Window: statsitem.ThisHour, Stats: []string{"PUTS"}})
	for _, row := range report.Stat("PUTS").Rows {
		fmt.Println(row.Key, row.Sum())
	}
	orders, found := puts.Read(statsitem.ThisHour, "orders")
	fmt.Println(orders.Sum(), found, puts.Total(statsitem.ThisHour).Sum())
	// Output:
	// audit 2
	// orders 5
	// 5 true 7
}

// A client disconnects. Its counts still print, and its levels go.
func ExampleManager_Retire() {
	m, err := manager.New(manager.Options{})
	check(err)
	msgs := m.Counter("MSGS", statsset.Options{Labels: []string{"client", "topic"}})
	queued := m.Gauge("QUEUED", statsset.Options{Labels: []string{"client"}})
	msgs.Add(5, "sensor-7", "heat")
	msgs.Add(2, "sensor-7", "damp")
	queued.Set(3, "sensor-7")

	fmt.Println(m.Retire("client", "sensor-7"), "keys")
	heat, _ := msgs.Read(statsitem.ThisMinute, "sensor-7", "heat")
	fmt.Println(heat.Sum(), queued.Has("sensor-7"))
	// Output:
	// 3 keys
	// 5 false
}

// A library takes a manager from its user, who may want no stats.
func ExampleManager_nil() {
	var m *manager.Manager
	puts := m.Counter("PUTS", statsset.Options{Labels: []string{"topic"}})
	puts.Add(5, "orders")
	fmt.Println(puts.Total(statsitem.SinceStart).Sum(), m.Close(context.Background()))
	// Output: 0 <nil>
}

func ExampleManager_Poll() {
	m, err := manager.New(manager.Options{})
	check(err)
	backlog := m.Gauge("BACKLOG", statsset.Options{Labels: []string{"group"}})
	check(m.Poll("backlog", func(_ context.Context, b *manager.Batch) error {
		b.Set(backlog, 40, "billing")
		b.Set(backlog, 2, "audit")
		return nil
	}, manager.PollOptions{Period: 5 * time.Second}))
	m.Start()
	check(m.Sync(context.Background()))

	spread := backlog.Total(statsitem.SinceStart)
	fmt.Println(spread.Times(), "groups, at worst", spread.Max())
	check(m.Close(context.Background()))
	// Output: 2 groups, at worst 40
}
