package statroll_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/statroll/statroll"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statslog"
)

// These examples print the lines that the manual shows.

// morning returns a manager whose clock stands at 08:00, and a function that lets time pass.
func morning(consume func(context.Context, *statroll.Report) error, opts statroll.SubscribeOptions) (m *statroll.Manager, pass func(time.Duration)) {
	mock := clock.NewMock()
	mock.Set(time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC))
	m, err := manager.New(manager.Options{Clock: mock, Location: time.UTC, Logger: slog.New(slog.DiscardHandler)})
	check(err)
	check(m.Subscribe("log", consume, opts))
	m.Start()
	return m, func(d time.Duration) {
		mock.Add(d)
		check(m.Sync(context.Background()))
	}
}

var (
	ownStats  = statroll.SubscribeOptions{Deny: []string{"^STATROLL_"}}
	randomRun = regexp.MustCompile(`(run=|"run":")\w+`)
)

// printMatching prints the lines that match, with a fixed name in place of the run's random one.
func printMatching(text, pattern string) {
	for line := range strings.Lines(text) {
		if regexp.MustCompile(pattern).MatchString(line) {
			fmt.Print(randomRun.ReplaceAllString(line, "${1}3f9a01bc77d2"))
		}
	}
}

func Example_textLines() {
	var log strings.Builder
	m, pass := morning(statslog.Consumer(&log, statslog.Options{}), ownStats)
	gets := m.Counter("GETS", statroll.SetOptions{Labels: []string{"topic", "group"}, Unit: "msgs", Help: "Messages read."})
	gets.AddN(479, 30, "orders", "billing")
	rt := m.Distribution("PUT_RT", statroll.SetOptions{Labels: []string{"topic"}, Unit: "ms"})
	for _, ms := range []float64{10, 20, 900} {
		rt.Observe(ms, "orders")
	}
	pass(time.Minute)

	gets.Add(46, "orders", "billing")
	m.Gauge("LAG", statroll.SetOptions{Labels: []string{"group"}}).Set(1<<20, "billing")
	pass(23 * time.Second)
	check(m.Close(context.Background()))
	printMatching(log.String(), `^\S+ 08:01:00|\[(GETS|LAG)\].*Minute`)
	// Output:
	// 2026-03-01 08:01:00 INFO - #statroll report=minute run=3f9a01bc77d2 subscription=log seq=1 from=2026-03-01T08:00:00Z to=2026-03-01T08:01:00Z zone=UTC rows=2
	// 2026-03-01 08:01:00 INFO - #statroll declare=GETS kind=counter unit=msgs labels=topic,group help=Messages+read. offset=+00:00
	// 2026-03-01 08:01:00 INFO - #statroll declare=PUT_RT kind=distribution unit=ms labels=topic offset=+00:00
	// 2026-03-01 08:01:00 INFO - [GETS] [orders@billing] Stats In One Minute, SUM: 479 TPS: 7.98 AVGPT: 15.97
	// 2026-03-01 08:01:00 INFO - [PUT_RT] [orders] Stats In One Minute, TIMES: 3 AVGRT: 310.00 P50: 20.00 P99: 900.00 P999: 900.00 MAX: 900.00
	// 2026-03-01 08:01:23 INFO - [GETS] [orders@billing] Stats In One Minute, SUM: 46 TPS: 2.00 AVGPT: 46.00 SPAN: 23s
	// 2026-03-01 08:01:23 INFO - [LAG] [billing] Stats Every 5 Minutes, Value: 1048576
}

func Example_jsonLines() {
	var log strings.Builder
	m, pass := morning(statslog.Consumer(&log, statslog.Options{JSON: true}), ownStats)
	m.Counter("PUTS", statroll.SetOptions{Labels: []string{"topic"}}).AddN(120, 80, "orders")
	pass(time.Minute)
	printMatching(log.String(), "")
	check(m.Close(context.Background()))
	// Output:
	// {"time":"2026-03-01T08:01:00Z","statroll":{"report":"minute","run":"3f9a01bc77d2","subscription":"log","seq":1,"from":"2026-03-01T08:00:00Z","to":"2026-03-01T08:01:00Z","zone":"UTC","rows":1}}
	// {"time":"2026-03-01T08:01:00Z","statroll":{"declare":"PUTS","kind":"counter","labels":"topic"}}
	// {"time":"2026-03-01T08:01:00Z","start":"2026-03-01T08:00:00Z","window":"minute","seconds":60,"stat":"PUTS","kind":"counter","key":"orders","labels":{"topic":"orders"},"sum":120,"times":80,"tps":2,"avg":1.5}
}

