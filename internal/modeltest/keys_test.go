package modeltest

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

const (
	staleAfter  = time.Hour // a full set gives up a key that has been idle so long
	maxKeyBytes = 1024
	rounding    = time.Second // the engine keeps idle times in whole seconds
)

// set is the model of one stat, and the stat itself in the present run.
type set struct {
	declaration
	keys   map[string]*key // by printed form
	folded map[string]*key // likewise the folded rows, with (other) for a folded label

	table        *statsset.Table
	counter      *statsset.Counter
	distribution *statsset.Distribution
	gauge        *statsset.Gauge
	handles      map[string]any // by handleID; they outlive their keys

	evicted int64
	refused map[string]bounds // by cause
	// lost is, by key, what Add gave a gauge that a delete then took.
	lost     map[string]int64
	inFlight map[string]int64 // by key, the sum of a balanced gauge's adds
	// wasFolded has the gauge's keys whose increments have gone to the overflow row.
	wasFolded map[string]bool
	// inherited is, by key or folded row, the times that evicted keys may have left to its series.
	inherited map[string]int64
	// sums is the latest cumulative sum that each key has shown.
	sums map[string]float64
}

type key struct {
	labels []string
	// The engine learns of a write at its next sample, so it dates the key's last
	// activity between these two ages. noticed is negative until the next tick.
	written, noticed time.Duration
	quietMinutes     int  // that have ended since the key was last touched
	stale            bool // as of the latest minute's end
	passedOver       bool // a full set may have tried it while it could not go
	retired          bool

	level    float64
	fraction bool
	added    bool // the last write was an Add
	hasLevel bool // it has been written, and not just created by Item
}

// pinned reports whether the key's level could not be rebuilt by its next write.
func (k *key) pinned() bool { return k.added && k.level != 0 }

func (k *key) idle(age time.Duration) bounds {
	b := bounds{0, (age - k.written + rounding).Seconds()}
	if k.noticed >= 0 {
		b.lo = max(age-k.noticed-rounding, 0).Seconds()
	}
	return b
}

func printed(labels []string) string {
	escaped := make([]string, len(labels))
	for i, label := range labels {
		if escaped[i] = strings.ReplaceAll(label, " ", `\x20`); len(labels) > 1 {
			escaped[i] = strings.ReplaceAll(escaped[i], "@", `\x40`)
		}
	}
	return strings.Join(escaped, "@")
}

func (s *set) sortedKeys() []string { return slices.Sorted(maps.Keys(s.keys)) }

func (s *set) holds(labels []string) bool {
	_, found := s.table.Read(statsitem.SinceTick, labels...)
	return found
}

// gone returns the model's keys that the engine no longer holds.
func (s *set) gone() []string {
	return slices.DeleteFunc(s.sortedKeys(), func(text string) bool { return s.holds(s.keys[text].labels) })
}

func (s *set) refuse(cause string) {
	s.refused[cause] = bounds{s.refused[cause].lo + 1, s.refused[cause].hi + 1}
}

// admit follows a call that has asked the engine for a key. It returns the key,
// or else why it has no place. Size is what the call brings.
func (r *run) admit(s *set, labels []string, size float64) (k *key, cause string) {
	text := printed(labels)
	switch {
	case len(labels) != len(s.Labels):
		return nil, "labels"
	case len(strings.Join(labels, "@")) > maxKeyBytes:
		return nil, "long_key"
	case s.keys[text] != nil:
		if s.keys[text].retired {
			r.saw["a retired key comes back"]++
		}
		s.keys[text].quietMinutes, s.keys[text].stale, s.keys[text].retired = 0, false, false
		return s.keys[text], ""
	case len(s.keys) >= s.MaxKeys && !r.makeRoom(s, labels, size):
		r.saw["a full set refuses a key"]++
		return nil, "full"
	}
	s.keys[text] = &key{labels: labels, written: r.tickAge, noticed: -1}
	return s.keys[text], ""
}

