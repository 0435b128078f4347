package statsprom_test

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sort"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsprom"
)

// rankBucket returns the edges of the bucket in which histogram_quantile interpolates: that of the
// value whose rank is q of all. Past the last edge it answers with that edge.
func rankBucket(sorted, edges []float64, q float64) (lower, upper float64) {
	i := sort.SearchFloat64s(edges, sorted[int(math.Ceil(q*float64(len(sorted))))-1])
	return edges[max(i-1, 0)] * float64(min(i, 1)), edges[min(i, len(edges)-1)]
}

// nativeEdges returns those of a schema, for magnitudes from 2^-20 to 2^20.
func nativeEdges(schema int32) (edges []float64) {
	for power := -20.0; power <= 20; power += math.Exp2(-float64(schema)) {
		edges = append(edges, math.Exp2(power), -math.Exp2(power))
	}
	slices.Sort(edges)
	return edges
}

func TestImportAgreesWithClientGolang(t *testing.T) {
	for seed := range uint64(statstest.Size(20, 4)) {
		random := rand.New(rand.NewPCG(seed, 26))
		layouts := map[string]prometheus.HistogramOpts{
			"usual":  {Buckets: prometheus.DefBuckets},
			"odd":    {Buckets: prometheus.ExponentialBuckets(0.003+random.Float64()/100, 1.1+random.Float64(), 30)},
			"native": {NativeHistogramBucketFactor: 1.1},
			// This one halves its resolution as it goes.
			"merging": {NativeHistogramBucketFactor: 1.1, NativeHistogramMaxBucketNumber: 60},
		}
		registry, histograms := prometheus.NewRegistry(), map[string]*prometheus.HistogramVec{}
		for name, opts := range layouts {
			opts.Name = name
			histograms[name] = prometheus.NewHistogramVec(opts, []string{"route"})
			registry.MustRegister(histograms[name])
		}
		spent := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "spent_seconds_total"}, []string{"route"})
		sizes := prometheus.NewSummaryVec(prometheus.SummaryOpts{Name: "sizes", Objectives: map[float64]float64{0.5: 0.05}}, []string{"route"})
		registry.MustRegister(spent, sizes)

		// Multiples of 1/64 add up exactly, as floats and with six decimals.
		observed := map[string][]float64{}
		traffic := func(routes int) {
			for range random.IntN(200) {
				route, v := "r"+strconv.Itoa(random.IntN(routes)), math.Ceil(64*math.Exp(2*random.NormFloat64()-1))/64
				spent.WithLabelValues(route).Add(v)
				sizes.WithLabelValues(route).Observe(v)
				observed["sizes{route="+route+"}"] = append(observed["sizes{route="+route+"}"], v)
				signed := v * float64(1-2*(random.IntN(5)/4))
				for name, h := range histograms {
					series, v := name+"{route="+route+"}", v
					if layouts[name].Buckets == nil {
						v = signed
					}
					h.WithLabelValues(route).Observe(v)
					observed[series] = append(observed[series], v)
				}
			}
		}
		traffic(2)
		clear(observed)
		r := importFrom(t, registry, statsprom.ImportOptions{})
		for i := range 20 {
			traffic(2 + i/7)
			r.poll()
		}
		traffic(4)
		require.NoError(t, r.Close(context.Background()))

		figures := r.figures()
		families, err := registry.Gather()
		require.NoError(t, err)
		for _, f := range families {
			for _, m := range f.Metric {
				labels := "{route=" + m.Label[0].GetValue() + "}"
				got, values := figures[f.GetName()+labels], observed[f.GetName()+labels]
				where := fmt.Sprint("seed ", seed, " ", f.GetName(), labels)
				if m.Counter != nil {
					values = observed["sizes"+labels]
				} else {
					assert.EqualValues(t, len(values), got.Times(), where)
				}
				var sum float64
				for _, v := range values {
					sum += v
				}
				assert.Equal(t, sum, got.Value(), where)
				if m.Histogram == nil {
					continue
				}
				edges := layouts[f.GetName()].Buckets
				if edges == nil {
					edges = nativeEdges(m.Histogram.GetSchema())
					// A native bucket includes the edge that is farther from zero.
					for i, v := range values {
						values[i] = v * (1 - 1e-12)
					}
				}
				slices.Sort(values)
				for _, q := range []float64{1. / 64, 0.125, 0.5, 0.75, 0.875, 127. / 128, 1} {
					lower, upper := rankBucket(values, edges, q)
					v := got.Quantile(q)
					assert.True(t, lower < v && v <= upper || lower == upper && v == upper, "%s: quantile %v is %v, outside (%v, %v]", where, q, v, lower, upper)
				}
			}
		}
	}
}

// driven is a gatherer whose import the caller drives.
type driven struct {
	families []*dto.MetricFamily
	bridge.Import
}

