package statshttp_test

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// forwardRig forwards a manager's one-second periods to a real server. Each
// period records 1, which a second consumer adds up.
type forwardRig struct {
	*manager.Manager
	t        *testing.T
	clock    *clock.Mock
	server   *httptest.Server
	puts     *statsset.Counter
	reported chan int64
}

func newForwardRig(t *testing.T, handler http.HandlerFunc, opts statshttp.ForwardOptions) *forwardRig {
	t.Helper()
	r := &forwardRig{t: t, clock: clock.NewMock(), server: httptest.NewServer(handler), reported: make(chan int64, 1)}
	t.Cleanup(r.server.Close)
	var err error
	r.Manager, err = manager.New(manager.Options{Clock: r.clock, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	forward, err := statshttp.Forward(r.server.URL, opts)
	require.NoError(t, err)
	each := manager.SubscribeOptions{Period: time.Second, Allow: []string{"^PUTS$"}, QueueSize: 2}
	require.NoError(t, r.Subscribe("http", forward, each))
	require.NoError(t, r.Subscribe("other", func(_ context.Context, report *statsset.Report) error {
		r.reported <- report.Stats[0].Total.Sum()
		return nil
	}, each))
	r.puts = r.Counter("PUTS", statsset.Options{})
	r.Start()
	return r
}

// period ends one period, and checks that the other consumer got it.
func (r *forwardRig) period() {
	r.puts.Inc()
	r.clock.Add(time.Second)
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	_ = r.Sync(ended) // does what is due, without waiting for the forwarder
	require.EqualValues(r.t, 1, <-r.reported)
}

func (r *forwardRig) lost(consumer, cause string) int64 {
	faults, _ := r.Lookup("STATROLL_CONSUMER_FAULTS")
	s, _ := faults.Read(statsitem.SinceStart, consumer, cause)
	return s.Sum()
}

func TestForwardToAServerThatHangsForEver(t *testing.T) {
	r := newForwardRig(t, func(_ http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body)
		<-req.Context().Done()
	}, statshttp.ForwardOptions{Timeout: time.Hour})
	const periods = 20
	for range periods {
		r.period()
	}
	assert.Zero(t, r.lost("http", "dropped"), "they merge into the two that are queued")

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, r.Close(ctx), context.DeadlineExceeded)
	require.NoError(t, r.Sync(t.Context()), "Close cuts the request short")
	assert.EqualValues(t, 3, r.lost("http", "dropped")+r.lost("http", "error"))
}

func TestForwardRequest(t *testing.T) {
	var mu sync.Mutex
	var bodies []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		assert.Equal(t, "POST stats.test/in?key=1", req.Method+" "+req.Host+req.RequestURI)
		assert.Equal(t, "application/json", req.Header.Get("Content-Type"))
		assert.Equal(t, "Bearer token", req.Header.Get("Authorization"))
		body, _ := io.ReadAll(req.Body)
		mu.Lock()
		defer mu.Unlock()
		if bodies = append(bodies, string(body)); len(bodies) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()
	forward, err := statshttp.Forward(server.URL+"/in?key=1", statshttp.ForwardOptions{
		Name: "n", Backoff: time.Millisecond, Header: http.Header{"authorization": {"Bearer token"}, "Host": {"stats.test"}},
	})
	require.NoError(t, err)

	mock := clock.NewMock()
	m, err := manager.New(manager.Options{
		Clock: mock, Location: time.UTC, Source: map[string]string{"host": "a"}, Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	require.NoError(t, m.Subscribe("http", forward, manager.SubscribeOptions{Period: 5 * time.Second, Deny: []string{"^STATROLL"}}))
	m.Start()
	puts := m.Counter("PUTS", statsset.Options{Labels: []string{"topic"}})
	puts.Add(1<<53+1, "\"\n\xff")
	puts.Add(2)
	m.Distribution("RT", statsset.Options{Unit: "ms"}).Observe(4)
	m.Gauge("SLOTS", statsset.Options{Cluster: true, DisplayName: "slots"}).Set(4)
	m.Counter("UNLIKE", statsset.Options{NoTotal: true})
	mock.Add(2 * time.Second)
	require.NoError(t, m.Close(t.Context()))

	require.Len(t, bodies, 2)
	assert.Equal(t, bodies[0], bodies[1], "a retry is an exact repeat")
	assert.True(t, json.Valid([]byte(bodies[0])))
	const spread = `"avg":4,"min":4,"max":4,"last":4,"stddev":0,"p50":4,"p99":4,"p999":4`
	assert.Equal(t, `{"time":"1970-01-01T00:00:02Z","start":"1970-01-01T00:00:00Z","window":"period",`+
		`"seconds":2,"partial":true,"source":{"host":"a"},"length_seconds":5,"stats":[`+
		`{"stat":"PUTS","kind":"counter","label_names":["topic"],"total":{"sum":9007199254740995,"times":2,"tps":4503599627370498,"avg":4503599627370498},"rows":[`+
		`{"key":"\"\\x0a\\xff","labels":{"topic":"\"\u000a\\xff"},"sum":9007199254740993,"times":1,"tps":4503599627370496,"avg":9007199254740992},`+
		`{"key":"(other)","sum":2,"times":1,"tps":1,"avg":2}]},`+
		`{"stat":"RT","kind":"distribution","unit":"ms","total":{"sum":4,"times":1,"tps":0.5,`+spread+`},"rows":[`+
		`{"key":"","sum":4,"times":1,"tps":0.5,`+spread+`}]},`+
		`{"stat":"SLOTS","kind":"gauge","display_name":"slots","cluster":true,"total":{"sum":4,"times":1,"tps":0,`+spread+`,"seconds":0},"rows":[`+
		`{"key":"","value":4,"age_seconds":0,"min":4,"max":4}]},`+
		`{"stat":"UNLIKE","kind":"counter","no_total":true,"rows":[]}],"consumer":"n","run":"R","id":"I"}`+"\n",
		regexp.MustCompile(`"run":"\w+","id":"[0-9a-f]{32}"`).ReplaceAllString(bodies[0], `"run":"R","id":"I"`))
}

// forwardReplies is a transport that gives one reply to everything, and notes when.
type forwardReplies struct {
	status int
	header http.Header
	times  []time.Time
}

func (f *forwardReplies) RoundTrip(*http.Request) (*http.Response, error) {
	f.times = append(f.times, time.Now())
	return &http.Response{StatusCode: f.status, Header: f.header, Body: io.NopCloser(strings.NewReader("reply"))}, nil
}

func TestForwardRetries(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		status int
		header http.Header
		opts   statshttp.ForwardOptions
		waits  []time.Duration // at least, and at most half as much again
	}{
		"accepted":    {status: 204},
		"refused":     {status: 401},
		"redirected":  {status: 302, header: http.Header{"Location": {"/login"}}},
		"defaults":    {status: 500, waits: []time.Duration{s / 2, s, 2 * s}},
		"no retries":  {status: 500, opts: statshttp.ForwardOptions{Retries: -1}},
		"capped":      {status: 408, opts: statshttp.ForwardOptions{Backoff: 16 * s}, waits: []time.Duration{16 * s, 30 * s, 30 * s}},
		"retry after": {status: 429, header: http.Header{"Retry-After": {"7"}}, waits: []time.Duration{7 * s, 7 * s, 7 * s}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				replies := &forwardReplies{status: c.status, header: c.header}
				c.opts.Transport = replies
				forward, err := statshttp.Forward("http://127.0.0.1/in", c.opts)
				require.NoError(t, err)
				if err := forward(t.Context(), new(statsset.Report)); c.status == 204 {
					require.NoError(t, err)
				} else {
					require.ErrorContains(t, err, http.StatusText(c.status))
				}
				require.Len(t, replies.times, len(c.waits)+1)
				for i, least := range c.waits {
					waited := replies.times[i+1].Sub(replies.times[i])
					assert.GreaterOrEqual(t, waited, least)
					assert.LessOrEqual(t, waited, min(least*3/2, 30*s))
				}
			})
		})
	}
}

