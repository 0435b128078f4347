package repotest

import (
	"go/doc"
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/statsconfig"
)

var fence = regexp.MustCompile("(?s)```(\\w*)\n(.*?)```")

// blocks returns the contents of a page's fenced blocks of one language.
func blocks(page, language string) (found []string) {
	for _, block := range fence.FindAllStringSubmatch(page, -1) {
		if block[1] == language {
			found = append(found, block[2])
		}
	}
	return found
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

// Console blocks are run by the command's tests, and by e2e.
func TestManualsOutputIsFromExamples(t *testing.T) {
	_, output := testedCode(t)
	pages := filesEnding(t, ".md")
	for _, name := range []string{"README.md", "docs/broker-kit.md", "docs/consumers.md", "docs/embedding.md", "docs/limits.md", "docs/lines.md"} {
		found := append(blocks(pages[name], ""), blocks(pages[name], "json")...)
		assert.NotEmpty(t, found, name)
		for _, block := range found {
			assert.True(t, strings.Contains(words(output), words(block)), "%s: no example prints\n%s", name, block)
		}
	}
}

func TestManualsConfigIsValid(t *testing.T) {
	found := blocks(filesEnding(t, ".md")["docs/consumers.md"], "yaml")
	require.NotEmpty(t, found)
	for _, block := range found {
		_, err := statsconfig.Parse([]byte(block), statsconfig.Options{Dir: t.TempDir()})
		assert.NoError(t, err)
	}
}
