package statslog_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

// Storm's combined metric (here a maximum) and its reduced metric (a mean) are
// figures of one distribution. Each period starts afresh.
func Example_stormCombinedAndReduced() {
	mock := clock.NewMock()
	m, err := manager.New(manager.Options{Clock: mock})
	if err != nil {
		log.Fatal(err)
	}
	sizes := m.Distribution("batch-size", statsset.Options{Labels: []string{"stream"}})
	err = m.Subscribe("sizes", func(_ context.Context, r *statsset.Report) error {
		for _, row := range r.Stat("batch-size").Rows {
			fmt.Println(row.Key, "max", row.Max(), "mean", row.Avg())
		}
		return nil
	}, manager.SubscribeOptions{Period: 5 * time.Second, Allow: []string{"^batch-size$"}})
	if err != nil {
		log.Fatal(err)
	}
	m.Start()

	ctx := context.Background()
	sizes.Observe(10, "orders")
	sizes.Observe(20, "orders")
	mock.Add(5 * time.Second)
	if err := m.Sync(ctx); err != nil {
		log.Fatal(err)
	}
	sizes.Observe(3, "orders")
	if err := m.Close(ctx); err != nil {
		log.Fatal(err)
	}
	// Output:
	// orders max 20 mean 15
	// orders max 3 mean 3
}

// Storm's state metric is a poll, and so is its cached, leader-only summary. A
// gauge set's total is Storm's histogram across entities.
func Example_stormState() {
	ctx, mock := context.Background(), clock.NewMock()
	m, err := manager.New(manager.Options{Clock: mock})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = m.Close(ctx) }()
	loadMemory := func(context.Context) (map[string]float64, error) {
		return map[string]float64{"s1": 1024, "s2": 3072}, nil
	}
	leads := func() bool { return mock.Now().Unix() < 5 }

	count := m.Gauge("supervisors", statsset.Options{Cluster: true})
	used := m.Gauge("usedMem", statsset.Options{Cluster: true, Labels: []string{"supervisor"}})
	err = m.Poll("cluster", func(ctx context.Context, b *manager.Batch) error {
		memory, err := loadMemory(ctx)
		if err != nil {
			return err
		}
		b.Set(count, int64(len(memory)))
		for id, mb := range memory {
			b.SetFloat(used, mb, id)
		}
		return nil
	}, manager.PollOptions{Period: 5 * time.Second, Leader: leads})
	if err != nil {
		log.Fatal(err)
	}
	m.Start()

	for range 2 {
		if err := m.Sync(ctx); err != nil {
			log.Fatal(err)
		}
		stat := m.Read(manager.Query{}).Stat("usedMem")
		fmt.Println("leads:", leads(), "rows:", len(stat.Rows), "mean:", stat.Total.Avg(), "deviation:", stat.Total.StdDev())
		mock.Add(5 * time.Second)
	}
	// Output:
	// leads: true rows: 2 mean: 2048 deviation: 1024
	// leads: false rows: 0 mean: 0 deviation: 0
}
