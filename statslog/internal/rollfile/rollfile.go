// Package rollfile is a log file that rolls by size, compresses its backups and
// recovers from faults. statslog.File states its contract.
package rollfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/statroll/statroll/internal/fileaccess"
	"github.com/statroll/statroll/internal/logsync"
)

// Options are a File's limits. They have no defaults.
type Options struct {
	MaxSize int64 // bytes, above zero
	Backups int   // how many to keep, zero or more
	Gzip    bool
	Archive []Tier // for the backups beyond those, youngest first
}

// handle is what File needs of an open log, so that tests can make it fail.
type handle interface {
	io.WriteCloser
	io.ReaderAt
	Stat() (fs.FileInfo, error)
	Truncate(size int64) error
	Sync() error
	fileaccess.File
	Fd() uintptr
}

// File is a rolling log. It is safe for concurrent use.
type File struct {
	path    string
	maxSize int64
	backups *backups
	lost    atomic.Int64

	mu       sync.Mutex  // guards the fields below
	log      handle      // nil while the log cannot be opened
	info     fs.FileInfo // of log, or of the one before it
	size     int64       // of log, unless someone else has changed it
	midLine  bool        // log ends in a line that the next write continues
	torn     bool        // log may end in part of a line already counted as lost
	skipping bool        // the next write continues a line already counted as lost
	closed   bool
	files    int64 // how often the log has been opened or found truncated

	lockStuck    bool  // the last wait for the lock timed out
	unsynced     bool  // log has writes that may not be on disk
	nameUnsynced bool  // nor may its entry in the folder
	syncErr      error // from a log that has been released since the last Sync
}

// Open opens the log at path for appending, and creates it and its folder if
// need be.
func Open(path string, opts Options) (*File, error) {
	path, err := resolve(path)
	if err != nil {
		return nil, err
	}
	f := &File{path: path, maxSize: opts.MaxSize, backups: newBackups(path, opts)}
	if err := f.heal(); err != nil {
		return nil, errors.Join(err, f.release())
	}
	f.unlock()
	f.backups.tidySoon() // after a crash, or with other options than last time
	return f, nil
}

// resolve returns the name under which the log is rolled: absolute, since the
// process may change its folder, and not a link, which rolling would replace.
func resolve(path string) (string, error) {
	if _, name := filepath.Split(path); name == "" {
		return "", errors.New("the path has no file name")
	}
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return "", err
		}
	}
	if filepath.Ext(path) == gzipExt {
		return "", fmt.Errorf("a name ending in %s is for backups", gzipExt)
	}
	return filepath.Abs(path)
}

// Write appends p. After an error, p[:n] is the whole lines that were kept.
func (f *File) Write(p []byte) (n int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if n, err = f.write(p, nil); err != nil && n < len(p) {
		f.lose(p[n:])
	}
	return n, err
}

// Head is the lines with which one writer opens its part of each file.
type Head struct {
	Lines func() []byte // may be nil
	file  int64         // the last that got them, by File.files
}

// WriteLines is Write for whole lines, which the caller counts if they are lost. The
// head goes first in each file that has not had it.
func (f *File) WriteLines(p []byte, head *Head) (n int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.write(p, head)
}

// writeHead may take the log past its limit, as a line may.
func (f *File) writeHead(head *Head) (err error) {
	if head == nil || head.Lines == nil || head.file == f.files {
		return nil
	}
	if lines := head.Lines(); len(lines) > 0 {
		_, err = f.append(lines)
	}
	if err == nil {
		head.file = f.files
	}
	return err
}

func (f *File) write(p []byte, head *Head) (n int, err error) {
	if f.closed {
		return 0, &fs.PathError{Op: "write", Path: f.path, Err: fs.ErrClosed}
	}
	defer f.unlock()
	if err := f.heal(); err != nil {
		return 0, err
	}
	if f.skipping && head == nil {
		n = len(firstLine(p))
		f.skipping = !endsLine(p[:n])
	}
	for n < len(p) {
		part := f.fit(p[n:])
		if part == nil {
			// A log deleted just now fails to roll, but a new one starts too.
			if err = f.roll(); err == nil || f.size == 0 {
				continue
			}
			// Renaming can fail for a while, as on Windows when a reader has
			// the log open. That is worth a larger file, but not an endless one.
			part = p[n:]
			if f.size == unknownSize || f.size+int64(len(part))-f.maxSize > f.maxSize {
				return n, err
			}
		}
		if err := f.writeHead(head); err != nil {
			return n, err
		}
		kept, err := f.append(part)
		n += kept
		if err != nil {
			return n, err
		}
	}
	return n, nil
}

