package statsconfig

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxSize     = 1 << 20
	maxDepth    = 32
	maxValues   = 100_000
	maxMistakes = 20 // that are reported
)

// reader reads YAML, and carries on after a mistake so as to report them all.
type reader struct {
	file     string
	mistakes []mistake
}

type mistake struct {
	line int // 0 if it has none
	err  error
}

// fail notes a mistake. One that an alias repeats is noted once.
func (r *reader) fail(line int, key, format string, args ...any) {
	err := locate(r.file, line, key, fmt.Errorf(format, args...))
	repeated := func(m mistake) bool { return m.err.Error() == err.Error() }
	if len(r.mistakes) < maxMistakes && !slices.ContainsFunc(r.mistakes, repeated) {
		r.mistakes = append(r.mistakes, mistake{line, err})
	}
}

func locate(file string, line int, key string, err error) error {
	if key != "" {
		err = fmt.Errorf("%s: %w", key, err)
	}
	if line > 0 {
		err = fmt.Errorf("line %d: %w", line, err)
	}
	return fmt.Errorf("%s: %w", file, err)
}

func (r *reader) err() error {
	slices.SortStableFunc(r.mistakes, func(a, b mistake) int { return a.line - b.line })
	errs := make([]error, len(r.mistakes))
	for i, m := range r.mistakes {
		errs[i] = m.err
	}
	return errors.Join(errs...)
}

// document returns the file's one document, which is absent if the file is
// empty or beyond a limit.
func (r *reader) document(text []byte) (doc value) {
	if len(text) > maxSize {
		r.fail(0, "", "the file is over %d MiB", maxSize>>20)
		return value{}
	}
	documents, err := decode(text)
	if err != nil {
		r.failSyntax(text, err)
		return value{}
	}
	for _, n := range documents {
		top, budget := n.Content[0], maxValues
		switch next := newValue("", top.Line, top); {
		case next.absent():
		case !doc.absent():
			r.fail(n.Line, "", "a second document begins here, and the file may have only one")
			return value{}
		case !r.withinLimits(next, 1, &budget):
			return value{}
		default:
			doc = next
		}
	}
	return doc
}

func decode(text []byte) (documents []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		n := new(yaml.Node)
		if err := decoder.Decode(n); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		documents = append(documents, n)
	}
}

var parserPrefix = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?`)

// failSyntax passes on the parser's error. The parser names no line for the first.
func (r *reader) failSyntax(text []byte, err error) {
	prefix := parserPrefix.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(prefix[1])
	lines := strings.SplitN(string(text), "\n", max(line, 1)+1)
	r.fail(line, "", "not valid YAML: %s%s", err.Error()[len(prefix[0]):], hint(lines[min(max(line, 1), len(lines))-1]))
}

// hint names the causes that pasting leaves in a line, and that are hard to see.
func hint(line string) string {
	switch {
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		return "; indent with spaces, not tabs"
	case strings.Contains(line, "\u00a0"):
		return "; the line has a no-break space (U+00A0)"
	case strings.Contains(line, "```"):
		return "; remove the Markdown fence"
	}
	return ""
}

// withinLimits follows aliases, so that neither a cycle nor a small file that
// expands hugely reaches any other code.
func (r *reader) withinLimits(v value, depth int, budget *int) bool {
	if *budget--; *budget < 0 {
		r.fail(v.line, v.key, "the file has over %d values, with its aliases expanded", maxValues)
		return false
	}
	if len(v.node.Content) > 0 && depth > maxDepth {
		r.fail(v.line, v.key, "the file is nested over %d levels deep", maxDepth)
		return false
	}
	for i, child := range v.node.Content {
		inner := newValue(v.key, v.line, child)
		if depth == 1 && v.node.Kind == yaml.MappingNode {
			key := v.node.Content[i&^1]
			inner.key, inner.line = key.Value, key.Line
		}
		if !r.withinLimits(inner, depth+1, budget) {
			return false
		}
	}
	return true
}
