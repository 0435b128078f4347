package statsset_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

// reportsOfEverything returns a subscription's reports and every kind of read.
func reportsOfEverything(t testing.TB, seed uint64) (reports []*statsset.Report) {
	m := statstest.New(t, statstest.NewClock(time.Date(2026, 3, 1, 23, 56, 7, 123, time.FixedZone("", 20700))), manager.Options{
		Source: map[string]string{"host": "a\\b\xff"},
	})
	require.NoError(t, m.Subscribe("all", func(_ context.Context, r *statsset.Report) error {
		reports = append(reports, r)
		return nil
	}, manager.SubscribeOptions{}))
	m.Start()
	two := []string{"topic", "gr\\oup"}
	puts := m.Counter("PU TS\xff", statsset.Options{
		Labels: two, Unit: "ms", Help: "<\"Puts\">\n", MaxKeys: 9, HotKeys: 2, IdleAfter: time.Hour, KeepMinutes: 3,
		SumLine: true, DisplayName: "puts", Cluster: true, NoTotal: true, Metadata: map[string]string{"scope": `a\b`},
	})
	cost := m.Counter("COST", statsset.Options{Labels: two[:1], Decimals: 6})
	rt := m.Distribution("RT", statsset.Options{OpenLabels: true, Buckets: []float64{0, 1, 100}, KeepMinutes: 5})
	lag := m.Gauge("LAG", statsset.Options{Labels: two[:1]})
	m.Distribution("EMPTY", statsset.Options{NoLines: true})

	rng := rand.New(rand.NewPCG(seed, 1))
	label := func() string { return []string{"a", "", "a=1", "b c@\n", "\xff\\", "(other)", "订单"}[rng.IntN(7)] }
	float := func() float64 { return rng.NormFloat64() * math.Pow(10, float64(rng.IntN(30)-15)) }
	for range 12 {
		for range rng.IntN(8) {
			puts.AddN(int64(rng.Uint64())>>(8+rng.IntN(56)), rng.Int64N(4)-1, label(), label())
			cost.AddFloat(rng.NormFloat64()*1e3, label())
			typed := []statsset.Label{{Name: "code", Value: "200", Type: statsset.LabelInt}, {Name: label(), Value: label()}, {Name: "tags", Value: `["a", 1]`, Type: statsset.LabelJSON}}
			for key := statsset.Key(typed[:rng.IntN(4)]...); rng.IntN(20) > 0; {
				rt.Observe(float(), key)
			}
			lag.Set(int64(rng.Uint64()), label())
			lag.SetFloat([]float64{3072, float()}[rng.IntN(2)], label())
		}
		m.Run(25 * time.Second)
	}
	var reads []*statsset.Report
	for w := range statsitem.Period {
		reads = append(reads, m.Read(manager.Query{Window: w, Starts: w == statsitem.SinceStart}))
	}
	reads = append(reads, m.Read(manager.Query{Minutes: 4}), m.Read(manager.Query{By: two[:1], Top: 2}), m.Read(manager.Query{NoRows: true}))
	require.NoError(t, m.Close(t.Context()))
	return append(reports, reads...)
}

func figures(s statsitem.Summary) string {
	units, decimals := s.Decimal()
	text := fmt.Sprintln(s.Value(), s.Sum(), s.Whole(), units, decimals, s.Times(), s.TPS(), s.Elapsed(), s.Age().Round(time.Millisecond),
		s.HasRange(), s.Min(), s.Max(), s.HasSpread(), s.Last(), float32(s.StdDev()), s.Quantile(0.9), s.Buckets())
	for value, count := range s.Histogram() {
		text += fmt.Sprint(" ", value, count)
	}
	return text
}

func TestAReportComesBackFromJSON(t *testing.T) {
	statstest.OneWriter(t)
	for seed := range uint64(3) {
		for _, want := range reportsOfEverything(t, seed) {
			text, err := json.Marshal(want)
			require.NoError(t, err)
			var got statsset.Report
			require.NoError(t, json.Unmarshal(text, &got))

			header := func(r statsset.Report) string {
				return fmt.Sprint(r.Window, r.Start.Format(time.RFC3339Nano), r.End.Format(time.RFC3339Nano), r.Elapsed, r.Length, r.Partial, r.Source)
			}
			require.Equal(t, header(*want), header(got))
			require.Len(t, got.Stats, len(want.Stats))
			for i, stat := range want.Stats {
				back := got.Stats[i]
				require.Equal(t, []any{stat.Name, stat.Kind, stat.Options, stat.Minutes}, []any{back.Name, back.Kind, back.Options, back.Minutes})
				require.True(t, slices.EqualFunc(stat.Starts, back.Starts, time.Time.Equal))
				require.Equal(t, figures(stat.Total), figures(back.Total), "%v %s", want.Window, stat.Name)
				require.Equal(t, rowsText(stat), rowsText(back), "%v %s", want.Window, stat.Name)
			}
		}
	}
}

