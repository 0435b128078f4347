package episode

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"sort"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/meaning"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
	"github.com/statroll/statroll/internal/grouping"
)

const (
	// A climb takes so many readings and seconds, and ends so many times as high as
	// was usual. A gauge of whole numbers must also gain leastGain.
	leastReadings, leastClimb, climbFactor, leastGain = 4, 15 * 60, 2, 10
	// climbNoise is how many of its usual steps a climb must end above its usual high.
	climbNoise = 5
	// maxReadings is how many a gauge keeps before the older ones are thinned out.
	maxReadings = 320
)

// A gauge with such a name is meant to rise.
var risesByDesign = regexp.MustCompile(`(?i)uptime|timestamp|_total$|offset|revision|index|sequence|_term$`)

// gauges finds the levels of one source that climb and do not come back.
type gauges struct {
	byID     map[groupID]*gauge
	bySeries map[*logindex.Series]*gaugeKey
	all      []*gauge
	traffic  traffic
}

type gaugeKey struct {
	groups []*gauge
	// minute is that of its latest reading.
	minute int32
}

// gauge is the readings of some keys together.
type gauge struct {
	series    []*logindex.Series
	readings  []reading
	fractions bool
}

type reading struct {
	minute int32
	level  float32
}

func (r reading) at() int64 { return int64(r.minute) * 60 }

func (gs *gauges) add(r *logindex.Record) {
	k := gs.bySeries[r.Series]
	if k == nil {
		k = gs.newKey(r.Series)
	}
	// One reading a minute is enough, and a second would count twice in a sum.
	if minute := int32((r.Stamp + 59) / 60); minute > k.minute {
		k.minute = minute
		for _, g := range k.groups {
			g.add(minute, r.Value)
			g.fractions = g.fractions || r.Has&logline.HasWhole == 0 && r.Value != math.Trunc(r.Value)
		}
	}
}

func (gs *gauges) newKey(series *logindex.Series) *gaugeKey {
	if gs.byID == nil {
		gs.byID, gs.bySeries = make(map[groupID]*gauge), make(map[*logindex.Series]*gaugeKey)
	}
	k, stat := new(gaugeKey), series.Stat
	if gs.bySeries[series] = k; meaning.IsOwn(stat) || risesByDesign.MatchString(stat.Name) {
		return k
	}
	ids := groupsOf(groupID{stat: stat}, series.Key, parts(series))
	if meaning.RuleOf(stat) != grouping.Sum {
		ids = ids[len(ids)-1:]
	}
	for _, id := range ids {
		g := gs.byID[id]
		if g == nil {
			g = new(gauge)
			gs.byID[id], gs.all = g, append(gs.all, g)
		}
		g.series, k.groups = append(g.series, series), append(k.groups, g)
	}
	return k
}

func (g *gauge) add(minute int32, level float64) {
	level = min(max(level, -math.MaxFloat32), math.MaxFloat32)
	if n := len(g.readings); n > 0 && g.readings[n-1].minute >= minute {
		g.readings[n-1].level += float32(level)
		return
	}
	if len(g.readings) >= maxReadings {
		g.thin(minute)
	}
	// A gauge that rests at 0 prints one line, so it was still there just before this one.
	if n := len(g.readings); n > 0 && g.readings[n-1].level == 0 {
		for before := minute - 3*gaugeLines/60; before < minute; before += gaugeLines / 60 {
			if before > g.readings[n-1].minute {
				g.readings = append(g.readings, reading{minute: before})
			}
		}
	}
	g.readings = append(g.readings, reading{minute, float32(level)})
}

// thin leaves readings a twentieth of their age apart, and the first.
func (g *gauge) thin(now int32) {
	kept := g.readings[:1]
	for _, r := range g.readings[1:] {
		if r.minute-kept[len(kept)-1].minute >= (now-r.minute)/20 {
			kept = append(kept, r)
		}
	}
	g.readings = kept
}

// episodes judges each gauge where its readings end, and where a restart brought it down.
func (gs *gauges) episodes(source *logindex.Source, outages []logindex.Outage) (found []*Episode) {
	var latest int32
	for _, g := range gs.all {
		latest = max(latest, g.readings[len(g.readings)-1].minute)
	}
	for _, g := range gs.all {
		rest := g.readings
		for _, o := range outages {
			n := sort.Search(len(rest), func(i int) bool { return rest[i].at() > o.From+59 })
			if 0 < n && n < len(rest) && rest[n].level < rest[n-1].level/climbFactor {
				found, rest = append(found, g.climbs(source, rest[:n], gs.traffic)...), rest[n:]
			}
		}
		// A key that has gone took its level with it. One that a crash ended has not.
		last := rest[len(rest)-1]
		if ongoing := last.minute >= latest-5; ongoing || slices.ContainsFunc(outages, func(o logindex.Outage) bool { return near(o.From, last.at(), 5*60) }) {
			for _, e := range g.climbs(source, rest, gs.traffic) {
				e.Ongoing, found = ongoing, append(found, e)
			}
		}
	}
	return found
}