// fit returns the start of p that belongs in the current log, or nil if the log
// must roll first.
func (f *File) fit(p []byte) []byte {
	room := max(f.maxSize-f.size, 0)
	switch {
	case int64(len(p)) <= room:
		return p
	case f.midLine:
		return firstLine(p)
	case int64(len(p)) <= f.maxSize:
		return nil // it stays in one piece in the next log
	}
	if lines := wholeLines(p[:room]); len(lines) > 0 {
		return lines
	}
	if f.size == 0 {
		return firstLine(p)
	}
	return nil
}

// append writes p to the current log, and returns how much of it stays there.
func (f *File) append(p []byte) (int, error) {
	n, err := f.log.Write(p)
	f.size += int64(n)
	f.unsynced = true
	if n == len(p) {
		f.midLine = !endsLine(p)
		return n, err
	}
	f.midLine, f.torn = false, true
	_ = f.mend() // if this fails too, torn makes the next write try again
	if err == nil {
		err = &fs.PathError{Op: "write", Path: f.path, Err: io.ErrShortWrite}
	}
	return len(wholeLines(p[:n])), err
}

// lose counts each line that has a part in rest, once. If the last is
// unfinished, its end is dropped as well when it comes.
func (f *File) lose(rest []byte) {
	lines := int64(bytes.Count(rest, []byte{'\n'}))
	if f.skipping {
		lines--
	}
	if f.skipping = !endsLine(rest); f.skipping {
		lines++
	}
	f.lost.Add(lines)
}

// roll makes the log a backup and starts a new one. If it cannot be renamed, it
// is opened again.
func (f *File) roll() (err error) {
	old := fileaccess.Of(f.info, f.path)
	if !canLock {
		err = f.release() // Windows cannot rename an open file
	}
	renameErr := f.backups.add(f.path) // under the lock, which release gives up
	err = errors.Join(err, renameErr, f.release(), f.heal())
	if renameErr == nil && f.log != nil {
		old.Apply(f.log) // another process may have made the new log, and knows less
	}
	return err
}

// release closes the current log, if there is one.
func (f *File) release() error {
	if f.log == nil {
		return nil
	}
	if f.torn {
		_ = f.mend() // failing that, the missing newline marks the line as cut
	}
	unlock(f.log.Fd())
	f.syncLog() // a later Sync could not reach this file
	log := f.log
	f.log, f.size, f.torn = nil, unknownSize, false
	return log.Close()
}

// Sync puts all that was written on disk, in whichever file it is now.
func (f *File) Sync() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return &fs.PathError{Op: "sync", Path: f.path, Err: fs.ErrClosed}
	}
	f.syncLog()
	if f.nameUnsynced {
		f.nameUnsynced = false
		logsync.Folder(filepath.Dir(f.path))
	}
	err := f.syncErr
	f.syncErr = nil
	return err
}

func (f *File) syncLog() {
	if f.unsynced {
		f.unsynced, f.syncErr = false, cmp.Or(logsync.Sync(f.log), f.syncErr)
	}
}

// Lost returns how many lines were not kept.
func (f *File) Lost() int64 {
	return f.lost.Load()
}

// AddLost changes that count.
func (f *File) AddLost(lines int64) { f.lost.Add(lines) }

// Close closes the log and waits for the work on backups. Only the first call
// reports errors.
func (f *File) Close() error {
	f.mu.Lock()
	first := !f.closed
	f.closed = true
	err := f.release()
	err = errors.Join(err, f.syncErr)
	f.mu.Unlock()

	if tidyErr := f.backups.wait(); first {
		return errors.Join(err, tidyErr)
	}
	return nil
}

func endsLine(p []byte) bool {
	return len(p) > 0 && p[len(p)-1] == '\n'
}

// firstLine returns p up to and including its first newline, or all of it.
func firstLine(p []byte) []byte {
	if i := bytes.IndexByte(p, '\n'); i >= 0 {
		return p[:i+1]
	}
	return p
}

// wholeLines returns p up to and including its last newline.
func wholeLines(p []byte) []byte {
	return p[:bytes.LastIndexByte(p, '\n')+1]
}
