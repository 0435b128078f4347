package javanum

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDecimalsAreExact(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	all := []int64{0, 1, -1, math.MaxInt64, math.MinInt64}
	for range 500 {
		all = append(all, int64(rng.Uint64())>>rng.IntN(64))
	}
	for _, units := range all {
		for decimals := range 10 {
			want := big.NewRat(units, int64(math.Pow10(decimals))).FloatString(decimals)
			require.Equal(t, "x"+want, string(AppendDecimal([]byte("x"), units, decimals)))
		}
	}
}

func TestSmallFiguresKeepThreeDigits(t *testing.T) {
	for v, want := range map[float64]string{
		0: "0.00", 0.004: "0.004", 0.0123456: "0.0123", 0.25: "0.25", 0.5: "0.50", 0.125: "0.125", -0.004: "-0.004",
		0.01005: "0.0101", 0.9994: "0.999", 0.9995: "1.00", 0.009996: "0.01", 1.005: "1.01", 310: "310.00",
		1.5e-9: "0.0000000015", math.SmallestNonzeroFloat64: "0." + strings.Repeat("0", 323) + "5",
	} {
		assert.Equal(t, want, string(AppendSignificant(nil, v)))
	}
	buf := make([]byte, 0, 32)
	assert.Zero(t, testing.AllocsPerRun(10, func() { AppendSignificant(buf, 0.0123) }))
}

func TestAppendIntEqualsStrconv(t *testing.T) {
	for n := int64(1); n < 1e18; n = n*10/9 + 1 {
		power, _ := strconv.ParseInt("1"+strings.Repeat("0", len(strconv.FormatInt(n, 10))-1), 10, 64)
		for _, n := range []int64{n, -n, power - 1, power, power + 1} {
			assert.Equal(t, "x"+strconv.FormatInt(n, 10), string(AppendInt([]byte("x"), n)))
		}
	}
}
