package main

import (
	"fmt"
	"strconv"

	"github.com/statroll/statroll"
)

// noisy has 60,000 clients make one call each in every minute, while alice makes 60. Once the
// set is full, mallory joins them with 6,000 a minute.
func noisy() {
	s := newSimulation()
	s.start()
	defer s.close()
	m := s.m

	calls := m.Counter("CALLS", statroll.SetOptions{Labels: []string{"client"}, MaxKeys: 1000})
	allow := func(client string) bool {
		calls.Inc(client)
		last, _ := calls.Read(statroll.LastMinute, client)
		this, _ := calls.Read(statroll.ThisMinute, client)
		return max(last.Sum(), this.Sum()) <= 1000
	}

	invented, refused := 0, map[string]int{}
	call := func(client string, times int) {
		for range times {
			if !allow(client) {
				refused[client]++
			}
		}
	}
	for _, mallory := range []int{0, 10, 10} {
		clear(refused)
		s.minute(func() {
			call("alice", 10)
			for range 100 {
				call("mallory", mallory)
				for range 100 {
					invented++
					call(strconv.Itoa(invented), 1)
				}
			}
		})
	}

	busiest := m.Read(statroll.Query{Stats: []string{"CALLS"}, Window: statroll.LastMinute, Top: 3})
	for _, row := range busiest.Stat("CALLS").Rows {
		fmt.Printf("%-8s %6d calls %6d refused\n", row.Key, row.Sum(), refused[row.Key])
	}
}
