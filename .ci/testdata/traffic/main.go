// Command traffic plays part of a made-up day on a mock clock, and writes every
// output to a folder. It is built against the first release and against today's
// code, so it may use only that release's API.
//
//	traffic DIR FROM TO
//
// FROM and TO are lengths of time after the day's midnight, such as 12h34m30s.
package main

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"
)

const tick = 10 * time.Second

var midnight = time.Date(2026, 3, 1, 0, 0, 0, 0, time.FixedZone("", 8*60*60))

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: traffic DIR FROM TO")
	}
	dir, from, to := os.Args[1], must(time.ParseDuration(os.Args[2])), must(time.ParseDuration(os.Args[3]))

	s := newServer(dir, from)
	record := declare(s)
	s.Start()
	for s.sync(); s.clock.elapsed() < to; {
		record(s.clock.elapsed())
		s.pass(tick)
		if at := s.clock.elapsed(); at == 2*time.Minute+tick || at == to {
			s.snapshot()
		}
	}
	s.close()
	if from == 0 {
		playCorrected(filepath.Join(dir, "corrected"))
	}
}

// mockClock has no timers. Only Sync moves the engine on, so every run is the same.
type mockClock struct{ sinceMidnight atomic.Int64 }

func (c *mockClock) elapsed() time.Duration             { return time.Duration(c.sinceMidnight.Load()) }
func (c *mockClock) Now() time.Time                     { return midnight.Add(c.elapsed()) }
func (*mockClock) After(time.Duration) <-chan time.Time { return nil }

func (s *server) sync() { check(s.Sync(context.Background())) }

func (s *server) pass(d time.Duration) {
	for range d / tick {
		s.clock.sinceMidnight.Add(int64(tick))
		s.sync()
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
