package cli

import (
	"fmt"
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

const (
	// busier is how many times the usual put rate counts as a rise in traffic.
	busier = 1.5
	// worse is how many times as large a share of slow puts counts as a change.
	worse = 2
	// sameRate is how much of a rate counts as the same.
	sameRate = 0.9
	// maxVerdicts is how many stretches of one source are judged one by one.
	maxVerdicts = 5
)

type cause uint8

const (
	unknownCause cause = iota
	traffic
	notTraffic
)

// verdicts says how many of a source's selected minutes were slow, and why. Where
// its slow stretches have different causes, it judges each.
func (p *puts) verdicts(source *logindex.Source, edge string) []string {
	var slow, others []*putMinute
	var stretches [][]*putMinute
	for _, m := range p.minutes {
		switch {
		case m.source != source:
		case !p.isSlow(m):
			others = append(others, m)
		default:
			if n := len(slow); n == 0 || m.dated && m.end-slow[n-1].end > 10*60 {
				stretches = append(stretches, nil)
			}
			slow, stretches[len(stretches)-1] = append(slow, m), append(stretches[len(stretches)-1], m)
		}
	}
	if len(slow)+len(others) == 0 {
		return nil
	}
	counted := fmt.Sprintf("%d of %s had more than %d puts at %s or above.", len(slow), count(int64(len(slow)+len(others)), "minute"), p.over, edge)
	if len(slow) == 0 {
		return []string{counted}
	}
	if len(others) == 0 {
		others = p.calm(source)
	}

	slices.SortStableFunc(stretches, func(a, b []*putMinute) int { return len(b) - len(a) })
	overall := p.judge(slow, others)
	apart, alike := []string{counted}, true
	for _, stretch := range stretches[:min(len(stretches), maxVerdicts)] {
		if one := p.judge(stretch, others); stretch[0].dated {
			apart, alike = append(apart, p.period(spanOf(stretch))+": "+one.full), alike && one.cause == overall.cause
		}
	}
	if alike {
		return []string{counted + " " + overall.full}
	}
	return apart
}

func spanOf(minutes []*putMinute) when.Range {
	return when.Range{From: minutes[0].end - 60, To: minutes[len(minutes)-1].end}
}

// calm returns a source's minutes that were not slow, at any time.
func (p *puts) calm(source *logindex.Source) []*putMinute {
	return slices.DeleteFunc(slices.Clone(p.everywhere), func(m *putMinute) bool { return m.source != source || p.isSlow(m) })
}

// verdict is the cause of some slow minutes, in full and in brief.
type verdict struct {
	cause       cause
	full, brief string
}

// judge says whether traffic made some minutes slow, given others of their source.
func (p *puts) judge(slow, others []*putMinute) verdict {
	then, known := medianRate(slow)
	if !known {
		const text = "The log has no put rate for them, so the cause is unknown."
		return verdict{unknownCause, text, text}
	}
	usually, known := medianRate(others)
	full, brief := fmt.Sprintf("The median put rate was %s/s in those", render.Float(then)), fmt.Sprintf("The put rate was %s/s", render.Float(then))
	if known {
		full, brief = fmt.Sprintf("%s and %s/s in the others", full, render.Float(usually)), fmt.Sprintf("%s against %s/s", brief, render.Float(usually))
	}
	say := func(why cause, text string) verdict { return verdict{why, full + text, brief + text} }
	if known && then <= busier*usually {
		return say(notTraffic, ": no rise in traffic, so look at the disk.")
	}
	if well := p.servedWell(slow, then); well != nil {
		who, how := "", "no slow put"
		if well[0].source != slow[0].source {
			who = " by " + well[0].source.Name
		}
		if slowShare(well) > 0 {
			how = "few slow puts"
		}
		at := render.Clock(p.Time(well[0].end))
		if len(well) > 1 {
			at = p.period(when.Range{From: well[0].end, To: well[len(well)-1].end})
		}
		return say(notTraffic, fmt.Sprintf(". It was not traffic: that rate was served%s with %s at %s, so look at the disk.", who, how, at))
	}
	switch {
	case !known:
		return say(unknownCause, ", and there are no others to compare with.")
	case slowShare(slow) < worse*slowShare(others):
		return say(unknownCause, fmt.Sprintf(", but the share of slow puts did not follow it: %s against %s.", shareText(slowShare(slow)), shareText(slowShare(others))))
	}
	return verdict{traffic, full + `: traffic rose, and "compare" finds the topic.`, brief + ": traffic rose."}
}

// servedWell returns the longest stretch of minutes, on any source, that had as
// high a rate and a far smaller share of slow puts.
func (p *puts) servedWell(slow []*putMinute, rate float64) (longest []*putMinute) {
	share, from := slowShare(slow), 0
	judged := make(map[*putMinute]bool)
	for _, m := range slow {
		judged[m] = true
	}
	for i, m := range p.everywhere {
		// A queue takes time to fill and to drain, so the neighbours of a slow minute prove nothing.
		nearSlow := slices.ContainsFunc(p.everywhere[max(0, i-1):min(i+2, len(p.everywhere))], func(n *putMinute) bool {
			return n.source == m.source && max(n.end-m.end, m.end-n.end) <= 60 && (judged[n] || p.isSlow(n))
		})
		if nearSlow || !m.dated || m.all.IsZero() || m.tps.Max < sameRate*rate || worse*m.slow.Float() > share*m.all.Float() {
			from = i + 1
			continue
		}
		if i > from && (p.everywhere[i-1].source != m.source || m.end-p.everywhere[i-1].end > 120) {
			from = i
		}
		if i+1-from > len(longest) {
			longest = p.everywhere[from : i+1]
		}
	}
	return longest
}

func slowShare(minutes []*putMinute) float64 {
	var slow, all float64
	for _, m := range minutes {
		slow, all = slow+m.slow.Float(), all+m.all.Float()
	}
	return slow / max(1, all)
}

func medianRate(minutes []*putMinute) (rate float64, known bool) {
	var rates []float64
	for _, m := range minutes {
		if m.tps.Seen {
			rates = append(rates, m.tps.Max)
		}
	}
	if len(rates) == 0 {
		return 0, false
	}
	slices.Sort(rates)
	return rates[(len(rates)-1)/2]/2 + rates[len(rates)/2]/2, true
}
