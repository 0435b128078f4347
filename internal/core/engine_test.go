package core

import (
	"runtime"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/summary"
)

// Work that grows with the number of sets, such as copying their list, shows in the bytes allocated.
func TestDeclaringCostsTheSameForEverySet(t *testing.T) {
	r := newRig(Options{})
	allocated := func(from, to int) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for i := from; i < to; i++ {
			r.Declare(new(Set), NewSpec(strconv.Itoa(i), summary.Counter, Options{}))
		}
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	first := allocated(0, 1000)
	allocated(1000, 9000)
	require.Less(t, allocated(9000, 10_000), first*3/2)
}
