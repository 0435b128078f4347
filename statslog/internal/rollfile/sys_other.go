//go:build !unix || aix || solaris

package rollfile

// These systems have no flock. Windows cannot rename a log that another process
// has open, so there two processes never roll it.
const canLock = false

func tryLock(uintptr) bool { return true }

func unlock(uintptr) {}