func TestAnAttemptThatHangsIsCutOffAndLeftForLater(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body)
		<-req.Context().Done()
	}))
	defer server.Close()
	forward, err := statshttp.Forward(server.URL, statshttp.ForwardOptions{Timeout: 20 * time.Millisecond, Retries: 1, Backoff: time.Millisecond})
	require.NoError(t, err)
	var retry *manager.RetryError
	require.ErrorAs(t, forward(t.Context(), new(statsset.Report)), &retry)
	assert.ErrorContains(t, retry, "attempt 2")
}

func TestForwardErrorsKeepSecrets(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	address := server.Listener.Addr().String()
	forward, err := statshttp.Forward("http://secret:secret@"+address+"/secret?secret", statshttp.ForwardOptions{Retries: -1})
	require.NoError(t, err)
	err = forward(t.Context(), new(statsset.Report))
	require.ErrorContains(t, err, address)
	assert.NotContains(t, err.Error(), "secret")
}

func TestForwardToAnUnparsableRedirect(t *testing.T) {
	for name, c := range map[string]struct {
		status   int
		location string
		requests int32
		reason   string
	}{
		"bad escape": {302, "/login%zz?token=secret", 1, "status 302"},
		"bad port":   {307, "http://127.0.0.1:secret/", 1, "status 307"},
		// This reply has no status to go by, and a cut connection can look the same.
		"bad header": {302, "/secret\x01", 4, "not valid HTTP"},
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				requests.Add(1)
				w.Header().Set("Location", c.location)
				w.WriteHeader(c.status)
			}))
			defer server.Close()
			forward, err := statshttp.Forward(server.URL, statshttp.ForwardOptions{Backoff: time.Millisecond})
			require.NoError(t, err)
			err = forward(t.Context(), new(statsset.Report))
			require.ErrorContains(t, err, c.reason)
			assert.NotContains(t, err.Error(), "secret")
			assert.Equal(t, c.requests, requests.Load())
		})
	}
}

func TestForwardBadSetUp(t *testing.T) {
	for _, to := range []string{"", "127.0.0.1:80", "ftp://127.0.0.1", "http://", "http://:80", "http://127.0.0.1:port"} {
		_, err := statshttp.Forward(to, statshttp.ForwardOptions{})
		assert.ErrorContains(t, err, "URL", to)
	}
	for _, opts := range []statshttp.ForwardOptions{
		{Timeout: -1}, {Backoff: -1}, {Header: http.Header{"A B": {"c"}}}, {Header: http.Header{"A": {"b\r\nC: d"}}},
	} {
		_, err := statshttp.Forward("http://127.0.0.1", opts)
		assert.Error(t, err, "%+v", opts)
	}
}
