package subscriberstats_test

import (
	"fmt"
	"log"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/subscriberstats"
)

func Example() {
	mock := clock.NewMock()
	m, err := manager.New(manager.Options{Clock: mock})
	if err != nil {
		log.Fatal(err)
	}
	applyCatalog := func() { mock.Add(30 * time.Millisecond) }
	applyMembership := func() { mock.Add(5 * time.Millisecond) }

	s := subscriberstats.New(m, subscriberstats.Options{})
	s.AddTopic("catalog-update")
	s.AddTopic("impala-membership")
	s.Registered("registration-1", "statestore-1")

	mock.Add(10 * time.Second)
	s.Heartbeat("registration-1")
	mock.Add(20 * time.Second)
	s.Heartbeat("registration-1")

	update := s.BeginUpdate("catalog-update", "impala-membership")
	update.Process("catalog-update", applyCatalog)
	update.Process("impala-membership", applyMembership)
	update.End()

	snapshot := s.Snapshot()
	fmt.Println(snapshot.HeartbeatInterval)
	fmt.Println(snapshot.Topics["impala-membership"].ProcessingTime.Last, snapshot.UpdateDuration.Last)
	fmt.Println(snapshot.Properties()["statestore-subscriber.last-recovery-time"])
	// Output:
	// count: 2, last: 20s, min: 10s, max: 20s, mean: 15s, stddev: 5s
	// 0.005 0.035
	// N/A
}
