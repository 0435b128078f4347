package logindex

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

// This file is the adapter for Storm's lines, which say neither their window nor their kind.

// stormLines gathers what only all of Storm's lines together show.
type stormLines struct {
	// last holds the time of each task's latest line of a stat.
	last map[stormSeries]int64
	// steps counts the seconds between such lines.
	steps  map[*Stat]map[int64]int
	blocks []stormBlock
}

type stormSeries struct {
	writer *writer
	stat   *Stat
	task   string
}

// stormBlock is a stamp of a stat's counts, and the seconds since the task's line before.
type stormBlock struct {
	stretch *stretch
	stat    *Stat
	stamp   logline.Stamp
	step    int64
}

func (s *stormLines) add(r *stretch, stat *Stat, b *block) {
	if s.last == nil {
		s.last, s.steps = make(map[stormSeries]int64), make(map[*Stat]map[int64]int)
	}
	series := stormSeries{r.writer, stat, b.Task}
	last, seen := s.last[series]
	step := b.Stamp.Instant() - last
	if s.last[series] = b.Stamp.Instant(); seen && step > 0 {
		if s.steps[stat] == nil {
			s.steps[stat] = make(map[int64]int)
		}
		s.steps[stat][roundStep(step)]++
	}
	if n := len(s.blocks); n == 0 || s.blocks[n-1] != (stormBlock{r, stat, b.Stamp, step}) {
		s.blocks = append(s.blocks, stormBlock{r, stat, b.Stamp, step})
	}
}

// roundStep takes out the second or two by which a task's timer may be late.
func roundStep(seconds int64) int64 {
	if seconds < 28 {
		return seconds
	}
	return floor(seconds+2, 5)
}

// bucket returns a stat's usual step. Where none stands out, Storm's default does.
func (s *stormLines) bucket(stat *Stat) int64 {
	steps, usual := s.steps[stat], int64(60)
	for _, step := range slices.Backward(slices.Sorted(maps.Keys(steps))) {
		if steps[step] > steps[usual] {
			usual = step
		}
	}
	return usual
}

// adaptStorm gives Storm's counts their windows. It leaves its lines out where their folder
// has other lines of the same stats: one engine wrote both, under keys that cannot be
// matched as repeats.
func (c *collector) adaptStorm() {
	for stat := range c.storm.steps {
		if bucket := c.storm.bucket(stat); bucket != 60 {
			stat.stormBucket = bucket
		}
	}
	for _, b := range c.storm.blocks {
		var form shape
		if length := b.stat.stormBucket; length > 0 {
			if form = (shape{window: logline.Period, length: length}); b.step > length && b.step < length*3/2 {
				form.length = b.step
			}
		}
		b.stretch.addCoverage(Keyed, form, b.stamp)
	}

	others := make(map[string][]*writer)
	for id, w := range c.writers {
		if !id.storm {
			others[id.folder] = append(others[id.folder], w)
		}
	}
	again := make(map[string]bool)
	for id, w := range c.writers {
		again[id.folder] = again[id.folder] || id.storm && slices.ContainsFunc(others[id.folder], w.sharesStat)
	}
	maps.DeleteFunc(c.writers, func(id writerID, _ *writer) bool { return id.storm && again[id.folder] })
	c.stretches = slices.DeleteFunc(c.stretches, func(r *stretch) bool { return c.writers[r.writer.writerID] == nil })

	assumed := make(map[string]bool)
	for id, w := range c.writers {
		for stat, counts := range w.stats {
			if id.storm {
				stat.addStorm(counts)
				if stat.Selected && counts.kinds[logline.Counter] && !logline.IsStormCount(stat.Name) {
					assumed[stat.Name] = true
				}
			}
		}
	}
	if names := slices.Sorted(maps.Keys(assumed)); len(names) > 0 {
		c.query.Note(fmt.Sprintf(`Storm's lines do not tell a count from a level, and the whole numbers of %s are added up as counts; "export" shows each`,
			strings.Join(names[:min(len(names), 5)], ", ")))
	}
}

func (s *Stat) addStorm(counts *Stat) {
	for _, layout := range counts.Layouts {
		if !slices.ContainsFunc(s.Layouts, func(known []string) bool { return len(known) == len(layout) }) {
			s.Layouts = append(slices.Clip(s.Layouts), layout)
		}
	}
	window := logline.Minute
	if s.stormBucket > 0 {
		window = logline.Period
	}
	s.Lines[window] += counts.Lines[logline.Minute]
	for kind, seen := range counts.kinds {
		s.kinds[kind] = s.kinds[kind] || seen
	}
}

// completeStorm gives one of Storm's counts its window.
func (s *Stat) completeStorm(f *logline.Figures) {
	if s.stormBucket > 0 && f.Kind == logline.Counter {
		f.Window, f.Length, f.Has = logline.Period, s.stormBucket, f.Has|logline.HasLength
	}
}
