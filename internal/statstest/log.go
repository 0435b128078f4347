package statstest

import (
	"log/slog"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Log is a log in memory. Its zero value is empty, and it is safe for concurrent use.
type Log struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

// Logger returns a logger that writes to l, for a manager's warnings.
func (l *Log) Logger() *slog.Logger { return slog.New(slog.NewTextHandler(l, nil)) }

// String returns all that has been written.
func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// Lines returns the lines that contain all of the parts.
func (l *Log) Lines(parts ...string) (found []string) {
	for line := range strings.Lines(l.String()) {
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
			found = append(found, strings.TrimSuffix(line, "\n"))
		}
	}
	return found
}

// Sum adds up the whole number that figure's first group matches, over the lines
// that contain all of the parts. Each of them must have one.
func (l *Log) Sum(t testing.TB, figure *regexp.Regexp, parts ...string) (total int64) {
	t.Helper()
	for _, line := range l.Lines(parts...) {
		match := figure.FindStringSubmatch(line)
		if match == nil { // testify would cost more than the match
			t.Fatalf("%q has no %v", line, figure)
		}
		n, err := strconv.ParseInt(match[1], 10, 64)
		if err != nil {
			t.Fatal(err)
		}
		total += n
	}
	return total
}
