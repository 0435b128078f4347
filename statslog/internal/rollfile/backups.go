package rollfile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/statroll/statroll/internal/queue"
)

const (
	stampLayout = "2006-01-02T15-04-05.000"
	gzipExt     = ".gz"
)

// backups names, compresses and prunes the rolled copies of one log. The work
// runs on a goroutine that lives only while there is some.
type backups struct {
	dir, prefix, ext string
	keep             int
	gzip             bool
	tiers            []Tier
	maxSize          int64

	newest time.Time // the last stamp given out; guarded by File.mu

	passes queue.Queue[struct{}] // of tidy; requests that pile up are one
	err    error                 // of the last pass
}

func newBackups(log string, opts Options) *backups {
	dir, name := filepath.Split(log)
	ext := filepath.Ext(name)
	b := &backups{dir: dir, prefix: strings.TrimSuffix(name, ext) + "-", ext: ext, keep: opts.Backups, gzip: opts.Gzip, tiers: opts.Archive, maxSize: opts.MaxSize}
	b.passes.Size, b.passes.Workers = 1, 1
	b.passes.Handle = func(struct{}) { b.err = b.tidy() }
	return b
}

// backup holds the paths that one rolled log can have.
type backup struct {
	plain    string
	gzipped  string
	temp     string   // hidden, so that a pattern such as stats* leaves it out
	archives []string // by tier
}

func (b *backups) at(stamp time.Time) backup {
	name := b.prefix + stamp.Format(stampLayout) + b.ext
	at := backup{
		plain:   filepath.Join(b.dir, name),
		gzipped: filepath.Join(b.dir, name+gzipExt),
		temp:    filepath.Join(b.dir, "."+name+gzipExt+".tmp"),
	}
	for _, tier := range b.tiers {
		at.archives = append(at.archives, filepath.Join(b.dir, strings.TrimSuffix(name, b.ext)+"."+tier.Name+b.ext+gzipExt))
	}
	return at
}

// stampOf returns the stamp in a file's name and its path, if it may be one of this log's.
func (b *backups) stampOf(entry fs.DirEntry) (time.Time, string) {
	for _, prefix := range []string{b.prefix, "." + b.prefix} {
		rest, ok := strings.CutPrefix(entry.Name(), prefix)
		if !ok || len(rest) < len(stampLayout) || !entry.Type().IsRegular() {
			continue
		}
		if stamp, err := time.Parse(stampLayout, rest[:len(stampLayout)]); err == nil {
			return stamp, filepath.Join(b.dir, entry.Name())
		}
	}
	return time.Time{}, ""
}

// list returns the stamps of the backups on disk, oldest first.
func (b *backups) list() ([]time.Time, error) {
	entries, err := os.ReadDir(b.dir)
	var stamps []time.Time
	for _, entry := range entries {
		if stamp, path := b.stampOf(entry); slices.Contains(b.at(stamp).paths(), path) {
			stamps = append(stamps, stamp)
		}
	}
	slices.SortFunc(stamps, time.Time.Compare)
	return slices.CompactFunc(stamps, time.Time.Equal), ignoreMissing(err)
}

// add makes the closed log the newest backup. Its stamp is later than every
// other, whatever the clock says, so names are unique and sort by age.
func (b *backups) add(log string) error {
	stamps, err := b.list()
	if err != nil {
		return err
	}
	stamp := time.Now().UTC().Truncate(time.Millisecond)
	// A listing can miss a backup that the worker is renaming, hence newest.
	if last := slices.MaxFunc(append(stamps, b.newest), time.Time.Compare); !stamp.After(last) {
		stamp = last.Add(time.Millisecond)
	}
	// Newest knows nothing of the backups that another process is renaming.
	for b.at(stamp).exists() {
		stamp = stamp.Add(time.Millisecond)
	}
	if err := os.Rename(log, b.at(stamp).plain); err != nil {
		return err
	}
	b.newest = stamp
	b.tidySoon()
	return nil
}

// tidySoon has tidy run in the background.
func (b *backups) tidySoon() { b.passes.Push(struct{}{}) }

// wait waits for the worker, and returns why its last pass left work undone.
func (b *backups) wait() error {
	_ = b.passes.Wait(context.Background()) // it cannot fail
	return b.err
}

// tidy prunes and then compresses, which on a full disk frees space first. It
// goes by the files alone, so it also finishes what an earlier pass could not.
func (b *backups) tidy() error {
	stamps, err := b.list()
	if err != nil {
		return err
	}
	var errs []error
	for i, stamp := range stamps {
		release, locked := lockPath(b.at(stamp).plain)
		var err error
		excess := len(stamps) - b.keep - i
		switch {
		case !locked: // another process is at it
		case excess > 0:
			err = b.retire(stamp)
		default:
			err = ignoreMissing(b.at(stamp).finishCompression(b.gzip))
		}
		// One backup may wait for another try at its archive, but the folder must stay bounded.
		if (err != nil || !locked) && (excess > 1 || excess > 0 && len(b.tiers) == 0) {
			err = errors.Join(err, remove(b.at(stamp).paths()...))
		}
		errs = append(errs, err)
		release()
	}
	return errors.Join(append(errs, b.tidyArchives())...)
}

func (b backup) paths() []string {
	return []string{b.temp, b.plain, b.gzipped}
}

// exists looks in the order in which a backup gets its names, so a rename cannot hide it.
func (b backup) exists() bool {
	return slices.ContainsFunc(append(b.paths(), b.archives...), func(path string) bool {
		_, err := os.Lstat(path)
		return err == nil
	})
}

func remove(paths ...string) error {
	var errs []error
	for _, path := range paths {
		errs = append(errs, ignoreMissing(os.Remove(path)))
	}
	return errors.Join(errs...)
}

// ignoreMissing drops the error for a file that is gone: operators may delete
// or move any of them at any time.
func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
