package sketch

import (
	"maps"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/wire"
)

func TestEveryUsualEdgeEndsABin(t *testing.T) {
	for _, edge := range usualEdges() {
		require.Equal(t, BinOf(edge)+1, BinOf(math.Nextafter(edge, math.MaxFloat64)), edge)
		require.Equal(t, BinOf(edge), LastBinUpTo(edge), edge)
	}
	for whole := range 65 {
		require.EqualValues(t, whole, ValueOf(BinOf(float64(whole))))
	}
}

func TestABinsValueLiesInIt(t *testing.T) {
	for bin := range int32(maxCell + grid.cuts + 1) {
		if v := ValueOf(bin); BinOf(v) != bin || BinOf(-v) != -bin {
			t.Fatalf("bin %d has the value %v, which is in bin %d", bin, v, BinOf(v))
		}
	}
}

// History files hold the numbers, so other edges need another version of the format.
func TestBinsKeepTheirNumbers(t *testing.T) {
	require.Equal(t, []int32{29545, 32639, 33212, 36229}, []int32{BinOf(1e-30), BinOf(0.02), BinOf(1000), BinOf(1e30)})
}

func TestTheRecorderBinsAsBinOfDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, near := range append(usualEdges(), 0x1p-63, 0x1p65, 1e-30, 1e30) {
		var r Recorder
		want := map[int32]int64{}
		values := []float64{near / 2, near * 2, near, near, math.Nextafter(near, 0), math.Nextafter(near, math.MaxFloat64)}
		for range 50 {
			values = append(values, near*(0.95+rng.Float64()/10))
		}
		for _, v := range values {
			want[BinOf(v)]++
			require.InEpsilon(t, v, ValueOf(BinOf(v)), 1.0/63)
		}
		r.Add(nil, 0, values...)
		require.Equal(t, want, maps.Collect(r.Histogram().NumberedBins()), near)
	}
}

func TestBinsOfEarlierVersionsKeepTheirValues(t *testing.T) {
	var cells wire.Writer
	var previous int64
	for _, v := range []float64{-3, 0, 0.02, 1, 1008, 0x1p80} {
		cell := int64(math.Copysign(float64((math.Float64bits(math.Abs(v))+halfCell)>>cellShift), v))
		cells.Int(1<<1 | 1) // one more than the count before, and a jump
		cells.Int(cell - previous)
		previous = cell
	}
	var w wire.Writer
	Encode(&w, Histogram{Count: 21, Min: -3, Max: 0x1p80}.withData(cells.Buf, nil))
	for _, version := range []uint32{1, 2} {
		r := wire.NewReader(w.Buf)
		r.Version = version
		got := maps.Collect(Decode(r, 0).Bins())
		require.NoError(t, r.Done())
		require.Equal(t, map[float64]int64{-3: 1, 0: 2, 0.02001953125: 3, 1: 4, 1008: 5, 0x1p80: 6}, got)
	}
}
