package statslog_test

import (
	"context"
	"log"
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
	consumer := statslog.Consumer(os.Stdout, statslog.Options{JSON: true})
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
