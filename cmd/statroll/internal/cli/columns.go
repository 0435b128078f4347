package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/statroll/statroll/cmd/statroll/internal/render"
)

const lineColumns = "window, stat, kind, unit, key, topic, group, sum, times, tps, avg, p50, p99, p999, max, value, age_seconds, span_seconds, min"

// columnsHelp has each command's columns in JSON and CSV: a line for each form of its answer.
var columnsHelp = map[string][]string{
	"backlog": {"group, topic, source (with --by source), produced, consumed, ratio, shortfall, shortfall_tps"},
	"compare": {
		"a count: those of --by, tps, baseline_tps, ratio, peak_time",
		"a timing: those of --by, times, baseline_times, avg, baseline_avg, ratio, p99, baseline_p99, p99_estimated, unit",
	},
	"explain": {"line, part, value, meaning"},
	"export":  {"time, start, source, " + lineColumns},
	"follow":  {"time, " + lineColumns},
	"gaps":    {"source, log, from, to, seconds, filled_seconds, where, cause"},
	"lag":     {"key, group, topic, queue, source, behind_bytes, behind_ms, time, age_seconds"},
	"latency": {"source, time, put_tps, puts, slow_puts, slow"},
	"list":    {"stat, kind, unit, key_layout, minute_lines, hour_lines, day_lines, period_lines"},
	"peak":    {"time, sum, tps, largest_key, largest_sum", "with --by: those of --by, time, sum, tps"},
	"plot": {
		"a count or a gauge: start, time, stat, those of --by, value, measure, sum, gap",
		"a timing: start, time, stat, those of --by, value, measure, sum, gap, p50, p99",
	},
	"report":  {"kind, source, key, start, end, ongoing, stat, sources, size, unit, summary, command, culprit, culprit_share, level, baseline, cause"},
	"stopped": {"stat, key, source, last_active, quiet_seconds, tps, active_on"},
	"top": {
		"a count: those of --by, sum, share, tps, avg, unit",
		"a timing: those of --by, times, avg, worst_p99, max, sum, unit, worst_p99_times, p50, p99, p99_estimate",
		"a gauge: those of --by, value, max, age_seconds, unit",
		"a rate: key, tps",
		"--failures: those of --by, calls, failed, share, unknown",
	},
}

// describeColumns adds its columns to a command's help, once that is asked for.
func describeColumns(root *cobra.Command) {
	help := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		for i, form := range columnsHelp[cmd.Name()] {
			if i == 0 {
				cmd.Long += "\n\nColumns in JSON and CSV:"
			}
			cmd.Long += "\n  " + strings.Join(render.Wrap(form, 76), "\n    ")
		}
		help(cmd, args)
	})
}
