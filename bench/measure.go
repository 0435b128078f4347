package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"time"
)

// totals is a value and a count.
type totals struct{ sum, times int64 }

func (got totals) check(who string, want totals) error {
	if got != want {
		return fmt.Errorf("%s holds %+v, but was given %+v", who, got, want)
	}
	return nil
}

// topicNames returns n names of 22 bytes, in no order.
func topicNames(n int) []string {
	names := make([]string, n)
	for i, id := range rand.New(rand.NewPCG(1, 1)).Perm(n) {
		names[i] = fmt.Sprintf("orders_region_%08d", id)
	}
	return names
}

func median(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func timed(f func()) time.Duration {
	start := time.Now()
	f()
	return time.Since(start)
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// heap returns the bytes that are live after a collection.
func heap() float64 {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// useCPUs sets GOMAXPROCS, and returns a function that sets it back.
func useCPUs(n int) (restore func()) {
	before := runtime.GOMAXPROCS(n)
	return func() { runtime.GOMAXPROCS(before) }
}

func printHeader(w io.Writer, title string, columns ...string) {
	fmt.Fprintf(w, "\n%s\n\n", title)
	printRow(w, columns...)
	fmt.Fprintf(w, "|%s\n", strings.Repeat("---|", len(columns)))
}

func printRow(w io.Writer, cells ...string) { fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | ")) }

// figure rounds to about three digits.
func figure(v float64) string {
	switch {
	case v < 0.1:
		return fmt.Sprintf("%.3f", v)
	case v < 1:
		return fmt.Sprintf("%.2f", v)
	case v < 100:
		return fmt.Sprintf("%.1f", v)
	}
	return fmt.Sprintf("%.0f", v)
}

// The libraries, in the order of their columns.
const (
	ours      = "statroll"
	victoria  = "VictoriaMetrics"
	prom      = "Prometheus"
	uberTally = "tally"
	goMetrics = "go-metrics"

	bare = "a bare atomic add" // has no column
)

var libraries = []string{ours, victoria, prom, uberTally, goMetrics}

// times holds each library's best median.
type times map[string]float64

func (t times) add(library string, samples []float64) {
	if best, measured := t[library]; !measured || median(samples) < best {
		t[library] = median(samples)
	}
}

// cells returns a cell for each library, then the ratio and the target.
func (t times) cells(target float64) (cells []string) {
	var peers []float64
	for _, library := range libraries {
		v, measured := t[library]
		if !measured {
			cells = append(cells, "")
			continue
		}
		if cells = append(cells, figure(v)); library != ours {
			peers = append(peers, v)
		}
	}
	ratio, verdict := slices.Min(peers)/t[ours], ""
	if target > 0 {
		if verdict = fmt.Sprintf("%g×", target); ratio < target {
			verdict += " **missed**"
		}
	}
	return append(cells, fmt.Sprintf("**%.2f×**", ratio), verdict)
}

func printComparisonHeader(w io.Writer, title string, first ...string) {
	printHeader(w, title, slices.Concat(first, libraries, []string{"Ratio", "Target"})...)
}
