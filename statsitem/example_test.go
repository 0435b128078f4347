package statsitem_test

import (
	"fmt"
	"log"
	"time"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

func ExampleDistribution() {
	m, err := manager.New(manager.Options{})
	if err != nil {
		log.Fatal(err)
	}
	rt := m.Distribution("PUT_RT", statsset.Options{Labels: []string{"topic"}, Unit: "ms", Buckets: []float64{10, 100}})
	orders := rt.Item("orders")
	for _, ms := range []time.Duration{10, 20, 900} {
		orders.ObserveDuration(ms * time.Millisecond)
	}

	s := orders.Read(statsitem.ThisMinute)
	fmt.Println(s.Times(), s.Avg(), s.Quantile(0.5), s.Max(), s.Buckets())
	// Output: 3 310 20 900 [1 1 1]
}
