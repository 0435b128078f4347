package statshttp

import (
	"slices"
	"strings"

	"github.com/statroll/statroll/internal/failure"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// failureSource is a set that tells of failures, by its labels or by counting nothing else.
type failureSource struct {
	table  *statsset.Table
	labels []string        // those that tell an outcome
	calls  *statsset.Table // table itself if it has such labels, and nil if no set counts the calls
	apart  bool            // calls counts only successes
}

// countsCalls reports whether a set's figures are calls of the host's, and not sizes, times or levels.
func countsCalls(stat *statsset.Stat) bool {
	amount := stat.Kind == statsset.KindCounter && (stat.Options.Unit == "bytes" || stat.Options.TimeUnit() > 0)
	return stat.Kind != statsset.KindGauge && !amount && !stat.Options.NoTotal && !strings.HasPrefix(stat.Name, "STATROLL_")
}

func countsErrors(stat *statsset.Stat) bool {
	return stat.Kind == statsset.KindCounter && len(failure.Pairs([]string{stat.Name})) > 0
}

// outcomeLabels picks, among a set's labels, those that may tell how its calls ended.
func outcomeLabels(stat *statsset.Stat, names []string) []string {
	if !countsCalls(stat) || countsErrors(stat) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !failure.IsLabel(name) })
}

// failureSources lists the sets that may tell of failures: all, or only the named one.
func (h *handler) failureSources(only string) (sources []failureSource) {
	q := manager.Query{Window: statsitem.TrailingMinute, NoRows: true}
	if only != "" && len(failure.Pairs([]string{only})) == 0 {
		q.Stats = []string{only}
	}
	stats := h.m.Read(q).Stats
	var counters []string
	for i := range stats {
		stat := &stats[i]
		if !countsCalls(stat) {
			continue
		}
		if stat.Kind == statsset.KindCounter {
			counters = append(counters, stat.Name)
		}
		if only == "" || stat.Name == only {
			if labels := outcomeLabels(stat, labelNames(stat)); len(labels) > 0 {
				table, _ := h.m.Lookup(stat.Name)
				sources = append(sources, failureSource{table: table, labels: labels, calls: table})
			}
		}
	}
	for _, pair := range failure.Pairs(counters) {
		if only == "" || pair.Errors == only {
			table, _ := h.m.Lookup(pair.Errors)
			calls, _ := h.m.Lookup(pair.Calls)
			sources = append(sources, failureSource{table: table, calls: calls, apart: pair.Apart})
		}
	}
	return sources
}
