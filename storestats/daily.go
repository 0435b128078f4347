package storestats

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// Marks is a running total of messages at the last two local midnights and at
// this instant, so their differences are yesterday's total and today's. It
// counts from the start, or after a restart with a history file from the start
// of the day before.
type Marks struct{ YesterdayMorning, TodayMorning, TodayNow int64 }

// Daily is RocketMQ's daily totals. It declares and stores nothing: it reads the
// day windows of BROKER_PUT_NUMS_WITHOUT_SYSTEM_TOPIC and its GET twin, or with
// option V4 those of the [Store].
type Daily struct {
	m     *manager.Manager
	stats [2]string // for puts and for gets

	mu         sync.Mutex // guards these:
	start, end time.Time  // of the newest day window in finished
	finished   [2]Marks   // TodayNow lacks the window in progress
}

// newDaily follows the days of m. It fails only if m is closed.
func newDaily(m *manager.Manager, opts Options) (*Daily, error) {
	d := &Daily{m: m, stats: [2]string{userPutsStat, userGetsStat}}
	if opts.V4 {
		d.stats = [2]string{storePutsStat, storeTransferredStat}
	}
	d.catchUp()
	if err := m.Subscribe("daily_totals", d.follow, only(d.stats[:]...)); err != nil {
		return nil, fmt.Errorf("storestats: daily totals: %w", err)
	}
	return d, nil
}

// marks returns the marks for messages put and messages read.
func (d *Daily) marks() (puts, gets Marks) {
	d.mu.Lock()
	defer d.mu.Unlock()
	days := d.m.ReadAll(d.query(statsitem.LastDay), d.query(statsitem.ThisDay))
	d.count(days[0])
	marks := d.finished
	for i, stat := range d.stats {
		marks[i].TodayNow += totalIn(days[1], stat).Sum()
	}
	return marks[0], marks[1]
}

// follow counts the days on which nobody asks for the marks.
func (d *Daily) follow(_ context.Context, r *statsset.Report) error {
	if r.Window != statsitem.LastDay {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if r.End.After(d.end) {
		d.count(r)
	}
	d.catchUp() // for a day that ended earlier than the last, on a clock set back
	return nil
}

func (d *Daily) catchUp() { d.count(d.m.Read(d.query(statsitem.LastDay))) }

// count adds a finished day window, unless it is the one that was added last.
func (d *Daily) count(r *statsset.Report) {
	if r.Start.Equal(d.start) && r.End.Equal(d.end) {
		return
	}
	d.start, d.end = r.Start, r.End
	for i, stat := range d.stats {
		marks := &d.finished[i]
		marks.TodayNow += totalIn(r, stat).Sum()
		if endsDay(r) {
			marks.YesterdayMorning, marks.TodayMorning = marks.TodayMorning, marks.TodayNow
		}
	}
}

func (d *Daily) query(w statsitem.Window) manager.Query {
	return manager.Query{Window: w, Stats: d.stats[:], NoRows: true}
}

// endsDay tells a day that reached midnight from one that Close cut short.
func endsDay(r *statsset.Report) bool {
	return r.Window == statsitem.LastDay && r.Start.Format(time.DateOnly) != r.End.Format(time.DateOnly)
}
