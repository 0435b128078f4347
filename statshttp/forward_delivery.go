package statshttp

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

// delivery is a report on its way.
type delivery struct {
	f     *forwarder
	parts []*statsset.Report // those not yet taken
	body  []byte             // of the first of them, once it has been sent

	failures int
	backoff  time.Duration
}

// send posts the parts in turn. It returns a [manager.RetryError] rather than wait long.
func (d *delivery) send(ctx context.Context) error {
	for len(d.parts) > 0 {
		if d.body == nil {
			d.encode()
		}
		status, asked, err := d.f.post(ctx, d.body)
		if err == nil {
			d.parts, d.body = d.parts[1:], nil
			continue
		}
		if d.shrink(status) {
			continue
		}
		d.failures++
		err = fmt.Errorf("statshttp: forwarding to %s, attempt %d: %w", d.f.shown, d.failures, err)
		passing := status == 0 || status/100 == 5 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
		if !passing || d.f.opts.Retries < 0 {
			return err
		}
		// A fleet's windows end together, and its retries should not.
		wait := max(min(d.backoff+rand.N(d.backoff/2+1), forwardLongestWait), asked)
		d.backoff = min(2*d.backoff, forwardLongestWait)
		if d.failures > d.f.opts.Retries || wait > forwardLongestWait || !sleep(ctx, wait) {
			return &manager.RetryError{Err: err, After: wait, Resume: d.send, Rest: joinParts(d.parts)}
		}
	}
	return nil
}

// sleep reports whether the wait ended before ctx did.
func sleep(ctx context.Context, wait time.Duration) bool {
	select {
	case <-time.After(wait):
		return true
	case <-ctx.Done():
		return false
	}
}
