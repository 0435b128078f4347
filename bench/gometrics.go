package main

import (
	"bufio"
	"io"

	metrics "github.com/rcrowley/go-metrics"
)

func goMetricsContenders(in input) []contender {
	registry := metrics.NewRegistry()
	c := contender{library: goMetrics, finish: func() (t totals) {
		registry.Each(func(name string, metric any) {
			if level, ok := metric.(metrics.Gauge); ok {
				t.addNamed(name, level.Value())
			} else {
				t.addNamed(name, metric.(interface{ Count() int64 }).Count())
			}
		})
		return t
	}}
	topics, groups := in.topics, in.groups
	switch in.shape {
	case throughHandle:
		sum, count := metrics.NewRegisteredCounter("sum", registry), metrics.NewRegisteredCounter("count", registry)
		c.record = func(picks []int32) {
			for range picks {
				sum.Inc(recordedValue)
				count.Inc(1)
			}
		}
	case countAlone:
		count := metrics.NewRegisteredCounter("count", registry)
		c.record = func(picks []int32) {
			for range picks {
				count.Inc(1)
			}
		}
	case gauge:
		level := metrics.NewRegisteredGauge("sum", registry)
		c.record = func(picks []int32) {
			for _, v := range picks {
				level.Update(int64(v))
			}
		}
	case distributionByName:
		names, sample := suffixed(topics, "%s.%s")[0], metrics.NewUniformSample(1028)
		c.record = func(picks []int32) {
			for _, v := range picks {
				metrics.GetOrRegisterHistogram(names[1], registry, sample).Update(int64(v))
				metrics.GetOrRegisterCounter(names[0], registry).Inc(int64(v))
			}
		}
	case byName:
		names := suffixed(topics, "%s.%s")
		c.record = func(picks []int32) {
			for _, i := range picks {
				metrics.GetOrRegisterCounter(names[i][0], registry).Inc(recordedValue)
				metrics.GetOrRegisterCounter(names[i][1], registry).Inc(1)
			}
		}
	case byTwoLabels:
		c.record = func(picks []int32) {
			for _, i := range picks {
				metrics.GetOrRegisterCounter("sum."+topics[i]+"."+groups[i], registry).Inc(recordedValue)
				metrics.GetOrRegisterCounter("count."+topics[i]+"."+groups[i], registry).Inc(1)
			}
		}
	case distribution:
		// The histogram's own sum covers only its sample.
		sum := metrics.NewRegisteredCounter("sum", registry)
		h := metrics.NewRegisteredHistogram("count", registry, metrics.NewUniformSample(1028))
		c.record = func(picks []int32) {
			for _, v := range picks {
				h.Update(int64(v))
				sum.Inc(int64(v))
			}
		}
	}
	return []contender{c}
}

// goMetricsPrinters returns the library's own writer, and a bare loop.
func goMetricsPrinters(topics []string) (own, bare printer) {
	registry := metrics.NewRegistry()
	for _, name := range suffixed(topics, "%s.%s") {
		metrics.NewRegisteredCounter(name[0], registry).Inc(recordedValue)
		metrics.NewRegisteredCounter(name[1], registry).Inc(1)
	}
	buffered := func(write func(*bufio.Writer)) printer {
		return printerOf(goMetrics, func(w io.Writer) {
			b := bufio.NewWriterSize(w, 64<<10)
			write(b)
			must(b.Flush())
		})
	}
	own = buffered(func(w *bufio.Writer) { metrics.WriteOnce(registry, w) })
	bare = buffered(func(w *bufio.Writer) {
		registry.Each(func(name string, metric any) { writeBare(w, name, metric.(metrics.Counter).Count()) })
	})
	return own, bare
}
