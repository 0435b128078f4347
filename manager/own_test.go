package manager

import (
	"bytes"
	"context"
	"log/slog"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// One read is stopped after it has taken a set's losses and counted only the first cause.
func TestReadHasTheLossesThatAnotherReadIsMoving(t *testing.T) {
	m, err := New(Options{Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	defer func() { require.NoError(t, m.Close(context.Background())) }()
	c := m.Counter("C", statsset.Options{Labels: []string{"k"}, MaxKeys: 1})
	c.Inc("fits")
	c.Inc("full")
	c.Inc("wrong", "labels")

	var reads sync.WaitGroup
	second := make(chan int64, 1)
	m.own.warned.Compute([3]string{"stat", "C", "full"}, func(struct{}, bool) (struct{}, bool) {
		reads.Go(func() { m.Read(Query{}) })
		for m.own.overflow.Total(statsitem.SinceStart).Sum() == 0 {
			runtime.Gosched()
		}
		reads.Go(func() { second <- m.Read(Query{}).Stat("STATROLL_OVERFLOW").Total.Sum() })
		for len(second) == 0 && goroutinesIn("(*ownStats).collect") < 2 {
			runtime.Gosched()
		}
		return struct{}{}, true
	})
	reads.Wait()
	require.EqualValues(t, 2, <-second)
}

func goroutinesIn(function string) int {
	stacks := make([]byte, 1<<20)
	return bytes.Count(stacks[:runtime.Stack(stacks, true)], []byte(function+"("))
}
