// Package checkpoint keeps one payload in a file that a crash cannot leave half
// written and that only one process can use.
package checkpoint

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// The envelope is the same in every version, so that any release can tell a
// newer file from a damaged one: the magic, a version, the payload, and a
// checksum of all three.
const (
	magic      = "STATROLL\x00"
	version    = 1
	headerSize = len(magic) + 4
	sumSize    = 4

	tempSuffix = ".tmp"
	keptAside  = 9
)

var (
	// ErrCorrupt marks a file that is empty, cut or damaged.
	ErrCorrupt = errors.New("corrupt")
	// ErrNewer marks a sound file from a later release.
	ErrNewer = errors.New("written by a newer version")
)

// File is a locked checkpoint file. It is not safe for concurrent use.
type File struct {
	path string
	lock *flock.Flock
}

// Open locks the file at path, which need not exist, and makes its folder.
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
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	// The lock has a file of its own, since every save replaces the other.
	f := &File{path, flock.New(path + ".lock")}
	locked, err := f.lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, errors.New("another process or manager is using it")
	}
	// A folder that refuses every save is a mistake, but a full disk may pass.
	err = writeSynced(path + tempSuffix)
	if _ = os.Remove(path + tempSuffix); errors.Is(err, fs.ErrPermission) {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Close gives up the lock.
func (f *File) Close() error { return f.lock.Close() }

// Load returns the payload, or nil if there is no file.
func (f *File) Load() ([]byte, error) {
	data, err := os.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return Unwrap(data)
}

// Unwrap returns the payload of a file's contents.
func Unwrap(data []byte) ([]byte, error) {
	if len(data) < headerSize+sumSize || !bytes.HasPrefix(data, []byte(magic)) {
		return nil, fmt.Errorf("%w: no header", ErrCorrupt)
	}
	body, sum := data[:len(data)-sumSize], data[len(data)-sumSize:]
	if checksum(body) != binary.LittleEndian.Uint32(sum) {
		return nil, fmt.Errorf("%w: wrong checksum", ErrCorrupt)
	}
	switch v := binary.LittleEndian.Uint32(body[len(magic):]); {
	case v > version:
		return nil, fmt.Errorf("%w: format %d, and this one reads %d", ErrNewer, v, version)
	case v == 0:
		return nil, fmt.Errorf("%w: no version", ErrCorrupt)
	}
	return body[headerSize:], nil
}

func checksum(parts ...[]byte) (sum uint32) {
	table := crc32.MakeTable(crc32.Castagnoli)
	for _, part := range parts {
		sum = crc32.Update(sum, table, part)
	}
	return sum
}

// Save replaces the payload. If it fails, the old one stays.
func (f *File) Save(payload []byte) error {
	dir, temp := filepath.Dir(f.path), f.path+tempSuffix
	header := binary.LittleEndian.AppendUint32([]byte(magic), version)
	sum := binary.LittleEndian.AppendUint32(nil, checksum(header, payload))
	err := os.MkdirAll(dir, 0o755)
	if err == nil {
		err = writeSynced(temp, header, payload, sum)
	}
	if err == nil {
		err = os.Rename(temp, f.path)
	}
	if err != nil {
		_ = os.Remove(temp) // on a full disk, the host needs the room
		return err
	}
	// Not every system can sync a folder, and the rename has happened either way.
	if d, err := os.Open(dir); err == nil {
		_, _ = d.Sync(), d.Close()
	}
	return nil
}

func writeSynced(path string, parts ...[]byte) (err error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o640)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	for _, part := range parts {
		if _, err := file.Write(part); err != nil {
			return err
		}
	}
	return file.Sync()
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

// Remove tries to delete the file, and reports whether none is left.
func (f *File) Remove() bool {
	_ = os.Remove(f.path) // what counts is whether it is still there
	_, err := os.Lstat(f.path)
	return err != nil
}
