package statsprom

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/statroll/statroll/statsset"
)

const (
	totalSuffix      = "_total"
	timesSuffix      = "_times_total"
	subtractedSuffix = "_subtracted"
	ageSuffix        = "_age_seconds"
	allSuffix        = "_all"

	collisionsFamily = "statroll_name_collisions"
	collisionsHelp   = "Stats whose metric names collide. One that was not renamed collides only in OpenMetrics."
)

// namespacePrefix returns what goes before every name.
func namespacePrefix(namespace string) string {
	if words := splitWords(namespace); len(words) > 0 {
		return joinWords(words, true) + "_"
	}
	return ""
}

// settleCollisions gives the stats names under which no two share a family, but for the
// instruments of different scopes. No party to a collision keeps the plain name: who came
// first differs from instance to instance, and a sum over the fleet would then mix two stats.
func settleCollisions(stats []*exportedStat, reserved string) {
	for found := colliding(stats, reserved, (*exportedStat).names); len(found) > 0; found = colliding(stats, reserved, (*exportedStat).names) {
		for s := range found {
			s.collided, s.hashBytes = true, min(s.hashBytes+3, sha256.Size)
			s.base = s.baseName()
		}
	}
	// These names are sound in the other formats, where dashboards may rely on them.
	for s := range colliding(stats, reserved, (*exportedStat).openMetricsNames) {
		s.collided = true
	}
	// A family that scopes share has the help of the first.
	helps := map[string]string{}
	for _, s := range stats {
		id := s.Kind.String() + " " + s.base
		s.help = cmp.Or(helps[id], s.help)
		helps[id] = s.help
	}
}

// colliding returns the stats that have a name which is another's, or reserved.
func colliding(stats []*exportedStat, reserved string, names func(*exportedStat) []string) map[*exportedStat]bool {
	owners, found := map[string][]*exportedStat{}, map[*exportedStat]bool{}
	for _, s := range stats {
		for _, name := range names(s) {
			if name == reserved {
				found[s] = true
			}
			for _, owner := range owners[name] {
				if owner != s && !s.sharesFamiliesWith(owner) {
					found[s], found[owner] = true, true
				}
			}
			owners[name] = append(owners[name], s)
		}
	}
	return found
}

// renamed returns the stat's base name, if a collision has changed it.
func (s *exportedStat) renamed() string {
	if s.hashBytes == 0 && !s.prefixed {
		return ""
	}
	return s.base
}

// baseName returns the start of the names of the stat's families.
func (s *exportedStat) baseName() string {
	var hash string
	if s.hashBytes > 0 {
		sum := sha256.Sum256([]byte(s.Name))
		hash = hex.EncodeToString(sum[:s.hashBytes])
	}
	if s.instrument != nil {
		return s.instrument.baseName(s.prefix, hash)
	}
	stat, prefix := s.Stat, s.prefix
	words, unit := splitWords(stat.Name), s.unit
	endsIn := func(endings ...string) bool { return len(words) > 0 && slices.Contains(endings, words[len(words)-1]) }

	if stat.Kind == statsset.KindCounter && len(words) > 1 && endsIn("total") {
		words = words[:len(words)-1]
	}
	if endsIn(unit.spellings...) {
		words = words[:len(words)-1]
	}
	if hash != "" {
		words = append(words, hash)
	}
	switch {
	case unit.word != "":
		if len(words) == 0 {
			return prefix + unit.word
		}
		return prefix + joinWords(words, prefix == "") + "_" + unit.word
	case stat.Kind != statsset.KindCounter && endsIn("total", "count", "sum", "bucket"):
		// These endings belong to counters and to the parts of a histogram.
		words = append(words, "value")
	}
	return prefix + joinWords(words, prefix == "")
}

// names returns all the names that the stat's series can have.
func (s *exportedStat) names() (names []string) {
	bases := []string{s.base}
	if s.hasAll() {
		bases = append(bases, s.base+allSuffix)
	}
	for _, base := range bases {
		switch s.Kind {
		case statsset.KindCounter:
			names = append(names, base+totalSuffix, base+subtractedSuffix+totalSuffix)
			if s.instrument == nil {
				names = append(names, base+timesSuffix, base+subtractedSuffix+timesSuffix)
			}
		case statsset.KindDistribution:
			names = append(names, lineNames(base, histogram)...)
		case statsset.KindGauge:
			names = append(names, base)
		}
	}
	if s.Kind == statsset.KindGauge && s.instrument == nil {
		names = append(names, s.base+ageSuffix)
	}
	return names
}

// openMetricsNames adds what only OpenMetrics takes: a counter's family has no
// _total, and a counter and a histogram each have _created.
func (s *exportedStat) openMetricsNames() []string {
	names := s.names()
	for _, name := range names {
		if family, isCounter := strings.CutSuffix(name, totalSuffix); isCounter && s.Kind == statsset.KindCounter {
			names = append(names, family, family+"_created")
		} else if family, isHistogram := strings.CutSuffix(name, "_bucket"); isHistogram {
			names = append(names, family+"_created")
		}
	}
	return names
}
