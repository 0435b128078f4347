// Command recipes runs one of the programs of docs/recipes.md: health, billing or noisy.
// Their traffic is made up, and their clock is a mock, so that minutes pass at once.
package main

import (
	"context"
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/statroll/statroll"
	"github.com/statroll/statroll/manager"
)

func main() {
	recipes := map[string]func(){"health": health, "billing": billing, "noisy": noisy}
	if len(os.Args) != 2 || recipes[os.Args[1]] == nil {
		log.Fatal("usage: recipes health|billing|noisy")
	}
	recipes[os.Args[1]]()
}

// simulation is a server's manager, on a clock that starts at 08:00.
type simulation struct {
	clock *clock.Mock
	m     *statroll.Manager
}

func newSimulation() *simulation {
	s := &simulation{clock: clock.NewMock()}
	s.clock.Set(time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC))
	return s
}

func (s *simulation) options() manager.Options {
	return manager.Options{Clock: s.clock, Location: time.UTC, Logger: slog.New(slog.DiscardHandler)}
}

// start starts a manager that has no files.
func (s *simulation) start() {
	var err error
	s.m, err = manager.New(s.options())
	check(err)
	s.m.Start()
}

// minute lets a minute pass, and calls traffic in each of its six ticks.
func (s *simulation) minute(traffic func()) {
	for range 6 {
		traffic()
		s.clock.Add(10 * time.Second)
		check(s.m.Sync(context.Background()))
	}
}

func (s *simulation) now() string { return s.clock.Now().UTC().Format("15:04") }

func (s *simulation) close() { check(s.m.Close(context.Background())) }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
