package manager

import (
	"context"
	"errors"
	"time"

	"github.com/statroll/statroll/statsset"
)

// RetryError is how a consumer asks to be tried again, where any other error loses the
// report. The subscription's later reports wait meanwhile, and merge if they must. It may
// be wrapped or joined with other errors.
//
// Close and Unsubscribe try each waiting report once more, at once. After Close, an hour
// or a day that still fails is left in the history file for the next run.
type RetryError struct {
	// Err is what went wrong.
	Err error
	// After is the least time until the next try, which comes with a tick. It is taken as
	// a second at least, and an hour at most.
	After time.Duration
	// Resume, if set, makes the next try in place of the consumer, so that what has been
	// done is not done twice. It may return a RetryError too.
	Resume func(context.Context) error
	// Rest, if set, is the part of the report that is still to be taken. The history file
	// keeps that in place of the whole.
	Rest *statsset.Report
}

func (e *RetryError) Error() string {
	if e.Err == nil {
		return "try again"
	}
	return e.Err.Error()
}

// Unwrap returns Err.
func (e *RetryError) Unwrap() error { return e.Err }

// retryOf returns one request for all those in err, or nil if there is none.
func retryOf(err error) *RetryError {
	switch err := err.(type) { //nolint:errorlint // errors.As would stop at the first
	case *RetryError:
		return err
	case interface{ Unwrap() error }:
		return retryOf(err.Unwrap())
	case interface{ Unwrap() []error }:
		var all *RetryError
		for _, part := range err.Unwrap() {
			all = joinRetries(all, retryOf(part))
		}
		return all
	}
	return nil
}

func joinRetries(a, b *RetryError) *RetryError {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	both := &RetryError{After: max(a.After, b.After)}
	if a.Resume != nil && b.Resume != nil {
		both.Resume = func(ctx context.Context) error { return errors.Join(a.Resume(ctx), b.Resume(ctx)) }
	}
	return both
}
