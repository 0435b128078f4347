package statshttp_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsset"
	"github.com/statroll/statroll/storestats"
	"github.com/statroll/statroll/subscriberstats"
)

// The engine's own help is prose, and no promise.
var ownHelp = regexp.MustCompile(`("stat":"STATROLL_[^}]*?"help":")[^"]*`)

// requireReplies compares the replies to some requests with a file in testdata.
func (r *rig) requireReplies(file string, routes ...string) {
	var got bytes.Buffer
	for _, route := range routes {
		w := fetch(r.page, "/api/"+route)
		fmt.Fprintf(&got, "GET api/%s\n%d\n", route, w.Code)
		require.NoError(r.t, json.Indent(&got, ownHelp.ReplaceAll(w.Body.Bytes(), []byte("${1}...")), "", "  "))
		got.WriteByte('\n')
	}
	statstest.Golden(r.t, file, got.String())
}

func TestGoldenReplies(t *testing.T) {
	r := newRig(t, statshttp.Options{Title: "broker"})
	gets := r.Counter("GETS", statsset.Options{Labels: []string{"topic", "group"}, Help: "Messages read.", MaxKeys: 2})
	rt := r.Distribution("RT", statsset.Options{Labels: []string{"topic"}, Unit: "ms", Buckets: []float64{10, 100}})
	gets.AddN(120, 80, "orders", "billing")
	gets.Add(30, "orders", "search")
	gets.Add(6, "one", "too many")
	rt.Observe(10, "orders")
	rt.Observe(20, "orders")
	r.Gauge("LAG", statsset.Options{Labels: []string{"topic"}, Unit: "bytes"}).Set(1<<20, "orders")
	r.Gauge("LOAD", statsset.Options{}).SetFloat(0.75)
	r.run(time.Minute)

	r.requireReplies("engine.txt",
		"stats?window=last_minute",
		"rows?stat=GETS&window=last_minute",
		"rows?stat=RT&window=trailing_minute",
		"rows?stat=LAG",
		"history?stat=RT&key=orders&window=last_minute",
		"history?stat=LAG&key=orders",
		"history?stat=LAG",
	)
}

func TestGoldenKitReplies(t *testing.T) {
	r := newRig(t, statshttp.Options{})
	kit, err := storestats.New(r.Manager, storestats.Options{})
	require.NoError(t, err)
	subscriber := subscriberstats.New(r.Manager, subscriberstats.Options{})
	r.page = statshttp.Handler(r.Manager, statshttp.Options{
		Broker:      kit.Broker,
		Runtime:     func() map[string]string { return kit.Runtime().Map(map[string]string{"brokerVersion": "1"}) },
		Subscribers: []*subscriberstats.Subscriber{subscriber},
		Properties:  func() map[string]string { return map[string]string{"store": `C:\data`} },
	})
	subscriber.AddTopic("catalog-update")
	subscriber.Registered("r-1", "s-1")
	for _, gap := range []time.Duration{10 * time.Second, 20 * time.Second} {
		for range 40 {
			kit.Broker.Put(storestats.Put{Topic: "orders", Messages: int(gap.Seconds() / 10)})
		}
		r.run(gap)
		subscriber.Heartbeat("r-1")
	}
	r.run(30 * time.Second)

	r.requireReplies("kits.txt",
		"broker-stats?stat=TOPIC_PUT_NUMS&key=orders",
		"broker-stats?stat=TOPIC_PUT_NUMS&key=absent",
		"runtime", "subscribers", "properties",
	)
}
