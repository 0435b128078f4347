package episode

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/cmd/statroll/internal/input"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/meaning"
)

var midnight = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// minute writes the lines of one minute. Its keys name their own labels.
type minute struct {
	*strings.Builder
	*rand.Rand
	n int
}

func (m minute) line(stat, key, format string, figures ...any) {
	fmt.Fprintf(m, "%s INFO - [%s] [%s] Stats ", midnight.Add(time.Duration(m.n+1)*time.Minute).Format(time.DateTime), stat, key)
	fmt.Fprintf(m, format+"\n", figures...)
}

func (m minute) count(stat, key string, sum, each float64) {
	m.line(stat, key, "In One Minute, SUM: %.0f TPS: %.2f AVGPT: %.2f", sum, sum/60, min(sum, each))
}

func (m minute) calls(stat, key string, all, failed float64) {
	m.count(stat, "result=ok,"+key, all-failed, 1)
	m.count(stat, "result=error,"+key, failed, 1)
}

func (m minute) timing(stat, key string, calls, mean, p99 float64) {
	m.line(stat, key, "In One Minute, TIMES: %.0f AVGRT: %.2f P50: %.2[2]f P99: %.2f P999: %.2[3]f MAX: %.2[3]f", calls, mean, p99)
}

func (m minute) level(stat, key string, level float64) {
	if m.n%5 == 4 {
		m.line(stat, key, "Every 5 Minutes, Value: %.0f", level)
	}
}

// is returns unusual from one minute up to another, and otherwise usual.
func (m minute) is(usual, unusual float64, from, to int) float64 {
	if from <= m.n && m.n < to {
		return unusual
	}
	return usual
}

// ramp rises from 0 by so much a minute, from one minute up to another.
func (m minute) ramp(slope float64, from, to int) float64 {
	return slope * float64(max(0, min(m.n+1, to)-from))
}

// chance returns how many of so many calls meet with something.
func (m minute) chance(calls int, share float64) (n float64) {
	for range calls {
		if m.Float64() < share {
			n++
		}
	}
	return n
}

func find(t *testing.T, minutes int, write func(minute)) []*Episode {
	m := minute{Builder: new(strings.Builder), Rand: rand.New(rand.NewPCG(1, 2))}
	for ; m.n < minutes; m.n++ {
		m.count("STATROLL_TICKS", "sampler", 6, 1)
		write(m)
	}
	fail := func(message string) { t.Error(message) }
	files, err := input.Find([]string{input.Stdin}, func(err error) { t.Error(err) })
	require.NoError(t, err)
	log, err := logindex.Load(files, logindex.Query{MaxKeys: 1e5, Stdin: strings.NewReader(m.String()), Warn: fail, Note: fail, Progress: func(int64) {}})
	require.NoError(t, err)
	t.Cleanup(log.Close)
	finder := NewFinder(log, meaning.FindFailures(log))
	log.EachEverywhere(log.Span, finder.Add)
	found := finder.Finish()
	require.NoError(t, log.Err())
	return found
}

// told has an episode's kind, stat, minutes and culprit, and the kinds of its effects.
func told(found []*Episode) string {
	var all []string
	for _, e := range found {
		text := fmt.Sprintf("%s %s %d-%d", e.Kind, e.Stat.Name, (e.From-midnight.Unix())/60, (e.To-midnight.Unix())/60)
		for _, l := range e.Culprit.Labels {
			text += " " + l.Name + "=" + l.Value
		}
		for _, effect := range e.Effects {
			if !strings.Contains(text, " +"+string(effect.Kind)) {
				text += " +" + string(effect.Kind)
			}
		}
		all = append(all, text)
	}
	return strings.Join(all, "; ")
}

type cases map[string]struct {
	minutes int
	write   func(minute)
	want    string
}

func (all cases) check(t *testing.T) {
	for name, c := range all {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, told(find(t, c.minutes, c.write))) })
	}
}

