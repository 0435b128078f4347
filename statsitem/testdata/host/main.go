// Command host records as a server does, without importing statsitem.
package main

import (
	"os"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

func main() {
	var m *manager.Manager
	opts, n := statsset.Options{Labels: []string{"topic"}}, int64(len(os.Args))
	puts, rt, level := m.Counter("PUTS", opts), m.Distribution("RT", opts), m.Gauge("LEVEL", opts)
	put, took, at := puts.Item("a"), rt.Item("a"), level.Item("a")
	for _, record := range []func(){
		func() { put.Inc() },
		func() { put.Add(n) },
		func() { put.AddN(n, n) },
		func() { took.Observe(float64(n)) },
		func() { at.Set(n) },
		func() { at.Add(n) },
		func() { puts.Add(n, os.Args[0]) },
		func() { rt.Observe(float64(n), os.Args[0]) },
		func() { level.Set(n, os.Args[0]) },
	} {
		record()
	}
}
