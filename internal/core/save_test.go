package core

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/internal/wire"
)

// savingRun is an engine under a random workload, with the payloads of its history file.
type savingRun struct {
	*Engine
	rng      *rand.Rand
	tick     time.Duration
	now      timeline.Instant
	declared map[string]*Set
	payloads [][]byte
}

func (r *savingRun) restored(t *testing.T, payloads ...[]byte) *Engine {
	var readers []*wire.Reader
	for _, payload := range payloads {
		readers = append(readers, wire.NewReader(payload))
		readers[len(readers)-1].Version = 3
	}
	e := New(r.tick, time.UTC, func() timeline.Instant { return r.now })
	e.Restore(readers...)
	for _, reader := range readers {
		require.NoError(t, reader.Done())
	}
	return e
}

func payloadOf(w *wire.Writer) []byte { return bytes.Join(w.Parts(), nil) }

func (r *savingRun) set() *Set {
	name := strconv.Itoa(r.rng.IntN(4))
	if r.declared[name] == nil {
		o := Options{Labels: []string{"client", "result"}, MaxKeys: 4 + r.rng.IntN(12), HotKeys: 2, KeepMinutes: 3 * r.rng.IntN(2)}
		if r.rng.IntN(2) == 0 {
			o.IdleAfter = 3 * time.Minute
		}
		if r.rng.IntN(8) == 0 {
			o.Labels = []string{"user", "result"}
		}
		kind := summary.Counter
		if name >= "2" != (r.rng.IntN(8) == 0) {
			kind, o.Buckets = summary.Distribution, []float64{float64(10 + r.rng.IntN(2))}
		}
		r.declared[name] = new(Set)
		r.Declare(r.declared[name], NewSpec(name, kind, o))
	}
	return r.declared[name]
}

func (r *savingRun) act() {
	s, labels := r.set(), []string{strconv.Itoa(r.rng.IntN(1 + r.rng.IntN(20))), []string{"ok", "a@b"}[r.rng.IntN(2)]}
	switch n := r.rng.IntN(200); {
	case n < 8:
		s.EndKey(labels, Ending(n%2))
	case n < 12:
		s.mergePending() // as a read does
	case n == 12 && r.rng.IntN(4) == 0:
		delete(r.declared, s.Spec().Name)
		r.Rename(s, fmt.Sprint("renamed", r.rng.Uint64()))
	case s.distributions != nil:
		s.Observe(float64(r.rng.IntN(40)), labels)
	case n == 13:
		s.Add(math.MaxInt64, 1, labels)
	case n < 20:
		s.Add(-r.rng.Int64N(9), r.rng.Int64N(3)-1, labels)
	default:
		s.Add(1+r.rng.Int64N(2)<<r.rng.IntN(30), 1, labels)
	}
}

// describe lists all that a restored engine holds.
func describe(e *Engine) (lines []string) {
	var line wire.Writer
	e.timeline.Encode(&line)
	lines = append(lines, fmt.Sprintf("%x", line.Buf))
	for _, s := range e.Sets() {
		var minutes wire.Writer
		s.saveMinutes(&minutes, math.MaxInt)
		lines = append(lines, fmt.Sprintf("%+v %v %x", s.spec, s.keys.foldedLabels(), minutes.Buf))
		if s.counters != nil {
			lines = append(lines, describeKeys(s.counters)...)
		} else {
			lines = append(lines, describeKeys(s.distributions)...)
		}
	}
	return lines
}

func describeKeys[B any](w *windowed[B]) (lines []string) {
	for _, e := range append([]*entry[B]{w.all}, w.order...) {
		line := fmt.Appendf(nil, "%q %d %d %v", e.Text(), e.state.Load(), e.lastActive, w.places[e])
		for i := range timeline.Slots {
			d := w.rings(e).Sum(w.timeline, 1<<i)
			if !d.Empty() {
				line = fmt.Appendf(line, " %d:%d/%d/%g", i, d.Sum, d.Times, d.Float)
			}
			if h := d.Histogram; h != nil {
				line = fmt.Append(line, h.Count, h.Min, h.Max, h.Last, float32(h.StdDev()), h.AppendExact(nil))
				for bin, count := range h.NumberedBins() {
					line = fmt.Appendf(line, ",%d*%d", bin, count)
				}
			}
		}
		lines = append(lines, string(line))
	}
	return lines
}

func TestSavedChangesRestoreAsAWholeSaveDoes(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow under the race detector, and has one goroutine")
	}
	saw := map[string]int{}
	for seed := range uint64(24) {
		r := &savingRun{rng: rand.New(rand.NewPCG(seed, 28)), tick: []time.Duration{10 * time.Second, 4 * time.Second, time.Minute}[seed%3], declared: map[string]*Set{}}
		r.now.Wall = time.Date(2026, 3, 1, 23, 40, 7, 0, time.UTC)
		r.Engine = New(r.tick, time.UTC, func() timeline.Instant { return r.now })
		r.Begin(r.now)
		for range 8 {
			if seed%4 == 3 {
				r.AddPeriod(15*time.Second, r.now, true)
			}
			var w wire.Writer
			r.Save(&w)
			r.payloads = [][]byte{payloadOf(&w)}
			for minutes := 1 + r.rng.IntN(8); minutes > 0; {
				if r.liveAStep(saw) {
					minutes--
				}
			}
			saw["longest journal"] = max(saw["longest journal"], len(r.payloads))
			w = wire.Writer{}
			r.Save(&w)
			next := r.restored(t, r.payloads...)
			require.Equal(t, describe(r.restored(t, payloadOf(&w))), describe(next), "seed %d", seed)
			if r.rng.IntN(3) == 0 { // a crash, after which sets may be declared otherwise
				r.Engine, r.declared = next, map[string]*Set{}
				r.Begin(r.now)
			}
		}
	}
	for _, what := range []string{"a minute", "no minute", "too much"} {
		require.Greater(t, saw[what], 20, what)
	}
	require.Greater(t, saw["longest journal"], 8)
}

// liveAStep reports whether it has saved the end of a minute.
func (r *savingRun) liveAStep(saw map[string]int) bool {
	for range r.rng.IntN(30) * r.rng.IntN(2) {
		r.act()
	}
	wall := r.Next().Sub(r.now.Wall)
	mono := wall
	switch r.rng.IntN(60) {
	case 0:
		wall = []time.Duration{time.Hour, 30 * time.Hour}[r.rng.IntN(2)]
		mono = wall
	case 1:
		wall = -time.Duration(r.rng.IntN(100)) * time.Second
	}
	r.now = timeline.Instant{Wall: r.now.Wall.Add(wall), Mono: r.now.Mono + mono}
	ended := false
	for _, w := range r.Step(r.now, nil) {
		ended = ended || w.Window == timeline.LastMinute
	}
	// A slow disk can make a save late, and a consumer can ask for one at any time.
	if ended == (r.rng.IntN(20) == 0) {
		return false
	}
	for range r.rng.IntN(3) {
		r.act()
	}
	var w wire.Writer
	switch {
	case !r.SaveChanges(&w):
		saw["too much"]++
		r.Save(&w)
		r.payloads = nil
	case len(w.Buf) == 1:
		saw["no minute"]++
	default:
		saw["a minute"]++
	}
	r.payloads = append(r.payloads, payloadOf(&w))
	return ended
}
