package statsprom_test

import (
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/statsset"
)

func stringLabel(name, value string) statsset.Label { return statsset.Label{Name: name, Value: value} }

var code200 = statsset.Label{Name: "http.statusCode", Value: "200", Type: statsset.LabelInt}

// oddKey returns a key whose labels Prometheus often cannot tell from another's.
func oddKey(random *rand.Rand) string {
	labels := make([]statsset.Label, random.IntN(3))
	for i := range labels {
		labels[i] = stringLabel(pickOne(random, "a.b", "a_b", "a_b_2", "z", "le", "statroll_key", "\xff"), pickOne(random, "", "1", oddText(random)))
		if random.IntN(4) == 0 {
			labels[i].Value, labels[i].Type = "1", pickOne(random, statsset.LabelInt, statsset.LabelFloat)
		}
	}
	return statsset.Key(labels...)
}

func TestOpenLabelsAreRealLabels(t *testing.T) {
	m := newManager(t)
	opts := statsset.Options{OpenLabels: true, MaxKeys: 3}
	requests := m.Counter("REQUESTS", opts)
	requests.Add(1, statsset.Key(code200, stringLabel("route", `/a b,c="d"`)))
	requests.Add(2, statsset.Key(statsset.Label{Name: "cached", Value: "true", Type: statsset.LabelBool}, stringLabel("empty", "")))
	requests.Add(4)
	requests.Add(8, statsset.Key(stringLabel("one", "too many")))
	requests.Add(16, "not a key")
	m.Gauge("LEVEL", opts).Set(5, statsset.Key(code200))
	opts.Buckets = []float64{1}
	m.Distribution("RT", opts).Observe(1, statsset.Key(stringLabel("le", "x")))

	text := scrapeText(t, statsprom.NewCollector(m, statsprom.Options{}))
	assertLints(t, text)
	got := parse(t, text)
	assert.Equal(t, samples{
		`{http_status_code="200",route="/a b,c=\"d\""}`: 1, `{cached="true"}`: 2, ``: 4,
		`{one="too many",other_labels="(other)"}`: 8, `{statroll_key="(other)"}`: 16,
	}, got.family("requests_total"))
	got.has(t, samples{"requests_all_total": 31, `level{http_status_code="200"}`: 5, `rt_bucket{label_le="x",le="1"}`: 1, "rt_all_count": 1})

	got = scrape(t, statsprom.NewCollector(m, statsprom.Options{TotalsOnly: regexp.MustCompile("")}))
	assert.Empty(t, got.family("requests_total"))
	got.has(t, samples{"requests_all_total": 31, "level_all": 5})
}

func TestOpenKeysThatLookAlikeStayApart(t *testing.T) {
	m := newManager(t)
	c := m.Counter("C", statsset.Options{OpenLabels: true})
	c.Add(1, statsset.Key(code200))
	c.Add(2, statsset.Key(stringLabel(code200.Name, "200")))
	c.Add(4, statsset.Key(stringLabel("other", "200")))
	assert.Equal(t, samples{
		`{http_status_code="200",statroll_key="http.statusCode=200"}`:     1,
		`{http_status_code="200",statroll_key="http.statusCode=\"200\""}`: 2,
		`{other="200"}`: 4,
	}, scrape(t, statsprom.NewCollector(m, statsprom.Options{})).family("c_total"))
}

func TestASeriesKeepsItsLabelsWhenALookAlikeComesAndGoes(t *testing.T) {
	asString := statsset.Key(stringLabel(code200.Name, "200"))
	for _, keys := range [][2]string{{statsset.Key(code200), asString}, {asString, statsset.Key(code200)}, {"a=", ""}, {"a.b=x", "a_b=x"}} {
		m := newManager(t)
		counter, c := m.Counter("C", statsset.Options{OpenLabels: true}), statsprom.NewCollector(m, statsprom.Options{})
		counter.Add(1, keys[0])
		first := scrape(t, c).family("c_total")
		counter.Add(2, keys[1])
		both := scrape(t, c).family("c_total")
		assert.Len(t, both, 2)
		both.has(t, first)
		assert.Equal(t, both, scrape(t, c).family("c_total"))
		counter.Delete(keys[0])
		second := scrape(t, c).family("c_total")
		assert.EqualValues(t, 2, second.sum())
		both.has(t, second)
	}
}

func TestEveryOpenKeyHasASeriesOfItsOwn(t *testing.T) {
	for seed := range uint64(10) {
		random, m, keys := rand.New(rand.NewPCG(seed, 0)), newManager(t), map[string]bool{}
		c := m.Counter("C", statsset.Options{OpenLabels: true})
		for range 300 {
			key := oddKey(random)
			c.Inc(key)
			keys[key] = true
		}
		got := scrape(t, statsprom.NewCollector(m, statsprom.Options{})).family("c_total")
		assert.Len(t, got, len(keys))
		assert.EqualValues(t, 300, got.sum())
		for labels := range got {
			assert.NotRegexp(t, `[{,]\w+=""[,}]`, labels, "to Prometheus that is no label")
		}
	}
}
