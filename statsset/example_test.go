package statsset_test

import (
	"fmt"
	"log"
	"log/slog"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

func newManager() *manager.Manager {
	m, err := manager.New(manager.Options{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		log.Fatal(err)
	}
	return m
}

// What does not fit goes to the overflow row, so the rows still add up.
func ExampleCounter() {
	m := newManager()
	requests := m.Counter("REQUESTS", statsset.Options{Labels: []string{"route"}, MaxKeys: 2})
	for _, route := range []string{"GET /", "GET /", "GET /cart", "GET /invented"} {
		requests.Inc(route)
	}

	stat := m.Read(manager.Query{}).Stat("REQUESTS")
	for _, row := range stat.Rows {
		labels, _ := stat.Labels(row.Key)
		fmt.Println(row.Key, labels, row.Sum())
	}
	// Output:
	// (other) [] 1
	// GET\x20/ [GET /] 2
	// GET\x20/cart [GET /cart] 1
}

func ExampleGauge() {
	m := newManager()
	connections := m.Gauge("CONNECTIONS", statsset.Options{Labels: []string{"listener"}})
	connections.Add(1, "tls")
	defer connections.Add(-1, "tls")

	level, _ := connections.Read(statsitem.SinceStart, "tls")
	fmt.Println(level.Value())
	// Output: 1
}
