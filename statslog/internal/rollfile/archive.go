package rollfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"
	"time"
)

// A backup that is no longer kept goes on as an archive, which has only some of its lines.
// The archive replaces the backup in the steps that compression takes, so no line is ever
// on disk twice.

// Tier is one kind of archive.
type Tier struct {
	// Name goes after the stamp in the file's name.
	Name string
	// Age is how long after the roll an archive stays in this tier.
	Age time.Duration
	// NewFilter returns a function that is given a file's lines in order, and picks those to
	// keep. They must be among those that the tier before keeps.
	NewFilter func() func(line []byte) bool
}

// archiveSize is how many times MaxSize the archives may take together.
const archiveSize = 5

// retire takes a backup, which the caller has locked, to its first tier.
func (b *backups) retire(stamp time.Time) error {
	at := b.at(stamp)
	from := at.plain
	if _, err := os.Lstat(at.gzipped); err == nil {
		release, locked := lockPath(at.gzipped)
		defer release()
		if from = at.gzipped; !locked {
			return nil
		}
	}
	if err := b.thin(at, from, b.tierFor(stamp)); err != nil {
		return err
	}
	return remove(at.paths()...)
}

// tierFor returns the first tier that is not too young for a stamp, or one past the last.
func (b *backups) tierFor(stamp time.Time) int {
	if i := slices.IndexFunc(b.tiers, func(t Tier) bool { return time.Since(stamp) < t.Age }); i >= 0 {
		return i
	}
	return len(b.tiers)
}

// thin replaces a locked file with its archive in a tier, unless that would be empty.
func (b *backups) thin(at backup, from string, tier int) error {
	if tier == len(b.tiers) {
		return remove(from)
	}
	kept := false
	err := at.replace(from, func(dst io.Writer, src io.Reader) (err error) {
		kept, err = copyLines(dst, src, b.tiers[tier].NewFilter())
		return err
	}, func() error {
		if !kept {
			return remove(from)
		}
		return publish(from, at.archives[tier])
	})
	return ignoreMissing(err)
}

// copyLines reads a backup in any of its states. Of a damaged one it keeps what can be read.
func copyLines(dst io.Writer, src io.Reader, keep func([]byte) bool) (kept bool, err error) {
	buffered := bufio.NewReaderSize(src, 64<<10)
	src = buffered
	if head, _ := buffered.Peek(len(gzipMagic)); string(head) == gzipMagic || string(head) == maskedMagic {
		_, _ = buffered.Discard(len(head))
		if src, err = gzip.NewReader(io.MultiReader(strings.NewReader(gzipMagic), buffered)); err != nil {
			return false, nil //nolint:nilerr // it has no line to keep
		}
	}
	lines := bufio.NewScanner(src)
	lines.Buffer(make([]byte, 64<<10), math.MaxInt32)
	lines.Split(func(data []byte, _ bool) (int, []byte, error) {
		if end := bytes.IndexByte(data, '\n') + 1; end > 0 {
			return end, data[:end], nil
		}
		return 0, nil, nil
	})
	for lines.Scan() {
		if keep(lines.Bytes()) {
			if _, err := dst.Write(lines.Bytes()); err != nil {
				return false, err
			}
			kept = true
		}
	}
	if unread := new(fs.PathError); errors.As(lines.Err(), &unread) {
		return false, unread
	}
	return kept, nil
}

// archive is a file of a tier.
type archive struct {
	stamp time.Time
	tier  int
	size  int64
}

// tidyArchives moves archives on as they age. While they take too much room, the oldest of
// the first tier that has any moves on early.
func (b *backups) tidyArchives() error {
	archives, err := b.listArchives()
	errs, total := []error{err}, int64(0)
	for _, a := range archives {
		total += a.size
	}
	moveOn := func(a *archive, tier int) {
		at := b.at(a.stamp)
		from := at.archives[a.tier]
		release, locked := lockPath(from)
		defer release()
		if locked { // or another process is at it
			if err := b.thin(at, from, tier); err != nil {
				errs = append(errs, err)
				return
			}
		}
		total, a.tier, a.size = total-a.size, tier, 0
		if tier < len(b.tiers) {
			if info, err := os.Stat(at.archives[tier]); err == nil {
				total, a.size = total+info.Size(), info.Size()
			}
		}
	}
	for i, a := range archives {
		if tier := b.tierFor(a.stamp); tier > a.tier {
			moveOn(&archives[i], tier)
		}
	}
	for tier := range b.tiers {
		for i := range archives {
			if a := &archives[i]; a.tier <= tier && total/archiveSize > b.maxSize {
				moveOn(a, tier+1)
			}
		}
	}
	return errors.Join(errs...)
}

// listArchives returns them oldest first.
func (b *backups) listArchives() (archives []archive, err error) {
	entries, err := os.ReadDir(b.dir)
	for _, entry := range entries {
		stamp, path := b.stampOf(entry)
		if tier := slices.Index(b.at(stamp).archives, path); tier >= 0 {
			if info, err := entry.Info(); err == nil {
				archives = append(archives, archive{stamp, tier, info.Size()})
			}
		}
	}
	return archives, ignoreMissing(err)
}