func rowsText(stat statsset.Stat) (rows []string) {
	for row := range stat.AllRows() {
		rows = append(rows, row.Key+" "+figures(row.Summary))
	}
	return rows
}

// receiver keeps the last body, in place of a network.
type receiver struct{ body []byte }

func (r *receiver) RoundTrip(req *http.Request) (_ *http.Response, err error) {
	r.body, err = io.ReadAll(req.Body)
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, err
}

func TestAForwardedBodyIsAReport(t *testing.T) {
	for _, histograms := range []bool{true, false} {
		to := new(receiver)
		forward, err := statshttp.Forward("http://127.0.0.1/", statshttp.ForwardOptions{Transport: to, Histograms: histograms})
		require.NoError(t, err)
		for _, want := range reportsOfEverything(t, 7)[:7] {
			require.NoError(t, forward(t.Context(), want))
			var got statsset.Report
			require.NoError(t, json.Unmarshal(to.body, &got))

			for i, stat := range want.Stats {
				back := got.Stats[i]
				require.Len(t, back.Rows, len(stat.Rows))
				for j, row := range stat.Rows {
					labels, _ := stat.Pairs(row.Key)
					labelsBack, _ := back.Pairs(row.Key)
					require.Equal(t, labels, labelsBack)
					b := back.Rows[j]
					require.Equal(t, []any{row.Key, row.Value(), row.Times(), row.TPS()}, []any{b.Key, b.Value(), b.Times(), b.TPS()})
					require.Equal(t, histograms && row.HasSpread(), b.HasSpread())
					if histograms || stat.Kind != statsset.KindDistribution {
						require.Equal(t, []float64{row.Min(), row.Max(), row.Quantile(0.9)}, []float64{b.Min(), b.Max(), b.Quantile(0.9)})
					}
				}
			}
			require.Equal(t, 6, got.Stat("COST").Options.Decimals)

			// Every member of the body is one of MarshalJSON's, but for the forwarder's name.
			text, err := json.Marshal(want)
			require.NoError(t, err)
			var forwarded, marshalled map[string]any
			require.NoError(t, json.Unmarshal(to.body, &forwarded))
			require.NoError(t, json.Unmarshal(text, &marshalled))
			for _, own := range []string{"consumer", "run", "id", "more"} {
				delete(forwarded, own)
			}
			requireWithin(t, forwarded, marshalled)
		}
	}
}

func requireWithin(t *testing.T, part, whole any) {
	require.Equal(t, reflect.TypeOf(part), reflect.TypeOf(whole))
	switch part := part.(type) {
	case map[string]any:
		for name, value := range part {
			requireWithin(t, value, whole.(map[string]any)[name])
		}
	case []any:
		require.Len(t, whole, len(part))
		for i, value := range part {
			requireWithin(t, value, whole.([]any)[i])
		}
	default:
		require.Equal(t, part, whole)
	}
}

const smallReport = `{"window":"minute","seconds":60,"stats":[
{"stat":"RT","kind":"distribution","bucket_edges":[5],"total":{"sum":0},"rows":[
	{"key":"","sum":9,"times":3,"min":1,"max":7,"last":7,"stddev":2.8,"histogram":[[1,2],[7,1]],"bucket_times":[2,1]}]},
{"stat":"LAG","kind":"gauge","total":{"sum":0},"rows":[{"key":"","value":4,"age_seconds":1,"min":3,"max":5}]},
{"stat":"COST","kind":"counter","decimals":6,"total":{"sum":4e-06},"rows":[
	{"key":"b@1","labels":{"tenant":"b","plan":"1"},"sum":-0.5},{"key":"a@1","sum":0.500004}]}]}`

func TestAReportMayBeUnsortedAndRespelt(t *testing.T) {
	var r statsset.Report
	require.NoError(t, json.Unmarshal([]byte(smallReport), &r))
	require.NoError(t, json.Unmarshal([]byte("null"), &r))
	cost := r.Stat("COST")
	assert.Equal(t, []string{"tenant", "plan"}, cost.Options.Labels)
	assert.Equal(t, "a@1", cost.Rows[0].Key)
	assert.Equal(t, figures(cost.Total), figures(cost.Rows[0].Merge(cost.Rows[1].Summary)))
}

