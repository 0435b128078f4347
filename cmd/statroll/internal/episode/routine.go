package episode

import (
	"math"
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

const (
	day = 86400
	// sameTime is by how much a daily job's start may vary. Its end may vary more.
	sameTime = 5 * 60
	// A key works in bursts if it has leastBursts episodes, and one in every burstEvery seconds.
	leastBursts, burstEvery = 6, 4 * 3600
	// sameSize is by what factor the episodes of a routine may differ.
	sameSize = 2.5
)

// withoutRoutine drops those of one key's spikes and drops that are its usual way.
func withoutRoutine(all []*Episode) (kept []*Episode) {
	for _, kind := range []Kind{Spike, Drop} {
		own := withoutUsualBursts(slices.DeleteFunc(slices.Clone(all), func(e *Episode) bool { return e.Kind != kind }))
		for _, e := range own {
			if !isDaily(e, own) {
				kept = append(kept, e)
			}
		}
	}
	return kept
}

func covered(e *Episode) logindex.Ranges { return e.Sources[0].Fine(e.Stat.Family()) }

// withoutUsualBursts is for a key that works in bursts: only an unusual one is an episode.
func withoutUsualBursts(all []*Episode) []*Episode {
	if len(all) < leastBursts || int64(len(all))*burstEvery < covered(all[0]).Seconds(when.Always()) {
		return all
	}
	sizes := make([]float64, len(all))
	for i, e := range all {
		sizes[i] = e.Size
	}
	usual := quantile(sizes, 0.5)
	return slices.DeleteFunc(all, func(e *Episode) bool { return e.Size <= 2*sameSize*usual })
}

// isDaily reports whether an episode comes at the same time on at least half of
// the other days that the log covers, within a week.
func isDaily(e *Episode, all []*Episode) bool {
	ranges, days, again := covered(e), 0, 0
	for shift := int64(-7 * day); shift <= 7*day; shift += day {
		if shift == 0 || !ranges.Overlaps(when.Range{From: e.From + shift, To: e.From + shift + 60}) {
			continue
		}
		if days++; slices.ContainsFunc(all, func(other *Episode) bool {
			a, b := math.Abs(e.Level-e.Baseline), math.Abs(other.Level-other.Baseline)
			return near(other.From, e.From+shift, sameTime) && (near(other.To, e.To+shift, sameTime+leeway(e)) || e.Ongoing || other.Ongoing) && a <= sameSize*b && b <= sameSize*a
		}) {
			again++
		}
	}
	return again > 0 && 2*again >= days
}

func near(a, b, within int64) bool { return max(a-b, b-a) <= within }
