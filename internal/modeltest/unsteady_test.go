package modeltest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing/synctest"
	"time"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

// unsteady is a second subscription beside each of the run's own. It prints to a log that
// stalls, fills up in mid-line and recovers. Whenever it has caught up, its lines must add up
// to the reports of the steady one, which are checked against the model.
//
// The test and the consumer take turns, since every move of the clock ends in synctest.Wait.
type unsteady struct {
	name    string
	log     bytes.Buffer
	full    bool
	room    int           // while it is full
	stalled chan struct{} // closed when the consumer may go on
	// behind says that the run before left it hours and days to print.
	behind bool
	owed   map[tallyID]*big.Rat
}

// tallyID names one figure of a stat's lines, over all keys and all windows of one kind.
type tallyID struct{ window, stat, figure string }

func (u *unsteady) Write(p []byte) (int, error) {
	if !u.full {
		return u.log.Write(p)
	}
	n, _ := u.log.Write(p[:min(len(p), u.room)])
	if u.room -= n; n < len(p) {
		return n, syscall.ENOSPC
	}
	return n, nil
}

func (u *unsteady) recover() {
	stalled := u.stalled
	if u.full, u.stalled = false, nil; stalled != nil {
		close(stalled) // last, since the consumer then runs
		synctest.Wait()
	}
}

func (u *unsteady) add(id tallyID, amount *big.Rat) {
	if u.owed[id] == nil {
		u.owed[id] = new(big.Rat)
	}
	if u.owed[id].Add(u.owed[id], amount).Sign() == 0 {
		delete(u.owed, id)
	}
}

// owe adds a report that the steady subscription has got.
func (u *unsteady) owe(report *statsset.Report) {
	window := strings.TrimPrefix(report.Window.String(), "last_")
	for _, s := range report.Stats {
		for _, row := range s.Rows {
			if s.Kind != statsset.KindGauge && !strings.HasPrefix(s.Name, "STATROLL_") {
				u.add(tallyID{window, s.Name, "times"}, big.NewRat(row.Times(), 1))
			}
			if units, decimals := row.Decimal(); s.Kind == statsset.KindCounter && !strings.HasPrefix(s.Name, "STATROLL_") {
				sum, _ := new(big.Rat).SetString(fmt.Sprintf("%de-%d", units, decimals))
				u.add(tallyID{window, s.Name, "sum"}, sum)
			}
		}
	}
}

// pay takes the log's whole lines off what is owed.
func (r *run) pay(u *unsteady) {
	for line := range bytes.Lines(u.log.Next(bytes.LastIndexByte(u.log.Bytes(), '\n') + 1)) {
		var row struct {
			Window, Stat, Kind string
			Sum                json.Number
			Times              int64
		}
		if err := json.Unmarshal(line, &row); err != nil {
			r.failf("%s has a torn line: %q", u.name, line)
		}
		if row.Kind == "" || row.Kind == "gauge" {
			continue
		}
		u.add(tallyID{row.Window, row.Stat, "times"}, big.NewRat(-row.Times, 1))
		if sum, _ := new(big.Rat).SetString(row.Sum.String()); row.Kind == "counter" {
			u.add(tallyID{row.Window, row.Stat, "sum"}, sum.Neg(sum))
		}
	}
}

func (r *run) checkCaughtUp(u *unsteady) {
	if r.pay(u); len(u.owed) > 0 || u.log.Len() > 0 {
		r.failf("the lines of %s do not add up: it owes %v, and ends in %q", u.name, u.owed, u.log.String())
	}
}

func (r *run) subscribeUnsteady(period time.Duration) {
	if r.unsteady[period] == nil {
		r.unsteady[period] = &unsteady{name: fmt.Sprint("unsteady ", period), owed: map[tallyID]*big.Rat{}}
	}
	u := r.unsteady[period]
	printLines := statslog.Consumer(u, statslog.Options{JSON: true})
	r.must(r.m.Subscribe(u.name, func(ctx context.Context, report *statsset.Report) error {
		if u.stalled != nil {
			select {
			case <-u.stalled:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return printLines(ctx, report)
	}, manager.SubscribeOptions{Period: period, QueueSize: 1 + r.faults.IntN(5), Deny: []string{"^STATROLL_"}}))
}

// sync does what is due, and waits for all but the stalled consumers.
func (r *run) sync() {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	_ = r.m.Sync(ended)
	synctest.Wait()
}

// newFaults has a source of its own, so that faults leave the workload of a seed as it is.
func newFaults(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 1)) }

// upset has one consumer stall, fail or recover, now and then.
func (r *run) upset() {
	period := time.Duration(0)
	if n := r.faults.IntN(len(r.periods) + 1); n > 0 {
		period = r.periods[n-1].size
	}
	switch u := r.unsteady[period]; r.faults.IntN(40) {
	case 0:
		if u.stalled == nil {
			r.notef("%s stalls", u.name)
			u.stalled = make(chan struct{})
		}
	case 1, 2:
		u.full, u.room = true, r.faults.IntN(2)*r.faults.IntN(20_000)
		r.notef("%s has room for %d bytes", u.name, u.room)
	case 3:
		r.notef("%s recovers", u.name)
		if u.recover(); period == 0 { // a flush would split a period
			r.must(r.m.Flush(context.Background(), u.name))
			r.checkCaughtUp(u)
		}
	}
}

// recoverAll leaves no hour or day waiting.
func (r *run) recoverAll() {
	for _, u := range r.unsteady {
		u.recover()
	}
	r.must(r.m.Flush(context.Background(), r.unsteady[0].name))
}

// closeManager closes with the consumers as they are, if the history file can take over from them.
func (r *run) closeManager() (checkUnsteady func()) {
	main := r.unsteady[0]
	for _, u := range r.unsteady {
		if u != main || main.behind || r.opts.HistoryFile == "" {
			u.recover()
		}
	}
	for _, cause := range []string{"merged", "retried"} {
		if delays, ok := r.m.Lookup("STATROLL_CONSUMER_DELAYS"); ok && delays.Has(main.name, cause) {
			r.saw["a report is "+cause]++
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	err := r.m.Close(ctx)
	if synctest.Wait(); !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, context.DeadlineExceeded) {
		r.must(err)
	}
	return func() {
		if main.behind = err != nil; main.behind {
			// Its minutes are lost, and the next run cuts off half a line.
			r.pay(main)
			maps.DeleteFunc(main.owed, func(id tallyID, _ *big.Rat) bool { return id.window == "minute" })
			main.log.Reset()
			main.recover()
			r.saw["a run leaves hours to the next"] += min(len(main.owed), 1)
		}
		for _, u := range r.unsteady {
			if u != main || !main.behind && r.outputs[0] != nil {
				r.checkCaughtUp(u)
			}
		}
	}
}
