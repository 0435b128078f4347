package statslog

import (
	"cmp"
	"fmt"
	"io"

	"github.com/statroll/statroll/statslog/internal/rollfile"
)

// FileOptions configure a [File]. The zero value gives RocketMQ's limits for
// stats.log.
type FileOptions struct {
	// MaxSize is the size in bytes at which the log rolls. The default is
	// 100 MiB.
	MaxSize int64
	// Backups is how many rolled logs are kept. The default is 5, and a
	// negative value keeps none, and no archives either.
	Backups int
	// NoGzip leaves backups uncompressed.
	NoGzip bool
	// NoArchive deletes an old backup whole, with its hour and day lines.
	NoArchive bool
}

// File is a log of lines that rolls by size and recovers from faults. It is
// safe for concurrent use.
//
// Several processes can have one log open, as in an overlapping restart. Each
// write takes a lock on the file, so one rolls it and the others follow. Give
// them whole lines, since the lock is kept in the middle of one. A lock that
// someone holds for 5 seconds is done without until it is free. Windows cannot
// roll a log while a second process has it open.
//
// The log's mode, group, owner and, on Linux, ACL pass to the next log and to
// the backups, as far as the process may set them.
//
// Backups lie beside the log, named for the time of rolling in UTC: stats.log
// becomes stats-2026-03-01T08-01-00.000.log.gz. A stamp is always later than
// those before it, even if the clock steps back, so names sort by age. Backups
// are compressed and pruned in the background. A crash meanwhile never leaves
// two readable copies, and the next [OpenFile] finishes the work.
//
// A flood of minutes can roll through all the backups within the hour. So a backup
// that is no longer kept gives way to an archive of its hour and day lines,
// stats-STAMP.hours.log.gz, and 25 hours after its stamp to one of its day lines,
// stats-STAMP.days.log.gz, which goes after 8 days. The archives take at most 5 times
// MaxSize together; beyond that the oldest hours go first. No line is on disk twice.
//
// A log that is deleted, moved or truncated from outside, with or without its
// folder, carries on at the same path with the next write.
//
// Part of a line, as a full disk or a crash leaves it, is cut off, so that the
// start of "SUM: 700" is never read as 7. If the file cannot be truncated, or
// the part is over 64 KiB, it is ended with "!CUT" instead.
type File struct {
	file *rollfile.File
}

// OpenFile opens the log at path for appending, and creates it and its folder
// if need be. The path must be a regular file, or a link to one, and must not
// end in ".gz". The caller must call [File.Close].
func OpenFile(path string, opts FileOptions) (*File, error) {
	if opts.MaxSize < 0 {
		return nil, fmt.Errorf("statslog: log file %q: MaxSize is negative: %d", path, opts.MaxSize)
	}
	limits := rollfile.Options{
		MaxSize: cmp.Or(opts.MaxSize, 100<<20),
		Backups: max(cmp.Or(opts.Backups, 5), 0),
		Gzip:    !opts.NoGzip,
	}
	if limits.Backups > 0 && !opts.NoArchive {
		limits.Archive = archiveTiers
	}
	file, err := rollfile.Open(path, limits)
	if err != nil {
		return nil, fmt.Errorf("statslog: log file %q: %w", path, err)
	}
	return &File{file: file}, nil
}

// fileOf returns the log that w is, or nil.
func fileOf(w io.Writer) *rollfile.File {
	if f, ok := w.(*File); ok {
		return f.file
	}
	return nil
}

// Write appends p, without buffering or syncing. Each call costs a look at the
// path, so pass many lines at once. A line may take several calls, but one
// that still lacks its newline at Close is cut off by the next OpenFile.
//
// A line is never split across files, even if it takes one past MaxSize. A p
// larger than MaxSize is split at line ends. While the log cannot be renamed it
// grows to twice MaxSize, and then writes fail.
//
// After an error, p[:n] is the whole lines that were kept. The others are
// counted by [File.Lost], and the next write tries afresh. After Close the
// error is [io/fs.ErrClosed].
func (f *File) Write(p []byte) (n int, err error) {
	return f.file.Write(p)
}

// Sync puts all that was written on disk, even if the log has rolled since.
// [Consumer] calls it after each hour and day.
func (f *File) Sync() error {
	return f.file.Sync()
}

// Lost returns how many lines failed writes have lost since OpenFile, plus the
// parts of lines found at the end of the log. A line that [Consumer] writes at a
// later try no longer counts, nor does what someone else deleted. It never waits
// for a write.
func (f *File) Lost() int64 {
	return f.file.Lost()
}

// Close syncs and closes the log, and waits until its backups are compressed and
// pruned. If that work is left undone, as on a full disk, the error says why; a
// backup then stays uncompressed. Later calls return nil.
func (f *File) Close() error {
	return f.file.Close()
}
