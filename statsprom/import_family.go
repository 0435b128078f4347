package statsprom

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"

	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

// familyID makes a family that changes its type another family.
type familyID struct {
	Name string
	Type dto.MetricType // never untyped
}

func idOf(family *dto.MetricFamily) familyID {
	id := familyID{family.GetName(), family.GetType()}
	if id.Type == dto.MetricType_UNTYPED {
		if id.Type = gauge; strings.HasSuffix(id.Name, totalSuffix) {
			id.Type = counter
		}
	}
	return id
}

// importedFamily is a family's stat, and the last reading of each of its series.
type importedFamily struct {
	familyID
	declared bool
	set      *statsset.Table // nil if the family has no stat
	gauge    *statsset.Gauge
	// omitted says that its series have not been read, so a later run that wants them cannot take them for new.
	omitted bool

	series map[string]*importedSeries // by key
	head   importedSeries             // its next is the first of the last reading
	// shown is how many series have a level or a total, and present how many of those this reading had.
	shown, present int
}

// hide ends the key of a series.
func (f *importedFamily) hide(s *importedSeries) {
	if s.shown {
		s.shown, f.shown = false, f.shown-1
		f.set.Retire(s.Key)
	}
}

// familyFor returns nil for a family that is not imported.
func (im *importer) familyFor(family *dto.MetricFamily) *importedFamily {
	id := idOf(family)
	f := im.families[id]
	switch {
	case len(family.Metric) == 0:
		return nil
	case f == nil && len(im.families) >= maxFamilies:
		if im.wants(family) {
			im.fault(statsset.OverflowKey, "families")
		}
		return nil
	case f == nil:
		f = &importedFamily{familyID: id, series: map[string]*importedSeries{}}
		im.families[id] = f
	}
	if !f.declared {
		if f.declared = true; im.wants(family) {
			im.declare(f, family)
		}
	}
	if f.set == nil {
		f.omitted = true
		return nil
	}
	return f
}

func (im *importer) wants(family *dto.MetricFamily) bool {
	name, o := family.GetName(), &im.opts
	return (o.Only == nil || o.Only.MatchString(name)) && (o.Omit == nil || !o.Omit.MatchString(name)) &&
		!bridge.Shared[imports](im.m).isExported(name, family.GetHelp())
}

// declare gives a family its stat. If another stat has the name, the type goes after it.
func (im *importer) declare(f *importedFamily, family *dto.MetricFamily) {
	if !slices.Contains([]dto.MetricType{counter, gauge, histogram, dto.MetricType_SUMMARY}, f.Type) {
		im.fault(f.Name, "type")
		return
	}
	opts := im.optionsOf(f.familyID, family)
	// A manager takes a stat whose name begins so for one of its own.
	reserved := strings.HasPrefix(f.Name, "STATROLL_") || f.Name == ""
	if reserved || !f.tryName(im.m, f.Name, opts) && !f.tryName(im.m, f.Name+"_"+opts.Metadata[bridge.ImportedAs], opts) {
		im.fault(f.Name, "name")
	}
}

func (f *importedFamily) tryName(m *manager.Manager, name string, opts statsset.Options) (free bool) {
	defer func() { free = recover() == nil }() // only declaring can tell, with no race, whether a name is free
	switch f.Type {
	case gauge:
		f.gauge = m.Gauge(name, opts)
		f.set = &f.gauge.Table
	case histogram:
		f.set = &m.Distribution(name, opts).Table
	default:
		f.set = &m.Counter(name, opts).Table
	}
	return true
}

// The series of one family need not have the same labels, so all stats have open ones.
func (im *importer) optionsOf(id familyID, family *dto.MetricFamily) statsset.Options {
	opts := statsset.Options{
		OpenLabels: true, Help: family.GetHelp(), Unit: importedUnit(id, family.GetUnit()), MaxKeys: im.opts.MaxKeys,
		NoLines: isDetail(id.Name), Metadata: map[string]string{bridge.ImportedAs: strings.ToLower(id.Type.String())},
	}
	if im.opts.NoLines != nil {
		opts.NoLines = im.opts.NoLines.MatchString(id.Name)
	}
	switch {
	case id.Type == histogram:
		opts.Buckets = classicEdges(family.Metric[0].GetHistogram())
	case id.Type == gauge || opts.Unit == sizeInBytes:
	case opts.Unit == "s":
		opts.Decimals = 9
	default:
		// A total that has been whole so far may gain a fraction, and a set cannot gain decimals.
		opts.Decimals = 6
	}
	opts.SumLine = id.Type == counter && opts.TimeUnit() != 0
	return opts
}

// classicEdges returns the finite edges of a histogram that is read by them, if a set can have them.
func classicEdges(h *dto.Histogram) (edges []float64) {
	const maxEdges = 256
	for _, b := range h.GetBucket() {
		if isFinite(b.GetUpperBound()) {
			edges = append(edges, b.GetUpperBound())
		}
	}
	if slices.Sort(edges); isNative(h) || len(edges) > maxEdges {
		return nil
	}
	return slices.Compact(edges)
}

func isFinite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

var (
	importedUnits = map[string]string{
		seconds: "s", "milliseconds": "ms", "ms": "ms", "microseconds": "us", "nanoseconds": "ns",
		sizeInBytes: sizeInBytes, "ratio": "ratio", "percent": "%", "celsius": "celsius",
	}
	// instants matches the gauges whose seconds are a date, and no length of time.
	instants = regexp.MustCompile(`(timestamp|(start|boot|last_gc|creation|created)_time)(_[a-z]+)?$`)
	// perUnit matches rates, such as bytes_per_ms.
	perUnit = regexp.MustCompile(`_per_[a-z]+$`)

	details       = regexp.MustCompile(`^(go|process|promhttp)_|_info$`)
	loggedDetails = strings.Fields("process_cpu_seconds_total process_resident_memory_bytes process_open_fds go_goroutines go_memstats_heap_inuse_bytes")
)

// importedUnit returns the unit that a family states, or that its name ends in.
func importedUnit(id familyID, stated string) string {
	name := strings.TrimSuffix(id.Name, totalSuffix)
	if id.Type == gauge && instants.MatchString(name) || perUnit.MatchString(name) {
		return ""
	}
	return cmp.Or(importedUnits[cmp.Or(stated, name[strings.LastIndexByte(name, '_')+1:])], stated)
}

// isDetail reports whether a family would fill an idle server's log, and tell little of its work.
func isDetail(name string) bool {
	return details.MatchString(name) && !slices.Contains(loggedDetails, name)
}

func isImported(stat statsset.Stat) bool { return stat.Options.Metadata[bridge.ImportedAs] != "" }
