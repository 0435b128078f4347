package manager_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

func TestGroupedGaugesAddAmountsAndGiveTheWorstTime(t *testing.T) {
	r := start(t, noon)
	for unit, want := range map[string][3]float64{"ms": {86, 80, 90}, "msgs": {162, 150, 176}} {
		lag := r.Gauge(unit, statsset.Options{Labels: []string{"group", "queue"}, Unit: unit})
		for queue, levels := range map[string][]int64{"0": {90, 70, 76}, "1": {80, 86}} {
			for _, level := range levels {
				lag.Set(level, "billing", queue)
			}
		}
		r.run(10 * time.Second)
		q := manager.Query{Window: statsitem.ThisHour, Stats: []string{unit}}
		keys := r.Read(q).Stats[0]
		q.By = []string{"group"}
		group := r.Read(q).Stats[0].Rows[0]
		require.Equal(t, want, [3]float64{group.Value(), group.Min(), group.Max()}, unit)
		require.Equal(t, group.Summary, keys.Merge(keys.Rows[0].Summary, keys.Rows[1].Summary))
	}
}