func Example_floodLines() {
	var log strings.Builder
	m, pass := morning(statslog.Consumer(&log, statslog.Options{}), statroll.SubscribeOptions{})
	m.Counter("TOPIC_PUT_NUMS", statroll.SetOptions{Labels: []string{"topic"}}).Add(3, "orders")
	calls := m.Counter("CALLS", statroll.SetOptions{Labels: []string{"client", "result"}, MaxKeys: 1000})
	for client := range 100_000 {
		calls.Inc(strconv.Itoa(client), []string{"ok", "ok", "ok", "error"}[client%4])
	}
	pass(time.Minute)
	printMatching(log.String(), `\[(\(other\)|CALLS@full|orders)`)
	check(m.Close(context.Background()))
	// Output:
	// 2026-03-01 08:01:00 INFO - [CALLS] [(other)@error] Stats In One Minute, SUM: 24750 TPS: 412.50 AVGPT: 1.00
	// 2026-03-01 08:01:00 INFO - [CALLS] [(other)@ok] Stats In One Minute, SUM: 74250 TPS: 1237.50 AVGPT: 1.00
	// 2026-03-01 08:01:00 INFO - [STATROLL_OVERFLOW] [CALLS@full] Stats In One Minute, SUM: 99000 TPS: 1650.00 AVGPT: 1.00
	// 2026-03-01 08:01:00 INFO - [TOPIC_PUT_NUMS] [orders] Stats In One Minute, SUM: 3 TPS: 0.05 AVGPT: 3.00
}

func Example_stalledLog() {
	var log strings.Builder
	write, stalled := statslog.Consumer(&log, statslog.Options{}), true
	m, pass := morning(func(ctx context.Context, r *statroll.Report) error {
		if stalled {
			return &manager.RetryError{Err: io.ErrShortWrite}
		}
		return write(ctx, r)
	}, ownStats)
	for minute := range 31 {
		stalled = minute < 30
		m.Counter("PUTS", statroll.SetOptions{Labels: []string{"topic"}}).Add(100, "orders")
		pass(time.Minute)
	}
	printMatching(log.String(), `^\S+ 08:1[0-6].*\[PUTS\]`)
	check(m.Close(context.Background()))
	// Output:
	// 2026-03-01 08:15:00 INFO - [PUTS] [orders] Stats In One Minute, SUM: 1400 TPS: 1.67 AVGPT: 100.00 SPAN: 840s
	// 2026-03-01 08:16:00 INFO - [PUTS] [orders] Stats In One Minute, SUM: 100 TPS: 1.67 AVGPT: 100.00
}

func Example_stormLines() {
	var log strings.Builder
	task, cluster := statslog.StormConsumer(&log, statslog.StormOptions{}), statslog.StormConsumer(&log, statslog.StormOptions{Cluster: true})
	m, pass := morning(func(ctx context.Context, r *statroll.Report) error {
		check(task(ctx, r))
		return cluster(ctx, r)
	}, statroll.SubscribeOptions{Period: time.Minute, Deny: ownStats.Deny})
	emitted := m.Counter("__emit-count", statroll.SetOptions{Labels: []string{"host", "port", "task", "component", "stream"}})
	emitted.Add(120, "10.0.0.5", "6700", "3", "split", "default")
	emitted.Add(2, "10.0.0.5", "6700", "3", "split", "audit")
	m.Gauge("slotsFree", statroll.SetOptions{Cluster: true}).Set(4)
	m.Gauge("totalMem", statroll.SetOptions{Cluster: true, Labels: []string{"host", "supervisor"}}).SetFloat(3072, "10.0.0.6", "5bbd576d")
	pass(time.Minute)
	timeOfWriting := regexp.MustCompile(`(?m)^\S+ \S+ \d+ +`) // is on the real clock
	fmt.Print(timeOfWriting.ReplaceAllString(log.String(), "2026-03-01 08:01:00,004 60004    "))
	check(m.Close(context.Background()))
	// Output:
	// 2026-03-01 08:01:00,004 60004    1772352060	       10.0.0.5:6700	  3:split      	__emit-count           	{audit=2, default=120}
	// 2026-03-01 08:01:00,004 60004    1772352060	      <cluster>	                               <cluster>	slotsFree              	4
	// 2026-03-01 08:01:00,004 60004    1772352060	       10.0.0.6	                                5bbd576d	totalMem               	3072.0
}

func Example_forwardedReport() {
	bodies := make(chan []byte, 2)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		check(err)
		bodies <- body
	}))
	defer receiver.Close()
	forward, err := statshttp.Forward(receiver.URL, statshttp.ForwardOptions{})
	check(err)
	m, pass := morning(forward, statroll.SubscribeOptions{Period: 15 * time.Second, Deny: ownStats.Deny})
	m.Counter("PUTS", statroll.SetOptions{Labels: []string{"topic"}}).AddN(30, 2, "orders")
	pass(15 * time.Second)
	body := regexp.MustCompile(`"id":"\w+`).ReplaceAllString(string(<-bodies), `"id":"0b6f1d2c8e4a47f39d5c7e1a2b3c4d5e`)
	printMatching(regexp.MustCompile(`"(stats|total|rows|run)":`).ReplaceAllString(body, "\n$0"), "")
	check(m.Close(context.Background()))
	// Output:
	// {"time":"2026-03-01T08:00:15Z","start":"2026-03-01T08:00:00Z","window":"period","seconds":15,"partial":false,"source":{},"length_seconds":15,
	// "stats":[{"stat":"PUTS","kind":"counter","label_names":["topic"],
	// "total":{"sum":30,"times":2,"tps":2,"avg":15},
	// "rows":[{"key":"orders","labels":{"topic":"orders"},"sum":30,"times":2,"tps":2,"avg":15}]}],"consumer":"",
	// "run":"3f9a01bc77d2","id":"0b6f1d2c8e4a47f39d5c7e1a2b3c4d5e"}
}
