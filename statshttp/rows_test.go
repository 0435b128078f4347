package statshttp_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsset"
)

// Every page, in every order, is that part of a plain full sort.
func TestPagesAgreeWithAFullSort(t *testing.T) {
	statstest.OneWriter(t)
	const keys = 900
	r := newRig(t, statshttp.Options{})
	random := rand.New(rand.NewPCG(6, 6))
	counter, distribution, gauge := r.Counter("C", topicLabel), r.Distribution("D", topicLabel), r.Gauge("G", topicLabel)
	for i := range keys {
		key := fmt.Sprint("t", i)
		counter.AddN(random.Int64N(40)-20, random.Int64N(4), key)
		item := distribution.Item(key)
		for range random.IntN(4) { // some have no spread
			item.Observe(random.NormFloat64())
		}
		if gauge.Set(random.Int64N(9), key); i%2 == 0 {
			gauge.SetFloat(9*random.Float64(), key)
		}
		if i%200 == 0 {
			r.run(10 * time.Second)
		}
	}

	for stat, fields := range map[string][]string{
		"C": {"sum", "times", "tps", "avg", "key"},
		"D": {"sum", "times", "tps", "avg", "min", "max", "last", "stddev", "p50", "p99", "p999"},
		"G": {"value", "age_seconds"},
	} {
		all := r.get("rows?sort=key&limit=1000&stat=" + stat)
		require.Len(t, all.Rows, keys)
		require.True(t, slices.IsSorted(all.keys()))
		for _, field := range fields {
			for _, order := range []string{"asc", "desc"} {
				want := reply{Rows: slices.Clone(all.Rows)}
				slices.SortStableFunc(want.Rows, func(a, b object) int { return compareField(a[field], b[field], order) })
				for _, offset := range []int{0, random.IntN(200), random.IntN(keys), keys, math.MaxInt32} {
					limit := random.IntN(60)
					route := fmt.Sprintf("rows?stat=%s&sort=%s&order=%s&offset=%d&limit=%d", stat, field, order, offset, limit)
					got, from := r.get(route), min(offset, keys)
					require.Equal(t, want.keys()[from:min(from+limit, keys)], got.keys(), route)
					require.Equal(t, keys, got.Matched)
				}
			}
		}
	}
}

// compareField puts a missing figure last.
func compareField(a, b any, order string) int {
	switch {
	case a == b:
		return 0
	case a == nil:
		return 1
	case b == nil:
		return -1
	case order == "desc":
		a, b = b, a
	}
	if key, ok := a.(string); ok {
		return cmp.Compare(key, b.(string))
	}
	x, _ := a.(json.Number).Float64()
	y, _ := b.(json.Number).Float64()
	return cmp.Compare(x, y)
}

func TestLimits(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	puts := r.Counter("PUTS", topicLabel)
	for i := range 1500 {
		puts.Add(int64(i), fmt.Sprint(i))
	}
	assert.Len(t, r.get("rows?stat=PUTS").Rows, 100)
	assert.Len(t, r.get("rows?stat=PUTS&limit=1000").Rows, 1000)
	assert.Equal(t, []string{"1499", "1498"}, r.get("rows?stat=PUTS&limit=2").keys())
	none := r.get("rows?stat=PUTS&limit=0")
	assert.Equal(t, []object{}, none.Rows)
	assert.Equal(t, 1500, none.Matched)
}

func TestFilters(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	gets := r.Counter("GETS", statsset.Options{Labels: []string{"topic", "group"}})
	for _, key := range [][]string{{"T", "G"}, {"T2", "G"}, {"G", "T"}, {"a@b", "c d"}, {"Ärger", ""}, {"wrong"}} {
		gets.Inc(key...)
	}
	mail := r.Counter("MAIL", statsset.Options{Labels: []string{"to"}})
	mail.Inc("a@b")
	mail.Inc("(other)")
	mail.Inc()

	for query, want := range map[string][]string{
		"GETS&label.topic=T":               {"T@G"},
		"GETS&label.group=G":               {"T2@G", "T@G"},
		"GETS&label.group=G&label.topic=G": {},
		"GETS&label.group=G&search=2":      {"T2@G"},
		"GETS&label.topic=a@b":             {`a\x40b@c\x20d`},
		"GETS&label.group=":                {"Ärger@"},
		"GETS&label.topic=(other)":         {"(other)"},
		"GETS&search=t@g":                  {"T@G"},
		"GETS&search=äR":                   {"Ärger@"},
		"GETS&search=C+D":                  {`a\x40b@c\x20d`},
		`GETS&search=c\x20d`:               {`a\x40b@c\x20d`},
		"GETS&search=(other)":              {"(other)"},
		"MAIL&label.to=a@b":                {"a@b"},
		`MAIL&label.to=\x28other)`:         {`\x28other)`},
		"MAIL&label.to=(other)":            {"(other)"},
	} {
		got := r.get("rows?sort=key&stat=" + query)
		assert.Equal(t, want, got.keys(), query)
		assert.Equal(t, len(want), got.Matched, query)
	}
}

func TestWholeNumbersKeep64Bits(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	sums, levels := r.Counter("SUMS", topicLabel), r.Gauge("LEVELS", topicLabel)
	// The three are the same float, and their keys sort the other way.
	for key, n := range map[string]int64{"a": math.MaxInt64 - 2, "b": math.MaxInt64 - 1, "c": math.MaxInt64, "d": math.MinInt64} {
		sums.Add(n, key)
		levels.Set(n, key)
	}
	r.Gauge("ONE", statsset.Options{}).Set(math.MaxInt64)
	r.run(10 * time.Second)

	const most = json.Number("9223372036854775807")
	for stat, field := range map[string]string{"SUMS": "sum", "LEVELS": "value"} {
		got := r.get("rows?stat=" + stat)
		assert.Equal(t, []string{"c", "b", "a", "d"}, got.keys())
		assert.Equal(t, most, got.Rows[0][field])
		assert.Equal(t, json.Number("-9223372036854775808"), got.Rows[3][field])
	}
	assert.Equal(t, most, r.get("history?stat=SUMS&key=c").History["trailing_minute"][0]["sum"])
	assert.Equal(t, most, r.get("history?stat=ONE").Row["value"])
}

func TestHistoryOfOneKeyAndOfAll(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	puts := r.Counter("PUTS", topicLabel)
	for i := range int64(8) {
		puts.Add(i, "")
		puts.Add(100, "other")
		r.run(10 * time.Second)
	}
	for query, want := range map[string]string{"&key=": "[2 3 4 5 6 7]", "": "[102 103 104 105 106 107]"} {
		var sums []any
		for _, slot := range r.get("history?stat=PUTS" + query).History["trailing_minute"] {
			sums = append(sums, slot["sum"])
		}
		assert.Equal(t, want, fmt.Sprint(sums))
	}
}
