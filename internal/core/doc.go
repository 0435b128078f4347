// Package core is the machinery behind statsitem, statsset and manager: the key
// tables, the history of each key, and the sampling that connects them.
//
// Three parties touch a set. Writers find a key in the table and write its
// cell, without a lock. Creating or removing a key takes the set's mutex for a
// moment. All history belongs to the engine's lock, which the sampler and
// readers take and writers never do. No code of the host runs under any of them.
//
// A key that has been quiet for a minute is put to sleep: its cell is closed
// and ticks pass it over. The next writer finds the cell closed and wakes it.
// Eviction closes the cell for good, and that writer makes a new key instead.
package core
