package logindex

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

// place is where a file lies: its folder, and what its name says of its writer.
type place struct{ folder, stem string }

// author is what lines, or their headers, say of who wrote them.
type author struct {
	source, run, subscription string
	// period is the subscription's, or 0.
	period int64
	storm  bool
}

// writerID is all that the input says of who wrote a line. origin comes from a wrapper.
type writerID struct {
	place
	origin string
	author
}

// writer holds the stretches of one writerID.
type writer struct {
	writerID
	// id numbers the writers in the order of the input.
	id        int
	in        *Source
	stretches []*stretch
	undated   map[*Stat]level
	// stats maps each stat that it has to the Stat that counts those lines. For
	// Storm's lines, which may yet be left out, that is a copy.
	stats map[*Stat]*Stat
	// engine is true if a header or the engine's heartbeat is among the lines.
	engine bool

	// offsets are some of its stamps that have one. namesZone says that the engine gave them.
	offsets   []logline.Stamp
	namesZone bool
	zoneName  string

	// The rest is set if it names its run. reported has the stats that are surely its own.
	of       *run
	reports  []*report
	reported map[*Stat]bool
	detail   int
}

func (w *writer) count(stat *Stat, b *block) {
	counts := w.stats[stat]
	if counts == nil {
		if counts = stat; w.storm {
			counts = new(Stat)
		}
		w.stats[stat], w.engine = counts, w.engine || stat.Name == catalog.Heartbeat
	}
	counts.learn(b.Unit, b.labels)
	counts.Lines[b.window] += int64(b.lines)
	counts.kinds[b.kind] = true
	counts.Distribution = counts.Distribution || b.kind == logline.Timing && b.has&(logline.HasP50|logline.HasTPS) != 0
	if b.Start.Dated {
		w.namesZone, w.detail = true, w.detail|hasAllFigures
	}
	if b.has&logline.HasBins != 0 {
		w.detail |= hasHistograms
	}
}

func (w *writer) sharesStat(other *writer) bool {
	for stat := range w.stats {
		if other.stats[stat] != nil {
			return true
		}
	}
	return false
}

