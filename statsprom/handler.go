package statsprom

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/statroll/statroll/manager"
)

// Handler serves the collectors. A host that has a registry gives that as one of them.
// It takes GET and HEAD, and has no authentication: mount it behind the host's.
//
// A family of this package whose name another collector has is left out, and so is a
// series that a registry refuses. Both count in promhttp_metric_handler_errors_total,
// and the rest is served.
//
// The text of this package's collectors is written straight from their reports,
// with the lines that promhttp would write, and a stat's series in the order of its
// keys. Other formats and collectors go through client_golang.
//
// Scrapes take turns to collect, and one whose client has given up does not
// collect, so a slow host is not buried under retries. Four replies are under way
// at most. One is broken off after a minute, or once its reader has stalled for a
// second while another scrape waits. That counts as an error of encoding.
//
// It panics if a collector cannot be registered, as a second RocketMQCollector
// cannot.
func Handler(collectors ...prometheus.Collector) http.Handler {
	h := &handler{others: prometheus.NewRegistry(), turn: make(chan struct{}, 1), slots: newSlots()}
	errors := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "promhttp_metric_handler_errors_total",
		Help: "Total number of internal errors encountered by the promhttp metric handler.",
	}, []string{"cause"})
	h.gatherErrors, h.encodeErrors = errors.WithLabelValues("gathering"), errors.WithLabelValues("encoding")
	exporters := prometheus.NewRegistry()
	for _, c := range collectors {
		switch c := c.(type) {
		case *Collector:
			h.sources = append(h.sources, source{c.m, func() families { return c.scrape(nil) }})
		case *RocketMQCollector:
			exporters.MustRegister(c)
			h.sources = append(h.sources, source{c.m, c.families})
		case *RocketMQ5Collector:
			exporters.MustRegister(c)
			h.sources = append(h.sources, source{c.exporter.m, c.families})
		default:
			h.others.MustRegister(c)
		}
	}
	_ = h.others.Register(errors) // it fails only if the host's registry has this family from promhttp
	return h
}

type handler struct {
	sources []source
	others  *prometheus.Registry

	gatherErrors, encodeErrors prometheus.Counter

	turn  chan struct{} // held while collecting
	slots slots
}

// source is a collector of this package, whose families need no registry.
type source struct {
	m        *manager.Manager
	families func() families // those that have series, as of this instant, in no order
}

// body writes a reply that has been collected.
type body func(io.Writer) error

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "metrics can only be read, with GET or HEAD", http.StatusMethodNotAllowed)
		return
	}
	slot := h.slots.take(r.Context())
	if slot != nil {
		defer slot.leave()
	}
	if slot == nil || !h.takeTurn(r) {
		h.gatherErrors.Inc()
		http.Error(w, "the request ended while it waited for other scrapes", http.StatusInternalServerError)
		return
	}
	if err := slot.send(w, h.collectInTurn(w.Header(), r)); err != nil {
		h.encodeErrors.Inc()
		if slot.brokenOff {
			panic(http.ErrAbortHandler) // or the reader could take a part for the whole
		}
	}
}

func (h *handler) takeTurn(r *http.Request) bool {
	select {
	case h.turn <- struct{}{}:
		return true
	case <-r.Context().Done():
		return false
	}
}

