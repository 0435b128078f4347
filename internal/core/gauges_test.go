package core

import (
	"testing"

	"github.com/stretchr/testify/require"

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
