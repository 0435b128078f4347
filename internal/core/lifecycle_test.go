package core

import (
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
)

// rig is an engine on a hand clock with one counter set. Its hooks run inside a change
// of a key's state, which lets a test put a racing writer exactly there.
type rig struct {
	*Engine
	keyOps[counterBody]
	set  *Set
	keys *windowed[counterBody]
	now  timeline.Instant

	beforeClose, afterClose, afterOpen func()
}

func newRig(opts Options) *rig {
	r := &rig{set: new(Set), now: timeline.Instant{Wall: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)}}
	r.Engine = New(10*time.Second, time.UTC, func() timeline.Instant { return r.now })
	opts.Labels = []string{"topic"}
	r.Declare(r.set, NewSpec("PUTS", summary.Counter, opts))
	r.keys = r.set.counters
	r.keyOps, r.keys.ops = r.keys.ops, r
	return r
}

func once(hook *func()) {
	if f := *hook; f != nil {
		*hook = nil
		f()
	}
}

func (r *rig) open(e *counterEntry) {
	r.keyOps.open(e)
	once(&r.afterOpen)
}

func (r *rig) close(e *counterEntry, force bool) bool {
	once(&r.beforeClose)
	defer once(&r.afterClose)
	return r.keyOps.close(e, force)
}

func (r *rig) add(n int64, key string) { r.set.Add(n, 1, []string{key}) }

func (r *rig) entry(key string) *counterEntry { return r.keys.find([]string{key}) }

// minutes lets some pass, and returns what their reports gave each key.
func (r *rig) minutes(n int) map[string]int64 {
	sums := map[string]int64{}
	for range n {
		r.now = timeline.Instant{Wall: r.now.Wall.Add(time.Minute), Mono: r.now.Mono + time.Minute}
		for _, row := range r.Step(r.now, nil)[0].Stats[0].Rows {
			if sum, _ := row.Whole(); sum != 0 {
				sums[row.Key] += sum
			}
		}
	}
	return sums
}

func TestWriteBesideAWakeIsInTheNextSample(t *testing.T) {
	r := newRig(Options{})
	r.add(1, "a")
	r.minutes(3)
	require.True(t, r.entry("a").is(asleep))
	var reported map[string]int64
	r.afterOpen = func() {
		r.add(10, "a") // finds the cell open, and is done before the first writer
		w := r.Read(Query{Sets: r.Sets(), Window: timeline.ThisMinute, NoRows: true})[0]
		total, _ := w.Stats[0].Total.Whole()
		reported = map[string]int64{"a": total}
	}
	r.add(100, "a")
	require.Equal(t, map[string]int64{"a": 10}, reported)
	require.Equal(t, map[string]int64{"a": 110}, r.minutes(1))
}

// Going to sleep and eviction both begin by closing the cell.
func TestWriteRacingACloseIsKept(t *testing.T) {
	for name, opts := range map[string]Options{"sleep": {}, "eviction": {IdleAfter: time.Second}} {
		for _, when := range []string{"just before", "just after"} {
			t.Run(name+", "+when, func(t *testing.T) {
				r := newRig(opts)
				r.add(1, "a")
				first := r.entry("a")
				if name == "sleep" {
					r.minutes(1)
				} else {
					r.now = timeline.Instant{Wall: r.now.Wall.Add(10 * time.Second), Mono: 10 * time.Second}
					r.Step(r.now, nil)
				}
				done := make(chan struct{})
				if when == "just before" {
					r.beforeClose = func() { r.add(10, "a"); close(done) }
				} else {
					r.afterClose = func() {
						refused := make(chan struct{})
						go func() {
							defer close(done)
							if !first.body.cell.Add(10, 1) {
								close(refused)
								r.keys.write([]string{"a"}, 10, func(e *counterEntry) bool { return e.body.cell.Add(10, 1) })
							}
						}()
						<-refused
					}
				}
				r.minutes(1)
				<-done
				require.Equal(t, map[string]int64{"a": 10}, r.minutes(1))
				total, _ := r.set.Total(timeline.SinceStart).Whole()
				require.EqualValues(t, 11, total)
				require.Equal(t, name == "eviction" && when == "just after", first.is(released))
			})
		}
	}
}

// A writer's lookup can miss a key that another writer then creates as the set's last.
func TestKeyCreatedAsTheSetFills(t *testing.T) {
	r := newRig(Options{MaxKeys: 1})
	r.add(1, "a")
	require.True(t, r.keys.full.Load())
	require.Same(t, r.entry("a"), r.keys.write([]string{"a"}, 1, func(*counterEntry) bool { return true }), "after the first lookup")
	require.Same(t, r.entry("a"), r.keys.create([]string{"a"}, claim{hash: r.keys.table.Hash([]string{"a"})}), "after the second")
	require.Nil(t, r.keys.create([]string{"b"}, claim{hash: r.keys.table.Hash([]string{"a"})}), "another key, whose writer saw room")
	require.Equal(t, Losses{}, r.set.TakeLosses())
	require.Equal(t, 1, r.set.Len())
}

func TestDisplacedKeyIsReportedUntilItIsReleased(t *testing.T) {
	r := newRig(Options{MaxKeys: 1})
	r.add(5, "old")
	r.minutes(62)
	r.add(5, "new")
	require.Nil(t, r.entry("old"))
	w := r.Read(Query{Sets: r.Sets(), Window: timeline.ThisDay})[0]
	require.Equal(t, []string{"(other)", "new"}, []string{w.Stats[0].Rows[0].Key, w.Stats[0].Rows[1].Key})
	require.EqualValues(t, 5, w.Stats[0].Rows[0].Value())
}

// The memory per key, and which cache line a writer dirties, hang on this.
func TestCounterLayout(t *testing.T) {
	require.LessOrEqual(t, reflect.TypeFor[counterEntry]().Size(), uintptr(128))
}
