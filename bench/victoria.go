package main

import (
	"io"

	"github.com/VictoriaMetrics/metrics"
)

func victoriaTotals(set *metrics.Set) func() totals {
	return func() totals {
		text := new(textTotals)
		set.WritePrometheus(text)
		return text.totals
	}
}

// victoriaContenders are two counters, and a histogram, which needs one lookup.
func victoriaContenders(in input) []contender {
	topics, groups := in.topics, in.groups
	first, second := metrics.NewSet(), metrics.NewSet()
	counters := contender{library: victoria, finish: victoriaTotals(first)}
	histogram := contender{library: victoria, finish: victoriaTotals(second)}
	oneEdge := []float64{recordedValue}
	switch in.shape {
	case throughHandle:
		sum, count := first.NewCounter("puts_sum"), first.NewCounter("puts_count")
		counters.record = func(picks []int32) {
			for range picks {
				sum.Add(recordedValue)
				count.Inc()
			}
		}
		return []contender{counters}
	case countAlone:
		count := first.NewCounter("puts_count")
		counters.record = func(picks []int32) {
			for range picks {
				count.Inc()
			}
		}
		return []contender{counters}
	case gauge:
		level := first.NewGauge("puts_sum", nil)
		counters.record = func(picks []int32) {
			for _, v := range picks {
				level.Set(float64(v))
			}
		}
		return []contender{counters}
	case gaugeAdd:
		level := first.NewGauge("puts_sum", nil)
		counters.record = func(picks []int32) {
			for i := range picks {
				level.Add(float64(inFlight(i)))
			}
		}
		return []contender{counters}
	case distributionByName:
		name, edges := `puts{t="`+topics[0]+`"}`, latencyEdges()
		counters.record = func(picks []int32) {
			for _, v := range picks {
				first.GetOrCreateHistogram(name).Update(float64(v))
			}
		}
		histogram.record = func(picks []int32) {
			for _, v := range picks {
				second.GetOrCreatePrometheusHistogramExt(name, edges).Update(float64(v))
			}
		}
	case byName:
		names, single := suffixed(topics, `puts_%s{t="%s"}`), make([]string, len(topics))
		for i, topic := range topics {
			single[i] = `puts{t="` + topic + `"}`
		}
		counters.record = func(picks []int32) {
			for _, i := range picks {
				first.GetOrCreateCounter(names[i][0]).Add(recordedValue)
				first.GetOrCreateCounter(names[i][1]).Inc()
			}
		}
		histogram.record = func(picks []int32) {
			for _, i := range picks {
				second.GetOrCreatePrometheusHistogramExt(single[i], oneEdge).Update(recordedValue)
			}
		}
	case byTwoLabels:
		counters.record = func(picks []int32) {
			for _, i := range picks {
				first.GetOrCreateCounter(`puts_sum{t="` + topics[i] + `",g="` + groups[i] + `"}`).Add(recordedValue)
				first.GetOrCreateCounter(`puts_count{t="` + topics[i] + `",g="` + groups[i] + `"}`).Inc()
			}
		}
		histogram.record = func(picks []int32) {
			for _, i := range picks {
				second.GetOrCreatePrometheusHistogramExt(`puts{t="`+topics[i]+`",g="`+groups[i]+`"}`, oneEdge).Update(recordedValue)
			}
		}
	case distribution:
		logScale, fixed := first.NewHistogram("puts"), second.NewPrometheusHistogramExt("puts", latencyEdges())
		counters.record = func(picks []int32) {
			for _, v := range picks {
				logScale.Update(float64(v))
			}
		}
		histogram.record = func(picks []int32) {
			for _, v := range picks {
				fixed.Update(float64(v))
			}
		}
	}
	return []contender{counters, histogram}
}

func victoriaPrinter(topics []string) printer {
	set := metrics.NewSet()
	for _, name := range suffixed(topics, `puts_%s{t="%s"}`) {
		set.NewCounter(name[0]).Add(recordedValue)
		set.NewCounter(name[1]).Inc()
	}
	return printerOf(victoria, func(w io.Writer) { set.WritePrometheus(w) })
}