func TestBadJSONIsAnError(t *testing.T) {
	for _, c := range [][3]string{
		{`"minute"`, `"week"`, `unknown window "week"`},
		{`"seconds":60`, `"seconds":-1`, "-1 seconds"},
		{`"seconds":60`, `"seconds":60,"length_seconds":1e300`, "18 years"},
		{`"age_seconds":1`, `"age_seconds":1e10`, "18 years"},
		{`"gauge"`, `"meter"`, `stat "LAG": unknown kind "meter"`},
		{`"LAG"`, `"RT"`, `stat "RT" is there twice`},
		{`"LAG"`, `""`, "the name is empty"},
		{`"decimals":6`, `"decimals":10`, "Decimals"},
		{`"decimals":6`, `"decimals":-1`, "Decimals"},
		{`"decimals":6`, `"decimals":5`, "with 5 decimals"},
		{`-0.5`, `1e999`, "not a finite number"},
		{`-0.5`, `null`, "not a finite number"},
		{`-0.5`, `"NaN"`, "invalid number"},
		{`"a@1"`, `"b@1"`, `key "b@1" is there twice`},
		{`"a@1"`, `"a@1] forged\n"`, "not the printed form"},
		{`"a@1"`, `"a"`, "not the printed form"},
		{`"a@1"`, `"a@1","start":"2026-03-01T00:00:00Z"`, "only some rows"},
		{`"decimals":6`, `"decimals":6,"idle_keys":["x y@1"]`, "not the printed form"},
		{`{"tenant":"b","plan":"1"}`, `[1]`, "not the printed form"},
		{`"value":4`, `"value":1e999`, "not a finite number"},
		{`"min":3`, `"min":6`, "min and max"},
		{`"min":3,`, ``, "min and max"},
		{`"sum":9`, `"sum":1e999`, "not a finite number"},
		{`"times":3`, `"times":-3`, "negative"},
		{`"times":3`, `"times":0`, "do not add up"},
		{`"times":3`, `"times":4`, "do not add up"},
		{`"min":1,"max":7,`, ``, "needs min and max"},
		{`"last":7`, `"last":8`, "last must lie"},
		{`[[1,2],[7,1]]`, `[[7,1],[1,2]]`, "must ascend"},
		{`[[1,2],[7,1]]`, `[[1,2],[8,1]]`, "must ascend"},
		{`[[1,2],[7,1]]`, `[[1,4],[7,-1]]`, "do not add up"},
		{`[[1,2],[7,1]]`, `[[1,2],[7]]`, "[value, count]"},
		{`[[1,2],[7,1]]`, `[[1,2],[7,1.5]]`, "[value, count]"},
		{`[2,1]}`, `[3]}`, "one count more"},
		{`[2,1]}`, `[2,2]}`, "buckets' counts"},
	} {
		require.Contains(t, smallReport, c[0])
		r := statsset.Report{Partial: true}
		assert.ErrorContains(t, json.Unmarshal([]byte(strings.Replace(smallReport, c[0], c[1], 1)), &r), c[2], c[1])
		assert.Equal(t, statsset.Report{Partial: true}, r)
	}
}

// FuzzUnmarshalReport checks that any text gives an error, or a report that every output can take.
func FuzzUnmarshalReport(f *testing.F) {
	f.Add([]byte(smallReport))
	f.Add([]byte(strings.NewReplacer(`"sum":9`, `"sum":1e308`, `2.8`, `1e308`, `"max":7`, `"max":1.7976931348623157e308`, `60`, `1e-9`).Replace(smallReport)))
	f.Add([]byte(`{"window":"period","stats":[{"stat":"a","kind":"counter","total":{"sum":1},"rows":[{"key":"n=1","labels":{"n":1},"sum":1}]}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var r statsset.Report
		if json.Unmarshal(text, &r) != nil {
			return
		}
		again, err := json.Marshal(r) // which refuses NaN
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(again, new(statsset.Report)))
		rows := 0
		for _, stat := range r.Stats {
			rows += len(stat.Rows)
			for _, row := range stat.Rows {
				require.NotRegexp(t, "NaN", figures(row.Merge(row.Summary)))
			}
		}
		var log bytes.Buffer
		require.NoError(t, statslog.Consumer(&log, statslog.Options{})(t.Context(), &r))
		require.LessOrEqual(t, strings.Count(log.String(), "\n"), rows)
		require.NoError(t, statslog.StormConsumer(io.Discard, statslog.StormOptions{})(t.Context(), &r))
	})
}
