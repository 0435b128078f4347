package statsconfig_test

import (
	"context"
	"fmt"
	"log"

	"github.com/benbjohnson/clock"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsconfig"
	"github.com/statroll/statroll/statsset"
)

// A host registers a class of its own, and the file chooses it.
func Example() {
	const file = `
topology.builtin.metrics.bucket.size.secs: 10
topology.metrics.consumer.register:
  - class: com.example.Printer
    whitelist: ["^PUTS$"]
    argument: {prefix: broker-a}
`
	m, err := manager.New(manager.Options{Clock: clock.NewMock()})
	if err != nil {
		log.Fatal(err)
	}
	printer := func(e statsconfig.Entry) (statsconfig.Consumer, error) {
		var argument struct{ Prefix string }
		if err := e.Argument(&argument); err != nil {
			return statsconfig.Consumer{}, err
		}
		return statsconfig.Consumer{Consume: func(_ context.Context, r *statsset.Report) error {
			for _, stat := range r.Stats {
				fmt.Println(argument.Prefix, stat.Name, stat.Total.Sum())
			}
			return nil
		}}, nil
	}
	config, err := statsconfig.Parse([]byte(file), statsconfig.Options{
		Dir:     "logs",
		Classes: map[string]statsconfig.Class{"Printer": printer},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := config.Apply(m); err != nil {
		log.Fatal(err)
	}
	m.Start()

	m.Counter("PUTS", statsset.Options{}).Add(42)
	if err := m.Close(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output: broker-a PUTS 42
}

func ExampleParse_mistake() {
	_, err := statsconfig.Parse([]byte(`ui.port: 8080
storm.cluster.metrics.consumer.publish.interval.secs: 0
`), statsconfig.Options{})
	fmt.Println(err)
	// Output: statsconfig: line 2: storm.cluster.metrics.consumer.publish.interval.secs: must be at least 1, but is 0
}
