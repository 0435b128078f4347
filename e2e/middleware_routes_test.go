package e2e

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/go-chi/chi/v5"
	gorilla "github.com/gorilla/mux"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	sdk "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statshttp"
)

const userRoute = "/v1/users/{id}"

type wrapper = func(http.Handler) http.Handler

var nothing = http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})

func muxWith(pattern string, h http.Handler) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle(pattern, h)
	return mux
}

func chiWith(use ...wrapper) *chi.Mux {
	router := chi.NewRouter()
	router.Use(use...)
	router.Route("/v1", func(r chi.Router) { r.Post("/users/{id}", nothing) })
	return router
}

func gorillaWith(use ...gorilla.MiddlewareFunc) *gorilla.Router {
	router := gorilla.NewRouter()
	router.Use(use...)
	router.Handle(userRoute, nothing)
	return router
}

func postUser(h http.Handler) {
	h.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/v1/users/7", strings.NewReader("body")))
}

func ourRoute(t *testing.T, mount func(wrapper) http.Handler, opts statshttp.MiddlewareOptions) string {
	return recordedRoute(t, func(m *manager.Manager) http.Handler {
		return mount(func(next http.Handler) http.Handler { return statshttp.Middleware(m, next, opts) })
	})
}

func recordedRoute(t *testing.T, serve func(*manager.Manager) http.Handler) string {
	m, err := manager.New(manager.Options{Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	postUser(serve(m))
	rows := m.Read(manager.Query{}).Stat("HTTP_LATENCY").Rows
	require.Len(t, rows, 1)
	return rows[0].Key
}

func otelhttpRoute(t *testing.T, mount func(wrapper) http.Handler) string {
	reader := sdk.NewManualReader()
	postUser(mount(otelhttp.NewMiddleware("", otelhttp.WithMeterProvider(sdk.NewMeterProvider(sdk.WithReader(reader))))))
	var got metricdata.ResourceMetrics
	require.NoError(t, reader.Collect(t.Context(), &got))
	for _, metric := range got.ScopeMetrics[0].Metrics {
		if metric.Name == "http.server.request.duration" {
			if route, found := metric.Data.(metricdata.Histogram[float64]).DataPoints[0].Attributes.Value("http.route"); found {
				return route.AsString()
			}
		}
	}
	return "(unknown)"
}

func TestTheMiddlewareFindsTheRouteWhereverOtelhttpDoes(t *testing.T) {
	mux := muxWith(userRoute, nothing)
	timed := func(h http.Handler) http.Handler { return http.TimeoutHandler(h, time.Hour, "") }
	for name, c := range map[string]struct {
		mount func(wrapper) http.Handler
		want  string
	}{
		"around a mux":         {func(w wrapper) http.Handler { return w(mux) }, userRoute},
		"around nested muxes":  {func(w wrapper) http.Handler { return w(muxWith("/v1/", mux)) }, userRoute},
		"around one route":     {func(w wrapper) http.Handler { return muxWith(userRoute, w(nothing)) }, userRoute},
		"inside a timeout":     {func(w wrapper) http.Handler { return timed(w(mux)) }, userRoute},
		"around a timeout":     {func(w wrapper) http.Handler { return w(timed(mux)) }, "(unknown)"},
		"between mux and copy": {func(w wrapper) http.Handler { return muxWith("/v1/", w(timed(mux))) }, "/v1/"},
		"inside StripPrefix":   {func(w wrapper) http.Handler { return http.StripPrefix("/v1", w(muxWith("/users/{id}", nothing))) }, "/users/{id}"},
		"around StripPrefix":   {func(w wrapper) http.Handler { return w(http.StripPrefix("/v1", muxWith("/users/{id}", nothing))) }, "(unknown)"},
		"chi's Use":            {func(w wrapper) http.Handler { return chiWith(timed, w) }, userRoute},
		"chi's Use, too early": {func(w wrapper) http.Handler { return chiWith(w, timed) }, "(unknown)"},
		"around chi":           {func(w wrapper) http.Handler { return w(chiWith()) }, "(unknown)"},
		"gorilla's Use":        {func(w wrapper) http.Handler { return gorillaWith(w) }, "(unknown)"},
		"around gorilla":       {func(w wrapper) http.Handler { return w(gorillaWith()) }, "(unknown)"},
	} {
		assert.Equal(t, c.want, otelhttpRoute(t, c.mount), "otelhttp, %s", name)
		assert.Equal(t, c.want, ourRoute(t, c.mount, statshttp.MiddlewareOptions{}), name)
	}
}
