package statstest

// Size returns full or, under the race detector, small. The detector makes code ten times
// slower or more, and learns nothing from more of the same. So this is for a number of
// seeds, keys or rounds, and never for a limit that a result must meet.
func Size(full, small int) int {
	if Race {
		return small
	}
	return full
}
