package statsprom_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/statsset"
	"github.com/statroll/statroll/storestats"
)

const protobuf = "application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited"

// clientGolang serves the collectors with none of Handler's code.
func clientGolang(collectors ...prometheus.Collector) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors...)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, Registry: registry})
}

// ask returns a reply's headers, and its body without compression.
func ask(t *testing.T, h http.Handler, target, accept, encoding string) (http.Header, string) {
	t.Helper()
	request, reply := httptest.NewRequest(http.MethodGet, target, nil), httptest.NewRecorder()
	request.Header.Set("Accept", accept)
	request.Header.Set("Accept-Encoding", encoding)
	h.ServeHTTP(reply, request)
	require.Equal(t, http.StatusOK, reply.Code)
	if reply.Header().Get("Content-Encoding") != "gzip" {
		return reply.Header(), reply.Body.String()
	}
	unzipped, err := gzip.NewReader(reply.Body)
	require.NoError(t, err)
	body, err := io.ReadAll(unzipped)
	require.NoError(t, err)
	return reply.Header(), string(body)
}

func pickOne[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// oddText is short, so that values often share a beginning, and has what any of the
// formats on the way escapes or sorts on.
func oddText(random *rand.Rand) (text string) {
	for range random.IntN(4) {
		text += pickOne(random, "a", "a", "b", "A", "0", "!", "@", " ", `"`, `\`, "\n", "\x00", "\xff", "é", "]", "(other)", `\x41`, ",", "=")
	}
	return text
}

func oddNumber(random *rand.Rand) float64 {
	return pickOne(random, 1.0, 1, -1) * pickOne(random, 0, 1, 0.5, 999_999, 1e6, 1e6+1, 1<<31, 1<<53, 1e21, 1e-5, 5e-324, math.MaxFloat64,
		float64(random.IntN(2_000_000)), random.Float64(), math.Exp(40*random.NormFloat64()))
}

// recordOddStats declares sets of every kind, and writes to them.
func recordOddStats(random *rand.Rand, m *manager.Manager) {
	for range 12 {
		name := pickOne(random, "a", "A", "go", "put", "promhttp", "z", `q"\`) + pickOne(random, "", "_total", ".b", "_all", "_sum", "0")
		if _, taken := m.Lookup(name); taken {
			continue
		}
		opts := statsset.Options{
			Labels: []string{"topic", "le", "Group"}[:random.IntN(4)], Help: oddText(random),
			Unit: pickOne(random, "", "ms", "ns", "bytes", `"odd\`), MaxKeys: pickOne(random, 0, 5),
		}
		if random.IntN(4) == 0 {
			opts.Labels, opts.OpenLabels = nil, true
		}
		kind := pickOne(random, kinds...)
		if kind == statsset.KindCounter {
			opts.Decimals = pickOne(random, 0, 2)
		}
		if kind == statsset.KindDistribution {
			opts.Buckets = pickOne(random, nil, []float64{-1, 0, 0.3, 10, math.Nextafter(10, 11), 1e6})
		}
		for range pickOne(random, 1, 10, 100) {
			key := make([]string, len(opts.Labels))
			for i := range key {
				key[i] = oddText(random)
			}
			if opts.OpenLabels {
				key = []string{oddKey(random)}
			}
			switch v := oddNumber(random); kind {
			case statsset.KindCounter:
				m.Counter(name, opts).AddFloat(math.Mod(v, 1<<48), key...)
			case statsset.KindDistribution:
				m.Distribution(name, opts).Observe(v, key...)
			case statsset.KindGauge:
				m.Gauge(name, opts).SetFloat(v, key...)
			}
		}
	}
}

// withSeriesSorted sorts the series within each family. A histogram's lines stay together, in their order.
func withSeriesSorted(text string) string {
	var sorted, family []string
	series, histogram := "", false
	for line := range strings.Lines(text + "#") {
		if line[0] == '#' {
			slices.Sort(family)
			sorted, family, histogram = append(append(sorted, family...), series, line), nil, strings.HasSuffix(line, " histogram\n")
		} else if series += line; !histogram || strings.HasSuffix(familyOf(strings.Fields(line)[0]), "_count") {
			family, series = append(family, series), ""
		}
	}
	return strings.Join(sorted, "")
}

func TestHandlerWritesSeriesInTheOrderOfTheirKeys(t *testing.T) {
	m := newManager(t)
	gets := m.Counter("GETS", statsset.Options{Labels: []string{"topic", "group"}})
	gets.Inc("b", "x")
	gets.Inc("a", "y")
	_, text := ask(t, statsprom.Handler(statsprom.NewCollector(m, statsprom.Options{})), "/", "", "")
	assert.Contains(t, text, `gets_total{group="y",topic="a"} 1`+"\n"+`gets_total{group="x",topic="b"} 1`)
}

func TestHandlerWritesWhatClientGolangWould(t *testing.T) {
	statstest.OneWriter(t)
	requests := []struct{ target, accept, encoding string }{
		{"/", "", ""},
		{"/", "application/openmetrics-text;version=1.0.0,text/plain;version=0.0.4;q=0.5,*/*;q=0.1", "gzip"},
		{"/", "text/plain;escaping=dots", "gzip;q=0"},
		{"/", "text/plain;escaping=allow-utf-8", "br"},
		{"/", protobuf, "gzip"},
		{"/?name[]=statroll_ticks_total&name[]=m.dotted", "", ""},
	}
	for seed := range uint64(statstest.Size(24, 5)) {
		runningBroker(t, everyHostValue(), func(t *testing.T, b *broker) {
			random := rand.New(rand.NewPCG(seed, 0))
			recordOddStats(random, b.m)
			for range 30 {
				for _, group := range []string{"b", "a", "a!"} { // many topics to a group
					b.Broker.Ack(storestats.TopicGroup{Topic: oddText(random), Group: group}, 1)
				}
				b.Put(storestats.Put{Topic: oddText(random), Messages: 1, Bytes: random.IntN(1e9)})
				b.Get(storestats.Get{Topic: oddText(random), Group: oddText(random), Messages: 1})
			}
			pass(time.Duration(random.IntN(30)) * time.Second)

			hosts := prometheus.NewSummary(prometheus.SummaryOpts{Name: "m.dotted", Help: "The host's own."})
			if prometheus.NewRegistry().Register(hosts) != nil { // an old client_golang takes no dots
				hosts = prometheus.NewSummary(prometheus.SummaryOpts{Name: "m_plain", Help: "The host's own."})
			}
			collectors := []prometheus.Collector{b.collector, b.collector.V5(), hosts, statsprom.NewCollector(b.m, statsprom.Options{
				Namespace:  pickOne(random, "", "app"),
				TotalsOnly: pickOne(random, nil, regexp.MustCompile("^[az]")), Omit: pickOne(random, nil, regexp.MustCompile("put")),
			})}
			ours, theirs := statsprom.Handler(collectors...), clientGolang(collectors...)
			for _, r := range []int{0, 1 + int(seed)%(len(requests)-1)} {
				r := requests[r]
				wantHeader, want := ask(t, theirs, r.target, r.accept, r.encoding)
				gotHeader, got := ask(t, ours, r.target, r.accept, r.encoding)
				require.Equal(t, wantHeader, gotHeader)
				if r.accept != protobuf {
					want, got = withSeriesSorted(want), withSeriesSorted(got)
				}
				require.Equal(t, strings.Split(want, "\n"), strings.Split(got, "\n"), "seed %d, %+v", seed, r)
			}
		})
	}
}

func TestHandlerWritesOneOfTwoFamiliesThatClash(t *testing.T) {
	m := newManager(t)
	m.Distribution("RT", statsset.Options{}).Observe(1)
	m.Gauge("LEVEL", statsset.Options{}).Set(1)
	c := statsprom.NewCollector(m, statsprom.Options{})
	for _, other := range []prometheus.Collector{
		prometheus.NewGauge(prometheus.GaugeOpts{Name: "rt_count"}),
		prometheus.NewGauge(prometheus.GaugeOpts{Name: "level"}),
		statsprom.NewCollector(m, statsprom.Options{}),
	} {
		h := statsprom.Handler(c, other)
		for faults := range 2 {
			_, text := ask(t, h, "/", "", "")
			got := parse(t, text) // fails on a series that is there twice
			got.has(t, samples{`promhttp_metric_handler_errors_total{cause="gathering"}`: float64(faults)})
			assert.Contains(t, got, "rt_count")
			assert.Contains(t, got, "level")
		}
	}
}

type silenced struct{ *statsprom.Collector }

func (silenced) Collect(chan<- prometheus.Metric) {}

func TestHandlerHeedsACollectorThatEmbedsOurs(t *testing.T) {
	_, text := ask(t, statsprom.Handler(silenced{statsprom.NewCollector(newManager(t), statsprom.Options{})}), "/", "", "")
	assert.NotContains(t, text, "statroll_")
}

// scrapeAllocation returns the bytes that a text scrape allocates.
func scrapeAllocation(h http.Handler) uint64 {
	reply := httptest.NewRecorder()
	reply.Body = nil
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	h.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/", nil))
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestAScrapeAllocatesLittleMoreThanItsReport(t *testing.T) {
	statstest.OneWriter(t)
	// The limits are per key. Under -race a scrape with patterns allocates up to 700 KB
	// whatever the keys, so they must be many enough for that not to matter.
	const keys = 100_000
	m := newManager(t)
	m.Start()
	puts := m.Counter("PUTS", statsset.Options{Labels: byTopic})
	for i := range keys {
		puts.Inc(fmt.Sprintf("orders_region_%08d", i))
	}
	require.NoError(t, m.Close(t.Context()))
	for limit, opts := range map[uint64]statsprom.Options{
		150 * keys: {}, 20 * keys: {TotalsOnly: regexp.MustCompile("PUTS")}, 20*keys + 1: {Omit: regexp.MustCompile("")},
	} {
		assert.Less(t, scrapeAllocation(statsprom.Handler(statsprom.NewCollector(m, opts))), limit, "%+v", opts)
	}
}

func TestOmitAndTotalsOnly(t *testing.T) {
	m := newManager(t)
	opts := statsset.Options{Labels: byTopic}
	for i := range 3 {
		topic := strconv.Itoa(i)
		m.Counter("SECRET", opts).Inc(topic)
		m.Counter("KEPT", opts).Inc(topic)
		m.Counter("BIG_PUTS", opts).Add(5, topic)
		m.Distribution("BIG_RT", statsset.Options{Labels: byTopic, Buckets: []float64{1}}).Observe(float64(i), topic)
		m.Gauge("BIG_LAG", statsset.Options{Labels: byTopic, Unit: "ms"}).Set(int64(500-i), topic)
		m.Gauge("BIG_DEPTH", opts).Set(4, topic)
	}
	m.Gauge("BIG_ONE", statsset.Options{}).Set(7)
	m.Counter("BIG_SECRET", opts).Inc("both match")
	got := scrape(t, statsprom.NewCollector(m, statsprom.Options{
		Omit: regexp.MustCompile("SECRET|^STATROLL_"), TotalsOnly: regexp.MustCompile("^BIG_"),
	}))
	want := samples{
		"big_puts_all_total": 15, "big_puts_all_times_total": 3, "big_lag_seconds_all": 0.5, "big_depth_all": 12, "big_one": 7, "big_one_age_seconds": 0,
		`big_rt_all_bucket{le="1"}`: 2, `big_rt_all_bucket{le="+Inf"}`: 3, "big_rt_all_sum": 3, "big_rt_all_count": 3,
		"kept_all_total": 3, "kept_all_times_total": 3,
	}
	for i := range 3 {
		want[fmt.Sprintf(`kept_total{topic="%d"}`, i)], want[fmt.Sprintf(`kept_times_total{topic="%d"}`, i)] = 1, 1
	}
	assert.Equal(t, want, got)
}

func TestLeavingOutRenamesNothingAndATotalCanCollide(t *testing.T) {
	m := newManager(t)
	record(m, statsset.KindGauge, "a.b", statsset.Options{}, 1)
	record(m, statsset.KindGauge, "a-b", statsset.Options{}, 2)
	record(m, statsset.KindGauge, "lag", statsset.Options{Labels: byTopic}, 3)
	record(m, statsset.KindGauge, "lag_all", statsset.Options{}, 4)
	got := scrape(t, statsprom.NewCollector(m, statsprom.Options{Omit: regexp.MustCompile("a-b")}))
	got.has(t, samples{"ab_2e7336": 1, `lag{topic="k"}`: 3, "lag_all": 4})
	assert.Len(t, got.family("statroll_name_collisions"), 1)

	got = scrape(t, statsprom.NewCollector(m, statsprom.Options{TotalsOnly: regexp.MustCompile("lag")}))
	assert.Len(t, got.family("statroll_name_collisions"), 4)
}
