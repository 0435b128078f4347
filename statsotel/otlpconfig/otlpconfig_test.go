package otlpconfig_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsconfig"
	"github.com/statroll/statroll/statsotel/otlpconfig"
)

func apply(m *manager.Manager, argument string) error {
	text := []byte("statroll.consumer.register:\n  - class: OtlpConsumer\n    argument: " + argument)
	config, err := statsconfig.Parse(text, statsconfig.Options{
		Classes: map[string]statsconfig.Class{"OtlpConsumer": otlpconfig.Class},
	})
	if err != nil {
		return err
	}
	return config.Apply(m)
}

func ExampleClass() {
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		fmt.Println(r.URL, r.Header.Get("X-Tenant"), r.Header.Get("Content-Encoding"))
	}))
	defer collector.Close()
	m, err := manager.New(manager.Options{})
	if err == nil {
		err = apply(m, "{url: '"+collector.URL+"', headers: {X-Tenant: shop}, gzip: true}")
	}
	if err == nil {
		err = m.Close(context.Background())
	}
	if err != nil {
		log.Print(err)
	}
	// Output: /v1/metrics shop gzip
}

func TestTheArgumentMayBeAURL(t *testing.T) {
	for path, want := range map[string]string{"": "/v1/metrics", "/": "/v1/metrics", "/otlp/v1/metrics": "/otlp/v1/metrics"} {
		paths := make(chan string, 1)
		collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { paths <- r.URL.Path }))
		m := statstest.NewManager(t, manager.Options{})
		require.NoError(t, apply(m, collector.URL+path))
		require.NoError(t, m.Close(context.Background()))
		collector.Close()
		require.Len(t, paths, 1)
		assert.Equal(t, want, <-paths)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	// A closed manager takes no consumer, so a mistake that passed would still send nothing.
	m := statstest.NewManager(t, manager.Options{})
	require.NoError(t, m.Close(context.Background()))
	for argument, want := range map[string]string{
		"collector:4318":              "url must start with http://",
		"http://me:secret@collector":  "use headers",
		"{endpoint: a}":               `unknown key "endpoint"`,
		"{temporality: deltas}":       "cumulative, delta, lowmemory",
		"{histograms: native}":        "explicit, exponential",
		"{timeout.secs: -1}":          "must not be negative",
		"{batch.size: a lot}":         "a lot",
		"[http://a.test, http://b.c]": "line 3",
	} {
		err := apply(m, argument)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "secret")
	}
}
