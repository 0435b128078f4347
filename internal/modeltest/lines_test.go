package modeltest

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// checkLog checks the lines of a report that has itself been checked.
func (r *run) checkLog(want report, got delivery) {
	gauges := want.name == statsitem.Period || want.end.Truncate(5*time.Minute).After(want.start) || want.closing ||
		want.end.Equal(want.start) // steps of the clock can leave a minute that looks like Close's
	var period time.Duration
	if want.name == statsitem.Period {
		period = want.length
	}
	text, idle, objects := hostLines(got.text), hostLines(got.idle), hostLines(got.json)
	for _, s := range want.stats {
		if s.kind == statsset.KindGauge && !want.restored {
			s.rows = r.sinceLastLine(s, period, gauges)
		}
		if s.kind == statsset.KindGauge && !gauges {
			continue
		}
		shown := got.report.Stat(s.name)
		for _, key := range slices.Collect(shown.Keys) {
			w := figures{}.expect(s.declaration, want.elapsed, false, false)
			w.key = key
			i := slices.IndexFunc(s.rows, func(w row) bool { return w.key == key })
			if i >= 0 {
				w = s.rows[i]
			}
			r.checkLine(want, s, w, r.shift(&idle, s.name, key))
			if s.kind == statsset.KindGauge && r.mayRest(s, period, w) && (len(text) == 0 || !strings.Contains(text[0], "["+s.name+"] ["+key+"]")) {
				r.saw["a gauge at 0 prints no line"]++
			} else if slices.ContainsFunc(shown.Rows, func(row statsset.Row) bool { return row.Key == key }) {
				r.checkLine(want, s, w, r.shift(&text, s.name, key))
				r.checkJSONLine(want, s, w, r.shift(&objects, s.name, key))
			}
		}
	}
	if extra := slices.Concat(text, idle, objects); len(extra) > 0 {
		r.failf("lines too many: %q", extra)
	}
}

// hostLines returns the lines that are not about the engine's own stats.
func hostLines(log string) []string {
	return slices.DeleteFunc(slices.Collect(strings.Lines(log)), func(line string) bool { return strings.Contains(line, "STATROLL_") })
}

func (r *run) shift(lines *[]string, stat, key string) (first string) {
	if len(*lines) == 0 {
		r.failf("no line for %s [%s]", stat, key)
	}
	first, *lines = (*lines)[0], (*lines)[1:]
	return first
}

// lineFields gives the name in JSON of each of a line's figures.
var lineFields = map[string]string{
	"SUM:": "sum", "TPS:": "tps", "AVGPT:": "avg", "TIMES:": "times", "AVGRT:": "avg",
	"P50:": "p50", "P99:": "p99", "P999:": "p999", "MAX:": "max", "Value:": "value",
}

var windowWords = map[statsitem.Window]string{
	statsitem.LastMinute: "One Minute", statsitem.LastHour: "One Hour", statsitem.LastDay: "One Day",
}

func (r *run) checkLine(in report, s stat, want row, line string) {
	window, tail := windowWords[in.name], "\n"
	if in.name == statsitem.Period {
		window = fmt.Sprint(in.length.Seconds(), " Seconds")
	}
	if in.partial() {
		tail = fmt.Sprintf(" SPAN: %.0fs\n", in.elapsed.Round(time.Second).Seconds())
	}
	window, words := "In "+window, []string{"SUM:", "TPS:", "AVGPT:"}
	switch {
	case s.kind == statsset.KindGauge:
		window, words, tail = strings.NewReplacer("In One Minute", "Every 5 Minutes", "In", "Every").Replace(window), []string{"Value:"}, "\n"
		r.saw["a gauge is printed"]++
	case s.kind == statsset.KindDistribution:
		words = []string{"TIMES:", "AVGRT:", "P50:", "P99:", "P999:", "MAX:"}
	case s.TimeUnit() != 0:
		words = []string{"TIMES:", "AVGRT:"}
	}
	head := in.end.Format(time.DateTime) + " INFO - [" + s.name + "] [" + want.key + "] Stats " + window + ", "
	middle, begins := strings.CutPrefix(line, head)
	middle, ends := strings.CutSuffix(middle, tail)
	parts := strings.Split(middle, " ")
	if !begins || !ends || len(parts) != 2*len(words) {
		r.failf("want %q, %v and %q, got %q", head, words, tail, line)
	}
	for i, word := range words {
		name, figure := lineFields[word], parts[2*i+1]
		whole := name == "times" || name == "value" && want.whole
		right := printsAs(want.fields[name], figure, whole, s.kind != statsset.KindCounter || s.Decimals > 0)
		if name == "sum" {
			right = figure == big.NewRat(want.units, int64(math.Pow10(s.Decimals))).FloatString(s.Decimals)
		}
		if parts[2*i] != word || !right {
			r.failf("want %s %v, got %q", word, want.fields[name], line)
		}
	}
}

// printsAs reports whether a figure within the bounds may be printed so. With
// significant, one under 1 keeps three digits.
func printsAs(want bounds, figure string, whole, significant bool) bool {
	v, err := strconv.ParseFloat(figure, 64)
	_, decimals, _ := strings.Cut(figure, ".")
	switch {
	case err != nil:
		return false
	case whole:
		return decimals == "" && want.holds(v)
	case significant && math.Abs(v) < 1:
		return len(decimals) >= 2 && want.widen(0.005*max(-want.lo, want.hi)).holds(v)
	}
	return len(decimals) == 2 && want.widen(0.005).holds(v)
}
