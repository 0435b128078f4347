// Command bench measures statroll beside other Go metrics libraries and prints
// Markdown tables. docs/performance.md gives the method.
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"
)

// settings says how thorough a run is.
type settings struct {
	rounds int
	round  time.Duration // how long one library records in a round
	shrink int           // divides every number of keys
	works  string        // only works whose name contains this
}

func (s settings) keys(n int) int { return max(n/s.shrink, 1) }

var sections = []struct {
	name string
	run  func(io.Writer, settings) error
}{
	{"record", measureRecording},
	{"writeout", measureWriteOut},
	{"scrape", measureScrape},
	{"create", measureCreation},
	{"memory", measureMemory},
	{"kit", measureKit},
	{"growth", measureGrowth},
	{"lifecycle", measureLifeCycle},
	{"tail", measureTail},
	{"wait", measureReadWait},
	{"history", measureHistory},
	{"otel", measureOtel},
	{"middleware", measureMiddleware},
}

// processor names the processor, where Linux tells.
func processor() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // without it there is no match
	m := regexp.MustCompile(`cpu family\s*: (\d+)\nmodel\s*: (\d+)\nmodel name\s*: (.*)`).FindStringSubmatch(string(info))
	if m == nil {
		return "an unknown processor"
	}
	return fmt.Sprintf("%s (family %s, model %s)", m[3], m[1], m[2])
}

func main() {
	var names []string
	for _, section := range sections {
		names = append(names, section.name)
	}
	var s settings
	only := flag.String("only", strings.Join(names, ","), "the sections to run")
	flag.IntVar(&s.rounds, "rounds", 11, "how many measurements each median is taken from")
	flag.DurationVar(&s.round, "round", 100*time.Millisecond, "how long a library records in each round")
	flag.IntVar(&s.shrink, "shrink", 1, "divide every number of keys by this")
	flag.StringVar(&s.works, "work", "", "record only the works whose name contains this")
	flag.Parse()
	wanted := strings.Split(*only, ",")
	if s.rounds < 1 || s.shrink < 1 || slices.ContainsFunc(wanted, func(name string) bool { return !slices.Contains(names, name) }) {
		flag.Usage()
		os.Exit(2)
	}

	fmt.Printf("%s %s/%s, %d CPUs of %s, medians of %d\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), processor(), s.rounds)
	for _, section := range sections {
		if !slices.Contains(wanted, section.name) {
			continue
		}
		if err := section.run(os.Stdout, s); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", section.name, err)
			os.Exit(1)
		}
	}
}
