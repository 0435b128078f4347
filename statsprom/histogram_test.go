package statsprom_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/statsset"
)

// buckets returns the cumulative counts of the histogram of a set without
// labels, and their edges in order.
func buckets(t *testing.T, c *statsprom.Collector, name string) (counts map[float64]float64, edges []float64) {
	t.Helper()
	counts = map[float64]float64{}
	for labels, count := range scrape(t, c).family(name + "_bucket") {
		edge, err := strconv.ParseFloat(strings.Split(labels, `"`)[1], 64)
		require.NoError(t, err)
		counts[edge] = count
	}
	require.NotEmpty(t, counts)
	return counts, slices.Sorted(maps.Keys(counts))
}

var units = []struct {
	unit, name string
	perBase    float64
}{
	{"ns", "d_seconds", 1e9}, {"us", "d_seconds", 1e6}, {"ms", "d_seconds", 1e3}, {"s", "d_seconds", 1},
	{"bytes", "d_bytes", 1}, {"", "d", 1},
}

func TestGoldenFixedEdges(t *testing.T) {
	var table strings.Builder
	for _, u := range units {
		m := newManager(t)
		d := m.Distribution("D", statsset.Options{Unit: u.unit})
		c := statsprom.NewCollector(m, statsprom.Options{})
		_, empty := buckets(t, c, u.name)
		for _, v := range []float64{-5, 0, 1e-30, 42, 1e30} {
			d.Observe(v)
		}
		counts, edges := buckets(t, c, u.name)
		assert.Equal(t, empty, edges, "edges must not depend on the values")
		assert.EqualValues(t, 4, counts[edges[len(edges)-2]])
		assert.EqualValues(t, 5, counts[math.Inf(1)])
		fmt.Fprintf(&table, "%q %v\n", u.unit, edges)
	}
	golden(t, "edges.txt", table.String())
}

func TestFixedBucketsIncludeTheirEdgeAndNothingAbove(t *testing.T) {
	for _, u := range units {
		m := newManager(t)
		d := m.Distribution("D", statsset.Options{Unit: u.unit})
		c := statsprom.NewCollector(m, statsprom.Options{})
		_, edges := buckets(t, c, u.name)
		edges = edges[:len(edges)-1]
		for _, edge := range edges {
			round, err := strconv.ParseFloat(strconv.FormatFloat(edge*u.perBase, 'g', 10, 64), 64)
			require.NoError(t, err)
			d.Observe(round)
			d.Observe(max(math.Nextafter(round, math.Inf(1)), 1e-9))
		}
		counts, _ := buckets(t, c, u.name)
		for i, edge := range edges {
			assert.EqualValues(t, 2*i+1, counts[edge], "unit %q, edge %v", u.unit, edge)
		}
	}
}

// A value that changed buckets between scrapes would be a burst or a reset to
// rate(). The danger is values close to an edge that move the minimum or maximum.
func TestNoValueEverChangesBuckets(t *testing.T) {
	for seed := range uint64(statstest.Size(12, 3)) {
		random := rand.New(rand.NewPCG(seed, 0))
		m := newManager(t)
		d := m.Distribution("D", statsset.Options{})
		c := statsprom.NewCollector(m, statsprom.Options{})
		before, edges := buckets(t, c, "d")
		near := edges[1+random.IntN(len(edges)-2)]
		for step := range 40 {
			d.Observe(near * (1 + (random.Float64()-0.5)*float64(step)/400))
			now, _ := buckets(t, c, "d")
			for _, edge := range edges {
				require.Contains(t, []float64{0, 1}, now[edge]-before[edge], "seed %d, edge %v", seed, edge)
			}
			before = now
		}
	}
}

func TestOwnBucketsAreExact(t *testing.T) {
	m := newManager(t)
	d := m.Distribution("D", statsset.Options{Unit: "ms", Buckets: []float64{-1, 0.3, 10, math.Nextafter(10, 11)}})
	c := statsprom.NewCollector(m, statsprom.Options{})
	counts, _ := buckets(t, c, "d_seconds")
	assert.Equal(t, map[float64]float64{-0.001: 0, 0.0003: 0, 0.01: 0, math.Inf(1): 0}, counts)

	for _, v := range []float64{-2, 0.3, 0.30001, 10, math.Nextafter(10, 11), 10.0001} {
		d.Observe(v)
	}
	counts, _ = buckets(t, c, "d_seconds")
	assert.Equal(t, map[float64]float64{-0.001: 1, 0.0003: 2, 0.01: 5, math.Inf(1): 6}, counts)
}
