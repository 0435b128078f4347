package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/statroll/statroll"
	"github.com/statroll/statroll/manager"
)

func startBilling(m *statroll.Manager, db *ledger) (*statroll.Counter, error) {
	cost := m.Counter("COST", statroll.SetOptions{Labels: []string{"tenant", "client"}, Decimals: 4, MaxKeys: 100})
	err := m.Subscribe("ledger", func(_ context.Context, r *statroll.Report) error {
		stat := r.Stat("COST")
		for _, row := range stat.Rows {
			tenant := "(other)"
			if labels, ok := stat.Pairs(row.Key); ok {
				tenant = labels[0].Value
			}
			units, _ := row.Decimal() // in ten-thousandths
			if err := db.insertOnce(entry{r.Run, r.Start, row.Key}, tenant, units); err != nil {
				return &manager.RetryError{Err: err}
			}
		}
		return nil
	}, statroll.SubscribeOptions{Period: time.Minute, Allow: []string{"^COST$"}})
	return cost, err
}

func printBills(m *statroll.Manager, db *ledger) {
	today := m.Read(statroll.Query{Stats: []string{"COST"}, Window: statroll.ThisDay, By: []string{"tenant"}})
	for _, row := range today.Stat("COST").Rows {
		fmt.Printf("%-6s  today %.4f  ledger %.4f\n", row.Key, row.Value(), float64(db.owed[row.Key])/10_000)
	}
}

// billing has two tenants make 6,000 calls a minute each, for four minutes. In the second,
// globex invents a client for every call and the database fails. Then the server restarts.
func billing() {
	const dir = "logs/billing-recipe"
	check(os.RemoveAll(dir)) // the simulated morning is always the same one
	s, db := newSimulation(), &ledger{seen: map[entry]bool{}, owed: map[string]int64{}}
	var cost *statroll.Counter
	open := func() {
		var err error
		s.m, err = statroll.Open(dir, statroll.Options{Manager: s.options()})
		check(err)
		cost, err = startBilling(s.m, db)
		check(err)
	}
	invented := 0
	traffic := func(flood bool) func() {
		return func() {
			for range 1000 {
				client := "web"
				if flood {
					invented++
					client = strconv.Itoa(invented)
				}
				cost.AddFloat(0.0025, "acme", "web")
				cost.AddFloat(0.001, "globex", client)
			}
		}
	}

	open()
	s.minute(traffic(false))
	db.failAt = 50
	s.minute(traffic(true))
	s.minute(traffic(false))
	s.close()
	open()
	s.minute(traffic(false))
	printBills(s.m, db)
	s.close()
}
