package core

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/statroll/statroll/internal/sketch"
	"github.com/statroll/statroll/internal/summary"
)

// Options has the fields of statsset.Options, which documents them, with their names in a report's JSON.
type Options struct {
	Labels      []string          `json:"label_names,omitempty"`
	Unit        string            `json:"unit,omitempty"`
	Help        string            `json:"help,omitempty"`
	MaxKeys     int               `json:"max_keys,omitempty"`
	IdleAfter   time.Duration     `json:"idle_after_ns,omitempty"`
	Buckets     []float64         `json:"bucket_edges,omitempty"`
	SumLine     bool              `json:"sum_line,omitempty"`
	NoLines     bool              `json:"no_lines,omitempty"`
	DisplayName string            `json:"display_name,omitempty"`
	Cluster     bool              `json:"cluster,omitempty"`
	HotKeys     int               `json:"hot_keys,omitempty"`
	KeepMinutes int               `json:"keep_minutes,omitempty"`
	Decimals    int               `json:"decimals,omitempty"`
	OpenLabels  bool              `json:"open_labels,omitempty"`
	NoTotal     bool              `json:"no_total,omitempty"`
	Metadata    map[string]string `json:"metadata,omitempty"`
}

// Spec is a set's declaration, with defaults filled in.
type Spec struct {
	Name string
	Kind summary.Kind
	Options
	hotKeysGiven bool
}

const (
	defaultMaxKeys             = 100_000
	defaultMaxDistributionKeys = 10_000
	// The default idle time lets a key print its day line before it goes.
	defaultIdleAfter = 25*time.Hour + time.Minute

	defaultHotKeys = 256

	maxKeepMinutes = 24 * 60
)

// NewSpec fills in the defaults. The result shares the slices of o.
func NewSpec(name string, kind summary.Kind, o Options) Spec {
	given := o.HotKeys != 0
	if o.MaxKeys == 0 {
		if o.MaxKeys = defaultMaxKeys; kind == summary.Distribution {
			o.MaxKeys = defaultMaxDistributionKeys
		}
	}
	if kind == summary.Gauge || o.MaxKeys < 0 {
		o.HotKeys, given = 0, false
	} else if !given {
		o.HotKeys = min(defaultHotKeys, o.MaxKeys)
	}
	if o.IdleAfter == 0 {
		if o.IdleAfter = defaultIdleAfter; kind == summary.Gauge {
			o.IdleAfter = -1
		}
	}
	o.MaxKeys, o.HotKeys, o.IdleAfter = max(o.MaxKeys, -1), max(o.HotKeys, -1), max(o.IdleAfter, -1)
	if len(o.Labels) == 0 {
		o.Labels = nil
	}
	if len(o.Buckets) == 0 {
		o.Buckets = nil
	}
	if len(o.Metadata) == 0 {
		o.Metadata = nil
	}
	return Spec{name, kind, o, given}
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
	case len(s.Buckets) > sketch.MaxEdges:
		return fmt.Errorf("option Buckets has more than %d edges", sketch.MaxEdges)
	case s.KeepMinutes < 0 || s.KeepMinutes > maxKeepMinutes:
		return fmt.Errorf("option KeepMinutes is %d, but must be from 0 to %d", s.KeepMinutes, maxKeepMinutes)
	case s.Decimals < 0 || s.Decimals > summary.MaxDecimals:
		return fmt.Errorf("option Decimals is %d, but must be from 0 to %d", s.Decimals, summary.MaxDecimals)
	case s.Decimals > 0 && s.Kind != summary.Counter:
		return errors.New("option Decimals is for counters only")
	case s.OpenLabels && len(s.Labels) > 0:
		return errors.New("options OpenLabels and Labels are both set")
	}
	seen := make(map[string]bool, len(s.Labels))
	for _, label := range s.Labels {
		if label == "" || seen[label] {
			return fmt.Errorf("option Labels has an empty or repeated name: %q", s.Labels)
		}
		seen[label] = true
	}
	for i, edge := range s.Buckets {
		if !finite(edge) || i > 0 && edge <= s.Buckets[i-1] {
			return fmt.Errorf("option Buckets must be finite and ascending: %v", s.Buckets)
		}
	}
	return nil
}

// Agrees reports whether two declarations describe the same set. Help and NoTotal only
// say how to show it and may differ, and one that leaves HotKeys out has no opinion on it.
func (s Spec) Agrees(other Spec) bool {
	if s.Help, s.NoTotal = other.Help, other.NoTotal; !s.hotKeysGiven || !other.hotKeysGiven {
		s.HotKeys, s.hotKeysGiven = other.HotKeys, other.hotKeysGiven
	}
	return reflect.DeepEqual(s, other)
}

// Clone returns options that share nothing with o.
func (o Options) Clone() Options {
	o.Labels, o.Buckets, o.Metadata = slices.Clone(o.Labels), slices.Clone(o.Buckets), maps.Clone(o.Metadata)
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

// finite tests the exponent, which is all ones in NaN and the infinities.
func finite(v float64) bool { return math.Float64bits(v)<<1 < 0x7ff<<53 }