// stake returns what an idle key would lose with its name.
func (r *run) stake(s *set, text string) float64 {
	today := r.view(statsitem.ThisDay).rows[rowID{s.name, text}]
	switch s.kind {
	case statsset.KindCounter:
		return math.Abs(float64(today.sum))
	case statsset.KindDistribution:
		return float64(today.times)
	}
	return math.Abs(s.keys[text].level)
}

// crowds reports whether a key has a label's value in common with another, and the newcomer's has no place.
func (s *set) crowds(k *key, newcomer []string) bool {
	for i := range k.labels {
		held := map[string]int{}
		for _, other := range s.keys {
			held[other.labels[i]]++
		}
		if held[k.labels[i]] >= 2 && held[newcomer[i]] == 0 {
			return true
		}
	}
	return false
}

// makeRoom reports whether a full set has given up a key for a new one.
func (r *run) makeRoom(s *set, labels []string, size float64) bool {
	admitted, gone := s.holds(labels), s.gone()
	for text, k := range s.keys {
		// With two labels a crowding value may keep the newcomer from a key that has anything to lose.
		stake := r.stake(s, text)
		smaller := size >= 0 && (stake == 0 || stake < size-1 && len(labels) == 1)
		if (k.retired || k.stale && smaller && !k.passedOver) && !admitted {
			r.failf("%s refused %q, though %q is retired or stale", s.name, labels, text)
		}
		k.passedOver = k.passedOver || !k.stale && k.idle(r.age).hi >= staleAfter.Seconds()
	}
	if !admitted && len(gone) == 0 {
		return false
	}
	if !admitted || len(gone) != 1 {
		r.failf("%s is full: it gave up %q, and admitted %q: %v", s.name, gone, labels, admitted)
	}
	if k := s.keys[gone[0]]; k.retired {
		r.checkPrintedGoFirst(s, gone[0])
	} else if s.crowds(k, labels) {
		r.saw["a value gets its share of places"]++
	} else if spare := s.kind == statsset.KindGauge && k.level == 0; !spare &&
		(k.pinned() || k.idle(r.age).hi < staleAfter.Seconds() || r.stake(s, gone[0]) > math.Ceil(size)+1) {
		r.failf("%s gave up %q, which is not stale or is larger: %+v at age %v", s.name, gone[0], k, r.age)
	}
	r.saw["a full "+s.kind.String()+" set gives up a key"]++
	r.evict(s, gone[0])
	return true
}

// checkPrintedGoFirst checks the choice of a retired key to give up.
func (r *run) checkPrintedGoFirst(s *set, gone string) {
	minute := r.view(statsitem.ThisMinute)
	if minute.rows[rowID{s.name, gone}].empty() {
		r.saw["a retired key is given up after its line"]++
		return
	}
	r.saw["a retired key is given up before its line"]++
	for text, k := range s.keys {
		if k.retired && minute.rows[rowID{s.name, text}].empty() {
			r.failf("%s gave up %q, though %q is retired and has been printed", s.name, gone, text)
		}
	}
}

// write is admit for a call that records.
func (r *run) write(s *set, labels []string, size float64) *key {
	k, cause := r.admit(s, labels, size)
	if k == nil {
		if s.kind == statsset.KindGauge && cause == "full" {
			cause = "dropped"
		}
		s.refuse(cause)
		return nil
	}
	k.written, k.noticed, k.passedOver = r.age, -1, false
	return k
}

// record follows a write to a counter or a distribution.
func (r *run) record(s *set, labels []string, f figures) {
	text, size := printed(labels), float64(f.sum)
	if f.subtracted = max(-f.sum, 0); s.kind == statsset.KindDistribution {
		size = 1
	}
	if r.write(s, labels, size) == nil {
		var row *key
		text, row = r.fold(s, labels)
		row.written, row.noticed = r.age, -1
	}
	for _, w := range r.live() {
		w.add(rowID{s.name, text}, f)
		w.add(rowID{s.name, totalKey}, f)
	}
}

func (r *run) mayExpire(s *set, k *key) bool {
	return s.IdleAfter > 0 && k.idle(r.age).hi >= s.IdleAfter.Seconds() && !k.pinned()
}

