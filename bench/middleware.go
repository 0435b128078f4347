package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel/propagation"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsitem"
)

const routes = 20

var replyBody = []byte("a short reply\n")

// plainWriter discards a reply. It has no optional methods, like a wrapper of the host's.
type plainWriter struct{ header http.Header }

func (w *plainWriter) Header() http.Header       { return w.header }
func (*plainWriter) WriteHeader(int)             {}
func (*plainWriter) Write(p []byte) (int, error) { return len(p), nil }

// serverWriter adds those of net/http's writer for HTTP/1.
type serverWriter struct{ plainWriter }

func (*serverWriter) WriteString(s string) (int, error)   { return len(s), nil }
func (*serverWriter) ReadFrom(r io.Reader) (int64, error) { return io.Copy(io.Discard, r) }
func (*serverWriter) Flush()                              {}
func (*serverWriter) FlushError() error                   { return nil }
func (*serverWriter) SetReadDeadline(time.Time) error     { return nil }
func (*serverWriter) SetWriteDeadline(time.Time) error    { return nil }
func (*serverWriter) EnableFullDuplex() error             { return nil }
func (*serverWriter) CloseNotify() <-chan bool            { return nil }

func (*serverWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return nil, nil, http.ErrNotSupported
}

// newMux returns the routes, each through wrap if there is one.
func newMux(wrap func(route string, h http.Handler) http.Handler) *http.ServeMux {
	mux := http.NewServeMux()
	for i := range routes {
		route := fmt.Sprintf("/api/v1/resource%d", i)
		var h http.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(replyBody) })
		if wrap != nil {
			h = wrap(route, h)
		}
		mux.Handle(route, h)
	}
	return mux
}

// instrumented is the routes behind one library. Its totals are the replies' bytes and the requests.
type instrumented struct {
	library string
	http.Handler
	finish func() totals
}

func ourMiddleware() instrumented {
	m := newManager(manager.Options{}, nil)
	return instrumented{ours, statshttp.Middleware(m, newMux(nil), statshttp.MiddlewareOptions{}), func() totals {
		defer func() { must(m.Close(context.Background())) }()
		r := m.Read(manager.Query{Window: statsitem.SinceStart, NoRows: true})
		return totals{r.Stat("HTTP_RESPONSE_BYTES").Total.Sum(), r.Stat("HTTP_REQUESTS").Total.Sum()}
	}}
}

// promMiddleware has each route's label curried in advance, and one bucket for sizes. The count of
// the replies' sizes stands for the requests by status. It counts no panics.
func promMiddleware() instrumented {
	registry, inFlight := prometheus.NewRegistry(), prometheus.NewGauge(prometheus.GaugeOpts{Name: "in_flight"})
	histogram := func(name string, edges []float64, labels ...string) *prometheus.HistogramVec {
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Buckets: edges}, append(labels, "route"))
	}
	latency, received, sent := histogram("latency", prometheus.DefBuckets), histogram("received", []float64{1}), histogram("sent", []float64{1}, "code")
	registry.MustRegister(sent)
	mux := newMux(func(route string, h http.Handler) http.Handler {
		label := prometheus.Labels{"route": route}
		h = promhttp.InstrumentHandlerRequestSize(received.MustCurryWith(label), h)
		h = promhttp.InstrumentHandlerDuration(latency.MustCurryWith(label), h)
		return promhttp.InstrumentHandlerResponseSize(sent.MustCurryWith(label), h)
	})
	return instrumented{"promhttp", promhttp.InstrumentHandlerInFlight(inFlight, mux), func() (t totals) {
		families, err := registry.Gather()
		must(err)
		for _, m := range families[0].GetMetric() {
			t = totals{t.sum + int64(m.GetHistogram().GetSampleSum()), t.times + int64(m.GetHistogram().GetSampleCount())}
		}
		return t
	}}
}

