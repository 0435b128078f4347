//go:build !race && !purego

package cell

// release stores 0 with release ordering, which on amd64 every store has.
// sync/atomic offers only the stronger, locked store. Being assembly, the call
// also keeps the compiler from moving anything across it.
//
//go:noescape
func release(word *uint32)
