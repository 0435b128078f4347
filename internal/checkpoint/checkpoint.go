// Package checkpoint keeps a payload, and a journal of later ones, in a file that a crash
// cannot spoil and that only one process can use.
package checkpoint

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/statroll/statroll/internal/fileaccess"
	"github.com/statroll/statroll/internal/logsync"
)

const (
	tempSuffix = ".tmp"
	keptAside  = 9
	// headSize is how much of a file is read to tell whether it is ours.
	headSize = 4096
)

var (
	// ErrCorrupt marks a file that is empty, cut or damaged.
	ErrCorrupt = errors.New("corrupt")
	// ErrNewer marks a sound file from a later release.
	ErrNewer = errors.New("written by a newer version")
	// ErrForeign marks a file that was never a checkpoint.
	ErrForeign = errors.New("it is not a history file")
)

// File is a checkpoint file, to be read and written only while it is locked. It is not safe for concurrent use.
type File struct {
	path string
	lock *flock.Flock
	// access is that of the latest file at path, which may be gone by now.
	access *fileaccess.Access
	// written is the file as the latest Save or Append left it, or nil if that failed.
	written   fs.FileInfo
	firstSize int64  // as Save left it
	sum       uint32 // its last checksum
}

// Open makes the folder of the file at path, which need not exist. It writes nothing
// beside a foreign file.
func Open(path string) (*File, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	} else if target, err := os.Readlink(path); err == nil { // a link to a file yet to be made
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		path = target
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	if isForeign(path) {
		return nil, ErrForeign
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	// The lock has a file of its own, since every save replaces the other.
	return &File{path: path, lock: flock.New(path + ".lock")}, nil
}

// TryLock returns false while another process has the file.
func (f *File) TryLock() (locked bool, err error) {
	if locked, err = f.lock.TryLock(); !locked {
		return false, err
	}
	// A folder that refuses every save is a mistake, but a full disk may pass.
	err = f.writeTemp()
	if _ = os.Remove(f.path + tempSuffix); errors.Is(err, fs.ErrPermission) {
		return false, errors.Join(err, f.Close())
	}
	return true, nil
}

// isForeign goes by a file's first bytes. A crash can leave one of ours empty, cut
// or zeroed, but not with other bytes in place of the magic.
func isForeign(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false // Load says why
	}
	head, _ := io.ReadAll(io.LimitReader(file, headSize))
	_ = file.Close()
	head = bytes.TrimRight(head, "\x00")
	return !bytes.HasPrefix(head, []byte(magic)) && !bytes.HasPrefix([]byte(magic), head)
}

// Close gives up the lock.
func (f *File) Close() error { return f.lock.Close() }

// Load returns the payloads, oldest first, and their version. It returns none if there is no file.
func (f *File) Load() (version uint32, payloads [][]byte, err error) {
	data, err := os.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil, nil
	}
	if err != nil {
		return 0, nil, err
	}
	return Parse(data)
}

// Save replaces all payloads with one, which is given in parts. If it fails, the old ones stay.
func (f *File) Save(payload ...[]byte) error {
	dir, temp := filepath.Dir(f.path), f.path+tempSuffix
	parts, sum := firstRecord(payload)
	f.written = nil
	err := os.MkdirAll(dir, 0o755)
	if err == nil {
		err = f.writeTemp(parts...)
	}
	if err == nil {
		err = os.Rename(temp, f.path)
	}
	if err != nil {
		_ = os.Remove(temp) // on a full disk, the host needs the room
		return err
	}
	logsync.Folder(dir)
	if info, err := os.Stat(f.path); err == nil {
		f.written, f.firstSize, f.sum = info, info.Size(), sum
	}
	return nil
}

// CanAppend reports whether the file is as a successful Save or Append has left it, and its journal is
// still shorter than its first payload. A longer one would spare few writes, and slow the start after a crash.
func (f *File) CanAppend() bool {
	if f.written == nil || f.written.Size() >= 2*f.firstSize {
		return false
	}
	file, err := f.openToAppend()
	return err == nil && file.Close() == nil
}

func (f *File) openToAppend() (*os.File, error) {
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil || !os.SameFile(info, f.written) || info.Size() != f.written.Size() || !info.ModTime().Equal(f.written.ModTime()) {
		return nil, errors.Join(errors.New("something else has changed the file"), err, file.Close())
	}
	access := fileaccess.Of(info, f.path)
	f.access = &access
	return file, nil
}

// Append adds a payload, after CanAppend. If it fails, the earlier ones stay, and only Save can follow.
func (f *File) Append(payload ...[]byte) error {
	file, err := f.openToAppend()
	size := f.written.Size()
	if f.written = nil; err != nil {
		return err
	}
	parts, sum := laterRecord(f.sum, payload)
	if err := errors.Join(writeAndSync(file, parts), file.Close()); err != nil {
		_ = os.Truncate(f.path, size) // Load would skip the torn record, but the host needs the room
		return err
	}
	if info, err := os.Stat(f.path); err == nil {
		f.written, f.sum = info, sum
	}
	return nil
}

func writeAndSync(file *os.File, parts [][]byte) error {
	for _, part := range parts {
		if _, err := file.Write(part); err != nil {
			return err
		}
	}
	return file.Sync()
}

// writeTemp writes and syncs the file that is to replace the present one, with its access.
func (f *File) writeTemp(parts ...[]byte) (err error) {
	perm := fs.FileMode(0o640)
	if info, err := os.Stat(f.path); err == nil {
		access := fileaccess.Of(info, f.path)
		f.access = &access
	}
	if f.access != nil {
		perm = f.access.Perm
	}
	file, err := os.OpenFile(f.path+tempSuffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, perm)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	// A link that someone has left under this name must not pass the access on to its target.
	if info, err := os.Lstat(file.Name()); err == nil && info.Mode().IsRegular() && f.access != nil {
		f.access.Apply(file)
	}
	return writeAndSync(file, parts)
}

// SetAside renames the file, and returns its new name. When nine are kept, the
// ninth is replaced.
func (f *File) SetAside() (name string, err error) {
	for i := 1; i <= keptAside; i++ {
		name = fmt.Sprintf("%s.corrupt-%d", f.path, i)
		if _, err := os.Lstat(name); err != nil {
			break
		}
	}
	return name, os.Rename(f.path, name)
}

// Exists reports whether there is a file for the next run to load.
func (f *File) Exists() bool {
	_, err := os.Lstat(f.path)
	return err == nil
}

// Removable reports whether Remove should work, by making and removing a second
// link to the file.
func (f *File) Removable() bool {
	temp := f.path + tempSuffix
	return os.Link(f.path, temp) == nil && os.Remove(temp) == nil
}

// Remove deletes the file.
func (f *File) Remove() error { return os.Remove(f.path) }
