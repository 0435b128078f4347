package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/statroll/statroll/manager"
)

// printer writes out a set in which each key has one record, and returns the
// time that sampling and writing took.
type printer struct {
	library string
	print   func(io.Writer) time.Duration
}

func printerOf(library string, write func(io.Writer)) printer {
	return printer{library, func(w io.Writer) time.Duration {
		heap()
		return timed(func() { write(w) })
	}}
}

// writeBare is the least that a hand-written reporter can do.
func writeBare(w *bufio.Writer, name string, n int64) {
	line := append(append(w.AvailableBuffer(), name...), ' ')
	_, _ = w.Write(append(strconv.AppendInt(line, n, 10), '\n')) // Flush returns the error
}

// redirect is a writer whose destination can change.
type redirect struct{ io.Writer }

func ourPrinter(topics []string) (p printer, stop func()) {
	log := &redirect{io.Discard}
	r := newRig(manager.Options{}, log)
	puts := r.Counter("PUTS", byTopic)
	minutes := 0
	return printer{ours, func(w io.Writer) time.Duration {
		if minutes++; minutes%60 == 0 {
			log.Writer = io.Discard
			r.pass(time.Minute) // this one prints the hour too
			minutes++
		}
		log.Writer = w
		for _, topic := range topics {
			puts.Add(recordedValue, topic)
		}
		heap()
		return r.pass(time.Minute)
	}}, func() { log.Writer = io.Discard; r.close() }
}

// valueThenEnd finds each key's sum in any of the outputs.
var valueThenEnd = regexp.MustCompile(fmt.Sprintf(`(?m)[ :]%d(\|c$|$| TPS)`, recordedValue))

func measureWriteOut(out io.Writer, s settings) error {
	topics := topicNames(s.keys(100_000))
	our, stop := ourPrinter(topics)
	defer stop()
	goMetricsOwn, goMetricsBare := goMetricsPrinters(topics)
	rows := []struct {
		name     string
		target   float64
		printers []printer
	}{
		{"Each library's own text output", 0,
			[]printer{our, victoriaPrinter(topics), promPrinter(topics), tallyPrinter(topics, statsdReporter), goMetricsOwn}},
		{"Peers with a bare, unsorted loop of ours", 1.2, []printer{our, tallyPrinter(topics, bareReporter), goMetricsBare}},
	}
	defer useCPUs(1)()
	printComparisonHeader(out, "Milliseconds to sample and write out 100,000 keys, on one CPU:", "Output")
	for _, row := range rows {
		samples := make([][]float64, len(row.printers))
		for _, p := range row.printers {
			var text bytes.Buffer
			p.print(&text)
			if n := len(valueThenEnd.FindAllIndex(text.Bytes(), -1)); n != len(topics) {
				return fmt.Errorf("%s printed %d of %d sums", p.library, n, len(topics))
			}
		}
		for range s.rounds {
			for i, p := range row.printers {
				samples[i] = append(samples[i], milliseconds(p.print(io.Discard)))
			}
		}
		results := times{}
		for i, p := range row.printers {
			results.add(p.library, samples[i])
		}
		printRow(out, append([]string{row.name}, results.cells(row.target)...)...)
	}
	return nil
}

// textTotals adds up puts_sum and puts_count in Prometheus's text format.
type textTotals struct {
	totals
	rest string
}

func (t *textTotals) Write(p []byte) (int, error) {
	for t.rest += string(p); ; {
		line, rest, complete := strings.Cut(t.rest, "\n")
		if !complete {
			return len(p), nil
		}
		t.rest = rest
		if strings.HasPrefix(line, "puts_sum") || strings.HasPrefix(line, "puts_count") {
			v, err := strconv.ParseFloat(line[strings.LastIndexByte(line, ' ')+1:], 64)
			must(err)
			t.addNamed(line[len("puts_"):], int64(v))
		}
	}
}
