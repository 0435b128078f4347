package statsotel

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/statroll/statroll/statsset"
)

// instrument has one of its two fields, or neither if it keeps nothing.
type instrument struct {
	recorder   *recorder
	observable *observable
}

// stream is the set that an instrument writes to.
type stream struct {
	id       string   // its descriptor, as in the set's Metadata
	names    []string // that the set may yet have, from its present one on; p.mu guards them
	kind     sdkmetric.InstrumentKind
	float    bool
	filter   attribute.Filter
	maxKeys  int // negative for no cap
	overflow *statsset.Counter

	table *statsset.Table
	// One of these three is that table's set.
	counter      *statsset.Counter
	distribution *statsset.Distribution
	gauge        *statsset.Gauge

	cache *cache // nil for an observable
}

func (s *stream) filtered(attrs attribute.Set) attribute.Set {
	if s.filter != nil {
		attrs, _ = attrs.Filter(s.filter)
	}
	return attrs
}

// The engine's limits, which a declaration must keep to.
const (
	maxKeyBytes    = 1024
	maxEdges       = 256
	maxDecimals    = 9
	maxKeepMinutes = 1440
)

var validName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_./-]{0,254}$`)

// instrument returns the meter's instrument with an identity, and whether this call made it.
func (m *meter) instrument(id identity, advice []float64, filter attribute.Filter) (i *instrument, made bool, err error) {
	if !validName.MatchString(id.Name) {
		err = fmt.Errorf("%w: %.300q must be a letter and then up to 254 letters, digits and _ . - /", sdkmetric.ErrInstrumentName, id.Name)
	}
	advice, edgesErr := checkedEdges(advice)
	err = errors.Join(err, edgesErr)

	p, folded := m.p, id
	folded.Name = strings.ToLower(id.Name)
	p.mu.Lock()
	i = m.instruments[folded]
	p.mu.Unlock()
	if i != nil {
		return i, false, err
	}

	var opts InstrumentOptions
	if p.opts.Instrument != nil {
		opts = p.opts.Instrument(m.scope.Name, id.Name)
	}
	if opts.Filter == nil {
		opts.Filter = filter
	}
	err = errors.Join(err, opts.resetInvalid(id.Name))
	if opts.Buckets == nil {
		opts.Buckets = advice
	}
	i, made, first, addErr := m.add(id, folded, opts)
	if made && first != id {
		p.warn("duplicate metric stream definitions", "scope", m.scope.Name, "first", first.text(), "second", id.text())
	}
	return i, made, errors.Join(err, addErr)
}

func (id identity) text() string {
	number := "Int64"
	if id.Float {
		number = "Float64"
	}
	return fmt.Sprintf("%s%v %q, unit %q, description %q", number, id.Kind, id.Name, id.Unit, id.Description)
}

// add makes an instrument unless another call just has. It also returns the identity of
// the meter's first instrument of that name.
func (m *meter) add(id, folded identity, opts InstrumentOptions) (i *instrument, made bool, first identity, err error) {
	p := m.p
	p.mu.Lock()
	defer p.mu.Unlock()
	if i = m.instruments[folded]; i != nil {
		return i, false, first, nil
	}
	i = new(instrument)
	switch {
	case m.refused != nil:
		p.overflow.Inc(ownName, "scopes")
		return i, false, first, m.refused
	case p.instruments == maxInstruments:
		p.overflow.Inc(ownName, "instruments")
		return i, false, first, fmt.Errorf("statsotel: %.300q is past the limit of %d instruments", id.Name, maxInstruments)
	case opts.Drop || p.m == nil:
	case isObservable(id.Kind):
		i.observable = &observable{stream: p.declare(m.scope, id, opts), meter: m}
		p.observables = append(p.observables, i.observable)
	default:
		i.recorder = newRecorder(p.declare(m.scope, id, opts))
		p.caches = append(p.caches, i.recorder.cache)
	}
	p.instruments++
	m.instruments[folded] = i
	if _, known := m.firstByName[folded.Name]; !known {
		m.firstByName[folded.Name] = id
	}
	return i, true, m.firstByName[folded.Name], nil
}

// advisedFilter returns the filter of the API's experimental WithDefaultAttributes, or nil.
func advisedFilter[Option any](opts []Option) attribute.Filter {
	var keys []attribute.Key
	advised := false
	for _, o := range opts {
		if advice, ok := any(o).(interface{ AllowedKeys() []attribute.Key }); ok {
			keys, advised = append(keys, advice.AllowedKeys()...), true
		}
	}
	if !advised {
		return nil
	}
	return attribute.NewAllowKeysFilter(keys...)
}

// checkedEdges returns a copy without the infinite ends that every histogram has anyway.
// Nil, which it gives for bad edges, leaves the choice to others; empty means one bucket.
func checkedEdges(edges []float64) ([]float64, error) {
	for i, edge := range edges {
		if math.IsNaN(edge) || i > 0 && edge <= edges[i-1] {
			return nil, fmt.Errorf("statsotel: non-monotonic boundaries are ignored: %v", edges)
		}
	}
	return slices.DeleteFunc(slices.Clone(edges), func(edge float64) bool { return !finite(edge) }), nil
}

// resetInvalid gives each bad option its default, and says which they were.
func (o *InstrumentOptions) resetInvalid(name string) (err error) {
	o.Buckets, err = checkedEdges(o.Buckets)
	reset := func(option string, value *int, least, most int) {
		if *value < least || *value > most {
			err = errors.Join(err, fmt.Errorf("statsotel: option %s of %q is ignored: %d is not from 0 to %d", option, name, *value, most))
			*value = 0
		}
	}
	reset("Decimals", &o.Decimals, math.MinInt, maxDecimals)
	reset("KeepMinutes", &o.KeepMinutes, 0, maxKeepMinutes)
	return err
}

// declare makes an instrument's set. The caller holds p.mu.
func (p *MeterProvider) declare(scope scopeID, id identity, opts InstrumentOptions) *stream {
	d := descriptor{identity: id, Scope: scope}
	set := statsset.Options{
		OpenLabels: true, Unit: setUnit(id.Unit), Help: id.Description,
		MaxKeys: opts.MaxKeys, HotKeys: opts.HotKeys, IdleAfter: opts.IdleAfter, KeepMinutes: opts.KeepMinutes, NoLines: opts.NoLines,
	}
	switch setKind(id.Kind) {
	case statsset.KindCounter:
		set.SumLine = set.TimeUnit() != 0 // the sum is the instrument's figure, and not the mean
		if id.Float {
			set.Decimals = max(cmp.Or(opts.Decimals, defaultDecimals(id.Unit)), 0)
		}
	case statsset.KindDistribution:
		if d.Edges = opts.Buckets; d.Edges == nil {
			set.Buckets = defaultEdges()
		} else if len(d.Edges) <= maxEdges {
			set.Buckets = d.Edges
		}
	}
	set.Metadata = d.metadata()

	s := &stream{id: set.Metadata[metadataKey], kind: id.Kind, float: id.Float, filter: opts.Filter, overflow: p.overflow}
	p.name(s, d, set)
	s.maxKeys = s.table.Options().MaxKeys
	return s
}

// defaultDecimals leaves more range to the units in which sums are large.
func defaultDecimals(unit string) int {
	if unit == "By" || unit == "ns" || unit == "us" {
		return 3
	}
	return 6
}

func defaultEdges() []float64 {
	return sdkmetric.DefaultAggregationSelector(histogramKind).(sdkmetric.AggregationExplicitBucketHistogram).Boundaries
}
