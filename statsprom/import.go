package statsprom

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/manager"
)

// ImportOptions sets up [Import]. The zero value imports every family, every 10 seconds.
type ImportOptions struct {
	// Only, if set, takes just the families in whose name it finds a match.
	Only *regexp.Regexp
	// Omit leaves out the families in whose name it finds a match.
	Omit *regexp.Regexp
	// NoLines keeps the families in whose name it finds a match out of the log. By default
	// those are NAME_info and the details of the runtime: go_, process_ and promhttp_, but for
	// processor time, memory in use, goroutines and open files. With ^$, all are logged.
	NoLines *regexp.Regexp
	// Period is the whole number of seconds between readings.
	Period time.Duration
	// MaxKeys caps the keys of each stat, as a set's option of that name does.
	MaxKeys int
}

const defaultImportPeriod = 10 * time.Second

// Import makes each family of g a stat of m, with its name, labels, help and unit:
//
//	counter          a counter, of what was gained
//	gauge, untyped   a gauge; but an untyped NAME_total is a counter
//	histogram        a distribution, whose quantiles are only as fine as the buckets
//	summary          a counter of its sum, with its count as the times
//
// It gathers once before it returns, and counts from there. Then it gathers in a poll named
// "import", and once more at Close. If g fails in part, the rest is imported.
//
// The families of m's own collectors are not imported, and those collectors do not export
// imported stats. So one registry can serve both ways.
//
// It fails for a bad option, if m is closed, and if m imports g already.
func Import(m *manager.Manager, g prometheus.Gatherer, opts ImportOptions) error {
	opts.Period = cmp.Or(opts.Period, defaultImportPeriod)
	switch {
	case g == nil:
		return errors.New("statsprom: the gatherer is nil")
	case opts.Period < 0 || opts.Period%time.Second != 0:
		return fmt.Errorf("statsprom: option Period is %v, but must be a whole number of seconds", opts.Period)
	}
	im := &importer{gatherer: g, opts: opts, families: map[familyID]*importedFamily{}}
	if scraper, ok := g.(bridge.Scraper); ok {
		scraper.Drive(im)
		return nil
	}
	if m == nil {
		return nil
	}
	if !bridge.Shared[imports](m).claim(g) {
		return errors.New("statsprom: this gatherer is imported already, and would count twice")
	}
	im.Attach(m)
	_ = im.Read(m.Now(), bridge.SinceNow) // the poll counts a fault that lasts
	return m.Poll("import", im.poll, manager.PollOptions{Period: opts.Period, AtClose: true})
}

// poll writes to the gauges and not to the batch, which would copy every key on every call.
// So it must itself remove the levels if Gather hangs or panics.
func (im *importer) poll(_ context.Context, b *manager.Batch) error {
	expiry := time.AfterFunc(max(im.opts.Period, time.Minute), im.dropLevels)
	err := im.Read(b.Time(), bridge.SinceReading)
	expiry.Stop()
	return err
}
