//go:build !amd64 || !gc || race || purego || go1.27

package cell

import "sync/atomic"

func release(word *uint32) { atomic.StoreUint32(word, 0) }

func store(word *atomic.Int64, v int64) { word.Store(v) }