// expire follows the evictions of a tick.
func (r *run) expire(s *set, minuteEnded bool) {
	for _, row := range s.folded {
		if row.noticed < 0 {
			row.noticed = r.age
		}
	}
	if minuteEnded || s.IdleAfter > 0 && s.IdleAfter < 10*time.Minute {
		r.expireFolded(s)
	}
	for _, text := range s.gone() {
		if !r.mayExpire(s, s.keys[text]) {
			r.failf("%s lost %q: %+v at age %v", s.name, text, s.keys[text], r.age)
		}
		r.saw["a "+s.kind.String()+" key expires"]++
		r.evict(s, text)
	}
	for text, k := range s.keys {
		if k.noticed < 0 {
			k.noticed = r.age
		}
		if !minuteEnded || k.pinned() {
			continue
		}
		idle := k.idle(r.age).lo
		if s.IdleAfter > 0 && idle > (s.IdleAfter+time.Minute).Seconds() {
			r.failf("%s still holds %q after %v idle seconds", s.name, text, idle)
		}
		// A key first prints its minute, and then its row of zeros.
		k.quietMinutes++
		k.stale = k.quietMinutes > 2 && idle >= staleAfter.Seconds()
	}
}

func (r *run) evict(s *set, text string) {
	s.evicted++
	id := rowID{s.name, text}
	if s.inherited[text] += r.sinceStart.rows[id].times; s.kind != statsset.KindGauge {
		if !r.sinceTick.rows[id].empty() {
			r.saw["a key is given up before a tick has seen its writes"]++
		}
		r.moveToFolded(s, text, s.keys[text].labels)
	}
	r.remove(s, text)
}

func (r *run) remove(s *set, text string) {
	if s.kind == statsset.KindGauge {
		r.keepPast(s, text)
	}
	r.forget(s, text)
}

func (r *run) forget(s *set, text string) {
	for _, w := range r.windows() {
		delete(w.rows, rowID{s.name, text})
	}
	delete(s.keys, text)
	delete(s.folded, text)
	delete(s.sums, text)
}

// delete follows a delete of the keys that match, and returns their number.
func (r *run) delete(s *set, match func(labels []string) bool) (n int) {
	for text, k := range s.keys {
		if match(k.labels) {
			if k.added {
				s.lost[text] += int64(k.level)
			}
			r.remove(s, text)
			n++
		}
	}
	r.saw["a key is deleted"] += n
	return n
}

// retire is like delete.
func (r *run) retire(s *set, match func(labels []string) bool) (n int) {
	if s.kind == statsset.KindGauge {
		for text, k := range s.keys {
			if match(k.labels) {
				r.keepRange(s, text)
			}
		}
		return r.delete(s, match)
	}
	for _, k := range s.keys {
		if match(k.labels) {
			k.retired = true
			n++
		}
	}
	return n
}

// restored follows what a history file brought back. It need not hold a key that
// has nothing to show, and declaring a set evicts the keys that have expired.
func (r *run) restored(s *set) {
	r.expireFolded(s)
	shown := r.shownFolded(s)
	for text := range s.folded {
		if !slices.Contains(shown, text) {
			r.forgetUnsaved(s, text)
		}
	}
	for _, text := range s.gone() {
		if r.mayExpire(s, s.keys[text]) {
			r.evict(s, text)
			continue
		}
		r.forgetUnsaved(s, text)
	}
	for _, k := range s.keys {
		k.quietMinutes, k.stale, k.passedOver = 0, k.idle(r.age).lo >= staleAfter.Seconds(), false
		r.saw["a key is restored"]++
	}
	// A key that had expired and had nothing to show may or may not have been counted.
	counted := r.own("STATROLL_EVICTED", s.name)
	if counted > s.evicted {
		r.failf("%s counts %d evictions at its start, of %d", s.name, counted, s.evicted)
	}
	s.evicted = counted
}

func (r *run) forgetUnsaved(s *set, text string) {
	for name := statsitem.ThisMinute; name <= statsitem.LastDay; name++ {
		if !r.readView(name).rows[rowID{s.name, text}].empty() {
			r.failf("%s lost %q in the restart, with its figures for %v", s.name, text, name)
		}
	}
	r.forget(s, text)
}
