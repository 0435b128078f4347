package e2e

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsconfig"
	"github.com/statroll/statroll/statsotel"
	"github.com/statroll/statroll/statsotel/otlpconfig"
	"github.com/statroll/statroll/statsset"
)

// startOtelReceiver starts the Collector's OTLP receiver, for HTTP alone.
func startOtelReceiver(t *testing.T) (url string, sink *consumertest.MetricsSink) {
	free := otelMust(net.Listen("tcp", "127.0.0.1:0"))
	address := free.Addr().String()
	require.NoError(t, free.Close())
	factory, sink := otlpreceiver.NewFactory(), new(consumertest.MetricsSink)
	config := factory.CreateDefaultConfig()
	require.NoError(t, confmap.NewFromStringMap(map[string]any{"protocols::http::endpoint": address}).Unmarshal(config))
	require.False(t, config.(*otlpreceiver.Config).Protocols.GRPC.HasValue())
	receiver := otelMust(factory.CreateMetrics(t.Context(), receivertest.NewNopSettings(factory.Type()), config, sink))
	require.NoError(t, receiver.Start(t.Context(), componenttest.NewNopHost()))
	t.Cleanup(func() { assert.NoError(t, receiver.Shutdown(context.Background())) })
	return "http://" + address, sink
}

// otelFigures is a counter's sum, or a distribution's count, sum and largest value.
type otelFigures struct{ count, sum, max float64 }

func (f otelFigures) plus(g otelFigures) otelFigures {
	return otelFigures{f.count + g.count, f.sum + g.sum, max(f.max, g.max)}
}

// otelLogged adds up the minute lines, by stat and key.
func otelLogged(t *testing.T, path string) map[string]otelFigures {
	line := regexp.MustCompile(`\[(\S+)\] \[(\S*)\] Stats In One Minute, (?:SUM: (\S+)|TIMES: (\S+) AVGRT: (\S+) .*MAX: (\S+))`)
	logged := map[string]otelFigures{}
	for _, m := range line.FindAllStringSubmatch(string(otelMust(os.ReadFile(path))), -1) {
		number := func(i int) float64 { return otelMust(strconv.ParseFloat("0"+m[i], 64)) }
		if f := (otelFigures{number(4), number(3) + number(4)*number(5), number(6)}); f != (otelFigures{}) && !strings.HasPrefix(m[1], "STATROLL_") {
			logged[m[1]+" "+m[2]] = logged[m[1]+" "+m[2]].plus(f)
		}
	}
	require.NotEmpty(t, logged)
	return logged
}

// otelPrintedKey returns the key that the lines have for the test's attributes.
func otelPrintedKey(t *testing.T, attrs pcommon.Map) string {
	switch raw := attrs.AsRaw(); {
	case raw["otel.metric.overflow"] == true:
		return statsset.OverflowKey
	case raw["topic"] != nil:
		return raw["topic"].(string)
	default:
		require.IsType(t, int64(0), raw["code"])
		return fmt.Sprintf("code=%d,route=%s", raw["code"], raw["route"])
	}
}

// otelReceived adds up as a backend does: the last point for each key and start. The
// receiver validates nothing, so it also checks that buckets add up.
func otelReceived(t *testing.T, sink *consumertest.MetricsSink, form pmetric.MetricType) map[string]otelFigures {
	type series struct {
		name  string
		start pcommon.Timestamp
	}
	type point interface {
		Attributes() pcommon.Map
		StartTimestamp() pcommon.Timestamp
	}
	last := map[series]otelFigures{}
	note := func(m pmetric.Metric, p point, f otelFigures, buckets ...uint64) {
		var inBuckets uint64
		for _, count := range buckets {
			inBuckets += count
		}
		assert.EqualValues(t, f.count, inBuckets)
		last[series{m.Name() + " " + otelPrintedKey(t, p.Attributes()), p.StartTimestamp()}] = f
	}
	for _, request := range sink.AllMetrics() {
		resource := request.ResourceMetrics().At(0)
		assert.Equal(t, "shop", resource.Resource().Attributes().AsRaw()["service.name"])
		for _, scope := range resource.ScopeMetrics().All() {
			for _, m := range scope.Metrics().All() {
				switch {
				case strings.HasPrefix(m.Name(), "STATROLL_") || strings.HasSuffix(m.Name(), ".times"):
				case m.Type() == pmetric.MetricTypeSum:
					for _, p := range m.Sum().DataPoints().All() {
						note(m, p, otelFigures{sum: float64(p.IntValue()) + p.DoubleValue()})
					}
				case !assert.Equal(t, form, m.Type()):
				case form == pmetric.MetricTypeHistogram:
					for _, p := range m.Histogram().DataPoints().All() {
						note(m, p, otelFigures{float64(p.Count()), p.Sum(), p.Max()}, p.BucketCounts().AsRaw()...)
					}
				default:
					for _, p := range m.ExponentialHistogram().DataPoints().All() {
						note(m, p, otelFigures{float64(p.Count()), p.Sum(), p.Max()},
							slices.Concat(p.Positive().BucketCounts().AsRaw(), p.Negative().BucketCounts().AsRaw(), []uint64{p.ZeroCount()})...)
					}
				}
			}
		}
	}
	received := map[string]otelFigures{}
	for s, f := range last {
		received[s.name] = received[s.name].plus(f)
	}
	return received
}

