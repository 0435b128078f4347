// Command host writes the logs beside it, when it is built inside an earlier release:
//
//	go run ./host DIR
//
// It plays 50 minutes around a midnight, with a restart, a spike and a key that stops.
package main

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

var begin = time.Date(2026, 3, 1, 23, 25, 0, 0, time.FixedZone("", 3600))

type clock struct{ seconds atomic.Int64 }

func (c *clock) Now() time.Time                     { return begin.Add(time.Duration(c.seconds.Load()) * time.Second) }
func (*clock) After(time.Duration) <-chan time.Time { return nil }

func main() {
	live(os.Args[1], 20, 1240)
	live(os.Args[1], 1440, 3030)
}

func live(dir string, from, to int64) {
	c := new(clock)
	c.seconds.Store(from)
	m, err := manager.New(manager.Options{Location: begin.Location(), Clock: c, HistoryFile: filepath.Join(dir, "stats.history")})
	check(err)
	for name, period := range map[string]time.Duration{"text/stats.log": 0, "json/stats.jsonl": 0, "periods/stats.log": 5 * time.Minute} {
		file, err := statslog.OpenFile(filepath.Join(dir, name), statslog.FileOptions{})
		check(err)
		lines := statslog.Consumer(file, statslog.Options{JSON: filepath.Ext(name) == ".jsonl"})
		check(m.Subscribe(name, lines, manager.SubscribeOptions{Period: period, Cleanup: file.Close}))
	}
	m.Start()
	puts := m.Counter("TOPIC_PUT_NUMS", statsset.Options{Labels: []string{"topic"}})
	gets := m.Counter("GROUP_GET_NUMS", statsset.Options{Labels: []string{"topic", "group"}})
	took := m.Distribution("JOB_TIME", statsset.Options{Labels: []string{"tenant"}, Unit: "ms"})
	depth := m.Gauge("DEPTH", statsset.Options{Labels: []string{"tenant"}})
	for now := from; now < to; now += 10 {
		n := 100 + now%7
		if now/300 == 8 {
			n *= 8
		}
		puts.Add(n, "orders")
		gets.Add(n, "orders", "billing")
		if now < 2100 {
			puts.Add(30, "a b")
		}
		took.Observe(float64(10+now%13), "acme")
		depth.Set(now%90, "acme")
		c.seconds.Store(now + 10)
		check(m.Sync(context.Background()))
	}
	check(m.Close(context.Background()))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
