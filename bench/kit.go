package main

import (
	"fmt"
	"io"
	"runtime"
	"time"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/storestats"
)

// kitHeap returns the heap that a broker kit holds once each topic has had one
// put and one get, and their minutes have been printed.
func kitHeap(topics int, lag bool) (float64, error) {
	names := topicNames(topics)
	r := newRig(manager.Options{}, io.Discard)
	defer r.close()
	before := heap()
	kit, err := storestats.New(r.Manager, storestats.Options{})
	if err != nil {
		return 0, err
	}
	for _, topic := range names {
		kit.Put(storestats.Put{Topic: topic, Messages: 1, Bytes: 1024, Latency: 400 * time.Microsecond})
		kit.Get(storestats.Get{
			Topic: topic, Group: "billing", Messages: 1, Bytes: 1024, Latency: 400 * time.Microsecond, HasLag: lag, LagBytes: 1024,
		})
	}
	for range 12 {
		r.pass(10 * time.Second)
	}
	taken := heap() - before
	runtime.KeepAlive(names)
	runtime.KeepAlive(kit)
	for _, stat := range []string{"QUEUE_PUT_NUMS", "QUEUE_GET_NUMS"} {
		set, _ := r.Lookup(stat)
		if set.Len() != topics {
			return 0, fmt.Errorf("%s has %d keys of %d", stat, set.Len(), topics)
		}
		if err := totalOf(set).check(ours, totals{int64(topics), int64(topics)}); err != nil {
			return 0, err
		}
	}
	return taken, nil
}

func measureKit(out io.Writer, s settings) error {
	printHeader(out, "The broker kit's heap, with one put and one get for each topic:", "Gets", "Topics", "MB", "Target")
	topics := s.keys(100_000)
	for _, row := range []struct {
		gets string
		lag  bool
	}{{"Without a lag", false}, {"With a lag", true}} {
		taken, err := kitHeap(topics, row.lag)
		if err != nil {
			return err
		}
		printRow(out, row.gets, fmt.Sprint(topics), figure(taken/1e6), "300")
	}
	return nil
}
