package statroll_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/statroll/statroll"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleOpen() {
	dir, err := os.MkdirTemp("", "logs")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	mock := clock.NewMock() // a server needs no options

	m, err := statroll.Open(dir, statroll.Options{Manager: manager.Options{Clock: mock, Location: time.UTC}})
	check(err)
	m.Counter("PUTS", statsset.Options{Labels: []string{"topic"}}).Add(3, "orders")
	mock.Add(5 * time.Second)
	check(m.Close(context.Background()))

	text, err := os.ReadFile(filepath.Join(dir, "stats.log"))
	check(err)
	for line := range strings.Lines(string(text)) {
		if strings.Contains(line, "] Stats ") { // the other lines describe the run and the stats
			fmt.Print(line)
		}
	}
	// Output:
	// 1970-01-01 00:00:05 INFO - [PUTS] [orders] Stats In One Minute, SUM: 3 TPS: 0.60 AVGPT: 3.00 SPAN: 5s
	// 1970-01-01 00:00:05 INFO - [STATROLL_TICKS] [sampler] Stats In One Minute, SUM: 1 TPS: 0.20 AVGPT: 1.00 SPAN: 5s
}
