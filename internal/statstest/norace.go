//go:build !race

package statstest

// Race reports whether the race detector is on.
const Race = false
