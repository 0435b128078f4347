package keytext

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func TestPrintedForms(t *testing.T) {
	for want, labels := range map[string][]string{
		`orders@billing`:         {"orders", "billing"},
		`a@b`:                    {"a@b"},
		`a\x40b@c`:               {"a@b", "c"},
		`%RETRY%group`:           {"%RETRY%group"},
		`订单`:                     {"订单"},
		`a\x20b\x5d\x0a\x5c\xff`: {"a b]\n\\\xff"},
		`\xc2\xa0\xe2\x80\xa8`:   {"\u00a0\u2028"},
		`\x28other)`:             {"(other)"},
		`\x28other)@x`:           {"(other)", "x"},
		``:                       {""},
	} {
		require.Equal(t, want, Join(labels...))
	}
}

func TestEveryKeyIsOneFieldAndReadsBack(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "@", " ", "]", "[", "\\", `\x40`, "\n", "\xff", "\xe2\x80", "\u2028", "\u0085", "\ufffd", "订", "(other)"}
	random := func(n int) []string {
		labels := make([]string, n)
		for i := range labels {
			for range rng.IntN(3) {
				labels[i] += pieces[rng.IntN(len(pieces))]
			}
		}
		return labels
	}
	for range 20000 {
		labels := random(1 + rng.IntN(3))
		key := Join(labels...)
		require.True(t, utf8.ValidString(key))
		require.Len(t, strings.Fields("<"+key+">"), 1)
		require.False(t, strings.ContainsAny(key, "[]"))
		back, ok := Split(key, len(labels))
		require.True(t, ok)
		require.Equal(t, labels, back)
		require.Equal(t, labels[0], Unescape(ValidUTF8(labels[0])))
		if len(labels) > 1 {
			other := random(len(labels))
			require.True(t, Matches(key, labels))
			require.Equal(t, slices.Equal(labels, other), Matches(key, other))
		}
	}
}

func TestARealValueIsNeverTakenForAFoldedOne(t *testing.T) {
	names := []string{"client", "result"}
	for key, want := range map[string][]Pair{
		"(other)@error":         {{"client", Overflow, Folded}, {"result", "error", String}},
		Join(Overflow, "error"): {{"client", Overflow, String}, {"result", "error", String}},
	} {
		folded := want[0].Type == Folded
		fixed, _ := Labels(key, names)
		require.Equal(t, want, fixed)
		require.Equal(t, folded, IsFolded(key, names))
		_, writable := Split(key, 2)
		require.Equal(t, !folded, writable)

		open, _ := Labels(JoinPairs(want), nil)
		require.Equal(t, want, open)
		require.Equal(t, folded, IsFolded(JoinPairs(want), nil))
		require.Equal(t, folded, want[0].Exported() == Overflow)
	}
	require.True(t, IsFolded(Overflow, names))
	require.False(t, IsFolded("not(other)@error", names))
}
