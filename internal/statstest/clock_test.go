package statstest_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/statroll/statroll/internal/statstest"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func TestMonotonicIgnoresSteps(t *testing.T) {
	clock := statstest.NewClock(noon)
	before := statstest.Monotonic{Clock: clock}.Now()
	clock.Move(-time.Hour, time.Second)
	after := statstest.Monotonic{Clock: clock}.Now()

	assert.Equal(t, time.Second, after.Sub(before))
	assert.Equal(t, noon.Add(-time.Hour), after.UTC())
	assert.Equal(t, noon.Add(-time.Hour), clock.Now())
}
