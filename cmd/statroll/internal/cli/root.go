// Package cli holds the subcommands of statroll, one to a file.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/statroll/statroll/cmd/statroll/internal/render"
)

// Env is the process around a command.
type Env struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// app is what all subcommands share.
type app struct {
	Env
	screen render.Screen
	status *render.Status
}

func (a *app) warn(message string) { a.status.Say(render.Alert, "warning", message) }
func (a *app) note(message string) { a.status.Say(render.Faint, "note", message) }

// Run runs a command line, and returns 0 if it printed an answer and 1 if not.
func Run(ctx context.Context, args []string, env Env) int {
	a := &app{env, render.ScreenOf(env.Stdout), &render.Status{Out: env.Stderr, Screen: render.ScreenOf(env.Stderr)}}
	root := a.root()
	root.SetArgs(append([]string{}, args...)) // With nil, cobra reads os.Args.
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	lines := []string{err.Error()}
	if hinted := (*hintedError)(nil); errors.As(err, &hinted) {
		lines = append(lines, hinted.hints...)
	}
	a.status.Say(render.Alert, "statroll", lines...)
	return 1
}

// hintedError has further lines that say what to do about it.
type hintedError struct {
	error
	hints []string
}

func withHints(err error, hints ...string) error { return &hintedError{err, hints} }

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "statroll",
		Short: "Answer questions from stats.log",
		Long: `statroll answers questions from the stats logs of any server that has the
statroll engine, and from RocketMQ's stats.log and store.log.

A command reads files, folders (with all below them, gzip included) or standard
input. Each folder is one source, such as a broker, and so is each host or pod
that a wrapper names; sources are summed unless --by source shows them apart.
Repeated lines count once, and hour and day lines are used only where the
minutes are missing.

` + timeHelp,
		Example: `  statroll report queue/
  statroll list queue/
  statroll top --failures --by tenant queue/
  statroll top --stat TOPIC_PUT_NUMS --day yesterday ~/logs/rocketmqlogs
  grep orders stats.log | statroll plot`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			hint := `"statroll --help" lists the commands.`
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				hint = fmt.Sprintf("Did you mean %s?", near[0])
			}
			return withHints(fmt.Errorf("unknown command %q", args[0]), hint)
		},
		RunE:                       func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		SuggestionsMinimumDistance: 2,
	}
	root.SetIn(a.Stdin)
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return withHints(err, fmt.Sprintf("%q lists the flags.", cmd.CommandPath()+" --help"))
	})
	root.AddCommand(a.report(), a.list(), a.top(), a.plot(), a.peak(), a.compare(), a.latency(), a.backlog(),
		a.stopped(), a.lag(), a.gaps(), a.explain(), a.export(), a.follow(), a.watch())
	describeColumns(root)
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.Example = "  source <(statroll completion bash)"
	}
	return root
}

const inputsHelp = "statroll reads stats.log, store.log, RocketMQ's client logs, the engine's JSON Lines and slog records, and Storm's metrics."

const timeHelp = `Times are shown and typed as the log writes them. RocketMQ's stamps are always
GMT+8, and statroll's are in the zone that its host chose; --zone converts them.
Relative times such as 2h and yesterday count back from the end of the log.`

// version is that of the module, which "go install" and "go build" record.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
