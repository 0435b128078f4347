package statsprom

import (
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

const (
	// maxFamilies bounds the sets of an import, since a manager never drops one.
	maxFamilies = 10_000
	// A series that has gone may return with its old total, which must not count again. So it is
	// remembered for this long, while there are at most maxAbsent more than were ever present.
	rememberFor = 25 * time.Hour
	maxAbsent   = 100_000
)

// importer is a [bridge.Import].
type importer struct {
	gatherer prometheus.Gatherer
	opts     ImportOptions

	mu       sync.Mutex // is not held while gathering, and guards these:
	m        *manager.Manager
	families map[familyID]*importedFamily
	process  process
	// Readings are numbered from 1. The counts are unbroken from the one numbered resumed.
	reading, resumed int64
	// complete says that a reading had no error, so a family that no reading had is new.
	complete    bool
	mostPresent int
	forgotAt    time.Time

	// Space to work in.
	id      []byte
	edges   []edge
	buckets []bridge.Bucket
}

// Attach implements [bridge.Import].
func (im *importer) Attach(m bridge.Manager) {
	im.mu.Lock()
	defer im.mu.Unlock()
	im.m = m.(*manager.Manager)
	for _, f := range im.families {
		f.declared, f.set, f.gauge, f.shown = false, nil, nil, 0
		for _, s := range f.series {
			s.shown = false
		}
	}
}

// Read implements [bridge.Import].
func (im *importer) Read(now time.Time, since bridge.Since) error {
	gathered, err := im.gatherer.Gather()
	im.mu.Lock()
	defer im.mu.Unlock()
	if im.reading++; since != bridge.SinceReading {
		im.resumed = im.reading
	}
	im.process = im.processOf(gathered)
	for _, family := range gathered {
		f := im.familyFor(family)
		if f == nil {
			continue
		}
		// Had a new series been there before, an earlier reading would have shown it.
		r := round{im, f, now.Unix(), since, !f.omitted && (im.complete || len(f.series) > 0)}
		f.omitted = false
		previous := &f.head
		for _, metric := range family.Metric {
			if previous = im.seriesFor(f, previous, metric.GetLabel()); previous.Reading != im.reading {
				r.record(previous, metric)
			}
		}
	}
	im.complete = im.complete || err == nil
	im.sweep(now)
	return err
}

// sweep ends the keys of the series that the reading lacked, and forgets those long gone.
func (im *importer) sweep(now time.Time) {
	var present, known int
	for _, f := range im.families {
		if f.present < f.shown {
			for _, s := range f.series {
				if s.Reading != im.reading {
					f.hide(s)
				}
			}
		}
		present, known, f.present = present+f.present, known+len(f.series), 0
	}
	im.mostPresent = max(im.mostPresent, present)
	crowded := known-present > im.mostPresent+maxAbsent
	if !crowded && now.Sub(im.forgotAt).Abs() < time.Hour {
		return
	}
	im.forgotAt = now
	var median int64
	if crowded {
		median = im.medianAbsence()
	}
	for _, f := range im.families {
		for key, s := range f.series {
			if s.Reading <= median || now.Sub(time.Unix(s.At, 0)) > rememberFor {
				s.id, s.next = "", nil
				delete(f.series, key)
			}
		}
	}
}

// medianAbsence returns the reading by which half of the absent series had gone.
func (im *importer) medianAbsence() int64 {
	var last []int64
	for _, f := range im.families {
		for _, s := range f.series {
			if s.Reading != im.reading {
				last = append(last, s.Reading)
			}
		}
	}
	slices.Sort(last)
	return last[len(last)/2]
}

// dropLevels removes levels that would pass for fresh ones.
func (im *importer) dropLevels() {
	im.mu.Lock()
	defer im.mu.Unlock()
	for _, f := range im.families {
		if f.gauge != nil {
			for _, s := range f.series {
				f.hide(s)
			}
		}
	}
}

func (im *importer) fault(family, cause string) {
	im.m.Counter("STATROLL_IMPORT_FAULTS", statsset.Options{
		Labels: []string{"stat", "cause"}, Help: "Imported totals that fell without a restart, and families that could not be imported.",
	}).Inc(family, cause)
}

// process is what a reading says of the process that it speaks for.
type process struct {
	Start float64 // in seconds since 1970, or 0
	Run   int64   // counts its restarts
	// Relays says that some totals have outlived its latest restart, as an exporter's do.
	Relays bool
}

// Restarted implements [bridge.Import].
func (im *importer) Restarted() (start time.Time, restarted bool) {
	gathered, _ := im.gatherer.Gather() // Read returns the error
	im.mu.Lock()
	defer im.mu.Unlock()
	p := im.processOf(gathered)
	return time.UnixMilli(int64(p.Start * 1000)), p.Run != im.process.Run
}

func (im *importer) processOf(gathered []*dto.MetricFamily) process {
	p, start := im.process, startOf(gathered)
	if start == 0 || start == p.Start {
		return p
	}
	var fell, relays bool
	for _, family := range gathered {
		f := im.families[idOf(family)]
		for i := 0; f != nil && f.Type != gauge && i < len(family.Metric); i++ {
			if s := f.series[keyOf(family.Metric[i].GetLabel())]; s != nil {
				t := totalOf(f.Type, family.Metric[i])
				fell, relays = fell || t.size(f.Type) < s.size(f.Type), relays || s.outlived(f.Type, t)
			}
		}
	}
	// Linux gives the time of its boot in whole seconds, so a start can move by one.
	if p.Start != 0 && (fell || math.Abs(start-p.Start) > 1) {
		p.Run, p.Relays = p.Run+1, relays
	}
	p.Start = start
	return p
}

// startOf returns process_start_time_seconds, which may have a namespace, or 0.
func startOf(gathered []*dto.MetricFamily) (start float64) {
	const name = "process_start_time_seconds"
	for _, family := range gathered {
		if len(family.Metric) != 1 || !strings.HasSuffix(family.GetName(), name) {
			continue
		}
		if v := valueOf(family.Metric[0]); v > 0 && v < 1<<53/1000 && (start == 0 || family.GetName() == name) {
			start = v
		}
	}
	return start
}
