package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsotel"
)

const (
	otelSDK        = "OpenTelemetry SDK"
	otelInstrument = "puts"
	// warmUp is how many records each key gets first: a distribution's key grows with its first values.
	warmUp = 200
)

// otelWork is one row of the table. Its sets have three attributes, and their options are ready.
type otelWork struct {
	name      string
	histogram bool
	sets      int
	target    float64
}

var otelWorks = []otelWork{
	{"Add, one set", false, 1, 3},
	{"Record, one set", true, 1, 3},
	{"Add, 10,000 sets", false, 10_000, 4},
	{"Record, 10,000 sets", true, 10_000, 4},
}

// otelOptions is the attribute sets, as each method takes them.
type otelOptions struct {
	add    []metric.AddOption
	record []metric.RecordOption
}

func newOtelOptions(sets int) (o otelOptions) {
	for _, topic := range topicNames(sets) {
		set := metric.WithAttributes(attribute.String("topic", topic), attribute.String("method", "POST"), attribute.Int("code", 200))
		o.add, o.record = append(o.add, set), append(o.record, set)
	}
	return o
}

// recorder returns a contender's record. Both providers are called through the API's interfaces.
func (w otelWork) recorder(provider metric.MeterProvider, o otelOptions) func(picks []int32) {
	ctx, meter := context.Background(), provider.Meter("bench")
	if w.histogram {
		histogram, err := meter.Int64Histogram(otelInstrument)
		must(err)
		return func(picks []int32) {
			for _, i := range picks {
				histogram.Record(ctx, recordedValue, o.record[i:i+1]...)
			}
		}
	}
	counter, err := meter.Int64Counter(otelInstrument)
	must(err)
	return func(picks []int32) {
		for _, i := range picks {
			counter.Add(ctx, recordedValue, o.add[i:i+1]...)
		}
	}
}

func (w otelWork) ours(m *manager.Manager, o otelOptions) contender {
	return contender{ours, w.recorder(statsotel.NewMeterProvider(m, statsotel.Options{}), o), func() totals {
		defer func() { must(m.Close(context.Background())) }()
		total := m.Read(manager.Query{Window: statsitem.SinceStart, NoRows: true}).Stat(otelInstrument).Total
		return totals{total.Sum(), total.Times()}
	}}
}

// sdk has the SDK's defaults, but no cap on the sets.
func (w otelWork) sdk(o otelOptions) contender {
	reader := sdkmetric.NewManualReader()
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader), sdkmetric.WithCardinalityLimit(0))
	return contender{otelSDK, w.recorder(provider, o), func() (t totals) {
		var all metricdata.ResourceMetrics
		must(reader.Collect(context.Background(), &all))
		switch data := all.ScopeMetrics[0].Metrics[0].Data.(type) {
		case metricdata.Sum[int64]:
			for _, p := range data.DataPoints {
				t = totals{t.sum + p.Value, t.times + p.Value/recordedValue} // it keeps no times
			}
		case metricdata.Histogram[int64]:
			for _, p := range data.DataPoints {
				t = totals{t.sum + p.Sum, t.times + int64(p.Count)}
			}
		}
		return t
	}}
}

func allocationsPerRecord(c contender, picks []int32) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	c.record(picks)
	runtime.ReadMemStats(&after)
	return float64(after.Mallocs-before.Mallocs) / float64(len(picks))
}

// compare has the contenders take turns on random keys. It returns each one's nanoseconds and
// allocations per record, and how many records it has made.
func compare(all []contender, s settings, keys, cpus int) (ns, allocations []float64, records []int) {
	writers, samples := make([][]writer, len(all)), make([][]float64, len(all))
	for i, c := range all {
		for seed := range uint64(cpus) {
			writers[i] = append(writers[i], writer{picks: work{}.picks(keys, seed)})
		}
		picks := writers[i][0].picks[:chunk]
		for range warmUp {
			c.record(everyKey(keys))
		}
		allocations, records = append(allocations, allocationsPerRecord(c, picks)), append(records, warmUp*keys+len(picks))
	}
	for range s.rounds * turnsPerRound {
		for i, c := range all {
			took, made := takeTurn(c, writers[i], s.round/turnsPerRound)
			samples[i], records[i] = append(samples[i], float64(took)/float64(made)), records[i]+made
		}
	}
	for i := range all {
		ns = append(ns, median(samples[i]))
	}
	return ns, allocations, records
}

func ratioCell(ratio, target float64) string {
	if ratio < target {
		return fmt.Sprintf("**%.2f×** (%g× **missed**)", ratio, target)
	}
	return fmt.Sprintf("**%.2f×** (%g×)", ratio, target)
}

// measure prints a row. The floor is the API's own reading of the options, and one atomic add for the set.
func (w otelWork) measure(out io.Writer, s settings, cpus int) (err error) {
	defer useCPUs(cpus)()
	sets := s.keys(w.sets)
	o, words := newOtelOptions(sets), make([]atomic.Int64, 8*sets)
	all := []contender{w.ours(newManager(manager.Options{}, nil), o), w.sdk(o), {record: func(picks []int32) {
		for _, i := range picks {
			if attrs := metric.NewAddConfig(o.add[i : i+1]).Attributes(); attrs.Equivalent().Valid() {
				words[8*i].Add(recordedValue)
			}
		}
	}}}
	ns, allocations, records := compare(all, s, sets, cpus)
	for i, c := range all[:2] {
		err = errors.Join(err, c.finish().check(c.library, work{}.worth(nil, records[i])))
	}
	printRow(out, w.name, fmt.Sprint(cpus), figure(ns[0]), figure(ns[1]), figure(ns[2]), ratioCell(ns[1]/ns[0], w.target),
		fmt.Sprintf("%.2f, %.2f", allocations[0], allocations[1]))
	return err
}

// bytesPerSeries returns the heap that each set takes after one record in every slot of a day.
func (w otelWork) bytesPerSeries(sets int, library string) (float64, error) {
	o, r := newOtelOptions(sets), newRig(manager.Options{}, nil)
	defer r.close()
	c := w.sdk(o)
	if library == ours {
		c = w.ours(r.Manager, o)
	}
	picks, records := everyKey(sets), 0
	before := heap()
	r.liveADay(func(time.Duration) {
		c.record(picks)
		records += sets
	})
	taken := heap() - before
	runtime.KeepAlive(c)
	runtime.KeepAlive(picks)
	return taken / float64(sets), c.finish().check(library, work{}.worth(nil, records))
}

func measureOtel(out io.Writer, s settings) error {
	printHeader(out, "Through OpenTelemetry's API, in ns per record:", "Work", "CPUs", ours, otelSDK,
		"The API and an atomic add", "Ratio (target)", "Allocations, ours and the SDK's")
	for _, w := range otelWorks {
		for cpus := 1; cpus <= 2; cpus++ {
			if err := w.measure(out, s, cpus); err != nil {
				return err
			}
		}
	}

	printHeader(out, "Heap per series, ours with a day of history, all values alike:", "Work", ours, otelSDK)
	for _, w := range otelWorks[2:] {
		our, ourErr := w.bytesPerSeries(s.keys(w.sets), ours)
		their, theirErr := w.bytesPerSeries(s.keys(w.sets), otelSDK)
		if err := errors.Join(ourErr, theirErr); err != nil {
			return err
		}
		printRow(out, w.name, figure(our), figure(their))
	}
	return nil
}
