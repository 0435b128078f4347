//go:build !unix || aix || solaris

package rollfile

import "io/fs"

// These systems have no flock. Windows cannot rename a log that another process
// has open, so there two processes never roll it.
const canLock = false

func tryLock(uintptr) bool { return true }

func unlock(uintptr) {}

func ownerOf(fs.FileInfo) (uid, gid int) { return unchanged, unchanged }
