package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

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
	for name, questions := range map[string]int{"README.md": 0, "docs/cli.md": 15} {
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

func manual(t *testing.T) string {
	page, err := os.ReadFile("../../docs/cli.md")
	require.NoError(t, err)
	return strings.ReplaceAll(string(page), "\r\n", "\n")
}

// TestDocsPipeline runs the page's one shell block, with a kubectl that prints two pods' logs.
func TestDocsPipeline(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("needs sh")
	}
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)\n```").FindAllStringSubmatch(manual(t), -1)
	require.Len(t, blocks, 1)
	producer, args, piped := strings.Cut(blocks[0][1], " | statroll ")
	require.True(t, piped)

	var logs string
	for _, pod := range []string{"queue-0", "queue-1"} {
		logs += prefixed("[pod/"+pod+"/queue] ", steadyLogs(t, 3*time.Minute)["periods"])
	}
	dir := files{"logs": logs, "kubectl": "#!/bin/sh\ncase \"$*\" in logs*--prefix*) cat logs;; *) exit 1;; esac\n"}.write(t)
	require.NoError(t, os.Chmod(filepath.Join(dir, "kubectl"), 0o755))
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Chdir(dir)
	printed, err := exec.CommandContext(t.Context(), "sh", "-c", producer).Output()
	require.NoError(t, err)

	got := runWith(t, string(printed), shellWords(args)...)
	assert.Empty(t, got.stderr)
	assert.Contains(t, got.words(), "from queue-0, queue-1 STAT TOTAL UNIT PER SECOND JOBS 360 jobs 2.00")
}

func TestDocsNameOnlyFlagsThatExist(t *testing.T) {
	var help string
	for _, name := range subcommands(t) {
		help += run(t, name, "--help").stdout
	}
	flags := regexp.MustCompile("`(--[a-z-]+)").FindAllStringSubmatch(manual(t), -1)
	require.NotEmpty(t, flags)
	for _, flag := range flags {
		assert.Contains(t, help, " "+flag[1]+" ")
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
