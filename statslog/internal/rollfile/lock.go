package rollfile

import (
	"os"
	"time"
)

// Processes that share a log agree by advisory locks on the files themselves, so
// no lock file is left in the folder. A lock stays with a file that is renamed,
// so whoever gets one must then check that the path still names that file.
//
//   - The log's lock is held for each write, and for the rename that rolls it. The
//     other process then finds a new file at the path, and follows.
//   - A backup's lock is held while it is compressed or pruned.

// lockTimeout bounds each wait: the holder may be a stopped process, or some
// other program that can read the file.
const lockTimeout = 5 * time.Second

// lockWithin locks a file, and reports false if another holder outlasted timeout.
func lockWithin(fd uintptr, timeout time.Duration) bool {
	deadline := time.Now().Add(timeout)
	for pause := 50 * time.Microsecond; !tryLock(fd); pause = min(2*pause, 2*time.Millisecond) {
		if !time.Now().Before(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// lock locks the open log. Lines matter more than the lock, so after one timeout
// writes go on without waiting, until the lock is found free again.
func (f *File) lock() {
	timeout := lockTimeout
	if f.lockStuck {
		timeout = 0
	}
	f.lockStuck = !lockWithin(f.log.Fd(), timeout)
}

// unlock keeps the lock in the middle of a line, which another process would take
// for the remains of a crash and cut off.
func (f *File) unlock() {
	if f.log != nil && !f.midLine {
		unlock(f.log.Fd())
	}
}

// lockPath locks the file at path until release is called. It reports false if
// another process has it. A file that cannot be opened needs no lock.
func lockPath(path string) (release func(), ok bool) {
	for try := 0; canLock && try < maxReopens; try++ {
		file, err := os.Open(path)
		if err != nil {
			break
		}
		release = func() {
			unlock(file.Fd()) // a child that is being forked shares the descriptor
			_ = file.Close()
		}
		if !lockWithin(file.Fd(), lockTimeout) {
			release()
			return func() {}, false
		}
		if stillAt(file, path) {
			return release, true
		}
		release()
	}
	return func() {}, true
}

func stillAt(file *os.File, path string) bool {
	opened, err := file.Stat()
	if err != nil {
		return true // a retry would learn no more
	}
	current, err := os.Stat(path)
	return err == nil && os.SameFile(opened, current)
}
