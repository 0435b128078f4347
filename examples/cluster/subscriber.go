package main

import (
	"context"
	"fmt"
	"time"
)

// topics are Impala's, with what their callbacks cost and how many rounds of
// 100 ms lie between their updates.
var topics = []struct {
	name  string
	cost  time.Duration
	every int
}{
	{"catalog-update", 30 * time.Millisecond, 20},
	{"impala-membership", 5 * time.Millisecond, 1},
	{"impala-request-queue", time.Millisecond, 1},
}

// subscribe plays a subscriber and its statestore until ctx ends.
func (s *simulation) subscribe(ctx context.Context) {
	for _, topic := range topics {
		s.subscriber.AddTopic(topic.name)
	}
	for registration := 1; ; registration++ {
		id := fmt.Sprint("registration-", registration)
		s.subscriber.Registered(id, "statestore-1")
		for round := 1; !s.during(statestoreAway); round++ {
			if !sleep(ctx, 100*time.Millisecond) {
				return
			}
			if round%10 == 0 {
				s.subscriber.Heartbeat(id)
			}
			s.update(round)
		}

		s.subscriber.ConnectionLost()
		for s.during(statestoreAway) {
			s.subscriber.RegistrationFailed()
			s.subscriber.SkipUpdate() // one that arrives during recovery
			if !sleep(ctx, time.Second) {
				return
			}
		}
	}
}

func (s *simulation) update(round int) {
	var due []string
	costs := map[string]time.Duration{}
	for _, topic := range topics {
		if round%topic.every == 0 {
			due, costs[topic.name] = append(due, topic.name), topic.cost
		}
	}
	update := s.subscriber.BeginUpdate(due...)
	defer update.End()
	for _, name := range due {
		update.Process(name, func() { time.Sleep(about(costs[name])) })
	}
}
