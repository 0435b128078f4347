package statroll_test

import (
	"context"
	"fmt"
	"os"

	"github.com/statroll/statroll"
)

// One import declares, records and reads.
func Example() {
	dir, err := os.MkdirTemp("", "logs")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()

	m, err := statroll.Open(dir, statroll.Options{Lines: statroll.LineOptions{JSON: true}})
	check(err)
	defer func() { check(m.Close(context.Background())) }()

	var server struct {
		puts   *statroll.Counter
		orders *statroll.CounterHandle
	}
	server.puts = m.Counter("PUTS", statroll.SetOptions{Labels: []string{"topic"}})
	server.orders = server.puts.Item("orders")

	server.puts.Add(2, "clicks")
	server.orders.Add(3)

	for _, row := range m.Read(statroll.Query{Window: statroll.SinceStart}).Stat("PUTS").Rows {
		fmt.Println(row.Key, row.Sum())
	}
	// Output:
	// clicks 2
	// orders 3
}
