package e2e

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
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
	t          testing.TB
	url        string
	m          *manager.Manager
	clock      *clock.Mock
	kit        *storestats.Kit
	subscriber *subscriberstats.Subscriber
	history    string
	plain      bool // the host is no broker, and has no kit
	page       atomic.Pointer[http.Handler]
	down       atomic.Bool  // connections are cut without an answer
	lists      atomic.Int64 // how often api/stats was asked for
	link       sync.RWMutex // requests wait while it is locked
}

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func startPageServer(t testing.TB) *pageServer { return startPageServerAt(t, noon, "") }

func startPageServerAt(t testing.TB, start time.Time, historyFile string) *pageServer {
	return (&pageServer{t: t, history: historyFile}).start(start)
}

// startPlainPageServer has only the stats that its test declares.
func startPlainPageServer(t testing.TB) *pageServer {
	return (&pageServer{t: t, plain: true}).start(noon)
}

func (s *pageServer) start(start time.Time) *pageServer {
	t := s.t
	s.clock = clock.NewMock()
	s.clock.Set(start)
	s.boot()
	t.Cleanup(func() { require.NoError(t, s.m.Close(context.Background())) })
	mux := http.NewServeMux()
	mux.HandleFunc("/admin/stats/", func(w http.ResponseWriter, r *http.Request) {
		if s.down.Load() {
			panic(http.ErrAbortHandler)
		}
		if strings.HasSuffix(r.URL.Path, "/api/stats") {
			s.lists.Add(1)
		}
		s.link.RLock()
		defer s.link.RUnlock()
		(*s.page.Load()).ServeHTTP(w, r)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.url = server.URL + "/admin/stats/"
	return s
}

func (s *pageServer) boot() {
	m, err := manager.New(manager.Options{
		Clock: timerless{s.clock}, Location: s.clock.Now().Location(), HistoryFile: s.history, Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(s.t, err)
	if s.plain {
		page := statshttp.Handler(m, statshttp.Options{Title: "shop"})
		s.m = m
		s.page.Store(&page)
		m.Start()
		return
	}
	kit, err := storestats.New(m, storestats.Options{})
	require.NoError(s.t, err)
	s.m, s.kit, s.subscriber = m, kit, subscriberstats.New(m, subscriberstats.Options{})
	m.Start()
	require.NoError(s.t, m.Sync(context.Background())) // or the first tick could find the kit's first poll still running
	page := statshttp.Handler(m, statshttp.Options{
		Title: "broker-a",
		Runtime: func() map[string]string {
			return kit.Runtime().Map(map[string]string{"brokerVersionDesc": "1.10", "commitLogDiskRatio": "0.4183729105"})
		},
		Subscribers: []*subscriberstats.Subscriber{s.subscriber},
		Properties:  func() map[string]string { return map[string]string{"version": "<b>1.4</b>"} },
	})
	s.page.Store(&page)
}

// restart closes the manager, and starts another after a while.
func (s *pageServer) restart(after time.Duration) {
	require.NoError(s.t, s.m.Close(context.Background()))
	s.clock.Add(after)
	s.boot()
}

// atOnce makes changes of which the page sees all or none.
func (s *pageServer) atOnce(changes func()) {
	s.link.Lock()
	defer s.link.Unlock()
	changes()
}

// startBusyPageServer has run for one minute, with traffic in its last tick.
func startBusyPageServer(t testing.TB) *pageServer {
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
		s.pass(10 * time.Second)
	}
}

func (s *pageServer) pass(d time.Duration) {
	s.clock.Add(d)
	require.NoError(s.t, s.m.Sync(context.Background()))
}
