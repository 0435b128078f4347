package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// defaultMaxKeys is ten times the engine's own cap for a stat.
const defaultMaxKeys = 1_000_000

// options holds the flags that several subcommands have.
type options struct {
	stats, keys, sources []string
	// labels has the patterns for each label.
	labels map[string][]string
	// noDerived and checks are those of logindex.Filter.
	noDerived bool
	checks    []string
	// command is the subcommand's name.
	command string
	// noStatGiven says that the command takes --stat, and was given none.
	noStatGiven bool
	// statsGiven is what was given to --stat.
	statsGiven []string
	// related reads the other stats too.
	related bool
	// calls is --times.
	calls bool
	// totals says that the command only adds up, and so can use an hour's or a day's
	// line where some of its minutes are missing.
	totals bool
	// whole is a stat to which keys and labels do not apply.
	whole string
	by    []string
	limit int

	times         when.Selection
	logZone, zone string
	window        string

	maxKeys                int
	oneSource, keepRepeats bool
	format                 render.Format
}

// question completes a subcommand that answers for a selected time.
func (a *app) question(cmd *cobra.Command, o *options, answer func(*session) error) *cobra.Command {
	f := cmd.Flags()
	f.StringVar(&o.times.Since, "since", "", "start at a `time`: 03:07, 2h, yesterday, \"2026-03-01 08:00\"")
	f.StringVar(&o.times.Until, "until", "", "end at a `time`")
	f.StringVar(&o.times.Day, "day", "", "one whole `day`: today, yesterday, 2026-03-01")
	f.StringVar(&o.times.Around, "around", "", "five minutes to either side of a `time`")
	a.reading(cmd, o, answer)
	f.StringArrayVar(&o.sources, "source", nil, "only sources like a `pattern`; may be repeated")
	choice(cmd, &o.window, "window", "auto", "the lines to use", "auto", "minute", "hour", "day", "period")
	f.BoolVar(&o.oneSource, "one-source", false, "take all sources for copies of one broker's logs")
	f.BoolVar(&o.keepRepeats, "keep-repeats", false, "count lines that look like repeats too")
	f.IntVar(&o.maxKeys, "max-keys", defaultMaxKeys, "refuse an input in which more keys are selected")
	complete(cmd, "day", "today", "yesterday")
	for _, name := range []string{"since", "until", "around", "source", "max-keys"} {
		complete(cmd, name)
	}
	return cmd
}

// reading completes a subcommand that reads logs and answers from them.
func (a *app) reading(cmd *cobra.Command, o *options, answer func(*session) error) *cobra.Command {
	cmd.Use += " [flags] [PATH...]"
	cmd.Long += "\n\n" + timeHelp
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		o.command, o.by = cmd.Name(), names(o.by, strings.TrimSpace)
		if cmd.Flags().Changed("stat") {
			o.statsGiven = o.stats
		} else {
			o.noStatGiven = cmd.Flags().Lookup("stat") != nil
		}
		s, err := a.open(paths, o)
		if err != nil {
			return err
		}
		defer s.Close()
		return answer(s)
	}
	o.maxKeys = defaultMaxKeys
	o.formatFlag(cmd)
	o.zoneFlags(cmd)
	return cmd
}

const logZoneHelp = "the `zone` of stamps that name none, if not RocketMQ's GMT+8"

func (o *options) zoneFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.zone, "zone", "", "show and read times in a `zone`: UTC, local, Europe/Berlin, +02:00")
	cmd.Flags().StringVar(&o.logZone, "log-zone", "", logZoneHelp)
	complete(cmd, "zone", "UTC", "local")
	complete(cmd, "log-zone", "UTC", "local")
}

func command(name, short, long, example string) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Long: long, Example: example, DisableFlagsInUseLine: true}
	cmd.Flags().SortFlags = false
	return cmd
}

func (o *options) formatFlag(cmd *cobra.Command) {
	choice(cmd, (*string)(&o.format), "format", string(cmp.Or(o.format, render.Table)), "the form of the answer", "table", "json", "csv")
}

func (o *options) statFlag(cmd *cobra.Command, usage string, defaults ...string) {
	cmd.Flags().StringArrayVar(&o.stats, "stat", defaults, usage)
	complete(cmd, "stat", catalog.Names()...)
}

// oneStatFlag is for a command that answers for one stat.
func (o *options) oneStatFlag(cmd *cobra.Command) {
	defaults := catalog.Defaults()
	o.statFlag(cmd, "the stat's `name` (default "+defaults[0]+", or "+defaults[1]+" for groups)")
	cmd.PersistentPreRun = func(*cobra.Command, []string) {
		if len(o.stats) > 0 {
			return
		}
		if o.stats = defaults[:1]; len(o.labels["group"]) > 0 || slices.Contains(o.by, "group") {
			o.stats = defaults[1:]
		}
	}
}

func (o *options) keyFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	o.labels = make(map[string][]string)
	f.StringArrayVar(&o.keys, "key", nil, "only keys like a `pattern`, with * and ?; may be repeated")
	f.Func("label", "only keys with a label like this, as `name=pattern`; may be repeated", o.addLabel)
	for _, name := range labelsWithFlags {
		f.Func(name, "only "+name+"s like a `pattern`", func(pattern string) error { return o.addLabel(name + "=" + pattern) })
		complete(cmd, name)
	}
	complete(cmd, "key")
	complete(cmd, "label")
}

