package main

import (
	"bufio"
	"io"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
)

func writeRegistry(w io.Writer, registry *prometheus.Registry) {
	families, err := registry.Gather()
	must(err)
	buffered := bufio.NewWriterSize(w, 64<<10)
	for _, family := range families {
		_, err := expfmt.MetricFamilyToText(buffered, family)
		must(err)
	}
	must(buffered.Flush())
}

func promContender(record func([]int32), collectors ...prometheus.Collector) contender {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors...)
	return contender{prom, record, func() totals {
		text := new(textTotals)
		writeRegistry(text, registry)
		return text.totals
	}}
}

// promSummary has no quantiles, which leaves a sum and a count behind one lookup.
func promSummary(labels ...string) *prometheus.SummaryVec {
	return prometheus.NewSummaryVec(prometheus.SummaryOpts{Name: "puts"}, labels)
}

// fineNative has bins 4.4% wide, where ours are 1.6% to 3.1%.
var fineNative = prometheus.HistogramOpts{Name: "puts", NativeHistogramBucketFactor: 1.05}

func promContenders(in input) []contender {
	topics, groups := in.topics, in.groups
	switch in.shape {
	case throughHandle:
		sum := prometheus.NewCounter(prometheus.CounterOpts{Name: "puts_sum"})
		count := prometheus.NewCounter(prometheus.CounterOpts{Name: "puts_count"})
		return []contender{promContender(func(picks []int32) {
			for range picks {
				sum.Add(recordedValue)
				count.Inc()
			}
		}, sum, count)}
	case countAlone:
		count := prometheus.NewCounter(prometheus.CounterOpts{Name: "puts_count"})
		return []contender{promContender(func(picks []int32) {
			for range picks {
				count.Inc()
			}
		}, count)}
	case gauge:
		level := prometheus.NewGauge(prometheus.GaugeOpts{Name: "puts_sum"})
		return []contender{promContender(func(picks []int32) {
			for _, v := range picks {
				level.Set(float64(v))
			}
		}, level)}
	case gaugeAdd:
		level := prometheus.NewGauge(prometheus.GaugeOpts{Name: "puts_sum"})
		return []contender{promContender(func(picks []int32) {
			for i := range picks {
				level.Add(float64(inFlight(i)))
			}
		}, level)}
	case distributionByName:
		rt := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: "puts", Buckets: latencyEdges()}, []string{"t"})
		return []contender{promContender(func(picks []int32) {
			for _, v := range picks {
				rt.WithLabelValues(topics[0]).Observe(float64(v))
			}
		}, rt)}
	case byName:
		puts := promSummary("t")
		return []contender{promContender(func(picks []int32) {
			for _, i := range picks {
				puts.WithLabelValues(topics[i]).Observe(recordedValue)
			}
		}, puts)}
	case byTwoLabels:
		puts := promSummary("t", "g")
		return []contender{promContender(func(picks []int32) {
			for _, i := range picks {
				puts.WithLabelValues(topics[i], groups[i]).Observe(recordedValue)
			}
		}, puts)}
	}
	var all []contender
	ways := []prometheus.HistogramOpts{{Name: "puts", Buckets: latencyEdges()}, {Name: "puts", NativeHistogramBucketFactor: 1.1}}
	if in.shape == nativeHistogram {
		ways = []prometheus.HistogramOpts{fineNative}
	}
	for _, opts := range ways {
		h := prometheus.NewHistogram(opts)
		all = append(all, promContender(func(picks []int32) {
			for _, v := range picks {
				h.Observe(float64(v))
			}
		}, h))
	}
	return all
}

func promPrinter(topics []string) printer {
	registry, puts := prometheus.NewRegistry(), promSummary("t")
	registry.MustRegister(puts)
	for _, topic := range topics {
		puts.WithLabelValues(topic).Observe(recordedValue)
	}
	return printerOf(prom, func(w io.Writer) { writeRegistry(w, registry) })
}
