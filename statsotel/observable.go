package statsotel

import (
	"maps"
	"math"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// amount is a number of either type. The part that its instrument does not use is 0.
type amount struct {
	whole int64
	float float64
}

func (a amount) plus(b amount) amount  { return amount{a.whole + b.whole, a.float + b.float} }
func (a amount) minus(b amount) amount { return amount{a.whole - b.whole, a.float - b.float} }
func (a amount) below(b amount) bool   { return a.whole < b.whole || a.float < b.float }

// observable gathers an instrument's observations during a run of the callbacks, and
// writes them to its set afterwards. A nil one keeps nothing.
type observable struct {
	*stream
	meter *meter

	mu sync.Mutex // a callback may observe from several goroutines
	// A counter's readings are by unfiltered attributes. Were they merged first, one that
	// is left out would look like a fall of the others.
	readings map[attribute.Distinct]*reading
	observed []*reading      // in this run, in order
	rest     reading         // all that readings has no room for
	shown    map[string]bool // the keys of a gauge set, without overflowKey
}

// reading is one set of attributes.
type reading struct {
	key      string
	observed bool // in this run
	value    amount
	counted  amount // the running total that a counter's set has been given
}

// full reports whether the readings have reached their bound. It is well above the cap on
// keys, so that those in a counter's overflow row are still told apart.
func (o *observable) full() bool {
	return o.maxKeys > 0 && (len(o.readings)-spareEntries)/entriesPerKey >= o.maxKeys
}

func (o *observable) observe(v amount, opts []metric.ObserveOption) {
	if o == nil {
		return
	}
	if !finite(v.float) {
		o.overflow.Inc(o.table.Name(), "not_finite")
		return
	}
	attrs := withRaw(metric.NewObserveConfig(opts).Attributes(), opts)
	if o.counter == nil {
		attrs = o.filtered(attrs)
	}
	if hash := attrs.Equivalent(); !o.note(hash, v, nil) {
		o.note(hash, v, &reading{key: keyOf(o.filtered(attrs))}) // the host's filter runs outside the lock
	}
}

// note adds an observation to its reading, or to fresh if it has none and that is given.
func (o *observable) note(hash attribute.Distinct, v amount, fresh *reading) (noted bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	r := o.readings[hash]
	switch {
	case r != nil:
	case o.full():
		r, o.rest.key = &o.rest, overflowKey
		o.countOverflow()
	case fresh == nil:
		return false
	default:
		r, o.readings[hash] = fresh, fresh
	}
	if !r.observed {
		r.observed, r.value, o.observed = true, amount{}, append(o.observed, r)
	}
	r.value = o.merged(r.value, v)
	return true
}

// merged returns what two observations of one key come to.
func (o *observable) merged(earlier, later amount) amount {
	if o.kind == observableGaugeKind {
		return later
	}
	return earlier.plus(later)
}

// commit ends a run. Unless that is complete, a callback has failed, and what it left out
// is taken to be as before.
func (o *observable) commit(complete bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.counter != nil {
		o.commitTotals(complete)
	} else {
		o.commitLevels(complete)
	}
	if complete {
		// A counter that is left out for a while must not count its total again.
		keep := o.counter != nil && !o.full()
		maps.DeleteFunc(o.readings, func(_ attribute.Distinct, r *reading) bool {
			return !r.observed && (!keep || !o.table.Has(r.key))
		})
	}
	for _, r := range o.observed {
		r.observed = false
	}
	o.observed = nil
}

// commitTotals counts what each running total has gained. One that has fallen has started
// again from zero.
func (o *observable) commitTotals(complete bool) {
	for _, r := range o.observed {
		total := amount{r.value.whole, math.Round(r.value.float * o.scale)}
		switch {
		case !total.below(r.counted):
		case !complete:
			continue
		case r == &o.rest: // some of its parts have gone
			r.counted = total
		default:
			r.counted = amount{}
		}
		// Adding 0 counts a time, by which a consumer knows that the key is still observed.
		if gain := total.minus(r.counted); o.float {
			o.counter.AddFloat(gain.float/o.scale, r.key)
		} else {
			o.counter.Add(gain.whole, r.key)
		}
		r.counted = total
	}
}

// commitLevels replaces the last run's keys. Those that stay keep their places.
func (o *observable) commitLevels(complete bool) {
	levels := make(map[string]amount, len(o.observed))
	for _, r := range o.observed {
		levels[r.key] = amount{}
	}
	for key := range o.shown {
		if _, stays := levels[key]; !stays && complete {
			o.table.Delete(key)
			delete(o.shown, key)
		}
	}
	clear(levels)
	if o.shown == nil {
		o.shown = map[string]bool{}
	}
	for _, r := range o.observed {
		key := r.key
		if !o.shown[key] && key != overflowKey {
			if len(key) > maxKeyBytes || o.maxKeys > 0 && len(o.shown) >= o.maxKeys {
				key = overflowKey
				o.countOverflow()
			} else {
				o.shown[key] = true
			}
		}
		levels[key] = o.merged(levels[key], r.value)
	}
	if _, spilled := levels[overflowKey]; !spilled && complete {
		o.table.Delete(overflowKey)
	}
	for key, level := range levels {
		if o.float {
			setLevel(o.gauge, key, level.float)
		} else {
			setLevel(o.gauge, key, level.whole)
		}
	}
}
