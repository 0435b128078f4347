package rollfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/statroll/statroll/internal/fileaccess"
)

const (
	// maxCut is the most that is cut off a log. A longer run without a newline
	// may be someone else's data, so it is marked instead.
	maxCut = 64 << 10
	// cutMark ends part of a line that stays in the log. It joins the last
	// field, which then no longer reads as a number.
	cutMark = "!CUT\n"
	// With O_APPEND, truncation from outside leaves no hole.
	openFlags = os.O_RDWR | os.O_APPEND
	// unknownSize is no file's size, so it makes heal call mend.
	unknownSize = -1
	// maxReopens ends the search for the file at a path, on a file system where no
	// file ever compares as the same.
	maxReopens = 1000
)

var errNotRegular = errors.New("not a regular file")

// heal makes f.log the file now at f.path, locked and ready for the next write.
func (f *File) heal() error {
	for reopens := 0; ; reopens++ {
		if f.log != nil {
			f.lock()
		}
		info, err := os.Stat(f.path)
		same := err == nil && f.log != nil && os.SameFile(info, f.info)
		if same {
			f.info = info
			if info.Size() == f.size && !f.torn {
				return nil
			}
			if info.Size() < f.size {
				f.files++
			}
		}
		if f.midLine {
			f.midLine, f.torn = false, true
			f.lose(nil)
		}
		if same || reopens == maxReopens {
			return f.mend()
		}
		_ = f.release() // the old file is no longer the log
		// Opening a pipe could block, and rolling would rename a device.
		if err == nil && !info.Mode().IsRegular() {
			return &fs.PathError{Op: "open", Path: f.path, Err: errNotRegular}
		}
		if err := f.open(); err != nil {
			return err
		}
	}
}

func (f *File) open() error {
	log, err := os.OpenFile(f.path, openFlags, 0)
	if err != nil {
		log, err = f.create()
	}
	if err != nil {
		return err
	}
	info, err := log.Stat()
	if err != nil {
		return errors.Join(err, log.Close())
	}
	f.log, f.info, f.size, f.nameUnsynced = log, info, unknownSize, true
	f.files++
	return nil
}

// create makes the log, with the access of the one before it, if there was one.
func (f *File) create() (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o755); err != nil {
		return nil, err
	}
	if f.info == nil {
		return os.OpenFile(f.path, openFlags|os.O_CREATE, 0o644)
	}
	old := fileaccess.Of(f.info, "")
	log, err := os.OpenFile(f.path, openFlags|os.O_CREATE, old.Perm)
	if err == nil {
		old.Apply(log)
	}
	return log, err
}

// mend makes the log end with a whole line. Just adding a newline would turn
// the start of "SUM: 700" into a good line that says 7.
func (f *File) mend() error {
	info, err := f.log.Stat()
	if err != nil {
		return err
	}
	size := info.Size()
	tail := make([]byte, min(size, maxCut+1))
	if _, err := f.log.ReadAt(tail, size-int64(len(tail))); errors.Is(err, io.EOF) {
		return &fs.PathError{Op: "read", Path: f.path, Err: io.ErrUnexpectedEOF}
	} else if err != nil {
		return err
	}
	if fragment := int64(len(tail) - len(wholeLines(tail))); fragment > 0 {
		if !f.torn {
			f.torn = true
			f.lost.Add(1)
		}
		if fragment <= maxCut && f.truncate(size-fragment) == nil {
			size -= fragment
		} else if _, err := io.WriteString(f.log, cutMark); err == nil {
			size += int64(len(cutMark))
		} else {
			return err
		}
	}
	f.size, f.torn = size, false
	return nil
}

func (f *File) truncate(size int64) error {
	err := f.log.Truncate(size)
	if err != nil && runtime.GOOS == "windows" {
		// There a handle that appends may not truncate, and an open file keeps
		// its name.
		return os.Truncate(f.path, size)
	}
	return err
}
