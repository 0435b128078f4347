package statsotel

import (
	"context"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/statroll/statroll/statsset"
)

// amount is a number of either type. The part that its instrument does not use is 0.
type amount struct {
	whole int64
	float float64
}

func (a amount) plus(b amount) amount  { return amount{a.whole + b.whole, a.float + b.float} }
func (a amount) minus(b amount) amount { return amount{a.whole - b.whole, a.float - b.float} }
func (a amount) below(b amount) bool   { return a.whole < b.whole || a.float < b.float }

// observable is an observable instrument. A nil one keeps nothing.
type observable struct {
	*stream
	meter *meter
	shown map[string]shownLevel // what a gauge set has been given; the rounds' turn guards it
}

type shownLevel struct {
	amount
	added bool // the set was full, so the level went in by adds, which it folds
}

// reading is what was observed of one key.
type reading struct {
	key string
	amount
}

// maxObservations is how many sets of attributes one call tells apart for an instrument.
const maxObservations = 1 << 20

// call is one call of a callback.
type call struct {
	from *registration
	ctx  context.Context
	done chan struct{}

	mu       sync.Mutex // a callback may observe from several goroutines; it guards these until the end:
	ended    bool
	observed map[*observable]*observations
}

// observations is what one call saw of one instrument. A counter's are by unfiltered
// attributes. Were they merged first, one that is left out would look like a fall of the others.
type observations struct {
	readings []reading
	hashes   []attribute.Distinct       // of each reading
	index    map[attribute.Distinct]int // in both
}

func (c *call) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended = true
}

func (c *call) observe(o *observable, v amount, opts []metric.ObserveOption) {
	if o == nil {
		return
	}
	if !finite(v.float) {
		o.overflow.Inc(o.table.Name(), "not_finite")
		return
	}
	attrs := withRaw(metric.NewObserveConfig(opts).Attributes(), opts)
	kept := o.filtered(attrs) // the host's filter runs outside the lock
	if o.counter == nil {
		attrs = kept
	}
	c.note(o, attrs.Equivalent(), reading{keyOf(kept), v})
}

// note adds an observation to the reading of its attributes.
func (c *call) note(o *observable, hash attribute.Distinct, r reading) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return
	}
	list := c.observed[o]
	if list == nil {
		list = &observations{index: map[attribute.Distinct]int{}}
		c.observed[o] = list
	}
	i, known := list.index[hash]
	if !known && len(list.readings) >= c.from.p.rounds.maxObservations {
		o.overflow.Inc(o.table.Name(), "full")
		hash, r.key = attribute.Distinct{}, statsset.OverflowKey
		i, known = list.index[hash]
	}
	if known {
		list.readings[i].amount = combine(o.kind, list.readings[i].amount, r.amount)
		return
	}
	list.index[hash] = len(list.readings)
	list.readings, list.hashes = append(list.readings, r), append(list.hashes, hash)
}

// combine returns what two observations of one key come to.
func combine(kind sdkmetric.InstrumentKind, earlier, later amount) amount {
	if kind == observableGaugeKind {
		return later
	}
	return earlier.plus(later)
}

// merge returns one reading for each key, in the order in which they were first observed.
func (o *observable) merge(lists []*observations) (merged []reading) {
	index := map[string]int{}
	for _, list := range lists {
		for _, r := range list.readings {
			if i, known := index[r.key]; known {
				merged[i].amount = combine(o.kind, merged[i].amount, r.amount)
			} else {
				index[r.key], merged = len(merged), append(merged, r)
			}
		}
	}
	return merged
}

// show makes a gauge set hold the readings. While a call is awaited, the keys that they
// lack stay, and age.
func (o *observable) show(readings []reading, awaited bool) {
	shown := make(map[string]shownLevel, len(readings))
	for _, r := range readings {
		shown[r.key] = o.shown[r.key]
	}
	for key, level := range o.shown {
		switch _, stays := shown[key]; {
		case stays:
		case awaited:
			shown[key] = level
		case level.added:
			o.writeAmount(key, amount{}.minus(level.amount))
			fallthrough
		default:
			o.table.Delete(key)
		}
	}
	for _, r := range readings {
		level := shown[r.key]
		if o.kind == observableUpDownKind && (level.added || !o.hasRoomFor(r.key)) {
			if !level.added {
				level = shownLevel{added: true}
			}
			o.writeAmount(r.key, r.minus(level.amount))
		} else if o.float {
			o.gauge.SetFloat(r.float, r.key)
		} else {
			o.gauge.Set(r.whole, r.key)
		}
		shown[r.key] = shownLevel{r.amount, level.added}
	}
	o.shown = shown
}

func (o *observable) hasRoomFor(key string) bool {
	return o.table.Has(key) || len(key) <= maxKeyBytes && key != statsset.OverflowKey && (o.maxKeys < 0 || o.table.Len() < o.maxKeys)
}
