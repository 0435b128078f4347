package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

func (a *app) top() *cobra.Command {
	o := &options{checks: checkStats, totals: true}
	cmd := command("top", "Rank the keys of a stat: how many, how slow, how high",
		`Rank the keys of one stat over the selected time.

A count is summed, with its rate over the time that the log covers. A timing has
its mean, weighted by the number of calls, and its P50 and P99 where the lines
carry histograms. Without them it has the worst P99 of any one line, with that
line's calls, and --sort p99 estimates the P99 of all calls. A gauge has its
last level. The levels of several keys add up, but times and ratios give the
highest.

--failures gives the share of the calls that failed, by a label such as status,
code, result or error.type, or by an errors stat beside its requests.`,
		`  statroll top --failures --by tenant queue/
  statroll top --stat JOB_TIME --by command --sort p99 --since 2h queue/
  statroll top --stat JOBS --by tenant --day today --limit 0 --format csv queue/
  statroll top --stat SNDBCK_PUT_NUMS --by group,source logs/`)
	o.oneStatFlag(cmd)
	o.keyFlags(cmd)
	o.byFlag(cmd, "one row for each", byKey)
	var order string
	choice(cmd, &order, "sort", "auto", "the order of the rows", "auto", "sum", "times", "avg", "p99", "max", "share", "name")
	failures := cmd.Flags().Bool("failures", false, "give the share of the calls that failed")
	o.limitFlag(cmd, 20, "rows")

	// The stat that goes with the one named is known only once the log is read.
	cmd.PreRun = func(*cobra.Command, []string) { o.related, o.noDerived = *failures, *failures }
	return a.question(cmd, o, func(s *session) error {
		if *failures {
			return s.topFailures(order, cmd.Flags().Changed("by"))
		}
		if len(s.statsGiven) == 1 {
			s.idle = s.Idle(s.statsGiven[0])
		}
		stat, err := s.oneStat()
		if err != nil {
			return err
		}
		if allowed := sortOrders[stat.Kind()]; order != "auto" && !slices.Contains(allowed, order) {
			return fmt.Errorf("--sort %s cannot apply: %s is a %s, which sorts by %s", order, stat.Name, kindName(stat), alternatives(allowed))
		}
		ans := &answer{heading: s.heading(stat.Name, stat.Family()), caveats: s.gapCaveats(stat.Family())}
		switch stat.Kind() {
		case logline.Gauge:
			err = s.topLevels(stat, order, ans)
		case logline.Rate:
			err = s.topRates(order, ans)
		default:
			err = s.topTotals(stat, order, ans)
		}
		if err != nil {
			return err
		}
		if s.idle != nil {
			ans.remarks = []string{"None: the log has no " + stat.Name + " lines."}
		}
		return s.print(ans)
	})
}

// sortOrders are the values of --sort that apply to each kind of stat.
var sortOrders = [...][]string{
	logline.Counter: {"sum", "times", "avg", "name"},
	logline.Timing:  {"sum", "times", "avg", "p99", "max", "name"},
	logline.Gauge:   {"max", "name"},
	logline.Rate:    {"avg", "name"},
}
