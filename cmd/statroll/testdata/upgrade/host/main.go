// Command host writes the folder beside it, when it is built inside release 326786b:
//
//	go run ./host DIR
//
// It runs from 22:50 to 23:40, with a log that rolls and a set that is full.
package main

import (
	"context"
	"log"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/statroll/statroll"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

var begin = time.Date(2026, 3, 1, 22, 50, 0, 0, time.UTC)

type clock struct{ seconds atomic.Int64 }

func (c *clock) Now() time.Time                     { return begin.Add(time.Duration(c.seconds.Load()) * time.Second) }
func (*clock) After(time.Duration) <-chan time.Time { return nil }

func main() {
	c := new(clock)
	m, err := statroll.Open(os.Args[1], statroll.Options{
		Manager: manager.Options{Location: time.UTC, Clock: c}, File: statslog.FileOptions{MaxSize: 16 << 10},
	})
	check(err)
	calls := m.Counter("CALLS", statsset.Options{Labels: []string{"client", "result"}, MaxKeys: 2})
	took := m.Distribution("TOOK", statsset.Options{Labels: []string{"client"}, Unit: "ms"})
	for tick := range 300 {
		calls.Add(7, "acme", "ok")
		calls.Add(1, "acme", "error")
		calls.Add(2, "c"+strconv.Itoa(tick), "ok")
		took.Observe(40, "acme")
		c.seconds.Add(10)
		check(m.Sync(context.Background()))
	}
	check(m.Close(context.Background()))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
