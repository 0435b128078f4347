package processstats_test

import (
	"context"
	"fmt"
	"log"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/processstats"
)

func ExamplePoll() {
	ctx := context.Background()
	m, err := manager.New(manager.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = m.Close(ctx) }()

	if err := processstats.Poll(m, manager.PollOptions{}); err != nil {
		log.Fatal(err)
	}
	m.Start()

	if err := m.Sync(ctx); err != nil {
		log.Fatal(err)
	}
	for _, row := range m.Read(manager.Query{}).Stat("memory/nonHeap").Rows {
		fmt.Println(row.Key)
	}
	// Output:
	// committedBytes
	// unusedBytes
	// usedBytes
}
