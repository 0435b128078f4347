//go:build gc && !race && !purego && !go1.27

package cell

import (
	"sync/atomic"
	"unsafe"
)

// release stores 0 with release ordering; sync/atomic offers only the stronger,
// locked store. Every store on amd64 has that ordering, and the gc compiler moves
// no load or store past a later store. Go's memory model promises neither, so
// the tag purego selects the atomic one, and so does any Go newer than the last
// for which the compiled code was checked.
func release(word *uint32) { *word = 0 }

// store is release for any value.
func store(word *atomic.Int64, v int64) { *(*int64)(unsafe.Pointer(word)) = v }
