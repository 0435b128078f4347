package main

import (
	"time"

	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/statsset"
	"github.com/statroll/statroll/storestats"
)

// playCorrected records what the first release got wrong. It has a server of its
// own, so that the main run needs no exceptions.
func playCorrected(dir string) {
	s := newServer(dir, 23*time.Hour+53*time.Minute)
	s.host.Progress[storestats.TopicGroup{Topic: "%DLQ%billing", Group: "billing"}] = statsprom.Progress{Offset: 1, Backlog: 1, Age: time.Hour}
	s.host.Progress[storestats.TopicGroup{Topic: "orders", Group: "everyone"}] = statsprom.Progress{Offset: 1, Backlog: 1, Age: time.Hour}
	s.host.Groups["everyone"] = statsprom.Group{Broadcast: true, Members: []statsprom.Member{{Addr: "127.0.0.1:5001", ID: "c2"}}}
	s.Start()
	s.sync()

	negative := s.Distribution("NEGATIVE", statsset.Options{Unit: "ms"})
	for _, ms := range []time.Duration{10, 10, -5000} {
		negative.ObserveDuration(ms * time.Millisecond)
	}
	s.Distribution("SMALL_TIME", statsset.Options{Unit: "s"}).ObserveDuration(4 * time.Millisecond)
	s.Gauge("SMALL_LEVEL", statsset.Options{}).SetFloat(0.004)
	for _, topic := range []string{"orders", "east", "east_REPLY_TOPIC"} {
		s.kit.Put(storestats.Put{Topic: topic, Messages: 10})
	}
	for range 10 {
		s.kit.Broker.RegisterProducer(400 * time.Microsecond)
	}
	expiring := s.Gauge("EXPIRING", statsset.Options{Labels: []string{"pool"}, IdleAfter: time.Minute})
	expiring.Add(12, "a")
	s.pass(6*time.Minute + 5*tick)
	expiring.Add(-5, "a")
	s.pass(2 * tick)
	s.scrape("text.prom", "text/plain")
	s.close()
}
