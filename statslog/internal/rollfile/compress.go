package rollfile

import (
	"bufio"
	"compress/gzip"
	"errors"
	"io"
	"os"

	"github.com/statroll/statroll/internal/fileaccess"
)

// Compression never has two readable copies of a backup on disk, so a crash at
// any point leaves no line to be counted twice:
//
//  1. pack writes the gzip stream to the temporary file. Its first byte is
//     wrong, so nothing takes it for gzip.
//  2. The temporary file replaces the plain one, in one rename.
//  3. publish puts the first byte right, and then the name.
//
// The first bytes under the plain name tell whether step 2 was reached.
const (
	gzipMagic   = "\x1f\x8b\x08"
	maskedMagic = "\xff\x8b\x08"
)

// finishCompression takes a backup, which the caller has locked, from whatever
// state it is in to its final one. Without compress, it only clears up after a
// compression that was interrupted.
func (b backup) finishCompression(compress bool) error {
	if err := remove(b.temp); err != nil {
		return err
	}
	if _, err := os.Lstat(b.gzipped); err == nil {
		return nil // a plain copy beside it is an operator's, perhaps half unpacked
	}
	packed, err := isPacked(b.plain)
	if err != nil || !packed && !compress {
		return err
	}
	if packed {
		return publish(b.plain, b.gzipped)
	}
	return b.replace(b.plain, copyAll, func() error { return publish(b.plain, b.gzipped) })
}

func copyAll(dst io.Writer, src io.Reader) error {
	_, err := io.Copy(dst, src)
	return err
}

// replace takes steps 1 and 2 for the file at path, and calls finish with the new one locked.
func (b backup) replace(path string, fill func(dst io.Writer, src io.Reader) error, finish func() error) error {
	src, err := os.Open(path)
	if err != nil {
		return err // and the temporary file may be another process's
	}
	if err = errors.Join(b.pack(src, fill), src.Close()); err == nil {
		release, _ := lockPath(b.temp) // the caller's lock stays with the file that this replaces
		defer release()
		err = os.Rename(b.temp, path)
	}
	if err != nil {
		return errors.Join(err, remove(b.temp))
	}
	return finish()
}

func isPacked(path string) (bool, error) {
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	head, err := io.ReadAll(io.LimitReader(file, int64(len(gzipMagic))))
	return string(head) == gzipMagic || string(head) == maskedMagic, errors.Join(err, file.Close())
}

func (b backup) pack(src *os.File, fill func(dst io.Writer, src io.Reader) error) (err error) {
	if err := remove(b.temp); err != nil {
		return err
	}
	info, err := src.Stat()
	if err != nil {
		return err
	}
	access := fileaccess.Of(info, src.Name())
	access.Perm |= 0o200 // the owner may write, since publish does
	dst, err := os.OpenFile(b.temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, access.Perm)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dst.Close()) }()
	access.Apply(dst)

	// The compressor writes a few hundred bytes at a time.
	buffered := bufio.NewWriterSize(dst, 64<<10)
	zw := gzip.NewWriter(&masker{w: buffered})
	if err := fill(zw, src); err != nil {
		return err
	}
	if err := zw.Close(); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	return dst.Sync() // it is about to be the only copy
}

func publish(path, name string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(gzipMagic)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(path, name)
}

// masker passes a gzip stream on with maskedMagic's first byte.
type masker struct {
	w      io.Writer
	masked bool
}

func (m *masker) Write(p []byte) (int, error) {
	if !m.masked && len(p) > 0 {
		m.masked = true
		p = append([]byte{maskedMagic[0]}, p[1:]...)
	}
	return m.w.Write(p)
}
