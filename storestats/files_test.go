package storestats_test

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/storestats"
)

func TestOpenLogs(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "logs")
	e := newEngine(t, time.Date(2026, 3, 1, 23, 59, 0, 0, time.FixedZone("", 8*3600)), "")
	kit, err := storestats.New(e.m, storestats.Options{})
	require.NoError(t, err)
	require.NoError(t, kit.OpenLogs(dir, statslog.Options{PrintIdle: true}))
	e.start()
	kit.Put(storestats.Put{Topic: "orders", Messages: 60, Bytes: 1, Latency: 20 * ms})
	kit.Get(storestats.Get{Topic: "orders", Group: "billing", Messages: 30})
	kit.Store.AddFound(119)
	kit.Store.AddMisses(240)
	e.run(time.Minute + time.Second)
	e.close()

	stats := readLines(t, dir, "stats.log")
	assert.Contains(t, stats, "2026-03-02 00:00:00 INFO - [TOPIC_PUT_NUMS] [orders] Stats In One Minute, SUM: 60 TPS: 1.00 AVGPT: 60.00")
	assert.Contains(t, stats, "2026-03-02 00:00:00 INFO - [BROKER_ACK_NUMS] [DefaultCluster] Stats In One Minute, SUM: 0 TPS: 0.00 AVGPT: 0.00")
	for _, line := range stats {
		assert.Regexp(t, `^\S+ \S+ INFO - \[\w+\] \[\S+\] Stats `, line)
	}
	store := readLines(t, dir, "store.log")
	require.Len(t, store, 4)
	assert.Equal(t, []string{
		"2026-03-02 00:00:00 INFO StoreStatsService - [STORETPS] put_tps 1.0 get_found_tps 2.0 get_miss_tps 4.0 get_transferred_tps 0.5",
		"2026-03-02 00:00:00 INFO StoreStatsService - [PAGECACHERT] TotalPut 1, PutMessageDistributeTime [<=0ms]:0 [0~10ms]:0 [10~50ms]:1 " +
			"[50~100ms]:0 [100~200ms]:0 [200~500ms]:0 [500ms~1s]:0 [1~2s]:0 [2~3s]:0 [3~4s]:0 [4~5s]:0 [5~10s]:0 [10s~]:0 ",
	}, store[:2])
	assert.Equal(t, []string{
		"2026-03-02 00:00:00 INFO BrokerControllerScheduledThread1 - yesterday put message total: 60",
		"2026-03-02 00:00:00 INFO BrokerControllerScheduledThread1 - yesterday get message total: 30",
	}, readLines(t, dir, "broker.log"))
}

func TestOpenLogsNamesTheBadFileAndPrintsNothing(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "store.log"), 0o755))
	r := start(t, noon, storestats.Options{})
	assert.ErrorContains(t, r.OpenLogs(dir, statslog.Options{}), "store.log")
	r.put("orders", 1)
	r.close()
	assert.Empty(t, readLines(t, dir, "stats.log"))
}

// disk refuses all writes while it is full.
type disk struct {
	buffer
	full atomic.Bool
}

func (d *disk) Write(p []byte) (int, error) {
	if d.full.Load() {
		return 0, errors.New("no space left")
	}
	return d.buffer.Write(p)
}

func TestLinesWaitForAWriterThatFails(t *testing.T) {
	r, log := start(t, midnight.Add(-time.Minute), storestats.Options{}), new(disk)
	require.NoError(t, r.m.Subscribe("a", r.Store.Consumer(log), manager.SubscribeOptions{}))
	require.NoError(t, r.m.Subscribe("b", r.Daily.Consumer(log), manager.SubscribeOptions{}))
	log.full.Store(true)
	r.put("orders", 30)
	r.run(time.Minute)
	assert.Subset(t, r.keys(), []string{"STATROLL_CONSUMER_DELAYS a@retried", "STATROLL_CONSUMER_DELAYS b@retried"})

	log.full.Store(false)
	r.run(time.Minute)
	assert.Len(t, log.lines("TotalPut 1,"), 1)
	assert.Len(t, log.lines("yesterday put message total: 30"), 1)
}

func TestTopBoundsTheKitsLog(t *testing.T) {
	dir, e := t.TempDir(), newEngine(t, noon, "")
	kit, err := storestats.New(e.m, storestats.Options{})
	require.NoError(t, err)
	require.NoError(t, kit.OpenLogs(dir, statslog.Options{Top: 1}))
	for i := range 101 {
		kit.Put(storestats.Put{Topic: strconv.Itoa(i), Messages: i})
	}
	e.close()
	var got []string
	for _, line := range readLines(t, dir, "stats.log") {
		if f := strings.Fields(line); f[4] == "[TOPIC_PUT_NUMS]" && f[9] == "Day," {
			got = append(got, f[5]+" "+f[11])
		}
	}
	assert.Equal(t, []string{"[(other)] 4950", "[100] 100"}, got)
}