// tenants has 40 of them, each with three commands.
func tenants(each func(tenant, command int, key string)) {
	for tenant := range 40 {
		for command, name := range []string{"get", "put", "scan"} {
			each(tenant, command, fmt.Sprintf("command=%s,tenant=t%d", name, tenant))
		}
	}
}

func only(when bool, then, otherwise float64) float64 {
	if when {
		return then
	}
	return otherwise
}

func TestFailures(t *testing.T) {
	cases{
		"half of all calls": {60, func(m minute) { m.calls("CALLS", "op=get", 600, m.is(0, 300, 30, 60)) }, "failure CALLS 30-60"},
		"most of the log":   {60, func(m minute) { m.calls("CALLS", "op=get", 600, m.is(1, 300, 8, 60)) }, "failure CALLS 8-60"},
		"all calls":         {60, func(m minute) { m.calls("CALLS", "op=get", 600, m.is(0, 600, 30, 40)) }, "failure CALLS 30-40 +drop"},
		"one bad minute":    {60, func(m minute) { m.calls("CALLS", "op=get", 600, m.is(0, 200, 30, 31)) }, "failure CALLS 30-31"},
		"from a third":      {90, func(m minute) { m.calls("CALLS", "op=get", 900, m.is(400, 680, 30, 50)) }, "failure CALLS 30-50"},
		"a log of six minutes": {6, func(m minute) {
			m.count("CALLS", "result=ok", 360, 1)
			m.count("CALLS", "result=error", []float64{0, 0, 54, 180, 182, 54}[m.n], 1)
		}, "failure CALLS 2-6"},
		"an errors stat": {60, func(m minute) {
			m.count("DB_REQUESTS", "table=a", 500, 1)
			m.count("DB_REQUESTS", "table=b", 500, 1)
			m.count("DB_ERRORS", "cause=lock,table=b", m.is(0, 120, 30, 40), 1)
		}, "failure DB_ERRORS 30-40 table=b"},
		"errors that stand alone": {60, func(m minute) { m.count("SYNC_FAILED", "", m.is(0, 10, 30, 40), 1) }, "failure SYNC_FAILED 30-40"},
		"a small tenant, thinly spread": {90, func(m minute) {
			tenants(func(tenant, _ int, key string) {
				calls := int(only(tenant == 7, 2, 100))
				m.calls("CALLS", key, float64(calls), m.chance(calls, only(tenant == 7, m.is(0.01, 0.7, 40, 55), 0.01)))
			})
		}, "failure CALLS 40-55 tenant=t7"},
		"two tenants": {90, func(m minute) {
			tenants(func(tenant, _ int, key string) { m.calls("CALLS", key, 100, only(tenant < 2, m.is(0, 30, 40, 55), 0)) })
		}, "failure CALLS 40-55 tenant=t0 tenant=t1"},
		"one within another": {120, func(m minute) {
			tenants(func(tenant, _ int, key string) {
				m.calls("CALLS", key, 100, only(tenant == 1, m.is(0, 30, 30, 90), 0)+only(tenant == 2, m.is(0, 30, 50, 60), 0))
			})
		}, "failure CALLS 30-90 tenant=t1; failure CALLS 50-60 tenant=t2"},
		"not who always fails": {90, func(m minute) {
			tenants(func(tenant, _ int, key string) {
				m.calls("CALLS", key, 100, only(tenant == 1, 100, 0)+only(tenant == 2, m.is(0, 30, 40, 55), 0))
			})
		}, "failure CALLS 40-55 tenant=t2"},
		"with its timeouts": {90, func(m minute) {
			for _, op := range []string{"op=get", "op=put"} {
				m.calls("CALLS", op, 600, only(op == "op=put", m.is(0, 100, 40, 55), 0))
				m.timing("CALL_TIME", op, 600, only(op == "op=put", m.is(5, 500, 40, 55), 5), 20)
			}
		}, "failure CALLS 40-55 op=put +slow"},
		"more calls, the same share": {90, func(m minute) { m.calls("CALLS", "op=get", m.is(1000, 9000, 40, 55), m.is(50, 450, 40, 55)) }, "spike CALLS 40-55 op=get"},
		"few calls that often fail": {600, func(m minute) {
			tenants(func(_, _ int, key string) { m.calls("CALLS", key, 4, m.chance(4, 0.06)) })
		}, ""},
		"three unlucky minutes": {200, func(m minute) {
			m.calls("CALLS", "op=get", 100, only(m.n >= 150 && m.n < 157, only(m.n%3 == 0, 4, 0), only(m.n%5 == 0, 1, 0)))
		}, ""},
		"after a few by chance": {90, func(m minute) {
			m.calls("CALLS", "op=get", 200, only(m.n == 35 || m.n == 38, 4, m.is(0, 100, 40, 55)))
		}, "failure CALLS 40-55"},
		"clients that leave": {60, func(m minute) {
			m.count("CALLS", "status=200", 600, 1)
			m.count("CALLS", "status=499", m.is(0, 20, 30, 40), 1)
		}, ""},
	}.check(t)
}

