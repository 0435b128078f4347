// Command minimal is the least that a server needs for a rolling stats.log whose
// day survives a restart. It records once and closes.
package main

import (
	"context"
	"log"

	"github.com/statroll/statroll"
)

func main() {
	m, err := statroll.Open("logs", statroll.Options{})
	check(err)
	defer func() { check(m.Close(context.Background())) }()

	puts := m.Counter("TOPIC_PUT_NUMS", statroll.SetOptions{Labels: []string{"topic"}})
	puts.Add(3, "orders") // on the hot path, from any goroutine
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
