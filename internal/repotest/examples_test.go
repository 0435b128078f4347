package repotest

import (
	"go/doc"
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fence matches a block in any of Markdown's fences, in a list or a quotation too.
var fence = regexp.MustCompile("(?ms)^[ \t>]*(?:```+|~~~+)([^\n]*)\n(.*?)^[ \t>]*(?:```|~~~)")

// blocks returns the contents of a page's fenced blocks in these languages.
func blocks(page string, languages ...string) (found []string) {
	for _, block := range fence.FindAllStringSubmatch(page, -1) {
		if slices.Contains(languages, block[1]) {
			found = append(found, block[2])
		}
	}
	return found
}

// manual returns the pages, but for the command's, which its own tests check, and the
// one whose commands are the benchmarks.
func manual(t *testing.T) map[string]string {
	pages := filesEnding(t, ".md")
	delete(pages, "docs/cli.md")
	delete(pages, "docs/performance.md")
	return pages
}

// otherBlocks counts, by page and language, the blocks that are neither Go nor output.
var otherBlocks = map[string]int{
	// e2e/manual_test.go runs these from the page's text.
	"docs/attaching.md sh":             1,
	"docs/consumers.md yaml":           1,
	"docs/lines.md console":            1,
	"docs/opentelemetry.md yaml":       1,
	"docs/page-json.md console":        1,
	"docs/page.md console":             1,
	"docs/recipes.md console":          4,
	"examples/natsbroker/README.md sh": 1,
	"examples/pubsub/README.md sh":     2,

	// It runs the first of these too, but for "go test work", which is these tests.
	// The second installs, which is slow, so .ci/install runs it and the next two.
	"README.md sh":          2,
	"docs/installing.md sh": 2,

	// e2e/prom_fleet_test.go gives these to a real Prometheus.
	"docs/prometheus.md promql": 1,
	"docs/prometheus.md yaml":   1,

	// TestDocs compares these with what the command prints, in cmd/statroll and in its package watch.
	"README.md console":         1,
	"docs/attaching.md console": 3,

	// These are the format's grammar, and have nothing to run.
	"docs/history-file.md ebnf": 2,
}

func TestManualHasNoUncheckedBlock(t *testing.T) {
	found := map[string]int{}
	for name, page := range manual(t) {
		for _, block := range fence.FindAllStringSubmatch(page, -1) {
			if language := block[1]; language != "go" && !slices.Contains(outputLanguages, language) {
				found[name+" "+language]++
			}
		}
	}
	assert.Equal(t, otherBlocks, found, "Have a test run each new block, and then count it in otherBlocks.")
}

func words(text string) string { return " " + strings.Join(strings.Fields(text), " ") + " " }

// testedCode returns the tests, the programs that have tests, and the output that the examples expect.
// It leaves out an example without an output, which is only compiled, and the last release's blocks.
func testedCode(t *testing.T) (code, output string) {
	var sources, outputs strings.Builder
	files, tested := filesEnding(t, ".go"), map[string]bool{"examples/recipes": true} // e2e runs it
	for name := range files {
		if strings.HasSuffix(name, "_test.go") {
			tested[path.Dir(name)] = true
		}
	}
	for name, source := range files {
		isTest := strings.HasSuffix(name, "_test.go")
		if dir := path.Dir(name); dir == "e2e/promised" || !tested[dir] || !isTest && !strings.HasPrefix(dir, "examples/") {
			continue
		}
		set := token.NewFileSet()
		file, err := parser.ParseFile(set, name, source, parser.ParseComments)
		require.NoError(t, err)
		run := source
		for _, example := range doc.Examples(file) {
			outputs.WriteString("\n" + example.Output)
			if example.Output == "" && !example.EmptyOutput {
				run = strings.Replace(run, source[set.Position(example.Code.Pos()).Offset:set.Position(example.Code.End()).Offset], "", 1)
			}
		}
		sources.WriteString(words(run))
	}
	return sources.String(), outputs.String()
}

func TestManualsCodeIsFromTests(t *testing.T) {
	code, _ := testedCode(t)
	count := 0
	for name, page := range filesEnding(t, ".md") {
		for _, block := range blocks(page, "go") {
			count++
			assert.True(t, strings.Contains(code, words(block)), "%s: no test or tested example has\n%s", name, block)
		}
	}
	require.Positive(t, count)
}

var outputLanguages = []string{"", "json"}

func TestManualsOutputIsFromExamples(t *testing.T) {
	_, output := testedCode(t)
	output, count := words(output), 0
	for name, page := range manual(t) {
		for _, block := range blocks(page, outputLanguages...) {
			count++
			assert.True(t, strings.Contains(output, words(block)), "%s: no example prints\n%s", name, block)
		}
	}
	require.Positive(t, count)
}
