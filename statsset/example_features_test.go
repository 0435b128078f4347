package statsset_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"strconv"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// onMockClock returns a running manager, and a function that lets a minute pass.
func onMockClock() (m *manager.Manager, minute func()) {
	mock := clock.NewMock()
	m, err := manager.New(manager.Options{Clock: mock, Location: time.UTC, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		log.Fatal(err)
	}
	m.Start()
	return m, func() {
		mock.Add(time.Minute)
		if err := m.Sync(context.Background()); err != nil {
			log.Fatal(err)
		}
	}
}

func closeManager(m *manager.Manager) {
	if err := m.Close(context.Background()); err != nil {
		log.Fatal(err)
	}
}

// The share of requests that failed in the last five minutes, and the busiest route.
func Example_errorRatio() {
	m, minute := onMockClock()
	defer closeManager(m)

	requests := m.Counter("REQUESTS", statsset.Options{Labels: []string{"route", "result"}, KeepMinutes: 5})
	errorRatio := func() float64 {
		q := manager.Query{Stats: []string{"REQUESTS"}, Minutes: 5, NoRows: true}
		all := m.Read(q).Stats[0].Total
		q.Match = map[string]string{"result": "error"}
		return m.Read(q).Stats[0].Total.Value() / max(all.Value(), 1)
	}

	requests.Add(1000, "/old", "error")
	for range 6 {
		minute()
		requests.Add(90, "/cart", "ok")
		requests.Add(5, "/cart", "error")
		requests.Add(5, "/pay", "ok")
	}
	busiest := m.Read(manager.Query{Stats: []string{"REQUESTS"}, Minutes: 5, By: []string{"route"}, Top: 1}).Stats[0].Rows[0]
	fmt.Println(errorRatio(), busiest.Key, busiest.Sum())
	// Output: 0.05 /cart 475
}

// A limit on what each tenant may spend in five minutes and the one in progress.
func ExampleTable_ReadMinutes() {
	m, minute := onMockClock()
	defer closeManager(m)

	cost := m.Counter("COST", statsset.Options{Labels: []string{"tenant"}, Decimals: 6, KeepMinutes: 5, MaxKeys: 1})
	allow := func(tenant string, price float64) bool {
		// A full set may have no place for a new tenant, whose spending could then not be read.
		if !cost.Has(tenant) {
			if cost.Item(tenant); !cost.Has(tenant) {
				return false
			}
		}
		before, _ := cost.ReadMinutes(5, tenant)
		now, _ := cost.Read(statsitem.ThisMinute, tenant)
		if before.Append(now).Value() >= 4 {
			return false
		}
		cost.AddFloat(price, tenant)
		return true
	}

	for range 3 {
		allowed := 0
		for range 600 {
			if allow("acme", 0.004) {
				allowed++
			}
		}
		fmt.Println(allowed)
		minute()
	}
	fmt.Println(allow("one too many", 0.004))
	// Output:
	// 600
	// 400
	// 0
	// false
}

// Durations shorter than the unit are not lost.
func ExampleCounter_AddDuration() {
	busy := newManager().Counter("BUSY", statsset.Options{Unit: "ms"})
	for range 1000 {
		busy.AddDuration(400 * time.Microsecond)
	}
	fmt.Println(busy.Total(statsitem.SinceStart).Sum())
	// Output: 400
}

// A full set still names a busy newcomer.
func ExampleTable_HotKeys() {
	m := newManager()
	msgs := m.Counter("MSGS", statsset.Options{Labels: []string{"client"}, MaxKeys: 100, HotKeys: 4})
	for i := range 5000 {
		msgs.Inc("device-" + strconv.Itoa(i))
	}
	for range 1000 {
		msgs.Inc("noisy")
	}
	fmt.Println(msgs.HotKeys(), msgs.Total(statsitem.SinceStart).Sum())
	// Output: [noisy] 6000
}

// A retired key keeps its name until its place is needed, and its counts even then.
func ExampleTable_Retire() {
	m := newManager()
	msgs := m.Counter("MSGS", statsset.Options{Labels: []string{"client"}, MaxKeys: 2})
	for _, client := range []string{"first", "second", "third"} {
		msgs.Add(5, client)
		msgs.Retire(client)
	}
	for _, row := range m.Read(manager.Query{Window: statsitem.ThisMinute}).Stat("MSGS").Rows {
		fmt.Println(row.Key, row.Sum())
	}
	// Output:
	// (other) 5
	// second 5
	// third 5
}

// A peak between two ticks leaves its trace.
func ExampleGauge_peak() {
	inFlight := newManager().Gauge("IN_FLIGHT", statsset.Options{})
	for _, level := range []int64{10, 50_000, 10} {
		inFlight.Set(level)
	}
	hour, _ := inFlight.Read(statsitem.ThisHour)
	fmt.Println(hour.Value(), hour.Min(), hour.Max())
	// Output: 10 10 50000
}

func ExampleKey() {
	m := newManager()
	calls := m.Counter("CALLS", statsset.Options{OpenLabels: true})
	route := statsset.Label{Name: "route", Value: "/cart"}
	calls.Inc(statsset.Key(route))
	calls.Inc(statsset.Key(route, statsset.Label{Name: "code", Value: "500", Type: statsset.LabelInt}))
	stat := m.Read(manager.Query{}).Stat("CALLS")
	for _, row := range stat.Rows {
		labels, _ := stat.Pairs(row.Key)
		fmt.Println(row.Key, "begins with", labels[0].Name)
	}
	// Output:
	// code=500,route=/cart begins with code
	// route=/cart begins with route
}
