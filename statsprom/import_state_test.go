package statsprom_test

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/bridge"
)

// The file has the reading "counter c,a=x 100; summary s 10 4; histogram h 20 8" of a process that
// started at 50, as 7ede563 stored it. Gob would skip a renamed field in silence.
func TestAnEarlierReleasesReadingCountsOn(t *testing.T) {
	stored, err := os.ReadFile("testdata/reading-7ede563.gob")
	require.NoError(t, err)
	const later = "; counter c,a=x 107; counter d 2; summary s 13 5; histogram h 26 10"
	for start, want := range map[string][4]float64{"50": {7, 2, 3, 6}, "90": {107, 2, 13, 26}} {
		r, d := drivenRig(t)
		require.NoError(t, d.UnmarshalBinary(stored))
		r.Run(10 * time.Second)
		d.families, _ = gathered("gauge process_start_time_seconds " + start + later)
		require.NoError(t, d.Read(r.Now(), bridge.SinceReading))
		got := importRig{r}.figures()
		assert.Equal(t, want, [4]float64{got["c{a=x}"].Value(), got["d"].Value(), got["s"].Value(), got["h"].Value()}, start)
		assert.Equal(t, map[string]int64{"50": 2, "90": 10}[start], got["h"].Times(), start)
	}
}
