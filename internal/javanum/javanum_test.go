package javanum

import (
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func parse(t *testing.T, s string) float64 {
	t.Helper()
	v, err := strconv.ParseFloat(s, 64)
	require.NoError(t, err)
	return v
}

func TestMatchesJava(t *testing.T) {
	table, err := os.ReadFile("testdata/java17.txt")
	require.NoError(t, err)
	require.NotEmpty(t, table)
	// The prefix holds what the routines search their own output for.
	const prefix = "1.E-"
	for line := range strings.Lines(string(table)) {
		if line[0] == '#' {
			continue
		}
		f := strings.Fields(line)
		v := parse(t, f[0])
		assert.Equal(t, prefix+f[1], string(AppendFixed2([]byte(prefix), v)), "AppendFixed2(%s)", f[0])
		assert.Equal(t, prefix+f[2], string(AppendDouble([]byte(prefix), v)), "AppendDouble(%s)", f[0])
		assert.Equal(t, f[3], Double(Round2(v)), "Round2(%s)", f[0])
	}
}

// referenceFixed2 states the rule in exact arithmetic. FloatString rounds half
// away from zero.
func referenceFixed2(v float64) string {
	shortest, _ := new(big.Rat).SetString(strconv.FormatFloat(math.Abs(v), 'e', -1, 64))
	if math.Signbit(v) {
		return "-" + shortest.FloatString(2)
	}
	return shortest.FloatString(2)
}

func TestFixed2EqualsReference(t *testing.T) {
	check := func(v float64) {
		if got, want := string(AppendFixed2(nil, v)), referenceFixed2(v); got != want {
			require.Equal(t, want, got, "for %v", v)
		}
	}
	// around checks the doubles next to a number of thousandths, on both sides.
	around := func(mills uint64) {
		bits := math.Float64bits(parse(t, strconv.FormatUint(mills, 10)+"e-3"))
		for b := bits - 2; b <= bits+2; b++ {
			check(math.Float64frombits(b))
		}
	}
	for mills := uint64(5); mills < 50_000; mills += 5 {
		around(mills)
	}
	for power := uint64(10); power <= 1e18; power *= 10 {
		around(power - 5) // rounding up adds a digit
		around(power)
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		cents := 1 + rng.Uint64()>>(4+rng.UintN(56))
		around(cents*10 + 5)
		around(cents * 10)
		check(-float64(cents) / float64(1+rng.IntN(86_400)))
	}
	for range 2_000 {
		check(randomFinite(rng))
	}
	check(math.MaxFloat64)
}

func randomFinite(rng *rand.Rand) float64 {
	for {
		if v := math.Float64frombits(rng.Uint64()); !math.IsNaN(v) && !math.IsInf(v, 0) {
			return v
		}
	}
}

func TestDoubleReadsBack(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 2_000 {
		for _, v := range []float64{randomFinite(rng), math.Pow(10, rng.Float64()*14-5)} {
			text := Double(v)
			require.Equal(t, v, parse(t, text))
			if abs := math.Abs(v); abs >= 1e-3 && abs < 1e7 {
				require.Regexp(t, `^-?\d+\.\d+$`, text)
			} else {
				require.Regexp(t, `^-?[1-9]\.\d+E-?[1-9]\d*$`, text)
			}
		}
	}
}

func TestAppendingDoesNotAllocate(t *testing.T) {
	buf := make([]byte, 0, 64)
	for _, v := range []float64{0, -7.983, 1.005, 1e-9, 1e12 + 0.125, 1e22, math.NaN()} {
		assert.Zero(t, testing.AllocsPerRun(10, func() { AppendDouble(AppendFixed2(buf, v), v) }), "for %v", v)
	}
}

func BenchmarkFixed2(b *testing.B) {
	rng := rand.New(rand.NewPCG(5, 6))
	var rates [1024]float64
	for i := range rates {
		rates[i] = float64(rng.Int64N(1<<(1+rng.UintN(24)))) / 60
	}
	buf := make([]byte, 0, 64)
	b.Run("javanum", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			AppendFixed2(buf, rates[i%len(rates)])
		}
	})
	b.Run("strconv", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			strconv.AppendFloat(buf, rates[i%len(rates)], 'f', 2, 64)
		}
	})
}
