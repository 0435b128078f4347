package repotest

import (
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// layers is the table of docs/architecture.md. A package imports only from rows above.
var layers = [][]string{
	{"internal"}, {"statsitem"}, {"statsset"}, {"internal/baselines", "internal/buckets", "internal/toprows"}, {"manager"}, {"statslog", testRig},
	{root, "storestats", "subscriberstats", "processstats"}, {"statshttp", "statsprom"}, {"statsconfig"}, {"statsotel"},
	{"cmd"}, {"bench", "e2e", "examples"},
}

// Above the manager, these are the only internal packages in use: they know
// formats and files, and nothing of the engine.
var helpers = []string{"bridge", "failure", "fileaccess", "grouping", "javanum", "keytext", "logsync", "putbucket", "queue", "rowjson", "topk", "uptime"}

// testRig is internal, but stands on the manager's public API as statslog does.
// Only tests import it, so testify stays out of users' programs.
const testRig = "internal/statstest"

// root is the folder of package statroll.
const root = "."

func layerOf(dir string) (top string, layer int) {
	for top = dir; ; top = path.Dir(top) {
		layer = slices.IndexFunc(layers, func(row []string) bool { return slices.Contains(row, top) })
		if layer >= 0 || !strings.Contains(top, "/") {
			return top, layer
		}
	}
}

func TestImportsFollowTheLayers(t *testing.T) {
	_, engine := layerOf("manager")
	for name, source := range filesEnding(t, ".go") {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		top, layer := layerOf(path.Dir(name))
		require.GreaterOrEqual(t, layer, 0, "%s is in no layer", name)
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
		require.NoError(t, err)
		for _, spec := range file.Imports {
			imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`)+"/", "github.com/statroll/statroll/")
			imported = path.Clean(imported)
			assert.NotEqual(t, testRig, imported, "%s is not a test", name)
			if importedTop, importedLayer := layerOf(imported); ours && importedTop != top {
				assert.Less(t, importedLayer, layer, "%s imports %s", name, imported)
				if importedTop == "internal" && layer > engine {
					assert.Contains(t, helpers, path.Base(imported), name)
				}
			}
		}
	}
}

// The model test holds the engine to its contract, so it must not see inside.
func TestModelTestUsesOnlyThePublicAPI(t *testing.T) {
	files := 0
	for name, source := range filesEnding(t, ".go") {
		if path.Dir(name) == "internal/modeltest" {
			files++
			assert.NotContains(t, strings.ReplaceAll(source, testRig, ""), "statroll/internal/", name)
		}
	}
	require.Positive(t, files)
}
