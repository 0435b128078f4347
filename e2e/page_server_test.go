package e2e

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsset"
	"github.com/statroll/statroll/storestats"
	"github.com/statroll/statroll/subscriberstats"
)

const markupKey = `<script>alert(1)</script><img/src=x>`

// timerless leaves the manager to Sync. The mock's own timers would fire in a
// burst, and the store's poll would count as slow.
type timerless struct{ *clock.Mock }

func (timerless) After(time.Duration) <-chan time.Time { return nil }

// pageServer is a broker on a mock clock, with its page on loopback.
type pageServer struct {
	t          *testing.T
	url        string
	m          *manager.Manager
	clock      *clock.Mock
	kit        *storestats.Kit
	subscriber *subscriberstats.Subscriber
	down       atomic.Bool // connections are cut without an answer
}

func startPageServer(t *testing.T) *pageServer {
	s := &pageServer{t: t, clock: clock.NewMock()}
	s.clock.Set(time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC))
	var err error
	s.m, err = manager.New(manager.Options{Clock: timerless{s.clock}, Location: time.UTC, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.m.Close(context.Background())) })
	s.kit, err = storestats.New(s.m, storestats.Options{})
	require.NoError(t, err)
	s.subscriber = subscriberstats.New(s.m, subscriberstats.Options{})
	s.m.Start()

	page := statshttp.Handler(s.m, statshttp.Options{
		Title:       "broker-a",
		Runtime:     func() map[string]string { return s.kit.Runtime().Map(nil) },
		Subscribers: []*subscriberstats.Subscriber{s.subscriber},
		Properties:  func() map[string]string { return map[string]string{"version": "<b>1.4</b>"} },
	})
	mux := http.NewServeMux()
	mux.HandleFunc("/admin/stats/", func(w http.ResponseWriter, r *http.Request) {
		if s.down.Load() {
			panic(http.ErrAbortHandler)
		}
		page.ServeHTTP(w, r)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.url = server.URL + "/admin/stats/"
	return s
}

// startBusyPageServer has run for one minute, with traffic in its last tick.
func startBusyPageServer(t *testing.T) *pageServer {
	s := startPageServer(t)
	s.subscriber.AddTopic("catalog-update")
	s.subscriber.Registered("r-1", "s-1")
	for _, ticks := range []int{1, 2} {
		s.tick(ticks)
		s.subscriber.Heartbeat("r-1")
	}
	s.m.Gauge("OFFSET", statsset.Options{Labels: []string{"topic"}}).Set(math.MaxInt64, "orders")
	s.tick(2)

	s.kit.Put(storestats.Put{Topic: "orders", Messages: 6000, Bytes: 3 << 19, Latency: 250 * time.Millisecond})
	for i := range 120 {
		s.kit.Put(storestats.Put{Topic: fmt.Sprintf("topic-%03d", i), Messages: 10 + i, Latency: time.Millisecond})
	}
	for i, topic := range []string{markupKey, "odd\xfe", "odd\xff"} {
		s.kit.Broker.Put(storestats.Put{Topic: topic, Messages: 1 + i})
	}
	s.kit.Get(storestats.Get{Topic: "orders", Group: "billing", Messages: 600, HasLag: true, LagBytes: 2048})
	s.kit.Get(storestats.Get{Topic: "clicks", Group: "search", Messages: 60})
	s.tick(1)
	return s
}

func (s *pageServer) tick(ticks int) {
	for range ticks {
		s.clock.Add(10 * time.Second)
		require.NoError(s.t, s.m.Sync(context.Background()))
	}
}
