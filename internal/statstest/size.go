package statstest

import "testing"

// Size returns full or, under the race detector, small. The detector makes code ten times
// slower or more, and learns nothing from more of the same. So this is for a number of
// seeds, keys or rounds, and never for a limit that a result must meet.
func Size(full, small int) int {
	if Race {
		return small
	}
	return full
}

// OneWriter skips a slow test in the quick pass under the race detector, which has little
// to find where a single goroutine records. The plain pass and a release's checks run it.
func OneWriter(t *testing.T) {
	t.Helper()
	if Race && testing.Short() {
		t.Skip("it is slow, and has one writer")
	}
}
