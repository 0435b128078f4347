package logindex

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// writerID identifies who wrote a line. Only JSON lines name their source.
type writerID struct{ folder, source string }

// writer holds the runs of one writerID.
type writer struct {
	runs    []*run
	undated map[*Stat]level
	// heartbeat is true if the engine's heartbeat is among the lines.
	heartbeat bool
}

func slashed(path string) string { return strings.ReplaceAll(path, `\`, "/") }

// nameSources makes a source of each folder, or of each of several writers that
// name themselves in one. A single such writer stays with its folder, where its
// text log says the same again.
func (l *Log) nameSources(writers map[writerID]*writer) {
	named := make(map[string]int)
	for id := range writers {
		named[id.folder] += min(1, len(id.source))
	}
	names := shortNames(slices.Collect(maps.Keys(named)))
	l.noteNested(names)

	sources := make(map[writerID]*Source)
	for id, w := range writers {
		name := names[id.folder]
		switch {
		case named[id.folder] == 1 || id.source == "":
			id.source = ""
		case len(named) == 1:
			name = id.source
		default:
			name += " " + id.source
		}
		s := sources[id]
		if s == nil {
			s = &Source{Name: name, undated: make(map[*Stat]level)}
			sources[id], l.Sources = s, append(l.Sources, s)
		}
		maps.Copy(s.undated, w.undated)
		s.runs = append(s.runs, w.runs...)
	}

	slices.SortFunc(l.Sources, func(a, b *Source) int { return strings.Compare(a.Name, b.Name) })
	for i, s := range l.Sources {
		s.index = i
		slices.SortFunc(s.runs, func(a, b *run) int { return cmp.Or(cmp.Compare(a.first.Wall, b.first.Wall), a.id-b.id) })
		for _, r := range s.runs {
			r.source = s
		}
	}
}

// noteNested points out a source inside another, which may well be a backup.
func (l *Log) noteNested(names map[string]string) {
	for _, folder := range slices.Sorted(maps.Keys(names)) {
		if outer, ok := names[filepath.Dir(folder)]; ok && folder != filepath.Dir(folder) {
			l.query.Note(fmt.Sprintf("%s is inside %s, and counts as another broker; if it is a copy, use --one-source", names[folder], outer))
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
