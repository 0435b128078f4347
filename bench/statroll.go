package main

import (
	"context"
	"io"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

var byTopic = statsset.Options{Labels: []string{"topic"}, MaxKeys: -1}

// must stops the run on an error that only a mistake in this program can cause.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

// newManager returns a started manager that prints its lines to log, if any.
func newManager(opts manager.Options, log io.Writer) *manager.Manager {
	opts.Logger, opts.Location = slog.New(slog.DiscardHandler), time.UTC
	m, err := manager.New(opts)
	must(err)
	if log != nil {
		must(m.Subscribe("log", statslog.Consumer(log, statslog.Options{}), manager.SubscribeOptions{}))
	}
	m.Start()
	return m
}

func totalOf(set *statsset.Table) totals {
	s := set.Total(statsitem.SinceStart)
	return totals{s.Sum(), s.Times()}
}

func ourContender(in input) contender {
	// A tick falls in most rounds. Large sets keep the default, since their ticks
	// would slow the peers' turns; the growth table has their cost.
	var opts manager.Options
	if len(in.topics) <= 10_000 {
		opts.Tick = 100 * time.Millisecond
	}
	m := newManager(opts, io.Discard)
	c, topics, groups := contender{library: ours}, in.topics, in.groups
	switch in.shape {
	case throughHandle:
		h := m.Counter("PUTS", byTopic).Item(topics[0])
		c.record = func(picks []int32) {
			for range picks {
				h.Add(recordedValue)
			}
		}
	case byName:
		puts := m.Counter("PUTS", byTopic)
		c.record = func(picks []int32) {
			for _, i := range picks {
				puts.Add(recordedValue, topics[i])
			}
		}
	case byTwoLabels:
		puts := m.Counter("PUTS", statsset.Options{Labels: []string{"topic", "group"}})
		c.record = func(picks []int32) {
			for _, i := range picks {
				puts.Add(recordedValue, topics[i], groups[i])
			}
		}
	case countAlone:
		h := m.Counter("PUTS", byTopic).Item(topics[0])
		c.record = func(picks []int32) {
			for range picks {
				h.Inc()
			}
		}
	case gauge:
		h := m.Gauge("PUTS", byTopic).Item(topics[0])
		c.record = func(picks []int32) {
			for _, v := range picks {
				h.Set(int64(v))
			}
		}
	case gaugeAdd:
		h := m.Gauge("PUTS", byTopic).Item(topics[0])
		c.record = func(picks []int32) {
			for i := range picks {
				h.Add(inFlight(i))
			}
		}
	case distributionByName:
		rt := m.Distribution("PUTS", byTopic)
		c.record = func(picks []int32) {
			for _, v := range picks {
				rt.Observe(float64(v), topics[0])
			}
		}
	case distribution, nativeHistogram:
		h := m.Distribution("PUTS", byTopic).Item(topics[0])
		c.record = func(picks []int32) {
			for _, v := range picks {
				h.Observe(float64(v))
			}
		}
	}
	c.finish = func() totals {
		must(m.Close(context.Background()))
		set, _ := m.Lookup("PUTS")
		held := totalOf(set)
		switch in.shape {
		case countAlone:
			held.sum -= held.times
		case gauge, gaugeAdd:
			held.times = 0
		}
		return held
	}
	return c
}

// rig is a manager whose time passes only in pass.
type rig struct {
	*manager.Manager
	clock *handClock
}

type handClock struct{ elapsed atomic.Int64 }

func (c *handClock) Now() time.Time {
	return time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(c.elapsed.Load()))
}

func (c *handClock) After(time.Duration) <-chan time.Time { return nil }

func newRig(opts manager.Options, log io.Writer) rig {
	clock := new(handClock)
	opts.Clock = clock
	return rig{newManager(opts, log), clock}
}

// pass moves the clock, and returns how long the tick and its consumers took.
func (r rig) pass(d time.Duration) time.Duration {
	r.clock.elapsed.Add(int64(d))
	return timed(func() { must(r.Sync(context.Background())) })
}

func (r rig) close() { must(r.Close(context.Background())) }

// liveADay fills every slot of every ring. Record is told how long a stretch of
// time its records stand for.
func (r rig) liveADay(record func(stretch time.Duration)) {
	for _, ring := range []struct {
		slots int
		size  time.Duration
	}{{47, time.Hour}, {5, 10 * time.Minute}, {8, time.Minute}, {11, 10 * time.Second}} {
		for range ring.slots {
			record(ring.size)
			r.pass(ring.size)
		}
	}
}