var labelsWithFlags = []string{"topic", "group"}

func (o *options) addLabel(typed string) error {
	name, pattern, ok := strings.Cut(typed, "=")
	if !ok || name == "" {
		return errors.New("write a label's name and a pattern, as in tenant=acme")
	}
	o.labels[name] = append(o.labels[name], pattern)
	return nil
}

// selecting returns the flag that selects by a key or a label, as typed.
func selecting(name, pattern string) string {
	if name == byKey || slices.Contains(labelsWithFlags, name) {
		return "--" + name + " " + pattern
	}
	return "--label " + name + "=" + pattern
}

func (o *options) byFlag(cmd *cobra.Command, usage string, defaults ...string) {
	cmd.Flags().StringSliceVar(&o.by, "by", defaults, usage+": key, source, or `labels` such as topic,group")
	complete(cmd, "by", byKey, bySource, "topic", "group", "queue")
}

func (o *options) limitFlag(cmd *cobra.Command, n int, what string) {
	cmd.Flags().IntVar(&o.limit, "limit", n, "show at most so many "+what+"; 0 shows all")
	complete(cmd, "limit")
}

// checkOutput also keeps a slip of the hand from overwriting a log.
func checkOutput(path string, extensions ...string) error {
	if path != "" && !slices.Contains(extensions, strings.ToLower(filepath.Ext(path))) {
		return fmt.Errorf("--output must be the name of an %s file", extensions[0])
	}
	return nil
}

func complete(cmd *cobra.Command, flag string, values ...string) {
	// It fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

// choiceValue is a flag with a fixed set of values.
type choiceValue struct {
	value   *string
	allowed []string
}

func (c choiceValue) String() string { return *c.value }
func (c choiceValue) Type() string   { return "name" }

func (c choiceValue) Set(v string) error {
	if v = strings.ToLower(v); !slices.Contains(c.allowed, v) {
		return fmt.Errorf("use %s", alternatives(c.allowed))
	}
	*c.value = v
	return nil
}

func choice(cmd *cobra.Command, value *string, name, initial, usage string, allowed ...string) {
	*value = initial
	cmd.Flags().Var(choiceValue{value, allowed}, name, usage+": "+alternatives(allowed))
	complete(cmd, name, allowed...)
}

func alternatives(names []string) string {
	if n := len(names) - 1; n > 0 {
		return strings.Join(names[:n], ", ") + " or " + names[n]
	}
	return strings.Join(names, "")
}

// lengthValue is a flag for a length of time, which unlike Go's may be in days.
type lengthValue struct {
	time.Duration
	typed string
}

func (l *lengthValue) String() string { return l.typed }
func (l *lengthValue) Type() string   { return "length" }

func (l *lengthValue) Set(v string) (err error) {
	l.typed = v
	l.Duration, err = when.Duration(v)
	return err
}

func (l *lengthValue) seconds() int64 { return int64(l.Duration / time.Second) }

func lengthFlag(cmd *cobra.Command, name, initial, usage string) *lengthValue {
	l := new(lengthValue)
	_ = l.Set(initial) // An empty default is no length.
	cmd.Flags().Var(l, name, usage)
	complete(cmd, name)
	return l
}

func (o *options) filter() logindex.Filter {
	labels := make(map[string]logindex.Patterns)
	for name, typed := range o.labels {
		labels[name] = logindex.NewPatterns(typed...)
	}
	stats := logindex.NewPatterns(o.stats...)
	if o.related {
		stats = logindex.Patterns{}
	}
	return logindex.Filter{
		Stats: stats, Keys: logindex.NewPatterns(catalog.Spellings(o.keys)...), Labels: labels,
		Whole: o.whole, NoDerived: o.noDerived, Checks: o.checks,
	}
}

// query checks the flags, so that a mistake does not wait for a long read.
func (o *options) query() (q logindex.Query, err error) {
	q = logindex.Query{Filter: o.filter(), MaxKeys: o.maxKeys, OneSource: o.oneSource, KeepRepeats: o.keepRepeats, Sources: logindex.NewPatterns(o.sources...)}
	switch {
	case o.limit < 0:
		return q, errors.New("--limit cannot be negative; 0 shows all")
	case o.oneSource && len(o.sources) > 0:
		return q, errors.New("--source cannot apply: --one-source leaves none to choose from")
	case o.maxKeys <= 0:
		return q, errors.New("--max-keys must be at least 1")
	}
	if w, ok := logline.WindowNamed(o.window); ok {
		q.Window = &w
	}
	if o.zone != "" {
		if q.Zone, err = when.Zone(o.zone); err != nil {
			return q, fmt.Errorf("--zone: %w", err)
		}
	}
	if o.logZone != "" {
		if q.LogZone, err = when.Zone(o.logZone); err != nil {
			return q, fmt.Errorf("--log-zone: %w", err)
		}
	}
	return q, o.times.Check()
}
