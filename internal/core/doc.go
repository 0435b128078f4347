// Package core is the machinery behind statsitem, statsset and manager.
//
// An [Engine] has the timeline and the sets. A [Set] is a keySet, which owns the
// life of its keys (lifecycle.go), inside one of two types that own their figures:
// windowed, for counters and distributions, and gauges. docs/architecture.md
// follows a record and a tick through them, and lists the locks.
package core
