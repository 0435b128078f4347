package main

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/statsset"
)

// scrapeReply sends a reply's body to a writer.
type scrapeReply struct{ io.Writer }

func (scrapeReply) Header() http.Header { return http.Header{} }

func (scrapeReply) WriteHeader(int) {}

// scrapers returns statroll and VictoriaMetrics with the same two series for each
// topic. With a second label, Prometheus's order is not that of our keys.
func scrapers(topics, labels []string) (write [2]func(io.Writer), stop func()) {
	r, set := newRig(manager.Options{}, nil), metrics.NewSet()
	puts := r.Counter("PUTS", statsset.Options{Labels: labels, MaxKeys: -1})
	for i, topic := range topics {
		key, text := []string{topic}, fmt.Sprintf("{topic=%q}", topic)
		if len(labels) > 1 {
			key = append(key, fmt.Sprint("group_", i%100))
			text = fmt.Sprintf("{group=%q,topic=%q}", key[1], topic)
		}
		puts.Add(recordedValue, key...)
		set.NewCounter("puts_total" + text).Add(recordedValue)
		set.NewCounter("puts_times_total" + text).Inc()
	}
	r.pass(10 * time.Second)
	handler := statsprom.Handler(statsprom.NewCollector(r.Manager, statsprom.Options{}))
	request := httptest.NewRequest(http.MethodGet, "/metrics", nil)
	return [2]func(io.Writer){func(w io.Writer) { handler.ServeHTTP(scrapeReply{w}, request) }, set.WritePrometheus}, r.close
}

// keySeries returns the set of a scrape's lines that are of one topic.
func keySeries(write func(io.Writer)) map[string]bool {
	var text bytes.Buffer
	write(&text)
	lines := map[string]bool{}
	for line := range strings.Lines(text.String()) {
		if strings.Contains(line, `topic="`) {
			lines[line] = true
		}
	}
	return lines
}

func measureScrape(out io.Writer, s settings) error {
	defer useCPUs(1)()
	printHeader(out, "A text scrape of 100,000 counter keys, on one CPU. The floor is a copy of the finished text:",
		"Labels", ours+", ms", victoria+", ms", "Floor, ms", "Ratio (target)", ours+", MB allocated", victoria+", MB allocated")
	for _, labels := range [][]string{{"topic"}, {"topic", "group"}} {
		if err := measureScrapeOf(out, s, labels); err != nil {
			return err
		}
	}
	return nil
}

func measureScrapeOf(out io.Writer, s settings, labels []string) error {
	topics := topicNames(s.keys(100_000))
	writers, stop := scrapers(topics, labels)
	defer stop()
	if our, their := keySeries(writers[0]), keySeries(writers[1]); len(our) != 2*len(topics) || !maps.Equal(our, their) {
		return fmt.Errorf("the scrapes differ, with %d and %d of %d series", len(our), len(their), 2*len(topics))
	}
	var text bytes.Buffer
	writers[0](&text)
	room := make([]byte, text.Len())
	var took, allocated [3][]float64
	for range s.rounds {
		for i, write := range append(writers[:], func(io.Writer) { copy(room, text.Bytes()) }) {
			heap()
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			took[i] = append(took[i], milliseconds(timed(func() { write(io.Discard) })))
			runtime.ReadMemStats(&after)
			allocated[i] = append(allocated[i], float64(after.TotalAlloc-before.TotalAlloc)/1e6)
		}
	}
	printRow(out, strings.Join(labels, ", "), figure(median(took[0])), figure(median(took[1])), figure(median(took[2])),
		ratioCell(median(took[1])/median(took[0]), 3), figure(median(allocated[0])), figure(median(allocated[1])))
	return nil
}
