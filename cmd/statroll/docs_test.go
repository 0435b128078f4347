package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n\\$ statroll ([^\n]*)\n.*?```")
	questionRow  = regexp.MustCompile("(?m)\\| `statroll ([^`]*)` \\|$")
	shellWord    = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)
)

func shellWords(line string) []string {
	words := shellWord.FindAllString(line, -1)
	for i, word := range words {
		words[i] = strings.Trim(word, `'"`)
	}
	return words
}

// TestDocs runs each command in the README and docs/cli.md, and compares what it prints.
func TestDocs(t *testing.T) {
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	t.Chdir(filepath.Dir(sampleDir))
	for name, questions := range map[string]int{"README.md": 0, "docs/cli.md": 14} {
		path := filepath.Join(root, name)
		page, err := os.ReadFile(path)
		require.NoError(t, err)
		text := strings.ReplaceAll(string(page), "\r\n", "\n")

		rows := questionRow.FindAllStringSubmatch(text, -1)
		assert.Len(t, rows, questions, name)
		for _, row := range rows {
			got := run(t, shellWords(row[1])...)
			assert.Zero(t, got.status, "%s: %s", row[1], got.stderr)
		}
		require.Regexp(t, consoleBlock, text)
		golden(t, path, consoleBlock.ReplaceAllStringFunc(text, func(block string) string {
			line := consoleBlock.FindStringSubmatch(block)[1]
			got := run(t, shellWords(line)...)
			printed := got.stderr + got.stdout
			// An output that opens with an ellipsis is shown from the line after that.
			if _, shown, cut := strings.Cut(block, line+"\n…\n"); cut {
				first, _, _ := strings.Cut(shown, "\n")
				printed = "…" + printed[max(strings.Index(printed, "\n"+first+"\n"), 0):]
			}
			return "```console\n$ statroll " + line + "\n" + printed + "```"
		}))
	}
}

func subcommands(t *testing.T) (names []string) {
	for line := range strings.Lines(run(t, "__complete", "").stdout) {
		if name, _, ok := strings.Cut(line, "\t"); ok && name != "help" {
			names = append(names, name)
		}
	}
	require.Contains(t, names, "top")
	return names
}

// TestHelp pins the subcommands and their flags.
func TestHelp(t *testing.T) {
	var all strings.Builder
	for _, name := range append([]string{""}, subcommands(t)...) {
		args := strings.Fields(name + " --help")
		got := run(t, args...)
		require.Zero(t, got.status)
		assert.Contains(t, got.stdout, "\nExamples:\n", name)
		fmt.Fprintf(&all, "$ statroll %s\n%s\n", strings.Join(args, " "), got.stdout)
	}
	golden(t, "testdata/help.golden", all.String())
}

// TestTheExamplesInHelpWork runs them on logs that have every stat they name.
func TestTheExamplesInHelpWork(t *testing.T) {
	dir := t.TempDir()
	// Each example reads all of the logs, so the archives keep only the hours that are asked about.
	for name, text := range sampleLogs() {
		kept := slices.DeleteFunc(slices.Collect(strings.Lines(text)), func(line string) bool {
			return line < "2026-03-02 02:00" && !strings.HasPrefix(line, "2026-03-01 12:")
		})
		files{strings.TrimSuffix(name, ".gz"): strings.Join(kept, "")}.writeTo(t, filepath.Join(dir, "logs"))
	}
	more := counted(at("12:00"), "GROUP_GET_SIZE", "orders@billing", "Minute", 9) + counted(at("2026-03-02 03:00"), "GROUP_GET_LATENCY", "0@orders@billing", "Minute", 9) +
		storeLines(at("12:00"), 1, [13]int64{1})
	files{"logs/broker-a/more.log": more, "stats.log": more}.writeTo(t, dir)
	files{"queue/stats.log": newStage(t, 1, at("08:00")).run(5, jobQueue) + newStage(t, 2, at("2026-03-02 08:00")).run(5, jobQueue)}.writeTo(t, dir)
	t.Chdir(dir)

	for _, name := range append(subcommands(t), "") {
		_, examples, _ := strings.Cut(run(t, strings.Fields(name+" --help")...).stdout, "\nExamples:\n")
		examples, _, _ = strings.Cut(examples, "\n\n")
		for line := range strings.Lines(examples) {
			line, direct := strings.CutPrefix(strings.ReplaceAll(line, "~/logs/rocketmqlogs", "logs"), "  statroll ")
			if line, _, _ = strings.Cut(line, " > "); direct && name != "follow" && name != "watch" {
				got := run(t, shellWords(line)...)
				assert.Zero(t, got.status, "%s: %s", line, got.stderr)
			}
		}
	}
}

func TestCompletionAndVersion(t *testing.T) {
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		assert.Contains(t, run(t, "completion", shell).stdout, "__complete", shell)
	}
	assert.Contains(t, run(t, "__complete", "top", "--stat", "").stdout, "TOPIC_PUT_NUMS\n")
	assert.Contains(t, run(t, "__complete", "top", "--format", "").stdout, "csv\n")
	assert.Regexp(t, `^statroll version \S+\n$`, run(t, "--version").stdout)
}