func slashed(path string) string { return strings.ReplaceAll(path, `\`, "/") }

// distinct holds the names that occur within each of several scopes.
type distinct[K comparable] map[K]map[string]bool

func (d distinct[K]) add(scope K, name string) {
	if d[scope] == nil {
		d[scope] = make(map[string]bool)
	}
	d[scope][name] = true
}

// named returns how many of a scope's names are not empty.
func (d distinct[K]) named(scope K) int {
	if d[scope][""] {
		return len(d[scope]) - 1
	}
	return len(d[scope])
}

// nameSources makes a source of each folder, of each origin in one, and of each
// of several writers that name themselves there. A single origin or writer stays
// with the unnamed lines beside it, which are likely to say the same again.
func (l *Log) nameSources(writers map[writerID]*writer) {
	type scope struct{ folder, origin string }
	origins, programs, selves := distinct[string]{}, distinct[scope]{}, distinct[scope]{}
	for id := range writers {
		host, _, _ := strings.Cut(id.origin, "/")
		origins.add(id.folder, id.origin)
		programs.add(scope{id.folder, host}, id.origin)
	}
	scopeOf := func(id writerID) scope {
		if origins.named(id.folder) == 1 && origins[id.folder][""] {
			return scope{folder: id.folder}
		}
		if host, _, _ := strings.Cut(id.origin, "/"); len(programs[scope{id.folder, host}]) == 1 {
			return scope{id.folder, host}
		}
		return scope{id.folder, id.origin}
	}
	for id := range writers {
		selves.add(scopeOf(id), id.source)
	}
	folders := shortNames(slices.Collect(maps.Keys(origins)))

	sources := make(map[writerID]*Source)
	for _, w := range slices.SortedFunc(maps.Values(writers), func(a, b *writer) int { return a.id - b.id }) {
		id, at := w.writerID, scopeOf(w.writerID)
		if selves.named(at) == 1 {
			id.source = ""
		}
		id = writerID{place: place{folder: at.folder}, origin: at.origin, author: author{source: id.source}}
		if sources[id] == nil {
			name := strings.TrimSpace(id.origin + " " + id.source)
			s := &Source{Name: name, ownName: name != ""}
			if len(folders) > 1 || name == "" {
				s.Name, s.ownName = strings.TrimSpace(folders[id.folder]+" "+name), s.ownName || len(folders) > 1
			}
			sources[id], l.Sources = s, append(l.Sources, s)
		}
		sources[id].writers = append(sources[id].writers, w)
	}
	l.linkSources()
	l.gatherCopies()
	l.noteNested(folders)
}

// Server is Name or, if that is only a folder's, what the log calls its writer.
func (s *Source) Server() string {
	if i := slices.IndexFunc(s.writers, func(w *writer) bool { return w.source != "" }); i >= 0 && !s.ownName {
		return s.writers[i].source
	}
	return s.Name
}

// linkSources sorts the sources, and gives each what its writers hold.
func (l *Log) linkSources() {
	slices.SortFunc(l.Sources, func(a, b *Source) int { return strings.Compare(a.Name, b.Name) })
	for i, s := range l.Sources {
		s.ID, s.stretches, s.undated, s.Engine, s.capped = i, nil, make(map[*Stat]level), false, false
		for _, w := range s.writers {
			w.in = s
			for stat, finest := range w.undated {
				if known, ok := s.undated[stat]; !ok || finest < known {
					s.undated[stat] = finest
				}
			}
			s.stretches, s.Engine, s.capped = append(s.stretches, w.stretches...), s.Engine || w.engine, s.capped || w.stats[l.stats[catalog.Overflow]] != nil
		}
		slices.SortFunc(s.stretches, func(a, b *stretch) int { return cmp.Or(cmp.Compare(a.first.Wall, b.first.Wall), a.id-b.id) })
		for _, r := range s.stretches {
			r.source = s
		}
	}
}

func (l *Log) selectSources() {
	l.AllSources, l.Sources = l.Sources, nil
	for _, s := range l.AllSources {
		if s.Selected = l.query.Sources.Match(s.Name); s.Selected {
			l.Sources = append(l.Sources, s)
		}
	}
}

// HasStat reports whether the source has lines of a stat.
func (s *Source) HasStat(stat *Stat) bool {
	return slices.ContainsFunc(s.writers, func(w *writer) bool { return w.stats[stat] != nil })
}

// noteNested points out a source inside another, which may well be a backup.
func (l *Log) noteNested(names map[string]string) {
	// Headers would have shown a copy for what it is.
	unproven := make(map[string]bool)
	for _, s := range l.Sources {
		for _, w := range s.writers {
			unproven[w.folder] = unproven[w.folder] || w.run == ""
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(names)) {
		if outer, ok := names[filepath.Dir(folder)]; ok && folder != filepath.Dir(folder) && unproven[folder] {
			l.query.Note(fmt.Sprintf("%s is inside %s, and counts as another source; if it is a copy, use --one-source", names[folder], outer))
			return
		}
	}
}

// shortNames names folders by the parts of their paths in which they differ.
func shortNames(folders []string) map[string]string {
	parts := make([][]string, len(folders))
	for i, folder := range folders {
		parts[i] = strings.Split(slashed(folder), "/")
	}
	allShare := func(part func([]string) string) bool {
		return len(parts) > 0 && !slices.ContainsFunc(parts, func(p []string) bool { return len(p) < 2 || part(p) != part(parts[0]) })
	}
	for allShare(func(p []string) string { return p[0] }) {
		for i := range parts {
			parts[i] = parts[i][1:]
		}
	}
	for allShare(func(p []string) string { return p[len(p)-1] }) {
		for i, p := range parts {
			parts[i] = p[:len(p)-1]
		}
	}
	names := make(map[string]string)
	for i, folder := range folders {
		names[folder] = cmp.Or(path.Join(parts[i]...), "all")
	}
	return names
}
