package core

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
)

// pausedSet calls a hook inside the next sample or scan of a set.
type pausedSet struct {
	anySet
	inSample, inScan func()
}

func (p *pausedSet) sample(st *step, minute *timeline.View) ([]Row, bool) {
	once(&p.inSample)
	return p.anySet.sample(st, minute)
}

func (p *pausedSet) rows(v *timeline.View, idle bool) []Row {
	once(&p.inScan)
	return p.anySet.rows(v, idle)
}

func (r *rig) declare(name string, kind summary.Kind) (*Set, *pausedSet) {
	s := new(Set)
	r.Declare(s, NewSpec(name, kind, Options{}))
	p := &pausedSet{anySet: s.keys}
	s.keys = p
	return s, p
}

// Each call in the hook would wait for ever if it needed a lock of the whole engine.
func TestReadsDoNotWaitForAnotherSetsSample(t *testing.T) {
	r := newRig(Options{})
	before, _ := r.declare("A", summary.Counter)
	_, large := r.declare("LARGE", summary.Counter)
	before.Add(3, 1, nil)
	r.add(4, "a")
	var sums []float64
	large.inSample = func() {
		handle := r.set.CounterHandle([]string{"a"})
		sums = append(sums, handle.Read(timeline.SinceStart).Value(), before.Total(timeline.LastMinute).Value(),
			r.Read(Query{Sets: []*Set{r.Lookup("PUTS")}})[0].Stats[0].Total.Value())
	}
	r.minutes(1)
	require.Equal(t, []float64{4, 3, 4}, sums)
}

func TestReadOfSeveralSetsIsAsOfOneTick(t *testing.T) {
	r := newRig(Options{})
	first, _ := r.declare("A", summary.Counter)
	middle, paused := r.declare("B", summary.Counter)
	first.Add(3, 1, nil)
	middle.Add(3, 1, nil)
	r.now = timeline.Instant{Wall: r.now.Wall.Add(time.Minute), Mono: time.Minute}
	stepped := make(chan struct{})
	// The tick reaches the first set after the read has left it, and the last before the read gets there.
	paused.inScan = func() {
		go func() { r.Step(r.now, nil); close(stepped) }()
		for first.Total(timeline.LastMinute).Value() == 0 {
			runtime.Gosched()
		}
	}
	last, gate := r.declare("C", summary.Counter)
	last.Add(3, 1, nil)
	last.base.scanMu.Lock()
	gate.inSample = last.base.scanMu.Unlock
	w := r.Read(Query{Window: timeline.LastMinute, Sets: []*Set{first, middle, last}})[0]
	<-stepped
	require.Equal(t, r.now.Wall, w.End)
	for _, stat := range w.Stats {
		require.EqualValues(t, 3, stat.Total.Value(), stat.Set.spec.Name)
	}
}

func TestReadOfSeveralSetsSeesAWholeBatch(t *testing.T) {
	r := newRig(Options{})
	first, _ := r.declare("A", summary.Gauge)
	middle, paused := r.declare("B", summary.Counter)
	last, _ := r.declare("C", summary.Gauge)
	var batch Batch
	batch.Set(first, cell.Level{Whole: 7}, nil)
	batch.Set(last, cell.Level{Whole: 7}, nil)
	paused.inScan = func() { r.Replace(new(Batch), &batch) }
	w := r.Read(Query{Sets: []*Set{first, middle}}, Query{Sets: []*Set{last}})
	require.Equal(t, []float64{7, 7}, []float64{w[0].Stats[0].Total.Value(), w[1].Stats[0].Total.Value()})
}
