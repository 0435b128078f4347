package statslog

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/javanum"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/statsitem"
)

func TestWholeSumsPrintAsOtherSums(t *testing.T) {
	f, rng := figures{fraction: javanum.AppendFixed2}, rand.New(rand.NewPCG(1, 2))
	anySize := func() int64 { return int64(rng.Uint64()) >> rng.IntN(64) }
	for range 20_000 {
		d := cell.Delta{Sum: anySize(), Times: anySize(), Float: float64(rng.IntN(10)/9) * (1 << 64)}
		s := statsitem.Summary(summary.OfCounter(d, 0, time.Duration(anySize()>>8)))
		require.Equal(t, string(f.appendSum(nil, s)), string(f.appendWholeSum(nil, s)))
	}
}
