package keytext

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPairsPrintAsOneField(t *testing.T) {
	require.Equal(t, `code=200,ok=true,ratio=1.0,route=/a\x20b,tags=json:\x5b1\x2c2\x5d,version="2"`, JoinPairs([]Pair{
		{"version", "2", String}, {"route", "first", String}, {"code", "+200", Int}, {"tags", "[1,2]", JSON},
		{"ratio", "1", Float}, {"ok", "true", Bool}, {"route", "/a b", String},
	}))
	require.Equal(t, "n=many", JoinPairs([]Pair{{"n", "many", Int}}))
	for _, key := range []string{"(other)", "a", "b=1,a=2", "a=1,a=2", "a=x y", `a="x"`, "a=json:{", `a=\x41`, "a=1,"} {
		require.False(t, IsPairs(key), key)
	}
}

func TestPairsComeBackWithTheirTypes(t *testing.T) {
	values := []Pair{{Value: "1", Type: Int}, {Value: "1.0", Type: Float}, {Value: "NaN", Type: Float}, {Value: "-Inf", Type: Float},
		{Value: "1e+21", Type: Float}, {Value: "true", Type: Bool}, {Value: `"1"`, Type: JSON}, {Value: "null", Type: JSON}}
	for _, text := range []string{"", "1", "01", "1.0", "NaN", "true", `"1"`, "json:1", "a,b=c", "\xff]\n", `\x41`, "(other)"} {
		values = append(values, Pair{Value: text})
	}
	rng := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		var pairs []Pair
		for _, name := range []string{"", "a", "a=b", "c d"} {
			if p := values[rng.IntN(len(values))]; rng.IntN(2) == 0 {
				pairs = append(pairs, Pair{name, p.Value, p.Type})
			}
		}
		key := JoinPairs(pairs)
		back, _ := SplitPairs(key)
		require.Equal(t, pairs, back, key)
		require.True(t, IsPairs(key))
		require.False(t, strings.ContainsAny(key, " \n[]"), key)
		for _, p := range pairs {
			value, _ := PairValue(key, string(AppendPairText(nil, p.Name)))
			require.Equal(t, p.Value, Unescape(value))
		}
	}
}
