package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
)

// TestRocketMQsNamesStayWhereTheyBelong allows them in its adapter, whose files are named
// rocketmq*.go, and in the broker's own questions, broker_*.go. Elsewhere only help may have them.
func TestRocketMQsNamesStayWhereTheyBelong(t *testing.T) {
	stats := slices.DeleteFunc(catalog.Names(), func(name string) bool { return !catalog.IsBrokers(name) })
	inText := regexp.MustCompile(strings.Join(slices.Concat(stats, catalog.Rates()), "|") + `|RocketMQ|%RETRY%|%DLQ%|other_?days|store\.log|broker\.log|statsName|putbucket`)
	// These stand for such names, or ask whether a stat has one.
	inCode := strings.Fields("Puts Gets FallSize FallTime StoreRates PutLatency DailyTotals RateKeys RateKey StoreLog BrokerLog IsBrokers SlowPut")
	isHelp := func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.CallExpr:
			name, _ := n.Fun.(*ast.Ident)
			return name != nil && name.Name == "command"
		case *ast.KeyValueExpr:
			name, _ := n.Key.(*ast.Ident)
			return name != nil && (name.Name == "Long" || name.Name == "Example")
		case *ast.ValueSpec:
			return strings.HasSuffix(n.Names[0].Name, "Help")
		}
		return false
	}

	paths, err := filepath.Glob("internal/*/*.go")
	require.NoError(t, err)
	var inside, outside []string
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		found, positions := &outside, token.NewFileSet()
		if name := filepath.Base(path); strings.HasPrefix(name, "rocketmq") || strings.HasPrefix(name, "broker_") {
			found = &inside
		}
		file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		ast.Inspect(file, func(node ast.Node) bool {
			text, _ := node.(*ast.BasicLit)
			name, _ := node.(*ast.Ident)
			if text != nil && inText.MatchString(text.Value) || name != nil && slices.Contains(inCode, name.Name) {
				*found = append(*found, positions.Position(node.Pos()).String())
			}
			return !isHelp(node)
		})
	}
	assert.Empty(t, outside)
	assert.Greater(t, len(inside), 100, "the search finds them where they are")
}
