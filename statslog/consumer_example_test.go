package statslog_test

import (
	"context"
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

func ExampleConsumer() {
	mock := clock.NewMock()
	m, err := manager.New(manager.Options{Location: time.UTC, Clock: mock})
	if err != nil {
		log.Fatal(err)
	}
	consumer := statslog.Consumer(os.Stdout, statslog.Options{JSON: true, RowsOnly: true})
	if err := m.Subscribe("json", consumer, manager.SubscribeOptions{Allow: []string{"^PUTS$"}}); err != nil {
		log.Fatal(err)
	}
	m.Start()
	m.Counter("PUTS", statsset.Options{Labels: []string{"topic"}}).AddN(120, 80, "orders")

	mock.Add(time.Minute)
	if err := m.Sync(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// {"time":"1970-01-01T00:01:00Z","start":"1970-01-01T00:00:00Z","window":"minute","seconds":60,"stat":"PUTS","kind":"counter","key":"orders","labels":{"topic":"orders"},"sum":120,"times":80,"tps":2,"avg":1.5}
}

// With Top, a flood of keys takes few lines, and they still add up.
func ExampleConsumer_top() {
	mock := clock.NewMock()
	m, err := manager.New(manager.Options{Location: time.UTC, Clock: mock})
	if err != nil {
		log.Fatal(err)
	}
	consumer := statslog.Consumer(os.Stdout, statslog.Options{Top: 1, Peaks: true, RowsOnly: true})
	if err := m.Subscribe("log", consumer, manager.SubscribeOptions{Period: time.Minute, Deny: []string{"^STATROLL_"}}); err != nil {
		log.Fatal(err)
	}
	m.Start()
	puts := m.Counter("PUTS", statsset.Options{Labels: []string{"topic"}})
	puts.Add(600, "orders")
	puts.Add(40, "audit")
	puts.Add(20, "mail")
	lag := m.Gauge("LAG", statsset.Options{})
	lag.Set(50_000)
	lag.Set(10)

	mock.Add(time.Minute)
	if err := m.Sync(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 1970-01-01 00:01:00 INFO - [LAG] [] Stats Every 60 Seconds, Value: 10 MIN: 10 MAX: 50000
	// 1970-01-01 00:01:00 INFO - [PUTS] [(other)] Stats In 60 Seconds, SUM: 60 TPS: 1.00 AVGPT: 30.00
	// 1970-01-01 00:01:00 INFO - [PUTS] [orders] Stats In 60 Seconds, SUM: 600 TPS: 10.00 AVGPT: 600.00
}

func ExampleSlogConsumer() {
	mock := clock.NewMock()
	m, err := manager.New(manager.Options{Location: time.UTC, Clock: mock})
	if err != nil {
		log.Fatal(err)
	}
	consumer := statslog.SlogConsumer(slog.New(slog.NewTextHandler(os.Stdout, nil)), statslog.SlogOptions{Top: 100, RowsOnly: true})
	if err := m.Subscribe("slog", consumer, manager.SubscribeOptions{Allow: []string{"^PUTS$"}}); err != nil {
		log.Fatal(err)
	}
	m.Start()
	m.Counter("PUTS", statsset.Options{Labels: []string{"topic"}}).AddN(120, 80, "orders")

	mock.Add(time.Minute)
	if err := m.Sync(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// time=1970-01-01T00:01:00.000Z level=INFO msg=stats start=1970-01-01T00:00:00.000Z window=minute seconds=60 stat=PUTS kind=counter key=orders labels.topic=orders sum=120 times=80 tps=2 avg=1.5
}
