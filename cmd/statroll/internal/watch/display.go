package watch

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// busiestShown is how many stats a target shows, if there is room.
const busiestShown = 3

// display prints what happens and, on a terminal, keeps the table below that.
type display struct {
	stdout, stderr io.Writer

	mu    sync.Mutex
	table string // as it is on the screen
}

func (d *display) say(text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	table := d.table
	d.replace("")
	fmt.Fprintln(d.stderr, time.Now().Format(time.DateTime), render.Safe(text))
	d.replace(table)
}

// replace draws a table over the one before. The caller holds d.mu.
func (d *display) replace(table string) {
	var erase string
	if d.table != "" {
		erase = fmt.Sprintf("\r\x1b[%dA\x1b[J", strings.Count(d.table, "\n"))
	}
	if table != d.table {
		fmt.Fprint(d.stdout, erase+table)
	}
	d.table = table
}

// showTable refreshes the table until stop, which leaves the last one on the screen.
func (d *display) showTable(targets []*target) (stop func()) {
	terminal, _ := d.stdout.(*os.File)
	if !render.ScreenOf(d.stdout).Terminal || os.Getenv("TERM") == "dumb" {
		return func() {}
	}
	draw := func() {
		_, height, _ := term.GetSize(int(terminal.Fd()))
		text := table(targets, render.ScreenOf(terminal), cmp.Or(height, 24)-1)
		d.mu.Lock()
		defer d.mu.Unlock()
		d.replace(text)
	}
	stopping := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for ticks := time.Tick(time.Second); ; draw() {
			select {
			case <-ticks:
			case <-stopping:
				return
			}
		}
	})
	return func() {
		close(stopping)
		drawing.Wait()
		draw()
	}
}

// table returns at most so many lines, since the cursor cannot go back above the screen.
func table(targets []*target, screen render.Screen, height int) string {
	var b bytes.Buffer
	b.WriteByte('\n')
	w := render.NewWriter(&b, render.Table, screen, []render.Column{
		{Title: "TARGET"}, {Title: "STATE"}, {Title: "BUSIEST STATS"}, {Title: "PER SECOND", Short: "PER S", Number: true}, {Title: "MEAN", Number: true, Spare: true},
	})
	// In a fleet that does not fit, those that are down must show.
	states, blank := map[*target]status{}, render.Missing(" ")
	var down, up []*target
	for _, t := range targets {
		if states[t] = t.current(); states[t].fault != nil {
			down = append(down, t)
		} else {
			up = append(up, t)
		}
	}
	for _, t := range append(down, up...) {
		s := states[t]
		name, state := render.Text(t.name), render.Text("up")
		stats := s.busiest(min(max((height-2)/len(targets), 1), busiestShown))
		switch {
		case s.since.IsZero():
			w.Row(name, render.Text("waiting"), blank, blank, blank)
		case s.fault != nil:
			w.Row(name, render.Text("down"), render.Text(s.fault.cause+", since "+s.since.Format(time.TimeOnly)), blank, blank)
		case len(stats) == 0:
			w.Row(name, state, render.Text("(idle)"), blank, blank)
		}
		for _, stat := range stats {
			w.Row(name, state, render.Text(stat.Name), render.Float(stat.Total.TPS()), meanOf(stat))
			name, state = blank, blank
		}
	}
	_ = w.Close() // a buffer cannot fail
	lines := slices.Collect(strings.Lines(b.String()))
	if height = max(height, 2); len(lines) > height {
		lines = append(lines[:height-1], fmt.Sprintf("... of %d targets, %d are down\n", len(targets), len(down)))
	}
	return strings.Join(lines, "")
}

func meanOf(stat statsset.Stat) render.Cell {
	mean, unit := stat.Total.Avg(), stat.Options.TimeUnit()
	switch {
	case stat.Kind != statsset.KindDistribution:
		return render.Missing(" ")
	case unit != 0:
		return render.Text(render.Float(mean*float64(unit)/float64(time.Millisecond)).String() + " ms")
	}
	return render.Float(mean).In(stat.Options.Unit)
}

// busiest returns the logged stats that have counted the most events in the last minute. Bytes
// and seconds are no events. Of equally busy ones, those that tell a time come first.
func (s status) busiest(n int) []statsset.Stat {
	if s.fault != nil || s.stats == nil {
		return nil
	}
	stats := slices.DeleteFunc(s.stats.Read(manager.Query{Window: statsitem.TrailingMinute, NoRows: true}).Stats, func(stat statsset.Stat) bool {
		as := stat.Options.Metadata[bridge.ImportedAs]
		return stat.Options.NoLines || stat.Total.TPS() <= 0 || as != "histogram" && (as != "counter" || stat.Options.Unit != "")
	})
	slices.SortStableFunc(stats, func(a, b statsset.Stat) int {
		return cmp.Or(cmp.Compare(b.Total.TPS(), a.Total.TPS()), cmp.Compare(b.Options.TimeUnit(), a.Options.TimeUnit()), cmp.Compare(a.Kind, b.Kind))
	})
	return stats[:min(n, len(stats))]
}
