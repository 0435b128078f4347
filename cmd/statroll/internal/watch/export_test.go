package watch

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/cmd/statroll/internal/render"
)

// Stepped is a target that a test scrapes at times of its own choice.
type Stepped struct {
	t      testing.TB
	target *target
}

// NewStepped watches the one target of opts.
func NewStepped(t testing.TB, opts Options) *Stepped {
	t.Helper()
	opts.Interval, opts.Timeout = 10*time.Second, time.Minute
	scrapers, err := newScrapers(&opts)
	require.NoError(t, err)
	target, err := newTarget(scrapers[0], &opts, func(string) {})
	require.NoError(t, err)
	target.journal.opts.Location = time.UTC
	s := &Stepped{t, target}
	t.Cleanup(s.Close)
	return s
}

// Scrape returns the target's state afterwards.
func (s *Stepped) Scrape(at time.Time) string {
	r, f := s.target.scrape(context.Background(), s.target.opts.Timeout)
	s.target.take(at, r, f)
	return s.target.current().describe()
}

// Page returns the target's page.
func (s *Stepped) Page() http.Handler { return s.target.current().page }

// Table returns the terminal's table of these targets.
func Table(width, height int, all ...*Stepped) string {
	var targets []*target
	for _, s := range all {
		targets = append(targets, s.target)
	}
	return table(targets, render.Screen{Width: width}, height)
}

// Close ends the watch without a last scrape.
func (s *Stepped) Close() {
	require.NoError(s.t, s.target.journal.close(s.target.read))
	require.NoError(s.t, s.target.journal.lock.Close())
	s.target.client.CloseIdleConnections()
}
