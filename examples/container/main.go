// Command container is the least that a server needs if it has no disk: its stats go to
// standard output, among its other log records. It records once and closes.
package main

import (
	"context"
	"io"
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

func main() { run(os.Stdout) }

func run(out io.Writer) {
	logger := slog.New(slog.NewJSONHandler(out, nil))

	m, err := manager.New(manager.Options{})
	check(err)
	records := statslog.SlogConsumer(logger, statslog.SlogOptions{})
	check(m.Subscribe("log", records, manager.SubscribeOptions{Period: time.Minute}))
	m.Start()
	defer func() { check(m.Close(context.Background())) }()

	m.Counter("JOBS", statsset.Options{Labels: []string{"customer"}}).Inc("acme")
	m.Gauge("QUEUE_DEPTH", statsset.Options{}).Set(12)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
