package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestEarlierLogsGiveTheAnswersThatTheyGave holds the command to answers.tsv, which the
// releases f2153fe and 326786b printed for their own logs, and the latter for RocketMQ's.
// Nothing rewrites that file. Columns may be added.
func TestEarlierLogsGiveTheAnswersThatTheyGave(t *testing.T) {
	t.Chdir("testdata")
	text, err := os.ReadFile("releases/answers.tsv")
	require.NoError(t, err)
	answers := strings.Split("\n"+strings.ReplaceAll(string(text), "\r\n", "\n"), "\n$ ")[1:]
	require.Greater(t, len(answers), 70)
	for _, answer := range answers {
		lines := strings.Split(strings.ReplaceAll(strings.TrimSuffix(answer, "\n"), "\t", " "), "\n")
		columns, want := "", []string{}
		if len(lines) > 1 {
			columns, want = lines[1], lines[2:]
		}
		assert.Equal(t, want, ask(t, columns, strings.Fields(lines[0])...), lines[0])
	}
}
