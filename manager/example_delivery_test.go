package manager_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

func ExampleRetryError() {
	ctx, mock := context.Background(), clock.NewMock()
	m, err := manager.New(manager.Options{Clock: mock, Location: time.UTC, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		panic(err)
	}
	down := true
	store := func(_ context.Context, r *statsset.Report) error {
		if down {
			down = false
			return errors.New("the database is down")
		}
		fmt.Println("stored", r.Stat("PUTS").Total.Sum(), "for", r.End.Format(time.TimeOnly))
		return nil
	}
	err = m.Subscribe("billing", func(ctx context.Context, r *statsset.Report) error {
		if err := store(ctx, r); err != nil {
			return &manager.RetryError{Err: err, After: 30 * time.Second}
		}
		return nil
	}, manager.SubscribeOptions{Period: time.Minute})
	m.Start()
	for _, n := range []int64{7, 5} {
		m.Counter("PUTS", statsset.Options{}).Add(n)
		mock.Add(time.Minute)
		err = errors.Join(err, m.Sync(ctx))
	}
	fmt.Println(errors.Join(err, m.Close(ctx)))
	// Output:
	// stored 7 for 00:01:00
	// stored 5 for 00:02:00
	// stored 0 for 00:02:00
	// <nil>
}

func ExampleManager_Close() {
	m, err := manager.New(manager.Options{})
	if err != nil {
		panic(err)
	}
	m.Start()

	serve := func(context.Context) {} // the server's own work

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	serve(ctx) // returns once ctx has ended
	err = m.Close(ctx)
	fmt.Println(err)
	// Output: <nil>
}
