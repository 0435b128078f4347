package statsconfig

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxTypos is how many edits away from a known key a near miss may be.
const maxTypos = 3

// noticeIgnored notes the top-level keys whose author expects stats from them.
// They are no mistakes, since the file may be shared with other programs.
func (p *parser) noticeIgnored(top *mapping) {
	for _, key := range top.keys() {
		v := top.values[key]
		if slices.Contains(top.known, key) || len(p.list(v)) == 0 || len(p.notices) == maxMistakes {
			continue
		}
		var why string
		if key == "storm.metrics.reporters" || key == "topology.metrics.reporters" {
			why = "reporters of Storm's second metrics API are not supported; register a consumer under " + string(taskScope)
		} else if meant := nearMiss(v, top.known); meant != "" {
			why = "did you mean " + meant + "?"
		} else {
			continue
		}
		p.notices = append(p.notices, locate(p.file, v.line, key, errors.New("the key is ignored: "+why)).Error())
	}
}

// nearMiss returns the known key that v's key misspells, or that v spells out as
// nested mappings. It returns "" if there is none.
func nearMiss(v value, known []string) string {
	words := strings.FieldsFunc(strings.ToLower(v.key), func(r rune) bool { return strings.ContainsRune("._- ", r) })
	for _, key := range known {
		if withinEdits([]byte(strings.Join(words, ".")), []byte(key), maxTypos) || isNested(v, key) {
			return key
		}
	}
	// A whole word is missing. Storm has keys of its own that differ from ours in
	// one word, but none that only lack one.
	for _, key := range known {
		if wanted := strings.Split(key, "."); len(words) == len(wanted)-1 && withinEdits(words, wanted, 1) {
			return key
		}
	}
	return ""
}

// isNested reports whether v's key and the keys below it spell out a dotted key.
func isNested(v value, key string) bool {
	if rest, found := strings.CutPrefix(key, v.key+"."); found && v.is(yaml.MappingNode) {
		for pair := range slices.Chunk(v.node.Content, 2) {
			if isNested(newValue(pair[0].Value, 0, pair[1]), rest) {
				return true
			}
		}
	}
	return v.key == key
}

// withinEdits reports whether at most n insertions, deletions and replacements
// turn a into b.
func withinEdits[E comparable](a, b []E, n int) bool {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if len(a) == 0 || len(b) == 0 {
		return len(a)+len(b) <= n
	}
	return n > 0 && (withinEdits(a[1:], b, n-1) || withinEdits(a, b[1:], n-1) || withinEdits(a[1:], b[1:], n-1))
}
