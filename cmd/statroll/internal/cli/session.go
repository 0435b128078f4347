package cli

import (
	"errors"
	"fmt"
	"math"

	"github.com/statroll/statroll/cmd/statroll/internal/input"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
	"github.com/statroll/statroll/internal/keytext"
)

// session is one question put to one input.
type session struct {
	*app
	*options
	*logindex.Log
	// span is the selected time.
	span when.Range
	// paths are the input as it was named.
	paths []string
	// tally is that of the last pass over the selected time.
	tally logindex.Tally
	// idle is the stat that was asked for, if it has no rows and an empty answer will do.
	idle *logindex.Stat
}

func (a *app) open(paths []string, o *options) (*session, error) {
	q, err := o.query()
	if err != nil {
		return nil, err
	}
	if len(paths) == 0 {
		if a.stdinIsTerminal() {
			return nil, withHints(errors.New("no input"), "Name a log or a folder of logs, or pipe one in.")
		}
		paths = []string{input.Stdin}
	}
	files, err := input.Find(paths, func(err error) { a.warn(err.Error()) })
	if err != nil {
		return nil, o.badPath(err)
	}
	var size int64
	for _, f := range files {
		size += f.Size
	}

	show, stop := a.status.Progress(size)
	q.Stdin, q.Warn, q.Note, q.Progress = a.Stdin, a.warn, a.note, show
	log, err := logindex.Load(files, q)
	stop()
	if errors.As(err, new(logindex.TooManyKeysError)) {
		return nil, withHints(err, "Select fewer with --stat, --topic, --group or --key, or raise --max-keys.")
	} else if err != nil {
		return nil, err
	}

	s := &session{app: a, options: o, Log: log, span: when.Always(), paths: paths}
	switch {
	case len(log.Stats()) == 0:
		err = withHints(fmt.Errorf("no stat lines in %s", count(int64(len(files)), "file")), inputsHelp,
			"A server that has just started writes its first lines when a minute ends.")
	case len(log.Sources) == 0:
		err = s.noSource()
	case q.Window != nil && *q.Window != logline.Minute && s.onlyGauges():
		err = fmt.Errorf("--window %s cannot apply: a gauge has no hour, day or period lines", o.window)
	case !o.times.IsSet():
	case log.Span.Empty():
		err = errors.New("no line has a stamp, so none can be selected by time")
	default:
		if s.span, err = o.times.Range(log.Time(log.Span.From), log.Time(log.Span.To)); err != nil {
			err = withHints(err, s.coversHint())
		}
	}
	if err != nil {
		log.Close()
		return nil, err
	}
	if o.totals {
		log.UseWholeWindows(s.span)
	}
	s.warnOfAbsentStats()
	s.noteUndeclared()
	return s, nil
}

func (a *app) stdinIsTerminal() bool { return render.ScreenOf(a.Stdin).Terminal }

// each passes on the records in the selected time, and says what it left out.
// Finding none is an error.
func (s *session) each(use func(*logindex.Record)) error {
	return s.eachOf(s.Each, use)
}

// pass is Log.Each or Log.EachEverywhere.
type pass func(when.Range, func(*logindex.Record)) logindex.Tally

func (s *session) eachOf(records pass, use func(*logindex.Record)) error {
	s.tally = records(s.span, use)
	if s.tell(s.tally); s.Err() == nil && s.idle == nil && total(s.tally.Used) == 0 {
		return s.noRecords(s.tally)
	}
	return s.Err()
}

// eachOrQuiet is each for an answer that may be all zeros: if the log covers
// the time and the keys have lines only outside it, those lines go to quiet.
func (s *session) eachOrQuiet(stat *logindex.Stat, use, quiet func(*logindex.Record)) error {
	err := s.each(use)
	if total(s.tally.Used) == 0 && s.tally.Outside > 0 && s.kindOf(stat) == logline.Counter && s.CoveredByAny(stat.Family()).Overlaps(s.span) {
		s.Each(when.Always(), quiet)
		return nil
	}
	return err
}

// tell says what a pass found missing, left out or had to stand in for minutes.
func (s *session) tell(tally logindex.Tally) {
	if len(tally.Lost)+len(tally.Short) > 0 {
		s.warn(s.lossWarning(tally))
	}
	if len(tally.Hidden) > 0 {
		s.note(fmt.Sprintf("%s of %s took writes in this time, and may hold part of the selection.", keytext.Overflow, some(names(tally.Hidden, statName), 3)))
	}
	if tally.Repeats > 0 {
		s.note(fmt.Sprintf("dropped %s, as overlapping copies or a crash leave them", count(tally.Repeats, "repeated line")))
	}
	if tally.Doubtful > 0 {
		s.warn(fmt.Sprintf("%s of brief periods may count twice; if the files are of subscriptions with different periods, read only one", count(tally.Doubtful, "line")))
	}
	for w, n := range tally.Coarse {
		if n > 0 && s.window == "auto" {
			s.note(fmt.Sprintf("used %s where the log has no minute lines", count(n, logline.Window(w).String()+" line")))
		}
	}
	if tally.Straddling > 0 {
		s.note(fmt.Sprintf("left out %s whose window lies only partly in the selected time", count(tally.Straddling, "line")))
	}
	if tally.Undated > 0 {
		s.note(fmt.Sprintf("left out %s with no stamp", count(tally.Undated, "line")))
	}
}

func total(byWindow [logline.Day + 1]int64) (n int64) {
	for _, lines := range byWindow {
		n += lines
	}
	return n
}

func (s *session) timeCell(instant int64) render.Cell {
	return render.Time(s.Time(instant), s.ZoneKnown)
}

// bounded returns the selected time, with an open end closed at that of within.
func (s *session) bounded(within when.Range) when.Range {
	r := s.span
	if r.From == math.MinInt64 {
		r.From = min(within.From, r.To)
	}
	if r.To == math.MaxInt64 {
		r.To = max(within.To, r.From)
	}
	return r
}
