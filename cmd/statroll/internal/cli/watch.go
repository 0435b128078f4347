package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"regexp"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/statroll/statroll/cmd/statroll/internal/watch"
)

func (a *app) watch() *cobra.Command {
	cmd := command("watch [flags] [NAME=]URL...", "Scrape Prometheus metrics into logs and a page",
		`Scrape servers that have Prometheus metrics, until interrupted. Each target gets
a folder with a stats.log for the other commands, and a live page. A URL
without a path means /metrics.

A target that gives no whole reply for a minute has a gap in its log, and
STATROLL_SCRAPE_FAULTS has the cause. A reply may have 64 MiB, once unpacked.

Without a file, credentials come from STATROLL_BEARER_TOKEN, or from
STATROLL_BASIC_AUTH as USER:PASSWORD. They go to every target.`,
		`  statroll watch 127.0.0.1:2019
  statroll watch --dir logs a=https://a:2379 b=https://b:2379 --ca-file ca.pem
  statroll report logs`)
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New("watch takes the URL of a server's metrics, such as http://127.0.0.1:9090/metrics")
		}
		return nil
	}
	o := watch.Options{Stdout: a.Stdout, Stderr: a.Stderr}
	flags := cmd.Flags()
	flags.StringVar(&o.Dir, "dir", "logs", "the `folder` for the targets' folders")
	flags.DurationVar(&o.Interval, "interval", 10*time.Second, "the `time` between scrapes, which divides a minute")
	flags.DurationVar(&o.Timeout, "timeout", 10*time.Second, "the `time` that a scrape may take")
	flags.StringVar(&o.Listen, "listen", "127.0.0.1:7828", "the page's `address`, or off; a bare port is on loopback")
	pattern := func(dst **regexp.Regexp, name, usage string) {
		flags.Func(name, usage, func(text string) (err error) {
			*dst, err = regexp.Compile(text)
			if *dst != nil && flags.Changed(name) {
				return errors.New("give it once, with | between the patterns")
			}
			return err
		})
	}
	pattern(&o.Import.Only, "only", "take only the families that match a `regexp`")
	pattern(&o.Import.Omit, "omit", "leave out the families that match a `regexp`")
	pattern(&o.Import.NoLines, "no-lines", "keep those that match a `regexp` out of the log (default the runtime's details)")
	flags.IntVar(&o.Import.MaxKeys, "max-keys", 0, "fold a family's series past this `number` (default 100000, or 10000 histograms)")
	flags.StringVar(&o.Credentials.BearerFile, "bearer-token-file", "", "a `file` with a bearer token")
	flags.StringVar(&o.Credentials.BasicFile, "basic-auth-file", "", "a `file` with USER:PASSWORD")
	flags.StringVar(&o.CAFile, "ca-file", "", "a `file` with the certificates to trust, in PEM")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.Targets, o.Credentials.Bearer, o.Credentials.Basic = args, os.Getenv("STATROLL_BEARER_TOKEN"), os.Getenv("STATROLL_BASIC_AUTH")
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(ctx, stop) // A second signal ends the process at once.
		return watch.Run(ctx, o)
	}
	return cmd
}
