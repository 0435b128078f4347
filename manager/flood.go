package manager

import (
	"slices"
	"strings"
	"time"

	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/statsset"
)

const keysInWarning = 10

// floods tells the operator what fills a set: which labels have too many values, and
// which busy keys got places all the same. ownStats.collecting guards it.
type floods struct {
	m      *Manager
	values *statsset.Gauge // nil until the first flood, so that other hosts do not have it
	sets   map[*core.Set]*flood
}

// flood is the state of one full set, and what the host's log has been told of it.
type flood struct {
	labels   []core.FoldedLabel
	lastStep []core.FoldedLabel
	logged   []core.FoldedLabel
	admits   int64
	// When the labels and the busy keys were last logged.
	labelsAt, keysAt timeline.Instant
}

// measure brings STATROLL_LABEL_VALUES up to date for a set.
func (f *floods) measure(set *core.Set) {
	labels, state := set.FoldedLabels(), f.sets[set]
	if state == nil && len(labels) == 0 || isOwn(set) {
		return
	}
	if state == nil {
		state = new(flood)
		f.sets[set] = state
	}
	if f.values == nil {
		f.values = f.m.Gauge(ownPrefix+"LABEL_VALUES", statsset.Options{
			Labels: []string{"stat", "label"}, NoTotal: true, Help: "About how many values a label has had that a full set folds.",
		})
	}
	for _, old := range state.labels {
		if !slices.ContainsFunc(labels, func(l core.FoldedLabel) bool { return l.Name == old.Name }) {
			f.values.Delete(set.Spec().Name, old.Name)
		}
	}
	for _, l := range labels {
		f.values.Set(int64(l.Values), set.Spec().Name, l.Name)
	}
	state.labels = labels
}

// log writes the news of each full set to the host's log, at most once a minute for its
// labels and as often for its busy keys. With last, the run is ending.
func (f *floods) log(now timeline.Instant, last bool) {
	own := &f.m.own
	own.collecting.Lock()
	defer own.collecting.Unlock()
	for set, s := range f.sets {
		if news := s.news(last); len(news) > 0 && (s.logged == nil || last || now.Since(s.labelsAt) >= time.Minute) {
			for _, l := range news {
				own.warn("a label has too many values, and new ones count as (other)", "stat", set.Spec().Name, "label", l.Name, "values", l.Values)
			}
			s.logged, s.labelsAt = s.labels, now
		}
		if s.lastStep = s.labels; len(s.labels) == 0 {
			s.logged = nil
		}
		if admits := set.Admits(); admits != s.admits && (s.admits == 0 || now.Since(s.keysAt) >= time.Minute) {
			s.admits, s.keysAt = admits, now
			if keys := set.HotKeys(); len(keys) > 0 {
				own.warn(missedKey+", and busy keys were admitted", "stat", set.Spec().Name, "cause", core.Full.String(),
					"admitted", len(keys), "busiest", strings.Join(keys[:min(len(keys), keysInWarning)], " "))
			}
		}
	}
}

// news returns the labels that are newly folded, that have ten times the values last logged,
// or that have stopped growing at clearly more.
func (s *flood) news(last bool) (news []core.FoldedLabel) {
	for _, l := range s.labels {
		logged := 0
		if i := slices.IndexFunc(s.logged, func(old core.FoldedLabel) bool { return old.Name == l.Name }); i >= 0 {
			logged = s.logged[i].Values
		}
		if l.Values/10 >= logged || l.Values > logged+logged/20 && (last || slices.Contains(s.lastStep, l)) {
			news = append(news, l)
		}
	}
	return news
}