func TestAFailureHasItsShareAndItsCulprits(t *testing.T) {
	found := find(t, 60, func(m minute) {
		for tenant, failed := range map[string]float64{"acme": 470, "b": 10, "c": 10, "d": 10} {
			m.calls("CALLS", "tenant="+tenant, 1000, 1+m.is(0, failed, 30, 40))
		}
	})
	require.Equal(t, "failure CALLS 30-40 tenant=acme", told(found))
	e := found[0]
	assert.InDeltaSlice(t, []float64{0.126, 0.001, 40_000, 5000, 0.94, 0.471}, []float64{e.Level, e.Baseline, e.Calls, e.Size, e.Culprit.Share, e.Culprit.Level}, 1e-6)
}

func TestQuantile(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		values, q := make([]float64, 1+random.IntN(warmUp)), random.Float64()
		for i, distinct := 0, 1+random.IntN(200); i < len(values); i++ {
			values[i] = float64(random.IntN(distinct))
		}
		sorted := slices.Sorted(slices.Values(values))
		require.Equal(t, sorted[int(q*float64(len(values)))], quantile(values, q))
	}
}

func TestSlowness(t *testing.T) {
	cases{
		"one command of all tenants": {90, func(m minute) {
			tenants(func(_, command int, key string) {
				mean := only(command == 2, m.is(5, 50, 40, 55), 5)
				m.timing("RT", key, 200, mean, 3*mean)
			})
		}, "slow RT 40-55 command=scan"},
		"one command of one tenant": {90, func(m minute) {
			tenants(func(tenant, command int, key string) {
				m.timing("RT", key, 200, only(command == 1 && tenant == 3, m.is(5, 50, 40, 55), 5), 60)
			})
		}, "slow RT 40-55 command=put tenant=t3"},
		"all wait for the same lock": {90, func(m minute) {
			for op, usual := range map[string][2]float64{"get": {900, 1}, "scan": {100, 50}} {
				m.timing("RT", "op="+op, usual[0], usual[1]+m.is(0, 200, 40, 55), 400)
			}
		}, "slow RT 40-55"},
		"most of a short log": {20, func(m minute) { m.timing("RT", "op=get", 600, m.is(5, 50, 7, 20), 90) }, "slow RT 7-20 op=get"},
		"only the tail":       {90, func(m minute) { m.timing("RT", "op=get", 600, m.is(5, 6, 40, 55), m.is(20, 200, 40, 55)) }, "slow RT 40-55 op=get"},
		"the tails of small keys": {90, func(m minute) {
			tenants(func(_, command int, key string) {
				m.timing("RT", key, 20, only(command == 1, m.is(5, 8, 40, 55), 5), only(command == 1, m.is(12, 60, 40, 55), 12))
			})
		}, "slow RT 40-55 command=put"},
		"and for longer in one small key": {90, func(m minute) {
			tenants(func(tenant, command int, key string) {
				mean := only(command == 2, m.is(5, 50, 40, int(only(tenant == 3, 60, 55))), 5)
				m.timing("RT", key, 50, mean, 3*mean)
			})
		}, "slow RT 40-55 command=scan"},
		"a P99 that flips": {1440, func(m minute) { m.timing("RT", "op=get", 600, 5, only(m.Float64() < 0.35, 300, 10)) }, ""},
		"and whose level follows it": {600, func(m minute) {
			m.timing("RT", "op=get", 150, 5, only(m.n < 480 && m.n%5 < 2 || m.n >= 540 && m.n < 552, only(m.n < 480, 40, 60), only(m.n < 480, 20, 9)))
		}, ""},
		"more of the slow kind": {90, func(m minute) {
			m.timing("RT", "op=get", 2000, 1, 3)
			m.timing("RT", "op=scan", m.is(5, 28, 40, 55), 900, 1000)
		}, ""},
		"larger batches": {90, func(m minute) { m.timing("PUT_BATCH", "", 600, m.is(5, 50, 40, 55), 60) }, ""},
	}.check(t)
	tail := find(t, 90, func(m minute) { m.timing("RT", "op=get", 600, 5, m.is(20, 200, 40, 55)) })[0]
	assert.True(t, tail.Tail)
	assert.InDeltaSlice(t, []float64{200, 20}, []float64{tail.Level, tail.Baseline}, 1e-3)
}