func (d *driven) Gather() ([]*dto.MetricFamily, error) { return d.families, nil }
func (d *driven) Drive(im bridge.Import)               { d.Import = im }

// tenThousandSeries returns a registry, and a function that changes every series of it:
// 6,000 counters, 3,000 gauges and 1,000 histograms.
func tenThousandSeries() (*prometheus.Registry, func()) {
	registry, random := prometheus.NewRegistry(), rand.New(rand.NewPCG(1, 2))
	var writes []func(float64)
	for family := range 50 {
		name, labels := "family_"+strconv.Itoa(family), []string{"route", "code"}
		counters := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name + "_total"}, labels)
		gauges := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: name}, labels)
		histograms := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name + "_seconds"}, labels)
		registry.MustRegister(counters, gauges, histograms)
		for i := range 200 {
			switch values := []string{"/api/v1/things/" + strconv.Itoa(i/4), strconv.Itoa(200 + 100*(i%4))}; {
			case family < 30:
				writes = append(writes, counters.WithLabelValues(values...).Add)
			case family < 45:
				writes = append(writes, gauges.WithLabelValues(values...).Set)
			default:
				h := histograms.WithLabelValues(values...)
				writes = append(writes, func(float64) {
					for range 10 {
						h.Observe(random.ExpFloat64() / 10)
					}
				})
			}
		}
	}
	return registry, func() {
		for _, write := range writes {
			write(float64(1 + random.IntN(1000)))
		}
	}
}

func drivenRig(b testing.TB) (*statstest.Rig, *driven) {
	r, d := statstest.New(b, statstest.NewClock(time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)), manager.Options{}), new(driven)
	require.NoError(b, statsprom.Import(nil, d, statsprom.ImportOptions{}))
	d.Attach(r.Manager)
	r.Start()
	return r, d
}

// BenchmarkImport times a Gather of 10,000 series that have all changed, and apart from it the import.
func BenchmarkImport(b *testing.B) {
	registry, change := tenThousandSeries()
	r, d := drivenRig(b)
	var gathering, importing time.Duration
	read := func() {
		change()
		begun := time.Now()
		d.families, _ = registry.Gather()
		between := time.Now()
		require.NoError(b, d.Read(r.Now(), bridge.SinceReading))
		gathering, importing = gathering+between.Sub(begun), importing+time.Since(between)
		r.Run(10 * time.Second)
	}
	read()
	read()
	gathering, importing = 0, 0
	for b.Loop() {
		read()
	}
	b.ReportMetric(gathering.Seconds()*1000/float64(b.N), "gather-ms")
	b.ReportMetric(importing.Seconds()*1000/float64(b.N), "import-ms")
	b.ReportMetric(importing.Seconds()/gathering.Seconds(), "import/gather")
}

// BenchmarkImportedDay weighs the heap that 25 hours of those series take. It reads them every
// ten minutes and then every ten seconds, which fills all of a key's slots.
func BenchmarkImportedDay(b *testing.B) {
	registry, change := tenThousandSeries()
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / 1e6
	}
	for b.Loop() {
		before := heap()
		r, d := drivenRig(b)
		for i := range 25*6 + 20 {
			change()
			d.families, _ = registry.Gather()
			require.NoError(b, d.Read(r.Now(), bridge.SinceReading))
			if d.families = nil; i < 25*6 {
				r.RunBy(10*time.Minute, 5*time.Minute)
			} else {
				r.Run(10 * time.Second)
			}
		}
		b.ReportMetric(heap()-before, "MB")
		runtime.KeepAlive(d)
	}
}

func TestImportForgetsSeriesThatHaveGone(t *testing.T) {
	statstest.OneWriter(t)
	r, d := drivenRig(t)
	kept := func(text string, pass time.Duration) int {
		d.families, _ = gathered(text)
		r.Clock.Move(pass, pass)
		require.NoError(t, d.Read(r.Now(), bridge.SinceReading))
		state, err := d.MarshalBinary()
		require.NoError(t, err)
		return bytes.Count(state, []byte("key="))
	}
	kept("counter c,key=a 1", 0)
	assert.Equal(t, 2, kept("counter c,key=b 1", 24*time.Hour))
	assert.Equal(t, 1, kept("counter c,key=b 1", 2*time.Hour))

	// Label values that never repeat.
	r, d = drivenRig(t)
	d.families, _ = gathered(strings.Repeat("counter c,key=a 0;", 1000))
	for i := range 110 {
		for j, m := range d.families[0].Metric {
			*m.Label[0].Value = strconv.Itoa(1000*i + j)
		}
		require.NoError(t, d.Read(r.Now(), bridge.SinceReading))
	}
	assert.InDelta(t, 60_000, kept("", 0), 10_000)
}
