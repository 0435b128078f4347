package storestats_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/storestats"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// mockManager returns a manager at 23:59, and a function that lets a minute pass.
func mockManager() (*manager.Manager, func()) {
	mock := clock.NewMock()
	mock.Set(time.Date(2026, 3, 1, 23, 59, 0, 0, time.UTC))
	m, err := manager.New(manager.Options{Clock: mock, Location: time.UTC})
	check(err)
	return m, func() {
		for range 60 {
			check(m.Sync(context.Background()))
			mock.Add(time.Second)
		}
		check(m.Sync(context.Background()))
	}
}

func Example() {
	dir, err := os.MkdirTemp("", "logs")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	m, minutePasses := mockManager()

	kit, err := storestats.New(m, storestats.Options{Cluster: "east"})
	check(err)
	check(kit.OpenLogs(dir, statslog.Options{}))
	m.Start()

	kit.Put(storestats.Put{Topic: "orders", Queue: 3, Messages: 30, Bytes: 6000, Latency: 250 * time.Microsecond})
	kit.Get(storestats.Get{Topic: "orders", Group: "billing", Queue: 3, Messages: 24, Bytes: 4800, Latency: time.Millisecond})

	minutePasses()
	check(m.Close(context.Background()))
	for _, find := range [][2]string{{"stats.log", "[GROUP_GET_NUMS]"}, {"store.log", "[STORETPS]"}, {"broker.log", "put"}} {
		text, err := os.ReadFile(filepath.Join(dir, find[0]))
		check(err)
		for line := range strings.Lines(string(text)) {
			if strings.Contains(line, find[1]) {
				fmt.Print(line)
				break
			}
		}
	}
	// Output:
	// 2026-03-02 00:00:00 INFO - [GROUP_GET_NUMS] [orders@billing] Stats In One Minute, SUM: 24 TPS: 0.40 AVGPT: 24.00
	// 2026-03-02 00:00:00 INFO StoreStatsService - [STORETPS] put_tps 0.5 get_found_tps 0.016666666666666666 get_miss_tps 0.0 get_transferred_tps 0.4
	// 2026-03-02 00:00:00 INFO BrokerControllerScheduledThread1 - yesterday put message total: 30
}

// A broker keeps the handles beside its own queues.
func ExampleKit_TopicQueue() {
	m, minutePasses := mockManager()
	kit, err := storestats.New(m, storestats.Options{})
	check(err)
	m.Start()

	queue := kit.TopicQueue("orders", 3)
	queue.Put(30, 6000, 250*time.Microsecond)
	reader := kit.GroupQueue(storestats.TopicGroup{Topic: "orders", Group: "billing"}, 3)
	reader.Get(24, 4800, time.Millisecond)
	reader.SetLag(1200, 2*time.Second)

	minutePasses()
	puts, _ := kit.Broker.View("QUEUE_PUT_NUMS", "orders@3")
	gets, _ := kit.Broker.View("QUEUE_GET_NUMS", "orders@3@billing")
	fmt.Println(puts.Minute.Sum, gets.Minute.Sum)
	check(m.Close(context.Background()))
	// Output: 30 24
}

// A retired topic keeps its lines, where a deleted one would lose them.
func ExampleBroker_RetireTopic() {
	m, minutePasses := mockManager()
	kit, err := storestats.New(m, storestats.Options{})
	check(err)
	check(m.Subscribe("log", statslog.Consumer(os.Stdout, statslog.Options{RowsOnly: true}), manager.SubscribeOptions{Period: time.Minute, Allow: []string{"^TOPIC_PUT_NUMS$"}}))
	m.Start()
	kit.Put(storestats.Put{Topic: "reply-7", Messages: 6})
	kit.Broker.RetireTopic("reply-7")
	minutePasses()
	// Output: 2026-03-02 00:00:00 INFO - [TOPIC_PUT_NUMS] [reply-7] Stats In 60 Seconds, SUM: 6 TPS: 0.10 AVGPT: 6.00
}

func ExampleKit_Runtime() {
	m, _ := mockManager()
	kit, err := storestats.New(m, storestats.Options{})
	check(err)
	m.Start()
	kit.Put(storestats.Put{Topic: "orders", Messages: 4, Bytes: 410, Latency: 12 * time.Millisecond})

	info := kit.Runtime()
	today := info.PutMarks.TodayNow - info.PutMarks.TodayMorning
	answer := info.Map(map[string]string{"brokerVersion": "453"})

	fmt.Println(today, info.PutMax, answer["putMessageAverageSize"], answer["brokerVersion"])
	check(m.Close(context.Background()))
	// Output: 4 12ms 102.5 453
}

func ExampleBroker_View() {
	m, minutePasses := mockManager()
	kit, err := storestats.New(m, storestats.Options{})
	check(err)
	m.Start()
	kit.Get(storestats.Get{Topic: "orders", Group: "billing", Messages: 120})
	minutePasses()

	if view, found := kit.Broker.View("GROUP_GET_NUMS", "orders@billing"); found {
		check(json.NewEncoder(os.Stdout).Encode(view))
	}
	check(m.Close(context.Background()))
	// Output:
	// {"statsDay":{"avgpt":120.0,"sum":120,"tps":2.0},"statsHour":{"avgpt":120.0,"sum":120,"tps":2.0},"statsMinute":{"avgpt":120.0,"sum":120,"tps":2.0}}
}

func ExampleClient() {
	m, minutePasses := mockManager()
	m.Start()

	client := storestats.NewClient(m, storestats.Options{})
	key := storestats.TopicGroup{Topic: "orders", Group: "billing"}
	client.Pull(key, 36, 4*time.Millisecond)
	client.Consume(key, 30, 20*time.Millisecond)
	client.Fail(key, 6, 10*time.Millisecond)

	minutePasses()
	fmt.Printf("%+v\n", client.Status(key))
	check(m.Close(context.Background()))
	// Output: {PullRT:4 PullTPS:0.6 ConsumeRT:15 ConsumeOKTPS:0.5 ConsumeFailedTPS:0.1 ConsumeFailedMsgs:6}
}