// collectInTurn sets a reply's headers and returns its body. It ends the turn, so
// a slow reader does not hold that.
func (h *handler) collectInTurn(header http.Header, r *http.Request) body {
	defer func() { <-h.turn }()

	// With nothing to serve, promhttp only chooses the format and the compression.
	chosen := render(r, nil).header
	maps.Copy(header, chosen)
	format, encoding := expfmt.Format(chosen.Get("Content-Type")), chosen.Get("Content-Encoding")
	ours, gathered := h.collect()
	if strings.HasPrefix(string(format), "text/plain") && (encoding == "" || encoding == "gzip") && !r.URL.Query().Has("name[]") {
		if encoding == "gzip" {
			return gzipped(h.text(format, ours, gathered))
		}
		return h.text(format, ours, gathered)
	}

	registry := prometheus.NewRegistry()
	registry.MustRegister(ours)
	gathered = append(gathered, h.gather(registry)...)
	slices.SortFunc(gathered, func(a, b *dto.MetricFamily) int { return strings.Compare(a.GetName(), b.GetName()) })
	// Encoded series are a fraction of the size of gathered ones, so a reader gets to
	// hold only those.
	reply := render(r, gathered)
	return func(w io.Writer) error {
		_, err := reply.WriteTo(w)
		return err
	}
}

func (h *handler) gather(registry *prometheus.Registry) []*dto.MetricFamily {
	gathered, err := registry.Gather()
	if err != nil {
		h.gatherErrors.Inc()
	}
	return gathered
}

// collect returns the sources' families and the others', with no line's name in two of them.
func (h *handler) collect() (ours families, others []*dto.MetricFamily) {
	others = h.gather(h.others)
	taken, clash := map[string]bool{}, false
	for _, f := range others {
		for _, name := range lineNames(f.GetName(), f.GetType()) {
			taken[name] = true
		}
	}
	for _, s := range h.sources {
		own := slices.DeleteFunc(s.families(), func(f family) bool {
			if !slices.ContainsFunc(lineNames(f.name, f.kind), func(name string) bool { return taken[name] }) {
				return false
			}
			clash = true
			s.m.WarnOnce(clashWarning, "family", f.name)
			return true
		})
		for _, f := range own {
			for _, name := range lineNames(f.name, f.kind) {
				taken[name] = true
			}
		}
		ours = append(ours, own...)
	}
	if clash {
		h.gatherErrors.Inc()
	}
	return ours, others
}

const clashWarning = "statsprom: a family is left out, since another collector has its name; set Options.Namespace to export both"

// lineNames returns the names that a family takes in the text format.
func lineNames(name string, kind dto.MetricType) []string {
	if kind != histogram && kind != dto.MetricType_SUMMARY {
		return []string{name}
	}
	return []string{name, name + "_bucket", name + "_sum", name + "_count"}
}

func (h *handler) text(format expfmt.Format, ours families, others []*dto.MetricFamily) body {
	slices.SortStableFunc(ours, func(a, b family) int { return strings.Compare(a.name, b.name) })
	return func(w io.Writer) error {
		text := bufio.NewWriterSize(w, chunkSize)
		encoder := expfmt.NewEncoder(text, format)
		for last := ""; len(ours)+len(others) > 0; {
			if len(others) == 0 || len(ours) > 0 && ours[0].name < others[0].GetName() {
				if err := ours[0].writeText(text, ours[0].name != last); err != nil {
					return err
				}
				last, ours = ours[0].name, ours[1:]
				continue
			}
			// The buffer keeps an error of writing, so any other is the family's own.
			if encoder.Encode(others[0]) != nil {
				if err := text.Flush(); err != nil {
					return err
				}
				h.encodeErrors.Inc()
			}
			others = others[1:]
		}
		return text.Flush()
	}
}

func gzipped(text body) body {
	return func(w io.Writer) error {
		zipper, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
		if err := text(zipper); err != nil {
			return err
		}
		return zipper.Close()
	}
}

// rendering is a reply that is kept in memory.
type rendering struct {
	bytes.Buffer
	header http.Header
}

func (r *rendering) Header() http.Header { return r.header }

func (r *rendering) WriteHeader(int) {} // promhttp has no error to report

// render returns promhttp's reply to a request.
func render(r *http.Request, gathered []*dto.MetricFamily) *rendering {
	reply := &rendering{header: http.Header{}}
	gatherer := prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) { return gathered, nil })
	promhttp.HandlerFor(gatherer, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}).ServeHTTP(reply, r)
	return reply
}
