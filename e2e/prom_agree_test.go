package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/storestats"
)

// promAsk answers a request without a socket, which fake time needs.
func promAsk(t testing.TB, h http.Handler, target string) *httptest.ResponseRecorder {
	t.Helper()
	reply := httptest.NewRecorder()
	h.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, target, nil))
	require.Equal(t, http.StatusOK, reply.Code, target)
	return reply
}

// promLogged returns the numbers that the groups of a pattern find in a line.
func promLogged(t *testing.T, log, pattern string) (figures []float64) {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(log)
	require.NotNil(t, match, "%s in\n%s", pattern, log)
	for _, text := range match[1:] {
		figure, err := strconv.ParseFloat(text, 64)
		require.NoError(t, err)
		figures = append(figures, figure)
	}
	return figures
}

// Traffic is uneven and never stops, so an output that was a tick early or late
// would differ.
func TestLogJSONAndExporterAgreeOnAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newPromBroker(t, storestats.Options{Cluster: "c"}, statsprom.RocketMQOptions{})
		var log statstest.Log
		require.NoError(t, b.m.Subscribe("stats", statslog.Consumer(&log, statslog.Options{}), manager.SubscribeOptions{}))
		require.NoError(t, b.m.Subscribe("store", b.Store.Consumer(&log), manager.SubscribeOptions{}))
		b.m.Start()
		start, random := time.Now(), rand.New(rand.NewPCG(1, 2))
		recorded := map[time.Time]map[string]float64{} // by the end of the minute, and stat

		time.Sleep(500 * time.Millisecond)
		for second := range 3*60 + 1 {
			minute := start.Add(time.Duration(second/60+1) * time.Minute)
			if recorded[minute] == nil {
				recorded[minute] = map[string]float64{}
			}
			put := storestats.Put{Topic: "orders", Messages: 1 + random.IntN(50), Bytes: random.IntN(9000), Latency: time.Millisecond << random.IntN(15) / 2}
			get := storestats.Get{Topic: "orders", Group: "billing", Messages: 1 + random.IntN(30), Bytes: random.IntN(9000)}
			b.Put(put)
			b.Get(get)
			sendBacks := random.IntN(3)
			for range sendBacks {
				b.Broker.SendBack(storestats.TopicGroup{Topic: "orders", Group: "billing"})
			}
			for stat, n := range map[string]int{
				"TOPIC_PUT_NUMS": put.Messages, "TOPIC_PUT_SIZE": put.Bytes, "BROKER_PUT_NUMS": put.Messages, "SNDBCK_PUT_NUMS": sendBacks,
				"GROUP_GET_NUMS": get.Messages, "GROUP_GET_SIZE": get.Bytes, "BROKER_GET_NUMS": get.Messages,
			} {
				recorded[minute][stat] += float64(n)
			}
			if ended := minute.Add(-time.Minute); second > 0 && second%60 == 0 {
				synctest.Wait()
				promCompareMinute(t, b, log.String(), ended.UTC().Format(time.DateTime), recorded[ended])
			}
			time.Sleep(time.Second)
		}
	})
}

func promCompareMinute(t *testing.T, b *promBroker, log, stamp string, recorded map[string]float64) {
	exported := promAsk(t, b, "/metrics/rocketmq").Body.String()
	for _, c := range []struct{ stat, key, family string }{
		{"TOPIC_PUT_NUMS", "orders", "producer_tps"},
		{"TOPIC_PUT_SIZE", "orders", "producer_message_size"},
		{"GROUP_GET_NUMS", "orders@billing", "consumer_tps"},
		{"GROUP_GET_SIZE", "orders@billing", "consumer_message_size"},
		{"SNDBCK_PUT_NUMS", "orders@billing", "send_back_nums"},
		{"BROKER_PUT_NUMS", "c", "broker_tps"},
		{"BROKER_GET_NUMS", "c", "broker_qps"},
	} {
		line := promLogged(t, log, fmt.Sprintf(`%s INFO - \[%s] \[%s] Stats In One Minute, SUM: (\S+) TPS: (\S+)`, stamp, c.stat, c.key))
		sum, tps := line[0], line[1]
		assert.Equal(t, recorded[c.stat], sum, c.stat)

		type figures struct{ Sum, TPS float64 }
		var last, trailing struct{ Rows []figures }
		var view struct{ StatsMinute figures }
		require.NoError(t, json.Unmarshal(promAsk(t, b, "/stats/api/rows?window=last_minute&stat="+c.stat).Body.Bytes(), &last))
		require.NoError(t, json.Unmarshal(promAsk(t, b, "/stats/api/rows?window=trailing_minute&stat="+c.stat).Body.Bytes(), &trailing))
		require.NoError(t, json.Unmarshal(promAsk(t, b, "/stats/api/broker-stats?stat="+c.stat+"&key="+c.key).Body.Bytes(), &view))
		for _, got := range []figures{last.Rows[0], trailing.Rows[0], view.StatsMinute} {
			assert.Equal(t, sum, got.Sum, c.stat)
			assert.Equal(t, fmt.Sprintf("%.2f", tps), fmt.Sprintf("%.2f", got.TPS), c.stat)
		}

		want := tps
		if c.family == "send_back_nums" {
			want = sum
		}
		assert.Equal(t, []float64{want}, promValues(t, exported, "rocketmq_"+c.family+"{"), c.family)
	}

	runtime := func(names string) (values []float64) {
		for name := range strings.FieldsSeq(names) {
			values = append(values, promValues(t, exported, "rocketmq_brokeruntime_"+name+"{")...)
		}
		return values
	}
	page := promAsk(t, b, "/stats/api/runtime").Body.String()

	rates := promLogged(t, log, stamp+`.*put_tps (\S+) get_found_tps (\S+) get_miss_tps (\S+) get_transferred_tps (\S+)`)
	assert.Equal(t, rates, runtime("put_tps60 getfound_tps60 getmiss_tps60 gettransfered_tps60"))
	assert.Equal(t, rates[:1], promLogged(t, page, `"putTps":"\S+ (\S+) `))

	buckets := strings.Repeat(`\[\S+]:(\d+) `, 13)
	counts := promLogged(t, log, stamp+`.*PutMessageDistributeTime `+buckets)
	assert.Equal(t, counts, promLogged(t, page, `"putMessageDistributeTime":"`+buckets))
	assert.Equal(t, counts, runtime("pmdt_0ms pmdt_0to10ms pmdt_10to50ms pmdt_50to100ms pmdt_100to200ms pmdt_200to500ms "+
		"pmdt_500to1s pmdt_1to2s pmdt_2to3s pmdt_3to4s pmdt_4to5s pmdt_5to10s pmdt_10stomore"))
}
