package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/input"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

func (a *app) follow() *cobra.Command {
	o := &options{maxKeys: defaultMaxKeys}
	cmd := command("follow [flags] PATH", "Print the selected lines of a live log as they come",
		`Print the selected lines of a live log as they are written, until interrupted.
The log is followed by name, across rotation and truncation. For a folder it is
stats.log. Hour and day lines say again what the others do, so they need --window.
With --format json, each row is an object on a line of its own.

Stamps are shown as written. --zone converts them, from the zone that the log
names or else from RocketMQ's GMT+8.`,
		`  statroll follow --topic orders ~/logs/rocketmqlogs
  statroll follow --stat 'GROUP_GET_*' --group billing --format json stats.log`)
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return errors.New("follow takes one log, or its folder")
		}
		return nil
	}
	o.statFlag(cmd, "the stats, by `name` or pattern (default all)")
	o.keyFlags(cmd)
	fromStart := cmd.Flags().Bool("from-start", false, "print the lines that are already there too")
	o.formatFlag(cmd)
	o.zoneFlags(cmd)
	choice(cmd, &o.window, "window", "auto", "the lines to print", "auto", "minute", "hour", "day", "period", "all")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		q, err := o.query()
		if err != nil {
			return err
		}
		path := args[0]
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			path = filepath.Join(path, "stats.log")
		}
		file, err := input.Follow(path, *fromStart)
		if err != nil {
			return o.badPath(err)
		}
		format := o.format
		if format == render.JSON {
			format = render.JSONLines
		}
		t := follower{app: a, query: q, window: o.window, path: path, stats: make(map[string]*logindex.Stat)}
		t.out = render.NewWriter(a.Stdout, format, a.screen, append([]render.Column{textColumn("time")}, rowColumns()...))

		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		return file.Run(ctx, t.print)
	}
	return cmd
}

// follower prints lines as they come.
type follower struct {
	*app
	query  logindex.Query
	window string
	path   string
	parser logline.Parser
	stats  map[string]*logindex.Stat
	out    *render.Writer

	toldOfWrapper, toldOfZone bool
	// engine is true once the heartbeat has shown that this engine writes the log.
	engine bool
	// header is the stamp of the latest header.
	header logline.Stamp
}

func (t *follower) print(text []byte) error {
	// A minute's lines come together, and the heartbeat is not the first of them.
	t.engine = t.engine || bytes.Contains(text, []byte("["+catalog.Heartbeat+"]"))
	for text := range bytes.Lines(text) {
		text, ended := bytes.CutSuffix(text, []byte("\n"))
		for line, err := range t.parser.Lines(text, ended) {
			wrapper := errors.As(err, new(*logline.WrapperError))
			if skipped(err) && (!wrapper || !t.toldOfWrapper) {
				t.warn(fmt.Sprintf("%s: skipped: %v", t.path, err))
			}
			if t.toldOfWrapper = t.toldOfWrapper || wrapper; line != nil {
				t.printLine(line)
			}
		}
	}
	return t.out.Flush()
}

// skipped reports whether the parser's error cost a line, to a command that
// does not tell sources apart.
func skipped(err error) bool { return err != nil && !errors.Is(err, logline.ErrNoHostColumn) }

func (t *follower) printLine(line *logline.Line) {
	if line.Report != nil {
		t.header = line.Stamp
		return
	}
	stat := t.stat(line)
	if !line.Stamp.Zoned && t.header.Dated && line.Stamp.Wall == t.header.Wall {
		line.Stamp = t.header
	}
	for _, row := range line.Rows {
		wanted := t.window == "all" || t.window == row.Window.String() || t.window == "auto" && row.Window <= logline.Period
		if key := string(row.Key); wanted && stat.Selected && t.query.Filter.Selects(stat, key) {
			t.out.Row(appendRow([]render.Cell{t.stamp(line.Stamp, stat)}, stat, key, &row.Figures)...)
		}
	}
}

func (t *follower) stat(line *logline.Line) *logindex.Stat {
	stat := t.stats[line.Stat]
	if stat == nil {
		if len(t.stats) >= t.query.MaxKeys {
			clear(t.stats)
		}
		stat = t.query.Filter.NewStat(line.Stat)
		t.stats[line.Stat] = stat
	}
	stat.Read(line)
	return stat
}

func (t *follower) stamp(s logline.Stamp, stat *logindex.Stat) render.Cell {
	zone := cmp.Or(t.query.Zone, t.query.LogZone)
	switch {
	case !s.Dated:
		return render.Cell{}
	case zone == nil:
		return render.Time(time.Unix(s.Wall, 0).UTC(), false)
	case s.Zoned:
		return render.Time(time.Unix(s.Wall-int64(s.Offset), 0).In(zone), true)
	}
	written, name := stat.LikelyZone(t.engine)
	if written == time.Local && t.query.LogZone == nil && !t.toldOfZone {
		t.toldOfZone = true
		t.note(fmt.Sprintf("the stamps name no zone, and are taken to be in %s; --log-zone says otherwise", name))
	}
	// Of a time that comes twice, a live log means the one that has just been.
	change, _ := when.ChangeNear(cmp.Or(t.query.LogZone, written), s.Wall)
	return render.Time(time.Unix(change.Instant(s.Wall, time.Now().Unix() >= change.At), 0).In(zone), true)
}
