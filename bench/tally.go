package main

import (
	"bufio"
	"io"
	"strings"
	"time"

	"github.com/cactus/go-statsd-client/v5/statsd"
	"github.com/uber-go/tally/v4"
	tallystatsd "github.com/uber-go/tally/v4/statsd"
)

// tallyReporter passes counters, gauges and histogram samples to one function.
type tallyReporter struct {
	tally.StatsReporter
	report func(name string, n int64)
}

func (r tallyReporter) ReportCounter(name string, _ map[string]string, n int64) { r.report(name, n) }

func (r tallyReporter) ReportGauge(name string, _ map[string]string, v float64) {
	r.report(name, int64(v))
}

func (r tallyReporter) ReportHistogramValueSamples(name string, _ map[string]string, _ tally.Buckets, _, _ float64, n int64) {
	r.report(name, n)
}

func newScope(reporter tally.StatsReporter) (tally.Scope, io.Closer) {
	return tally.NewRootScope(tally.ScopeOptions{Reporter: reporter, OmitCardinalityMetrics: true}, 0)
}

func tallyContenders(in input) []contender {
	var reported totals
	scope, closer := newScope(tallyReporter{tally.NullStatsReporter, reported.addNamed})
	c := contender{library: uberTally, finish: func() totals { must(closer.Close()); return reported }}
	topics, groups := in.topics, in.groups
	switch in.shape {
	case throughHandle:
		sum, count := scope.Counter("sum"), scope.Counter("count")
		c.record = func(picks []int32) {
			for range picks {
				sum.Inc(recordedValue)
				count.Inc(1)
			}
		}
	case countAlone:
		count := scope.Counter("count")
		c.record = func(picks []int32) {
			for range picks {
				count.Inc(1)
			}
		}
	case gauge:
		level := scope.Gauge("sum")
		c.record = func(picks []int32) {
			for _, v := range picks {
				level.Update(float64(v))
			}
		}
	case distributionByName:
		names, edges := suffixed(topics, "%s.%s")[0], tally.Buckets(tally.ValueBuckets(latencyEdges()))
		c.record = func(picks []int32) {
			for _, v := range picks {
				scope.Histogram(names[1], edges).RecordValue(float64(v))
				scope.Counter(names[0]).Inc(int64(v))
			}
		}
	case byName:
		names := suffixed(topics, "%s.%s")
		c.record = func(picks []int32) {
			for _, i := range picks {
				scope.Counter(names[i][0]).Inc(recordedValue)
				scope.Counter(names[i][1]).Inc(1)
			}
		}
	case byTwoLabels:
		// Joined names are several times faster than Tagged.
		c.record = func(picks []int32) {
			for _, i := range picks {
				scope.Counter("sum." + topics[i] + "." + groups[i]).Inc(recordedValue)
				scope.Counter("count." + topics[i] + "." + groups[i]).Inc(1)
			}
		}
	case distribution:
		sum, h := scope.Counter("sum"), scope.Histogram("count", tally.ValueBuckets(latencyEdges()))
		c.record = func(picks []int32) {
			for _, v := range picks {
				h.RecordValue(float64(v))
				sum.Inc(int64(v))
			}
		}
	}
	return []contender{c}
}

// addNamed adds a figure of a library whose names begin with "sum" or "count".
func (t *totals) addNamed(name string, n int64) {
	if strings.HasPrefix(name, "sum") {
		t.sum += n
	} else {
		t.times += n
	}
}

// lineSender is a statsd socket that writes lines instead.
type lineSender struct{ *bufio.Writer }

func (s lineSender) Send(p []byte) (int, error) {
	n, _ := s.Write(p) // the error is sticky, and WriteByte returns it
	return n, s.WriteByte('\n')
}

func (s lineSender) Close() error { return s.Flush() }

// flushWatcher notes when a report is complete, since Close goes on to clear the scope.
type flushWatcher struct {
	tally.StatsReporter
	at *time.Time
}

func (f flushWatcher) Flush() { *f.at = time.Now() }

// tallyPrinter needs a new scope each time: only Close makes one report on demand.
func tallyPrinter(topics []string, reporter func(*bufio.Writer) tally.StatsReporter) printer {
	names := suffixed(topics, "%s.%s")
	return printer{uberTally, func(w io.Writer) time.Duration {
		var done time.Time
		buffered := bufio.NewWriterSize(w, 64<<10)
		scope, closer := newScope(flushWatcher{reporter(buffered), &done})
		for _, name := range names {
			scope.Counter(name[0]).Inc(recordedValue)
			scope.Counter(name[1]).Inc(1)
		}
		heap()
		start := time.Now()
		must(closer.Close())
		must(buffered.Flush())
		return done.Sub(start)
	}}
}

func statsdReporter(w *bufio.Writer) tally.StatsReporter {
	client, err := statsd.NewClientWithSender(lineSender{w}, "", 0)
	must(err)
	return tallystatsd.NewReporter(client, tallystatsd.Options{})
}

func bareReporter(w *bufio.Writer) tally.StatsReporter {
	return tallyReporter{tally.NullStatsReporter, func(name string, n int64) { writeBare(w, name, n) }}
}