// otelMiddleware has the SDK's metrics, no tracing and no propagation. It counts no requests in flight.
func otelMiddleware() instrumented {
	reader := sdkmetric.NewManualReader()
	h := otelhttp.NewHandler(newMux(nil), "", otelhttp.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))),
		otelhttp.WithTracerProvider(noop.NewTracerProvider()), otelhttp.WithPropagators(propagation.NewCompositeTextMapPropagator()),
		otelhttp.WithSpanNameFormatter(func(string, *http.Request) string { return "" }))
	return instrumented{"otelhttp", h, func() (t totals) {
		var all metricdata.ResourceMetrics
		must(reader.Collect(context.Background(), &all))
		for _, m := range all.ScopeMetrics[0].Metrics {
			if sizes, ok := m.Data.(metricdata.Histogram[int64]); ok && m.Name == "http.server.response.body.size" {
				for _, p := range sizes.DataPoints {
					t = totals{t.sum + p.Sum, t.times + int64(p.Count)}
				}
			}
		}
		return t
	}}
}

// requestWork is one row of the table.
type requestWork struct {
	name          string
	body, wrapped bool
	cpus          int
}

// contender makes a request of each route that is picked, with a context such as a server gives.
func (w requestWork) contender(h instrumented) contender {
	return contender{h.library, func(picks []int32) {
		ctx, cancel := context.WithCancel(context.WithValue(context.Background(), http.ServerContextKey, &http.Server{WriteTimeout: time.Minute}))
		defer cancel()
		server := &serverWriter{plainWriter{http.Header{"Content-Type": {"text/plain"}}}}
		var reply http.ResponseWriter = server
		if w.wrapped {
			reply = &server.plainWriter
		}
		request := new(http.Request)
		for _, i := range picks {
			if *request = *sampleRequests[i].WithContext(ctx); w.body {
				request.Method, request.Body = http.MethodPost, emptyBody
			}
			h.ServeHTTP(reply, request)
		}
	}, h.finish}
}

var (
	emptyBody      = io.NopCloser(http.NoBody)
	sampleRequests = func() (all [routes]*http.Request) {
		for i := range all {
			all[i] = httptest.NewRequest(http.MethodGet, fmt.Sprintf("/api/v1/resource%d", i), http.NoBody)
			all[i].Header = http.Header{"Accept": {"*/*"}, "User-Agent": {"bench"}}
		}
		return all
	}()
)

func (w requestWork) measure(out io.Writer, s settings) (err error) {
	defer useCPUs(w.cpus)()
	all := []contender{
		w.contender(instrumented{Handler: newMux(nil)}), w.contender(ourMiddleware()), w.contender(promMiddleware()), w.contender(otelMiddleware()),
	}
	ns, allocations, made := compare(all, s, routes, w.cpus)
	cells := []string{w.name, fmt.Sprint(w.cpus), figure(ns[0])}
	for i := 1; i < len(all); i++ {
		err = errors.Join(err, all[i].finish().check(all[i].library, totals{int64(made[i] * len(replyBody)), int64(made[i])}))
		cells = append(cells, fmt.Sprintf("%s (%.0f)", figure(ns[i]-ns[0]), allocations[i]-allocations[0]))
	}
	printRow(out, append(cells, ratioCell((ns[2]-ns[0])/(ns[1]-ns[0]), 1.5), ratioCell((ns[3]-ns[0])/(ns[1]-ns[0]), 3))...)
	return err
}

func measureMiddleware(out io.Writer, s settings) error {
	printHeader(out, "What a middleware adds to a request, in ns (and allocations), over 20 routes of a ServeMux:",
		"Request", "CPUs", "The bare mux", ours, "promhttp", "otelhttp", "Ratio to promhttp", "Ratio to otelhttp")
	for _, w := range []requestWork{
		{name: "GET", cpus: 1}, {name: "GET", cpus: 2}, {name: "POST", body: true, cpus: 1}, {name: "GET, behind a wrapper", wrapped: true, cpus: 1},
	} {
		if err := w.measure(out, s); err != nil {
			return err
		}
	}
	return nil
}
