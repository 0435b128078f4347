package watch

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/statroll/statroll"
	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/manager"
)

// writeTimeout is how long a stuck disk may hold up a scrape, or the end.
const writeTimeout = 10 * time.Second

// journal is a target's folder: its log and history, and its last reading.
//
// The manager's time moves only with readings. So a minute has just what was gained in it, a
// failed scrape makes a longer window and no zeros, and closing leaves a gap from the last reading.
type journal struct {
	dir      string
	origin   string // of the target
	lock     *flock.Flock
	importer bridge.Import
	opts     manager.Options

	stats  *manager.Manager // the latest, which can be read after it has closed
	clock  *readingClock    // nil while it is closed
	faults map[string]int64 // by cause, that wait for the next manager
}

// readingClock has the time of the last reading, and wakes no sampler.
type readingClock struct{ now atomic.Pointer[time.Time] }

func (c *readingClock) Now() time.Time                     { return *c.now.Load() }
func (*readingClock) After(time.Duration) <-chan time.Time { return nil }

func lockFolder(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "watch.lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("another statroll watch is writing to %s", dir)
	}
	return lock, err
}

// open begins a run of the log at a time, unless one is open.
func (j *journal) open(at time.Time) error {
	if j.clock != nil {
		return nil
	}
	clock, opts := new(readingClock), j.opts
	clock.now.Store(&at)
	opts.Clock = clock
	m, err := statroll.Open(j.dir, statroll.Options{Manager: opts})
	if err != nil {
		return err
	}
	j.stats, j.clock = m, clock
	j.importer.Attach(m)
	for cause, n := range j.faults {
		j.faultCounter().AddN(n, n, cause)
	}
	clear(j.faults)
	return nil
}

func (j *journal) faultCounter() *statroll.Counter {
	return j.stats.Counter(catalog.ScrapeFaults, statroll.SetOptions{Labels: []string{"cause"}, Help: "Scrapes that failed."})
}

func (j *journal) countFault(cause string) {
	if j.clock == nil {
		j.faults[cause]++
	} else {
		j.faultCounter().Inc(cause)
	}
}

// advance moves the time on to that of a reading.
func (j *journal) advance(read time.Time) error {
	if before := j.clock.now.Swap(&read); before.Truncate(time.Minute).Equal(read.Truncate(time.Minute)) {
		return withTimeout(j.stats.Sync)
	}
	return j.print(read, j.stats.Sync)
}

// breakOff is close, with a line that says why a gap follows.
func (j *journal) breakOff(read time.Time, cause string) error {
	if j.clock != nil {
		j.stats.Counter(catalog.ScrapeGaps, statroll.SetOptions{Labels: []string{"cause"}, Help: "Why no lines follow for a while."}).Inc(cause)
	}
	return j.close(read)
}

// close ends the run, if one is open, whose last reading was at a time.
func (j *journal) close(read time.Time) error {
	if j.clock == nil {
		return nil
	}
	j.clock = nil
	return j.print(read, j.stats.Close)
}

func withTimeout(call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	return call(ctx)
}

func (j *journal) readingFile() string { return filepath.Join(j.dir, "scrape.history") }

// print has the manager print its lines up to a reading, and then saves that. The next watch counts
// on from the saved reading, so that must never be older than the lines, even after a crash.
func (j *journal) print(read time.Time, lines func(context.Context) error) error {
	path := j.readingFile()
	err := os.Remove(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err = errors.Join(err, withTimeout(lines)); err != nil || read.IsZero() {
		return err
	}
	data, err := j.importer.MarshalBinary()
	if err != nil {
		return err
	}
	data = binary.BigEndian.AppendUint64(data, uint64(read.UnixNano()))
	return os.WriteFile(path, append(data, j.checksum(data)...), 0o600)
}

// checksum tells a file that a crash has cut, and one of another server that had this folder.
func (j *journal) checksum(data []byte) []byte {
	sum := sha256.New()
	sum.Write([]byte(j.origin))
	sum.Write(data)
	return sum.Sum(nil)
}

// restore gives the importer the saved reading, and returns its time. Without one that is zero,
// and the first scrape is a baseline.
func (j *journal) restore() (read time.Time) {
	file, _ := os.ReadFile(j.readingFile())
	end := len(file) - sha256.Size
	if end < 8 || string(file[end:]) != string(j.checksum(file[:end])) || j.importer.UnmarshalBinary(file[:end-8]) != nil {
		return read
	}
	now := time.Now() // the result gets its monotonic reading
	return now.Add(time.Unix(0, int64(binary.BigEndian.Uint64(file[end-8:]))).Sub(now))
}
