package modeltest

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/statsset"
)

// scrape holds each series that has not been checked yet: by its name and labels
// without le, and then by le, which is 0 for all but buckets.
type scrape map[string]map[float64]float64

func (r *run) scrape() scrape {
	all := scrape{}
	for line := range strings.Lines(string(r.get(statsprom.Handler(statsprom.NewCollector(r.m, statsprom.Options{})), "/metrics"))) {
		if strings.HasPrefix(line, "#") || strings.HasPrefix(line, "statroll_") || strings.HasPrefix(line, "promhttp_") {
			continue
		}
		cut := strings.LastIndexByte(line, ' ')
		series, le := line[:cut], 0.0
		value, err := strconv.ParseFloat(strings.TrimSpace(line[cut:]), 64)
		r.must(err)
		if rest, edge, bucket := strings.Cut(series, `le="`); bucket { // it is the last label
			le, err = strconv.ParseFloat(strings.TrimSuffix(edge, `"}`), 64)
			r.must(err)
			series = strings.TrimSuffix(strings.TrimSuffix(rest, ",")+"}", "{}")
		}
		if all[series] == nil {
			all[series] = map[float64]float64{}
		}
		all[series][le] = value
	}
	return all
}

func (r *run) checkScrape() {
	r.notef("scrape")
	got := r.scrape()
	for i, want := range r.expect(r.view(statsitem.SinceStart)).stats {
		s := r.sets[i]
		if s.Labels == nil {
			r.checkSeries(got, s, want.total, s.metric, "")
			continue
		}
		if s.kind != statsset.KindGauge {
			r.checkSeries(got, s, want.total, s.metric+"_all", "")
		}
		for _, row := range want.rows {
			var pairs []string
			for j, name := range s.Labels {
				pairs = append(pairs, name+`="`+s.row(row.key).labels[j]+`"`)
			}
			slices.Sort(pairs)
			labels := "{" + strings.Join(pairs, ",") + "}"
			if _, inherits := s.inherited[row.key]; inherits && s.kind != statsset.KindGauge {
				r.checkSeriesAfterEviction(got, s, row, labels)
			} else {
				r.checkSeries(got, s, row, s.metric, labels)
			}
		}
		r.dropEvictedSeries(got, s)
	}
	if len(got) > 0 {
		r.failf("series too many: %v", got)
	}
}

// checkSeries checks a row's series, and takes them out of the scrape.
func (r *run) checkSeries(got scrape, s *set, want row, name, labels string) {
	take := func(series string, b bounds) {
		if v, ok := got[series+labels][0]; ok && !b.holds(v) || !ok && !want.optional {
			r.failf("want %s%s within %v, got %v", series, labels, b, got[series+labels])
		}
		delete(got, series+labels)
	}
	switch s.kind {
	case statsset.KindGauge:
		take(name, want.fields["value"])
		take(name+"_age_seconds", want.fields["age_seconds"])
	case statsset.KindCounter:
		unit := math.Pow10(s.Decimals) * s.scale
		take(name+"_total", exactly(float64(want.units+want.subtracted)).over(unit))
		if series := name + "_subtracted_total"; want.subtracted != 0 || got[series+labels] != nil {
			take(series, exactly(float64(want.subtracted)).over(unit))
		}
		take(name+"_times_total", want.fields["times"])
	case statsset.KindDistribution:
		take(name+"_sum", want.fields["sum"].over(s.scale))
		take(name+"_count", want.fields["times"])
		buckets := got[name+"_bucket"+labels]
		delete(got, name+"_bucket"+labels)
		if _, ends := buckets[math.Inf(1)]; (buckets != nil || !want.optional) && (!ends || len(buckets) <= max(len(s.Buckets), 1)) {
			r.failf("%s%s has the buckets %v", name, labels, buckets)
		}
		for le, count := range buckets {
			b := exactly(float64(want.atMost(le * s.scale)))
			if s.Buckets == nil { // a bin that holds the edge is counted whole
				b = bounds{float64(want.atMost(le * s.scale / 1.001)), float64(want.atMost(le * s.scale * 1.04))}
			}
			if !b.holds(count) {
				r.failf("%s%s has %v values up to %v, want %v", name, labels, count, le, b)
			}
		}
	}
}

// checkSeriesAfterEviction is checkSeries for a key that is back, or a folded row with evicted keys'
// figures. How much of those its series has depends on what earlier scrapes saw.
func (r *run) checkSeriesAfterEviction(got scrape, s *set, want row, labels string) {
	times := want.fields["times"]
	if isFolded(want.key) {
		times.lo -= float64(s.inherited[want.key])
	} else {
		times.hi += float64(s.inherited[want.key])
	}
	if n := got[s.metric+"_times_total"+labels][0] + got[s.metric+"_count"+labels][0]; !times.holds(n) {
		r.failf("%s%s has %v times, want %v", s.metric, labels, n, times)
	}
	maps.DeleteFunc(got, func(series string, _ map[float64]float64) bool {
		return strings.HasPrefix(series, s.metric+"_") && strings.HasSuffix(series, labels)
	})
}

// dropEvictedSeries allows the series of evicted keys, which stay for a while.
func (r *run) dropEvictedSeries(got scrape, s *set) {
	for text := range s.inherited {
		var pairs []string
		for j, value := range strings.SplitN(text, "@", len(s.Labels)) {
			pairs = append(pairs, s.Labels[j]+`="`+strings.NewReplacer(`\x20`, " ", `\x40`, "@").Replace(value)+`"`)
		}
		slices.Sort(pairs)
		maps.DeleteFunc(got, func(series string, _ map[float64]float64) bool {
			return s.kind != statsset.KindGauge && strings.HasPrefix(series, s.metric+"_") && strings.HasSuffix(series, "{"+strings.Join(pairs, ",")+"}")
		})
	}
}
