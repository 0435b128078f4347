package render

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/schollz/progressbar/v3"
)

// progressAfter is how long a read takes before it gets a progress bar.
const progressAfter = 500 * time.Millisecond

// Status writes messages and a progress bar to standard error.
type Status struct {
	Out    io.Writer
	Screen Screen

	bar *progressbar.ProgressBar
}

// Say writes a message of one or more lines.
func (s *Status) Say(style Style, label string, lines ...string) {
	if s.bar != nil {
		_ = s.bar.Clear()
	}
	label = s.Screen.paint(style, label+":")
	for _, line := range lines {
		fmt.Fprintln(s.Out, label, Safe(line))
		label = " "
	}
}

// Progress returns a function that shows on a terminal how many bytes of a long
// read are done, and one that ends the display. A total of 0 is unknown.
func (s *Status) Progress(total int64) (show func(read int64), stop func()) {
	start := time.Now()
	show = func(read int64) {
		if s.bar == nil && s.Screen.Terminal && time.Since(start) >= progressAfter {
			s.bar = progressbar.NewOptions64(cmp.Or(total, -1), progressbar.OptionSetWriter(s.Out), progressbar.OptionSetWidth(20),
				progressbar.OptionShowBytes(true), progressbar.OptionThrottle(100*time.Millisecond),
				progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionClearOnFinish())
		}
		if s.bar != nil {
			_ = s.bar.Set64(read) // It fails only past the total, for a log that has grown.
		}
	}
	return show, func() {
		if s.bar != nil {
			_, s.bar = s.bar.Clear(), nil
		}
	}
}
