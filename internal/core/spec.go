package core

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/statroll/statroll/internal/summary"
)

// Options has the fields of statsset.Options, which documents them.
type Options struct {
	Labels      []string
	Unit        string
	Help        string
	MaxKeys     int
	IdleAfter   time.Duration
	Buckets     []float64
	SumLine     bool
	NoLines     bool
	DisplayName string
	Cluster     bool
}

// Spec is a set's declaration, with defaults filled in.
type Spec struct {
	Name string
	Kind summary.Kind
	Options
}

const (
	defaultMaxKeys             = 100_000
	defaultMaxDistributionKeys = 10_000
	// The default idle time lets a key print its day line before it goes.
	defaultIdleAfter = 25*time.Hour + time.Minute

	maxBuckets = 256
)

// NewSpec fills in the defaults. The result shares the slices of o.
func NewSpec(name string, kind summary.Kind, o Options) Spec {
	if o.MaxKeys == 0 {
		if o.MaxKeys = defaultMaxKeys; kind == summary.Distribution {
			o.MaxKeys = defaultMaxDistributionKeys
		}
	}
	if o.IdleAfter == 0 {
		if o.IdleAfter = defaultIdleAfter; kind == summary.Gauge {
			o.IdleAfter = -1
		}
	}
	o.MaxKeys, o.IdleAfter = max(o.MaxKeys, -1), max(o.IdleAfter, -1)
	if len(o.Labels) == 0 {
		o.Labels = nil
	}
	if len(o.Buckets) == 0 {
		o.Buckets = nil
	}
	return Spec{name, kind, o}
}

// Check returns what is wrong with the declaration.
func (s *Spec) Check() error {
	switch {
	case s.Name == "":
		return errors.New("the name is empty")
	case s.Kind < summary.Counter || s.Kind > summary.Gauge:
		return errors.New("the kind is unknown")
	case len(s.Buckets) > 0 && s.Kind != summary.Distribution:
		return errors.New("option Buckets is for distributions only")
	case len(s.Buckets) > maxBuckets:
		return fmt.Errorf("option Buckets has more than %d edges", maxBuckets)
	}
	for i, label := range s.Labels {
		if label == "" || slices.Contains(s.Labels[:i], label) {
			return fmt.Errorf("option Labels has an empty or repeated name: %q", s.Labels)
		}
	}
	for i, edge := range s.Buckets {
		if !finite(edge) || i > 0 && edge <= s.Buckets[i-1] {
			return fmt.Errorf("option Buckets must be finite and ascending: %v", s.Buckets)
		}
	}
	return nil
}

// Agrees reports whether two declarations describe the same set. Help is prose
// and may differ.
func (s Spec) Agrees(other Spec) bool {
	s.Help = other.Help
	return reflect.DeepEqual(s, other)
}

// Clone returns options that share nothing with o.
func (o Options) Clone() Options {
	o.Labels, o.Buckets = slices.Clone(o.Labels), slices.Clone(o.Buckets)
	return o
}

// TimeUnit returns the length of the unit, or 0 if it is not a time.
func (o Options) TimeUnit() time.Duration {
	switch o.Unit {
	case "ns":
		return time.Nanosecond
	case "us", "µs":
		return time.Microsecond
	case "ms":
		return time.Millisecond
	case "s":
		return time.Second
	}
	return 0
}

func finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }
