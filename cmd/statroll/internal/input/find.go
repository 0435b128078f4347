// Package input finds log files and turns each into lines of UTF-8, whatever
// compression, encoding or damage it came with.
package input

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// File is one thing to read.
type File struct {
	Path string
	// Size is 0 where it is unknown.
	Size int64
}

// Name returns the file's name for messages.
func (f File) Name() string {
	if f.Path == Stdin {
		return "(standard input)"
	}
	return f.Path
}

// Find returns the files at and below paths, each once however many links lead
// to it. A path that is not there is an error; whatever cannot be read further
// down goes to warn.
func Find(paths []string, warn func(error)) ([]File, error) {
	f := finder{seen: make(map[string]bool), warn: warn}
	for _, path := range paths {
		if path == Stdin {
			f.files = append(f.files, File{Path: Stdin})
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		f.add(path, info)
	}
	return f.files, nil
}

type finder struct {
	files []File
	seen  map[string]bool
	warn  func(error)
}

func (f *finder) add(path string, info os.FileInfo) {
	resolved := realPath(path)
	if f.seen[resolved] {
		return
	}
	f.seen[resolved] = true
	if !info.IsDir() {
		f.files = append(f.files, File{Path: path, Size: info.Size()})
		return
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		f.warn(err)
	}
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		switch info, err := os.Stat(child); {
		case err != nil:
			f.warn(err)
		case info.IsDir() || info.Mode().IsRegular(): // A pipe would block.
			f.add(child, info)
		}
	}
}

func realPath(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

var (
	extension = regexp.MustCompile(`(?i)(\.(log|jsonl?|txt|csv|out)([._-].*)?|\.(gz|zst|xz|bz2))$`)
	rotation  = regexp.MustCompile(`[._-]\d{4}-?\d\d-?\d\d([T._-][\d.-]+)?(?:hours|days)?$|^([^.]*\D|.*\.\D+)\.\d+$`)
	logKind   = regexp.MustCompile(`(?i)^(stats|store)([ ._-]+|$)|[._-](stats|store)$|(^|[._-])broker$`)
	suffixed  = regexp.MustCompile(`(?i)^(?:stats|store|broker)\.log[._-]([a-z].*)`)
	notWriter = regexp.MustCompile(`(?i)^(gz|zst|xz|bz2|log|jsonl?|txt|csv|out|bak|backup|old|orig|copy|tmp)$`)
)

// Stem returns what a file's name says of its writer: "mq-a" for mq-a.stats.log,
// stats.log.mq-a and mq-a.stats.1.log.gz, and nothing for stats.log.
func Stem(path string) string {
	bare := func(name string) string { return rotation.ReplaceAllString(extension.ReplaceAllString(name, ""), "$2") }
	name := filepath.Base(path)
	if match := suffixed.FindStringSubmatch(name); match != nil && !notWriter.MatchString(bare(match[1])) {
		return bare(match[1])
	}
	return logKind.ReplaceAllString(bare(name), "")
}

// IsScratch reports whether a file is named like what the engine leaves beside
// its history. It may hold anything, and deserves no warning.
func IsScratch(path string) bool {
	name := filepath.Base(path)
	return strings.HasSuffix(name, ".lock") || strings.HasSuffix(name, ".tmp") ||
		strings.Contains(name, ".corrupt") || strings.Contains(name, ".history")
}
