package statsprom

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/statroll/statroll/statsset"
)

const (
	totalSuffix = "_total"
	timesSuffix = "_times_total"
	ageSuffix   = "_age_seconds"
	allSuffix   = "_all"

	collisionsFamily = "statroll_name_collisions"
	collisionsHelp   = "Stats whose metric names collide. One that was not renamed collides only in OpenMetrics."
)

var histogramSuffixes = []string{"", "_bucket", "_sum", "_count"}

// statName is the start of the names of a stat's families.
type statName struct {
	base     string
	collided bool
	renamed  string // base, if a collision changed it
}

// namespacePrefix returns what goes before every name.
func namespacePrefix(namespace string) string {
	if words := splitWords(namespace); len(words) > 0 {
		return joinWords(words, true) + "_"
	}
	return ""
}

// nameStats gives the stats names under which no two share a family. No party
// to a collision keeps the plain name: who came first differs from instance to
// instance, and a sum over the fleet would then mix two stats.
func (c *Collector) nameStats(stats []statsset.Stat) []statName {
	prefix := c.namespace
	names := make([]statName, len(stats))
	collisions := make([]int, len(stats))
	for {
		for i := range stats {
			names[i] = statName{base: baseName(prefix, &stats[i], collisions[i])}
			if collisions[i] > 0 {
				names[i].collided, names[i].renamed = true, names[i].base
			}
		}
		found := colliding(prefix, stats, names, c.suffixes)
		if len(found) == 0 {
			break
		}
		for i := range found {
			collisions[i]++
		}
	}
	// These names are sound in the other formats, where dashboards may rely on them.
	for i := range colliding(prefix, stats, names, c.openMetricsSuffixes) {
		names[i].collided = true
	}
	return names
}

// colliding returns the indexes of the stats that share a name with another.
func colliding(prefix string, stats []statsset.Stat, names []statName, suffixes func(*statsset.Stat) []string) map[int]bool {
	const nobody = -1
	owners, found := map[string]int{prefix + collisionsFamily: nobody}, map[int]bool{}
	for i := range stats {
		for _, suffix := range suffixes(&stats[i]) {
			if owner, taken := owners[names[i].base+suffix]; taken {
				found[i], found[owner] = true, true
			}
			owners[names[i].base+suffix] = i
		}
	}
	delete(found, nobody)
	return found
}

// baseName cleans a stat's name, and adds more of its hash for each collision.
func baseName(prefix string, stat *statsset.Stat, collisions int) string {
	words, unit := splitWords(stat.Name), unitOf(stat.Options)
	endsIn := func(endings ...string) bool { return len(words) > 0 && slices.Contains(endings, words[len(words)-1]) }

	if stat.Kind == statsset.KindCounter && len(words) > 1 && endsIn("total") {
		words = words[:len(words)-1]
	}
	if endsIn(unit.spellings...) {
		words = words[:len(words)-1]
	}
	if collisions > 0 {
		hash := sha256.Sum256([]byte(stat.Name))
		words = append(words, hex.EncodeToString(hash[:min(3*collisions, len(hash))]))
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

// suffixes returns the ends of all the names that a stat's series can have.
func (c *Collector) suffixes(stat *statsset.Stat) []string {
	var list []string
	switch stat.Kind {
	case statsset.KindCounter:
		list = []string{totalSuffix, timesSuffix}
	case statsset.KindDistribution:
		list = slices.Clone(histogramSuffixes)
	case statsset.KindGauge:
		if c.dropsKeys(stat) {
			return []string{"", ageSuffix, allSuffix}
		}
		return []string{"", ageSuffix}
	}
	if labelled(stat) {
		for _, suffix := range list {
			list = append(list, allSuffix+suffix)
		}
	}
	return list
}

// openMetricsSuffixes adds what only OpenMetrics takes: a counter's family has no
// _total, and a counter and a histogram each have _created.
func (c *Collector) openMetricsSuffixes(stat *statsset.Stat) []string {
	list := c.suffixes(stat)
	for _, suffix := range list {
		if family, isCounter := strings.CutSuffix(suffix, totalSuffix); isCounter {
			list = append(list, family, family+"_created")
		} else if family, isHistogram := strings.CutSuffix(suffix, "_bucket"); isHistogram {
			list = append(list, family+"_created")
		}
	}
	return list
}
