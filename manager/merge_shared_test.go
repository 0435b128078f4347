package manager

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// Other subscriptions have the same rows, and their rates must stay those of one minute.
func TestMergingLeavesTheLaterReportsRowsAlone(t *testing.T) {
	minute := statsitem.Summary(summary.OfCounter(cell.Delta{Sum: 60, Times: 1}, 0, time.Minute))
	later := statsset.Stat{Kind: statsset.KindCounter, Total: minute, Rows: []statsset.Row{{Key: "a", Summary: minute}}}

	merged := appendStat(statsset.Stat{}, later, 2*time.Minute)
	require.Equal(t, 0.5, merged.Rows[0].TPS())
	require.Equal(t, 1.0, later.Rows[0].TPS())
}
