//go:build unix && !aix && !solaris

package rollfile

import (
	"errors"
	"syscall"
)

const canLock = true

// tryLock reports false if someone else has the lock. On a file system without
// locks, nobody has.
func tryLock(fd uintptr) bool {
	err := syscall.Flock(int(fd), syscall.LOCK_EX|syscall.LOCK_NB)
	return !errors.Is(err, syscall.EWOULDBLOCK) && !errors.Is(err, syscall.EINTR)
}

func unlock(fd uintptr) { _ = syscall.Flock(int(fd), syscall.LOCK_UN) }
