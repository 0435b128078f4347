package statsset_test

import (
	"fmt"
	"strconv"
	"time"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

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
