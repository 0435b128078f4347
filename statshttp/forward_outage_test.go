package statshttp_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// receiver adds up the counters that are forwarded to it, dropping repeats as the manual says.
type receiver struct {
	// refuse may answer in the receiver's place. An error that it gives after the body was
	// taken stands for a reply that was lost.
	refuse func(size int) (reply *http.Response, taken bool, err error)

	mu            sync.Mutex
	seen, runs    map[string]bool
	totals, rows  int64
	posts, finals int
}

func newReceiver(refuse func(size int) (*http.Response, bool, error)) *receiver {
	return &receiver{refuse: refuse, seen: map[string]bool{}, runs: map[string]bool{}}
}

func answer(status int, header ...string) *http.Response {
	response := &http.Response{StatusCode: status, Header: http.Header{}, Body: http.NoBody}
	for i := 0; i < len(header); i += 2 {
		response.Header.Set(header[i], header[i+1])
	}
	return response
}

func (r *receiver) RoundTrip(req *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(req.Body)
	r.mu.Lock()
	r.posts++
	reply, taken, err := r.refuse(len(body))
	r.mu.Unlock()
	if reply != nil || err != nil && !taken {
		return reply, err
	}
	if err := errors.Join(err, r.take(body)); err != nil {
		return nil, err
	}
	return answer(http.StatusNoContent), nil
}

func (r *receiver) take(body []byte) error {
	var report struct {
		ID, Run string
		More    bool
		Stats   []struct {
			Total struct{ Sum int64 }
			Rows  []struct{ Sum int64 }
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := errors.Join(json.Unmarshal(body, &report), json.Unmarshal(body, new(statsset.Report))); err != nil || r.seen[report.ID] {
		return err
	}
	r.seen[report.ID], r.runs[report.Run] = true, true
	if !report.More {
		r.finals++
	}
	for _, stat := range report.Stats {
		r.totals += stat.Total.Sum
		for _, row := range stat.Rows {
			r.rows += row.Sum
		}
	}
	return nil
}

// forwardTo starts a manager that forwards its periods of 10 seconds.
func forwardTo(t *testing.T, url string, transport http.RoundTripper) (*manager.Manager, *statsset.Counter) {
	m, err := manager.New(manager.Options{Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	forward, err := statshttp.Forward(url, statshttp.ForwardOptions{Transport: transport})
	require.NoError(t, err)
	require.NoError(t, m.Subscribe("http", forward, manager.SubscribeOptions{Period: 10 * time.Second, Allow: []string{"^PUTS"}}))
	m.Start()
	return m, m.Counter("PUTS", topicLabel)
}

func lostReports(m *manager.Manager) int64 {
	return m.Read(manager.Query{Window: statsitem.SinceStart}).Stat("STATROLL_CONSUMER_FAULTS").Total.Sum()
}

func TestForwardedReportsOutlastAnOutage(t *testing.T) {
	cut := errors.New("connection reset")
	for name, c := range map[string]struct {
		outage    time.Duration
		refuse    func() (*http.Response, bool, error)
		mostPosts int // during the outage
	}{
		"down for a minute":  {time.Minute, func() (*http.Response, bool, error) { return nil, false, cut }, 10},
		"down for half hour": {30 * time.Minute, func() (*http.Response, bool, error) { return answer(502), false, nil }, 70},
		"replies are lost":   {time.Minute, func() (*http.Response, bool, error) { return nil, true, cut }, 10},
		"wait 120 seconds":   {2 * time.Minute, func() (*http.Response, bool, error) { return answer(429, "Retry-After", "120"), false, nil }, 1},
		"wait until a date": {2 * time.Minute, func() (*http.Response, bool, error) {
			return answer(503, "Retry-After", time.Now().Add(2*time.Minute).UTC().Format(http.TimeFormat)), false, nil
		}, 1},
		"by a clock of its own": {2 * time.Minute, func() (*http.Response, bool, error) {
			return answer(503, "Date", "Mon, 01 Jan 1990 00:00:00 GMT", "Retry-After", "Mon, 01 Jan 1990 00:02:00 GMT"), false, nil
		}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				back, refused := time.Now().Add(c.outage), 0
				to := newReceiver(func(int) (*http.Response, bool, error) {
					if time.Now().After(back) {
						return nil, false, nil
					}
					refused++
					return c.refuse()
				})
				m, puts := forwardTo(t, "http://127.0.0.1/in", to)
				var recorded int64
				for ; time.Now().Before(back); time.Sleep(time.Second) {
					puts.Inc("orders")
					recorded++
				}
				time.Sleep(time.Minute)
				require.NoError(t, m.Sync(t.Context()))
				assert.Equal(t, recorded, to.totals)
				assert.Equal(t, recorded, to.rows)
				assert.LessOrEqual(t, refused, c.mostPosts)
				assert.Zero(t, lostReports(m))
				require.NoError(t, m.Close(t.Context()))
			})
		})
	}
}

func TestTwoRunsWithEqualReportsAreNoRepeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		to := newReceiver(func(int) (*http.Response, bool, error) { return nil, false, nil })
		for range 2 {
			m, puts := forwardTo(t, "http://127.0.0.1/in", to)
			puts.Add(5, "orders")
			require.NoError(t, m.Close(t.Context()))
		}
		assert.EqualValues(t, 10, to.totals)
		assert.Len(t, to.runs, 2)
	})
}

