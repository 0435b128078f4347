package statsprom

import (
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
)

// Handler serves the collectors from a registry of their own, for a host that
// has none. It takes GET and HEAD, and has no authentication: mount it behind
// the host's. A series that the registry refuses is left out and counted in
// promhttp_metric_handler_errors_total, and the rest is served.
//
// The text of this package's collectors is written straight from their reports,
// and is what promhttp would write. Other formats and collectors go through
// client_golang.
//
// Scrapes take turns to collect, and one whose client has given up does not
// collect, so a slow host is not buried under retries. Four replies are under way
// at most. One is broken off after a minute, or once its reader has stalled for a
// second while another scrape waits. That counts as an error of encoding.
//
// It panics if a collector cannot be registered, as a second RocketMQCollector
// cannot.
func Handler(collectors ...prometheus.Collector) http.Handler {
	h := &handler{
		all: prometheus.NewRegistry(), others: prometheus.NewRegistry(),
		turn: make(chan struct{}, 1), places: newPlaces(),
	}
	errors := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "promhttp_metric_handler_errors_total",
		Help: "Total number of internal errors encountered by the promhttp metric handler.",
	}, []string{"cause"})
	h.gatherErrors, h.encodeErrors = errors.WithLabelValues("gathering"), errors.WithLabelValues("encoding")
	for _, c := range append(slices.Clip(collectors), errors) {
		h.all.MustRegister(c)
		// A host's type that embeds one of ours is a source too, but may collect otherwise.
		switch c.(type) {
		case *Collector, *RocketMQCollector, *RocketMQ5Collector:
			h.sources = append(h.sources, c.(source))
		default:
			h.others.MustRegister(c)
		}
	}
	return h
}

type handler struct {
	sources     []source
	others, all *prometheus.Registry // without the sources, and with them

	gatherErrors, encodeErrors prometheus.Counter

	turn   chan struct{} // held while collecting
	places places
}

// body writes a reply that has been collected.
type body func(io.Writer) error

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "metrics can only be read, with GET or HEAD", http.StatusMethodNotAllowed)
		return
	}
	place := h.places.take(r.Context())
	if place != nil {
		defer place.leave()
	}
	if place == nil || !h.takeTurn(r) {
		h.gatherErrors.Inc()
		http.Error(w, "the request ended while it waited for other scrapes", http.StatusInternalServerError)
		return
	}
	if err := place.send(w, h.collectInTurn(w.Header(), r)); err != nil {
		h.encodeErrors.Inc()
		if place.brokenOff {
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
	if format.FormatType() == expfmt.TypeTextPlain && (encoding == "" || encoding == "gzip") && !r.URL.Query().Has("name[]") {
		if text := h.collectText(format); text != nil {
			if encoding == "gzip" {
				return gzipped(text)
			}
			return text
		}
	}

	// Encoded series are a fraction of the size of gathered ones, so a reader gets to
	// hold only those.
	gathered, err := h.all.Gather()
	if err != nil {
		h.gatherErrors.Inc()
	}
	reply := render(r, gathered)
	return func(w io.Writer) error {
		_, err := reply.WriteTo(w)
		return err
	}
}

// collectText returns nil if names clash, which a registry must then settle.
func (h *handler) collectText(format expfmt.Format) body {
	var ours []family
	for _, s := range h.sources {
		ours = append(ours, s.families(false)...)
	}
	others, err := h.others.Gather()
	if namesClash(ours, others) {
		return nil
	}
	if err != nil {
		h.gatherErrors.Inc()
	}
	slices.SortFunc(ours, func(a, b family) int { return strings.Compare(a.name, b.name) })
	return func(w io.Writer) error {
		text := newTextWriter(w)
		encoder := expfmt.NewEncoder(text, format)
		for text.err == nil && len(ours)+len(others) > 0 {
			if len(others) == 0 || len(ours) > 0 && ours[0].name < others[0].GetName() {
				text.family(&ours[0])
				ours = ours[1:]
				continue
			}
			if err := encoder.Encode(others[0]); err != nil && text.err == nil {
				h.encodeErrors.Inc()
			}
			others = others[1:]
		}
		text.flush()
		return text.err
	}
}

// namesClash reports whether two families would have lines of one name.
func namesClash(ours []family, others []*dto.MetricFamily) (clash bool) {
	taken := map[string]bool{}
	take := func(name string, kind dto.MetricType) {
		suffixes := []string{""}
		if kind == histogram || kind == dto.MetricType_SUMMARY {
			suffixes = histogramSuffixes
		}
		for _, suffix := range suffixes {
			clash = clash || taken[name+suffix]
			taken[name+suffix] = true
		}
	}
	for i := range ours {
		take(ours[i].name, ours[i].kind)
	}
	for _, f := range others {
		take(f.GetName(), f.GetType())
	}
	return clash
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