// climbs returns the episode with which the readings end, if there is one.
func (g *gauge) climbs(source *logindex.Source, readings []reading, work traffic) []*Episode {
	n := len(readings)
	if n <= leastReadings {
		return nil
	}
	levels := make([]float64, n)
	for i, r := range readings {
		levels[i] = float64(r.level)
	}
	top := quantile(slices.Clone(levels[n-3:]), 0.5)
	foot := footOf(readings, top)
	high, usual := quantile(slices.Clone(levels[:foot+1]), 0.9), quantile(slices.Clone(levels[:foot+1]), 0.5)
	var noise float64
	for i := range foot {
		noise += math.Abs(levels[i+1]-levels[i]) / float64(foot)
	}
	for i := foot; i < n; i++ {
		if levels[i] <= high+min(climbNoise*noise, (top-high)/50) {
			foot = i
		}
	}
	span, climb := when.Range{From: readings[foot].at(), To: readings[n-1].at()}, levels[foot:]
	var step float64
	for i := range climb[1:] {
		step = max(step, climb[i+1]-climb[i])
	}
	switch last := levels[n-1]; {
	case len(climb) <= leastReadings || span.Seconds() < leastClimb:
	// What follows the traffic, as connections do through a morning, is no climb.
	case top <= 0 || top < climbFactor*math.Abs(high)*work.growth(span) || !g.fractions && top < high+leastGain:
	// A level that jumps about may be high a few times running.
	case top < high+climbNoise*noise:
	// A level that was set anew did not climb, and one that is falling may come back.
	case step > 0.7*(slices.Max(climb)-climb[0]) || last < 0.75*slices.Max(climb):
	// With nothing before it, a level that has come to rest was only warming up.
	case foot < 3 && (span.Seconds() < 2*leastClimb || last-climb[len(climb)*2/3] < 0.15*(last-climb[0])):
	default:
		e := newEpisode(Climb, source, g.series, span)
		e.Level, e.Baseline, e.Size, e.strength = last, usual, last-usual, top/max(high, top/1000)
		return []*Episode{e}
	}
	return nil
}

// footOf returns the reading at which the way up to top begins: the one furthest
// below the line from the first reading to the last that is under half way.
func footOf(readings []reading, top float64) (foot int) {
	lowest := slices.MinFunc(readings, func(a, b reading) int { return cmp.Compare(a.level, b.level) })
	halfway := float32(top/2) + lowest.level/2
	end := len(readings) - 1
	for end > 1 && readings[end-1].level > halfway {
		end--
	}
	first, last := readings[0], readings[end]
	slope := float64(last.level-first.level) / float64(last.minute-first.minute)
	// On a straight way up, noise alone puts readings a little below the line.
	deepest := (top - float64(lowest.level)) / 10
	for i, r := range readings[:end] {
		if below := float64(first.level-r.level) + slope*float64(r.minute-first.minute); below > deepest {
			foot, deepest = i, below
		}
	}
	return foot
}

// traffic is the calls of all the stats of a source.
type traffic struct {
	open, mean float64
	// peaks has each new height of their moving mean.
	peaks []reading
}

func (t *traffic) endMinute(end int64) {
	if len(t.peaks) == 0 {
		t.mean = t.open
	}
	t.mean, t.open = t.mean+(t.open-t.mean)/5, 0
	if n := len(t.peaks); t.mean > 0 && (n == 0 || float32(t.mean) > t.peaks[n-1].level) {
		t.peaks = append(t.peaks, reading{int32(end / 60), float32(t.mean)})
	}
}

// growth returns by what factor the traffic in a span went beyond all before it.
func (t traffic) growth(span when.Range) float64 {
	if len(t.peaks) == 0 {
		return 1
	}
	peak := func(by int64) float64 {
		return float64(t.peaks[max(0, sort.Search(len(t.peaks), func(i int) bool { return t.peaks[i].at() > by })-1)].level)
	}
	return peak(span.To) / peak(span.From)
}
