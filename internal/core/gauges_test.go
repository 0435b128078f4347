package core

import (
	"regexp"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
)

func TestTickBetweenAGaugeKeysCreationAndItsFirstWriteAddsNoZero(t *testing.T) {
	r, set, key := newRig(Options{}), new(Set), []string{"a"}
	r.Declare(set, NewSpec("LAG", summary.Gauge, Options{Labels: []string{"topic"}}))
	e, _ := set.gauges.getOrCreate(key, 0)
	require.NotNil(t, e)
	r.minutes(1)
	set.SetWhole(7, key)
	r.minutes(1)

	low, high, _ := r.Read(Query{Sets: []*Set{set}, Window: timeline.ThisHour})[0].Stats[0].Rows[0].Range()
	require.Equal(t, []float64{7, 7}, []float64{low, high})
}

// fullGauge returns a gauge set with one place, which the key "first" has.
func fullGauge() *Set {
	s := new(Set)
	newRig(Options{}).Declare(s, NewSpec("G", summary.Gauge, Options{Labels: []string{"client"}, MaxKeys: 1}))
	s.AddWhole(1, []string{"first"})
	return s
}

func TestDeleteBetweenADecrementAndItsReclaimLeavesNoFoldedIncrement(t *testing.T) {
	s, key := fullGauge(), []string{"late"}
	s.AddWhole(2, key)
	s.EndKey([]string{"first"}, Delete)
	s.AddWhole(0, key)
	e := s.gauges.find(key)
	v, _ := e.body.cell.Add(cell.Level{Whole: -2})
	s.EndKey(key, Delete)
	s.gauges.finishAdd(e, v, key)
	require.Zero(t, s.gauges.other.body.cell.Level().Value())
}

// onOpen calls a hook as the next key wakes.
type onOpen struct {
	keyOps[gaugeBody]
	hook func()
}

func (o *onOpen) open(e *gaugeEntry) {
	once(&o.hook)
	o.keyOps.open(e)
}

func TestDecrementOnItsWayToAFoldedRowFindsARememberedIncrement(t *testing.T) {
	s, key := fullGauge(), []string{"deleted"}
	s.gauges.ops = &onOpen{s.gauges.ops, func() { s.gauges.uncounted.remember(s.gauges.keyHash(key), 1) }}
	s.AddWhole(-1, key)
	require.Zero(t, s.gauges.other.body.cell.Level().Value())
	require.False(t, s.gauges.uncounted.any())
}

// onLinking calls a hook as the next key enters the table.
type onLinking struct {
	keyOps[gaugeBody]
	hook func()
}

func (o *onLinking) linking(e *gaugeEntry) {
	once(&o.hook)
	o.keyOps.linking(e)
}

func TestALateWriterWaitsWhileAnotherCarriesItsAdd(t *testing.T) {
	s, key := fullGauge(), []string{"first"}
	e := s.gauges.find(key)
	s.EndKey(key, Delete)
	v := cell.Level{Whole: e.body.cell.AddWhole(2)} // two writers had passed the check, with 1 each
	var second sync.WaitGroup
	var returned atomic.Bool
	s.gauges.ops = &onLinking{s.gauges.ops, func() {
		second.Go(func() { s.gauges.finishAdd(e, v, key); returned.Store(true) })
		waits := regexp.MustCompile(`runtime\.Gosched\(.*\n.*\n.*\.carry\(`)
		for stacks := make([]byte, 1<<20); !returned.Load() && !waits.Match(stacks[:runtime.Stack(stacks, true)]); {
			runtime.Gosched()
		}
		require.False(t, returned.Load(), "its add is not in the set yet")
	}}
	s.gauges.finishAdd(e, v, key)
	second.Wait()
	require.Equal(t, 2.0, s.gauges.find(key).body.cell.Level().Value())
}

func TestEveryWayOfWritingAGaugeWidensItsRangeBetweenTicks(t *testing.T) {
	r, set := newRig(Options{}), new(Set)
	r.Declare(set, NewSpec("LAG", summary.Gauge, Options{Labels: []string{"topic"}}))
	for name, write := range map[string]func(key []string, level, change int64){
		"set":        func(key []string, level, _ int64) { set.SetWhole(level, key) },
		"add":        func(key []string, _, change int64) { set.AddWhole(change, key) },
		"handle-set": func(key []string, level, _ int64) { set.GaugeHandle(key).Set(level) },
		"handle-add": func(key []string, _, change int64) { set.GaugeHandle(key).Adder()(change) },
	} {
		key, before := []string{name}, int64(0)
		for _, level := range []int64{5, 9, 2, 6} {
			write(key, level, level-before)
			before = level
		}
		figures, _ := set.Read(timeline.ThisMinute, key)
		low, high, _ := figures.Range()
		require.Equal(t, []float64{2, 9}, []float64{low, high}, name)
	}
}
