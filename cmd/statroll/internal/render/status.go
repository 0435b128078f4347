package render

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	progressAfter = 500 * time.Millisecond
	progressEvery = 100 * time.Millisecond
)

// Status writes messages and a progress bar to standard error. It is safe for
// concurrent use.
type Status struct {
	Out    io.Writer
	Screen Screen

	mu sync.Mutex
	// drawn is the width of the bar on the screen.
	drawn int
}

// Say writes a message of one or more lines.
func (s *Status) Say(style Style, label string, lines ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	label = s.Screen.paint(style, label+":")
	for _, line := range lines {
		fmt.Fprintln(s.Out, label, Safe(line))
		label = " "
	}
}

func (s *Status) erase() {
	if s.drawn > 0 {
		fmt.Fprintf(s.Out, "\r%s\r", strings.Repeat(" ", s.drawn))
		s.drawn = 0
	}
}

// Progress shows on a terminal how far a long read has got, until stop is
// called. A total of 0 is unknown.
func (s *Status) Progress(read *atomic.Int64, total int64) (stop func()) {
	if !s.Screen.Terminal {
		return func() {}
	}
	done := make(chan struct{})
	var wg sync.WaitGroup
	wg.Go(func() {
		for wait := progressAfter; ; wait = progressEvery {
			select {
			case <-done:
				s.draw("")
				return
			case <-time.After(wait):
				s.draw(progressLine(read.Load(), total))
			}
		}
	})
	return func() {
		close(done)
		wg.Wait()
	}
}

func (s *Status) draw(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if columns(line) < s.drawn {
		s.erase()
	}
	if line != "" {
		fmt.Fprint(s.Out, "\r", line)
		s.drawn = columns(line)
	}
}

func progressLine(read, total int64) string {
	if total == 0 || read > total+total/10 {
		return "read " + Bytes(float64(read))
	}
	const width = 20
	part := min(1, float64(read)/float64(total))
	filled := int(part * width)
	return fmt.Sprintf("%s%s %3.0f%% of %s", strings.Repeat("█", filled), strings.Repeat("░", width-filled), 100*part, Bytes(float64(total)))
}
