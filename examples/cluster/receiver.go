package main

import (
	"encoding/json"
	"net/http"
	"sync"
)

// receiver takes forwarded reports, and adds up the tuples emitted.
type receiver struct {
	mu               sync.Mutex
	latest           map[string]string // the bounds of each sender's latest window
	reports, emitted int64
}

func newReceiver() *receiver { return &receiver{latest: map[string]string{}} }

func (c *receiver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var report struct {
		Source                        json.RawMessage
		Consumer, Window, Start, Time string
		Stats                         []struct {
			Stat  string
			Total struct{ Sum json.Number }
		}
	}
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<20)).Decode(&report); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// A sender with one worker sends in order, so a repeat follows its original.
	sender, bounds := string(report.Source)+report.Consumer+report.Window, report.Start+report.Time
	if c.latest[sender] == bounds {
		return
	}
	c.latest[sender] = bounds
	c.reports++
	for _, stat := range report.Stats {
		if n, err := stat.Total.Sum.Int64(); err == nil && stat.Stat == "__emit-count" {
			c.emitted += n
		}
	}
}

func (c *receiver) totals() (reports, emitted int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.reports, c.emitted
}