func TestAReportTooLargeArrivesInParts(t *testing.T) {
	const keys = 20_000
	for name, c := range map[string]struct{ limit, status int }{
		"1 MiB": {1 << 20, http.StatusRequestEntityTooLarge}, "1 MiB, by a 400": {1 << 20, http.StatusBadRequest}, "100 KB": {100_000, http.StatusRequestEntityTooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			to := newReceiver(nil)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				if body, err := io.ReadAll(http.MaxBytesReader(w, req.Body, int64(c.limit))); err != nil {
					w.WriteHeader(c.status)
				} else {
					assert.NoError(t, to.take(body))
				}
			}))
			defer server.Close()
			m := unstarted(t)
			for i := range keys {
				m.Counter(fmt.Sprint("PUTS", i%3), topicLabel).Add(2, fmt.Sprint("topic-", i))
			}
			forward, err := statshttp.Forward(server.URL, statshttp.ForwardOptions{Retries: 100, Backoff: time.Millisecond})
			require.NoError(t, err)
			require.NoError(t, forward(t.Context(), m.Read(manager.Query{})))
			assert.EqualValues(t, 2*keys, to.totals)
			assert.EqualValues(t, 2*keys, to.rows)
			assert.Greater(t, len(to.seen), 1)
			assert.Equal(t, 1, to.finals)
		})
	}
}

func TestOnlyThePartsNotTakenAreLeftForLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := true
		var to *receiver
		to = newReceiver(func(size int) (*http.Response, bool, error) {
			if size > 2000 {
				return answer(http.StatusRequestEntityTooLarge), false, nil
			}
			if down && len(to.seen) == 1 {
				return answer(http.StatusServiceUnavailable), false, nil
			}
			return nil, false, nil
		})
		m := unstarted(t)
		for i := range 100 {
			m.Counter("PUTS", topicLabel).Inc(fmt.Sprint("topic-", i))
		}
		forward, err := statshttp.Forward("http://127.0.0.1/in", statshttp.ForwardOptions{Transport: to})
		require.NoError(t, err)
		var retry *manager.RetryError
		require.ErrorAs(t, forward(t.Context(), m.Read(manager.Query{Stats: []string{"PUTS"}})), &retry)
		require.Len(t, retry.Rest.Stats, 1)
		assert.Len(t, retry.Rest.Stats[0].Rows, 100-int(to.rows))
		assert.Zero(t, retry.Rest.Stats[0].Total.Sum(), "the first part had it")

		down = false
		require.NoError(t, retry.Resume(t.Context()))
		assert.Equal(t, [2]int64{100, 100}, [2]int64{to.totals, to.rows})
	})
}
