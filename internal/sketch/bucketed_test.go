package sketch

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/wire"
)

func TestBucketsGiveTheirMiddlesAndTheLastItsEdge(t *testing.T) {
	edges := []float64{-2, 1, 3, 10}
	h := OfBuckets(edges, []Bucket{{math.Inf(-1), -2, 10}, {1, 3, 60}, {3, 10, 20}, {10, math.Inf(1), 10}})
	assert.Equal(t, []float64{-2, -2, 2, 6.5, 10, 10}, []float64{h.Quantile(0), h.Quantile(0.1), h.Quantile(0.7), h.Quantile(0.9), h.Quantile(0.91), h.Quantile(1)})
	assert.Equal(t, []int64{10, 0, 60, 20, 10}, h.AppendExact(nil))
	var above int64
	for bin, count := range h.NumberedBins() {
		if bin > LastBinUpTo(10) {
			above += count
		}
	}
	assert.EqualValues(t, 10, above, "an export keeps the last bucket above its edge")
}

func TestNarrowBucketsShareABin(t *testing.T) {
	h := OfBuckets(nil, []Bucket{{1010, 1011, 1}, {1011, 1012, 2}, {1012, 1013, 3}, {1013, math.Inf(1), 4}})
	require.True(t, h.sound())
	assert.InEpsilon(t, 1012.5, h.Quantile(0.5), 0.016)
}

func TestAHistogramStaysBucketed(t *testing.T) {
	bucketed, observed := OfBuckets(nil, []Bucket{{1, 3, 5}}), Of(nil, []float64{7})
	require.False(t, observed.Bucketed())
	var sum Sum
	sum.Add(bucketed)
	sum.Add(observed)
	var w wire.Writer
	Encode(&w, bucketed)
	r := wire.NewReader(w.Buf)
	for i, h := range []*Histogram{Merge(bucketed, observed), Merge(observed, bucketed), sum.Histogram(), Decode(r, 0), bucketed.Rebucket([]float64{1})} {
		assert.True(t, h.Bucketed(), i)
	}
	assert.NoError(t, r.Err())
}
