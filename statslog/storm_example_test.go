package statslog_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

func ExampleStormConsumer() {
	m, err := manager.New(manager.Options{
		Clock:  clock.NewMock(),
		Source: map[string]string{"host": "10.0.0.5", "port": "6700"},
	})
	if err != nil {
		log.Fatal(err)
	}
	var out strings.Builder
	consume := statslog.StormConsumer(&out, statslog.StormOptions{})
	if err := m.Subscribe("storm", consume, manager.SubscribeOptions{Period: 5 * time.Second}); err != nil {
		log.Fatal(err)
	}
	m.Start()

	emitted := m.Counter("__emit-count", statsset.Options{Labels: []string{"task", "component", "stream"}})
	emitted.Add(120, "3", "split", "default")
	emitted.Add(2, "3", "split", "audit")

	if err := m.Close(context.Background()); err != nil {
		log.Fatal(err)
	}
	for line := range strings.Lines(out.String()) {
		if fields := strings.Fields(line); fields[5] == "3:split" {
			fmt.Println(fields[4:]) // without the times
		}
	}
	// Output: [10.0.0.5:6700 3:split __emit-count {audit=2, default=120}]
}