func TestClimbs(t *testing.T) {
	day := func(m minute) float64 { return 1 - 0.7*math.Cos(2*math.Pi*float64(m.n)/1440) }
	cases{
		"from a usual level": {300, func(m minute) { m.level("DEPTH", "q=a", 100+m.ramp(10, 200, 300)) }, "climb DEPTH 200-300 q=a"},
		"from a silent 0": {300, func(m minute) {
			if m.n < 5 || m.n >= 200 {
				m.level("DEPTH", "q=a", m.ramp(10, 200, 230))
			}
		}, "climb DEPTH 200-300 q=a"},
		"up to its cap":         {300, func(m minute) { m.level("DEPTH", "q=a", 100+m.ramp(10, 100, 160)) }, "climb DEPTH 100-300 q=a"},
		"a leak from the start": {1440, func(m minute) { m.level("HEAP", "", 1000+m.ramp(3, 0, 1440)+100*m.Float64()) }, "climb HEAP 10-1440"},
		"at the end of a week":  {7 * 1440, func(m minute) { m.level("HEAP", "", 1000*day(m)+m.ramp(200, 10020, 10080)) }, "climb HEAP 10025-10080"},
		"a little in each of a tenant's queues": {300, func(m minute) {
			for queue := range 60 {
				m.level("DEPTH", fmt.Sprintf("queue=q%d,tenant=t%d", queue, queue%3), 1+only(queue%3 == 1, m.ramp(0.08, 200, 300), 0))
			}
		}, "climb DEPTH 205-300 tenant=t1"},
		"as a consumer stops": {300, func(m minute) {
			m.count("CONSUMED", "q=a", m.is(600, 0, 200, 230), 1)
			m.level("DEPTH", "q=a", 10+m.ramp(600, 200, 230))
		}, "climb DEPTH 200-300 q=a +drop"},
		"and drains":     {300, func(m minute) { m.level("DEPTH", "", 100+m.ramp(10, 100, 160)-m.ramp(10, 200, 260)) }, ""},
		"and is falling": {300, func(m minute) { m.level("DEPTH", "", 100+m.ramp(10, 100, 260)-m.ramp(20, 260, 300)) }, ""},
		"a new setting":  {300, func(m minute) { m.level("LIMIT", "", m.is(100, 1000, 200, 300)) }, ""},
		"warming up":     {300, func(m minute) { m.level("CACHED", "", m.ramp(100, 0, 40)) }, ""},
		"the uptime":     {300, func(m minute) { m.level("uptimeSecs", "", m.ramp(60, 0, 300)) }, ""},
		"a jumpy level":  {60, func(m minute) { m.level("DEPTH", "", []float64{0, 6, 1, 5, 0, 6, 0, 0, 8, 13, 19, 22}[m.n/5]) }, ""},
		"a few more":     {300, func(m minute) { m.level("DEPTH", "", m.ramp(0.08, 200, 300)) }, ""},
		"with the morning's traffic": {720, func(m minute) {
			m.count("CALLS", "", 1000*day(m), 1)
			m.level("CONNECTIONS", "", 500*day(m))
		}, ""},
	}.check(t)
}

