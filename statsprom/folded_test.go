package statsprom_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/statsset"
)

var clientAndResult = []string{"client", "result"}

// sumBy adds up the series that agree on a label.
func (s samples) sumBy(label string) samples {
	sums, value := samples{}, regexp.MustCompile(label+`="([^"]*)"|$`)
	for series, v := range s {
		sums[value.FindStringSubmatch(series)[1]] += v
	}
	return sums
}

func TestUnderAFloodTheCountForEachResultIsExact(t *testing.T) {
	statstest.OneWriter(t)
	running(t, func(t *testing.T, m *manager.Manager, c *statsprom.Collector) {
		opts := statsset.Options{Labels: clientAndResult, MaxKeys: 1000}
		requests, want := m.Counter("REQUESTS", opts), samples{}
		clients := statstest.Size(1_000_000, 50_000)
		for i := range clients {
			result := []string{"ok", "ok", "ok", "error", "error"}[i%5]
			if i == clients-7 {
				result = "timeout"
			}
			requests.Inc(strconv.Itoa(i), result)
			requests.Inc(fmt.Sprint("busy", i/(clients/10), "-", i%100), "ok") // these take the places of others
			want[result]++
			want["ok"]++
			if (i+1)%(clients/10) == 0 {
				pass(10 * time.Second)
				require.Equal(t, want, scrape(t, c).family("requests_total").sumBy("result"))
			}
		}
		for _, opts := range []statsprom.Options{{}, {Top: 100}} {
			_, text := ask(t, statsprom.Handler(statsprom.NewCollector(m, opts)), "/", "", "")
			assert.Equal(t, want, parse(t, text).family("requests_total").sumBy("result"))
		}
	})
}

func TestFoldedSeriesKeepTheirOtherLabels(t *testing.T) {
	m := newManager(t)
	opts := statsset.Options{Labels: clientAndResult, MaxKeys: 4}
	gauge, open := m.Gauge("G", opts), m.Counter("OPEN", statsset.Options{OpenLabels: true, MaxKeys: 4})
	opts.Buckets = []float64{1}
	distribution := m.Distribution("D", opts)
	for i := range 10 {
		client := strconv.Itoa(i)
		gauge.Add(1, client, "(other)")
		distribution.Observe(1, client, "a@b")
		open.Inc(statsset.Key(stringLabel("client", client), code200))
	}
	c := statsprom.NewCollector(m, statsprom.Options{})
	_, text := ask(t, statsprom.Handler(c), "/", "", "")
	for _, got := range []samples{scrape(t, c), parse(t, text)} {
		got.has(t, samples{
			`g{client="(other)",result="\\x28other)"}`: 6, `d_count{client="(other)",result="a@b"}`: 6,
			`open_total{client="(other)",http_status_code="200"}`: 6,
		})
	}
}

// Retired keys give up their places at once, with counts that no scrape has seen.
func TestIncreasesByLabelSurviveEvictions(t *testing.T) {
	statstest.OneWriter(t)
	for _, top := range []int{0, 3} {
		running(t, func(t *testing.T, m *manager.Manager, _ *statsprom.Collector) {
			requests := m.Counter("REQUESTS", statsset.Options{Labels: clientAndResult, MaxKeys: 20})
			c := statsprom.NewCollector(m, statsprom.Options{Top: top})
			seen, want := map[string]*increases{"ok": {}, "error": {}}, samples{}
			for step := range 120 {
				for i := 0; step < 40 && i < 30; i++ {
					// A client lives through a scrape or not, and some come back.
					for _, n := range []int{30*step + i, 30*step + i - 7} {
						client, result := strconv.Itoa(n%200), []string{"ok", "error"}[n&1]
						requests.Inc(client, result)
						want[result]++
					}
					n := 30*step + i - 7
					requests.Retire(strconv.Itoa(n%200), []string{"ok", "error"}[n&1])
				}
				pass(15 * time.Second)
				got := scrape(t, c).family("requests_total")
				for result, in := range seen {
					own := samples{}
					for series, value := range got {
						if strings.Contains(series, `result="`+result+`"`) {
							own[series] = value
						}
					}
					in.see(own)
				}
			}
			assert.Equal(t, want, samples{"ok": seen["ok"].sum, "error": seen["error"].sum}, "top %d", top)
		})
	}
}

func TestARareEventAndAKeyAtZeroKeepTheirSeries(t *testing.T) {
	clock := statstest.NewClock(time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC))
	m := statstest.New(t, clock, manager.Options{})
	m.Start()
	errors, c := m.Counter("ERRORS", statsset.Options{Labels: []string{"cause"}}), statsprom.NewCollector(m.Manager, statsprom.Options{})
	errors.Item("never")
	errors.Add(0, "zero")
	for n := range 3 {
		errors.Inc("rare")
		for range 30 {
			m.RunBy(time.Hour, 10*time.Minute)
			require.Equal(t, samples{`{cause="never"}`: 0, `{cause="zero"}`: 0, `{cause="rare"}`: float64(n + 1)}, scrape(t, c).family("errors_total"))
		}
	}
}
