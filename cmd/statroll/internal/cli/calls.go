package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/meaning"
	"github.com/statroll/statroll/cmd/statroll/internal/totals"
)

// timesFlag lets a command take a timing for the count of its calls.
func (o *options) timesFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.calls, "times", false, "go by the number of a timing's calls, its TIMES")
}

func (o *options) checkTimes(stat *logindex.Stat) error {
	if o.calls && !meaning.IsTiming(stat) {
		return fmt.Errorf("--times cannot apply: %s is a %s, not a timing", stat.Name, kindName(stat))
	}
	return nil
}

// kindOf and unitOf are those of a stat as --times makes it.
func (o *options) kindOf(stat *logindex.Stat) logline.Kind {
	if o.calls && meaning.IsTiming(stat) {
		return logline.Counter
	}
	return stat.Kind()
}

func (o *options) unitOf(stat *logindex.Stat) string {
	if o.calls && meaning.IsTiming(stat) {
		return "calls"
	}
	return stat.Unit
}

// counting returns use, which with --times gets a timing's records as counts of calls.
func (o *options) counting(use func(*logindex.Record)) func(*logindex.Record) {
	if !o.calls {
		return use
	}
	var counted logindex.Record
	return func(r *logindex.Record) {
		if counted = *r; r.Kind <= logline.Timing && meaning.IsTiming(r.Series.Stat) {
			times, _ := totals.TimesOf(&r.Figures)
			counted.Figures = logline.Figures{Kind: logline.Counter, Window: r.Window, Has: logline.HasSum, Sum: times}
		}
		use(&counted)
	}
}