const otelConfig = `
statroll.consumer.register:
  - class: StatsLogConsumer
  - class: OtlpConsumer
    period.secs: %s
    argument: {url: "%s", temporality: %s, histograms: %s, batch.size: 7}
`

func TestOtelCollectorGetsWhatTheLinesHave(t *testing.T) {
	forms := map[string]pmetric.MetricType{"explicit": pmetric.MetricTypeHistogram, "exponential": pmetric.MetricTypeExponentialHistogram}
	for _, c := range [][3]string{{"10", "cumulative", "explicit"}, {"", "cumulative", "exponential"}, {"", "delta", "explicit"}, {"10", "delta", "exponential"}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			url, sink := startOtelReceiver(t)
			dir, ctx := t.TempDir(), t.Context()
			rig := statstest.New(t, statstest.NewClock(otelMidnight), manager.Options{Source: map[string]string{"service.name": "shop"}})
			config := otelMust(statsconfig.Parse(fmt.Appendf(nil, otelConfig, c[0], url, c[1], c[2]),
				statsconfig.Options{Dir: dir, Classes: map[string]statsconfig.Class{"OtlpConsumer": otlpconfig.Class}}))
			require.NoError(t, config.Apply(rig.Manager))

			byTopic := statsset.Options{Labels: []string{"topic"}, MaxKeys: 4, IdleAfter: time.Minute}
			puts, rt := rig.Counter("PUTS", byTopic), rig.Distribution("PUT_RT", byTopic)
			meter := statsotel.NewMeterProvider(rig.Manager, statsotel.Options{}).Meter("shop")
			cost, size := otelMust(meter.Float64Counter("cost")), otelMust(meter.Int64Histogram("size", metric.WithUnit("By")))
			rig.Start()
			rng := rand.New(rand.NewPCG(1, 1))
			for tick := range 40 {
				for i := 0; i < 50 && (tick < 10 || tick > 30); i++ { // the pause evicts the topics
					topic, v := fmt.Sprint("topic", rng.IntN(6)), math.Floor(math.Pow(5000, rng.Float64()))
					puts.Add(int64(v), topic)
					rt.Observe(v, topic)
					set := metric.WithAttributes(attribute.Int("code", 200+rng.IntN(3)), attribute.String("route", "/a"))
					cost.Add(ctx, v/64, set)
					size.Record(ctx, int64(v), set)
				}
				rig.Run(otelPeriod)
			}
			require.NoError(t, rig.Close(ctx))
			require.Len(t, rig.Read(manager.Query{}).Stat("STATROLL_EVICTED").Rows, 2)

			logged, received := otelLogged(t, filepath.Join(dir, "stats.log")), otelReceived(t, sink, forms[c[2]])
			require.Contains(t, logged, "PUT_RT "+statsset.OverflowKey)
			require.Len(t, received, len(logged))
			for name, want := range logged {
				got := received[name]
				assert.InDelta(t, want.sum, got.sum, 0.005*want.count, "%s: AVGRT has two decimals", name)
				got.sum = want.sum
				assert.Equal(t, want, got, name)
			}
		})
	}
}
