package statshttp

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

func TestATickDuringAReadMakesItReadAgain(t *testing.T) {
	// The tick moves both ends of the first window, and only the end of the second.
	for window, want := range map[statsitem.Window]int64{statsitem.LastMinute: 7, statsitem.TrailingHour: 8} {
		r := statstest.New(t, statstest.NewClock(time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)), manager.Options{})
		r.Start()
		puts := r.Counter("PUTS", statsset.Options{})
		puts.Add(1)
		r.Run(110 * time.Second)
		puts.Add(7)

		var sums []int64
		report := (&handler{m: r.Manager}).readAround(manager.Query{Window: window, Stats: []string{"PUTS"}}, func() {
			if sums = append(sums, puts.Total(window).Sum()); len(sums) == 1 {
				r.Run(10 * time.Second)
			}
		})
		assert.Equal(t, []int64{1, want}, sums, window)
		assert.Equal(t, want, report.Stats[0].Total.Sum(), window)
	}
}