func TestSizeDecidesWhatIsASpike(t *testing.T) {
	burst := func(first float64, after int) func(minute) {
		return func(m minute) {
			m.count("PUTS", "topic=steady", 6000, 1)
			if after <= m.n && m.n <= after+2 {
				m.count("PUTS", "topic=new", []float64{first, 200_000 - first, 0}[m.n-after], 1)
			}
		}
	}
	cases{
		"a new key, across a minute's end": {40, burst(100_000, 30), "spike PUTS 30-32 topic=new"},
		"with a moment of the first":       {33, burst(5000, 30), "spike PUTS 30-32 topic=new"},
		"as the log ends":                  {32, burst(5000, 30), "spike PUTS 30-32 topic=new"},
		"in a short log":                   {8, burst(100_000, 4), "spike PUTS 4-6 topic=new"},
		"a few bytes": {60, func(m minute) {
			m.count("SENT_BYTES", "route=/a", 60_000, 100)
			m.count("SENT_BYTES", "route=none", m.is(0, 361, 30, 31), 19)
		}, ""},
		"too small to tell, and no drop after it": {300, func(m minute) { m.count("PUTS", "topic=a", m.is(m.is(6, 5, 150, 300), 28, 130, 150), 1) }, ""},
		"one quiet minute as the evening falls": {300, func(m minute) {
			m.count("PUTS", "topic=a", m.is(m.is(m.is(12, 7, 130, 300), 5, 130, 133), 4, 130, 131), 1)
		}, ""},
		"which begins sooner in a small key": {90, func(m minute) {
			m.count("CALLS", "route=/a,status=200", m.is(600, 6000, 40, 55), 1)
			m.count("CALLS", "route=/a,status=404", m.is(6, 60, 34, 55), 1)
		}, "spike CALLS 40-55 route=/a"},
		"or only a little sooner": {90, func(m minute) {
			m.count("CALLS", "route=/a,status=200", m.is(600, 6000, 40, 55), 1)
			m.count("CALLS", "route=/a,status=404", m.is(6, 60, 37, 55), 1)
			m.count("CALLS", "route=/b,status=200", 600, 1)
		}, "spike CALLS 40-55 route=/a"},
		"nothing beside the rest": {60, func(m minute) {
			m.count("PUTS", "topic=a", 6e6, 1)
			m.count("PUTS", "topic=b", m.is(10, 500, 30, 40), 1)
		}, ""},
		"all of a tenant's keys": {90, func(m minute) {
			tenants(func(tenant, _ int, key string) {
				m.count("PUTS", key, only(tenant == 5, m.is(100, 900, 40, 55), 100), 1)
			})
		}, "spike PUTS 40-55 tenant=t5"},
		"everyone's": {90, func(m minute) {
			tenants(func(tenant, _ int, key string) {
				m.count("PUTS", key, only(tenant == 5, 99, 1)*m.is(100, 900, 40, 55), 1)
			})
		}, "spike PUTS 40-55"},
	}.check(t)
}
