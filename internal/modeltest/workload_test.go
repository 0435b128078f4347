package modeltest

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing/synctest"
	"time"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// use is how the workload writes a set.
type use int

const (
	positive use = iota
	signed
	balanced // a gauge that only Add moves, and never below zero
	polled
)

type declaration struct {
	name   string
	kind   statsset.Kind
	use    use
	metric string  // its name in Prometheus
	scale  float64 // how many of its unit make Prometheus's
	statsset.Options
}

var (
	oneLabel  = []string{"topic"}
	twoLabels = []string{"topic", "group"}
)

const never = -1

// declarations is sorted by name, and begins with a counter.
var declarations = []declaration{
	{"BYTES", statsset.KindCounter, signed, "bytes", 1, statsset.Options{Labels: oneLabel, MaxKeys: 5, IdleAfter: 25 * time.Second}},
	{"CALLS", statsset.KindCounter, positive, "calls_seconds", 1000, statsset.Options{Unit: "ms", MaxKeys: 1, IdleAfter: 2 * time.Hour}},
	{"COST", statsset.KindCounter, signed, "cost", 1, statsset.Options{Labels: twoLabels, MaxKeys: 3, IdleAfter: 4 * time.Hour, Decimals: 3}},
	{"DRIFT", statsset.KindDistribution, signed, "drift", 1, statsset.Options{Labels: twoLabels, MaxKeys: 6, IdleAfter: 3 * time.Minute, Buckets: []float64{-1, 0, 0.3, 10}}},
	{"FLIGHT", statsset.KindGauge, balanced, "flight", 1, statsset.Options{Labels: oneLabel, MaxKeys: 2, IdleAfter: 3 * time.Hour}},
	{"GETS", statsset.KindCounter, positive, "gets", 1, statsset.Options{Labels: twoLabels, MaxKeys: 4, IdleAfter: 25 * time.Hour}},
	{"LAG", statsset.KindGauge, polled, "lag", 1, statsset.Options{Labels: twoLabels, MaxKeys: 3, IdleAfter: never}},
	{"LEVEL", statsset.KindGauge, signed, "level", 1, statsset.Options{Labels: oneLabel, MaxKeys: 3, IdleAfter: never}},
	{"LOAD", statsset.KindGauge, signed, "load", 1, statsset.Options{Labels: oneLabel, MaxKeys: 4, IdleAfter: 90 * time.Second}},
	{"RT", statsset.KindDistribution, positive, "rt_seconds", 1000, statsset.Options{Labels: oneLabel, Unit: "ms", MaxKeys: 3, IdleAfter: never}},
	{"WAIT", statsset.KindDistribution, positive, "wait_seconds", 1, statsset.Options{Labels: oneLabel, Unit: "s", MaxKeys: 8, IdleAfter: 20 * time.Minute, Buckets: []float64{0.004, 0.1, 2}}},
}

// declare declares the set, and forgets what does not outlast a run.
func (s *set) declare(m *manager.Manager) {
	s.HotKeys = -1 // which keys are busy is left to chance
	switch s.kind {
	case statsset.KindCounter:
		s.counter = m.Counter(s.name, s.Options)
		s.table = &s.counter.Table
	case statsset.KindDistribution:
		s.distribution = m.Distribution(s.name, s.Options)
		s.table = &s.distribution.Table
	case statsset.KindGauge:
		s.gauge = m.Gauge(s.name, s.Options)
		s.table = &s.gauge.Table
	}
	s.handles, s.refused, s.lost, s.sums = map[string]any{}, map[string]bounds{}, map[string]int64{}, map[string]float64{}
	s.inFlight = map[string]int64{}
	s.evicted, s.wasFolded, s.inherited = 0, map[string]bool{}, map[string]int64{}
}

var operations = []struct {
	weight int
	do     func(*run)
}{
	{70, (*run).count},
	{60, (*run).observe},
	{36, (*run).setGauge},
	{20, (*run).addBalanced},
	{2, (*run).endAfterRoomIsMade},
	{2, (*run).writeNotFinite},
	{6, (*run).deleteKeys},
	{8, (*run).retireKeys},
	{4, (*run).visitBriefly},
	{40, (*run).runOnTime},
	{8, (*run).pause},
	{3, (*run).stepClock},
	{2, (*run).restart},
	{1, (*run).crash},
	{1, (*run).subscribeToPeriod},
	{14, (*run).checkSomeWindow},
	{8, (*run).checkScrape},
}

func (r *run) step() {
	total := 0
	for _, op := range operations {
		total += op.weight
	}
	n := r.rand.IntN(total)
	for _, op := range operations {
		if n -= op.weight; n < 0 {
			op.do(r)
			r.checkSumsNeverFall()
			return
		}
	}
}

func (r *run) someSet(kind statsset.Kind, uses ...use) *set {
	return pick(r, slices.DeleteFunc(slices.Clone(r.sets), func(s *set) bool {
		return s.kind != kind || !slices.Contains(uses, s.use)
	})...)
}

var labelValues = map[string][]string{
	"topic": {"orders", "orders", "orders2", "a b", "x@y", "订单", "", strings.Repeat("long-", 10)},
	"group": {"billing", "orders"},
}

func (r *run) labels(s *set) (labels []string) {
	for _, name := range s.Labels {
		labels = append(labels, pick(r, labelValues[name]...))
	}
	return labels
}

// anyLabels now and then returns labels that fit no key.
func (r *run) anyLabels(s *set) []string {
	labels := r.labels(s)
	switch {
	case r.sparing:
		if texts := s.sortedKeys(); len(texts) >= s.MaxKeys && !s.keys[pick(r, texts...)].stale {
			return s.keys[pick(r, texts...)].labels
		}
	case r.oneIn(40):
		return append(labels, "extra")
	case r.oneIn(40) && len(labels) > 0:
		labels[0] = strings.Repeat("k", maxKeyBytes+1)
	}
	return labels
}

func handleID(labels []string) string { return fmt.Sprintf("%q", labels) }

// handle returns, half of the time, the run's handle on a key.
func handle[H any](r *run, s *set, labels []string, item func(...string) *H) *H {
	if r.oneIn(2) {
		return nil
	}
	id := handleID(labels)
	if s.handles[id] == nil {
		r.notef("%s.Item(%.20q)", s.name, labels)
		s.handles[id] = item(labels...)
		if k, _ := r.admit(s, labels, 0); k != nil && s.kind == statsset.KindGauge {
			r.noteLevel(s, k)
		}
	}
	return s.handles[id].(*H)
}

func (r *run) count() {
	s := r.someSet(statsset.KindCounter, positive, signed)
	r.countTo(s, r.anyLabels(s))
}

// countTo never lets a key's writes cancel out, so a key is active if it was written.
func (r *run) countTo(s *set, labels []string) {
	h := handle(r, s, labels, s.counter.Item)
	f := figures{sum: 1 + r.rand.Int64N(pick[int64](r, 1, 100, 100, 1<<20, r.large.sum)), times: pick(r, 1, 1, 1, 0, 7, r.large.times)}
	if s.use == signed && f.times > 0 && r.oneIn(3) {
		f.sum = pick(r, 0, -f.sum)
	}
	if s.Decimals > 0 && f.times == 1 && !r.oneIn(4) {
		r.countFraction(s, h, f.sum, labels)
		return
	}
	r.notef("%s.AddN(%d, %d, %.20q), by handle: %v", s.name, f.sum, f.times, labels, h != nil)
	switch one := f.times == 1; {
	case h != nil && one && f.sum == 1:
		h.Inc()
	case h != nil && one:
		h.Add(f.sum)
	case h != nil:
		h.AddN(f.sum, f.times)
	case one && f.sum == 1:
		s.counter.Inc(labels...)
	case one:
		s.counter.Add(f.sum, labels...)
	default:
		s.counter.AddN(f.sum, f.times, labels...)
	}
	f.sum *= int64(math.Pow10(s.Decimals))
	r.record(s, labels, f)
}

// countFraction adds floats that come to so many units of the set's last decimal each,
// or two whose fractions of a unit make up for each other.
func (r *run) countFraction(s *set, h *statsitem.Counter, units int64, labels []string) {
	for _, off := range pick(r, []float64{0}, []float64{0.25, -0.25}, []float64{-0.25, 0.25}) {
		v := (float64(units) + off) / math.Pow10(s.Decimals)
		r.notef("%s.AddFloat(%v, %.20q), by handle: %v", s.name, v, labels, h != nil)
		if h != nil {
			h.AddFloat(v)
		} else {
			s.counter.AddFloat(v, labels...)
		}
		r.record(s, labels, figures{sum: units, times: 1})
	}
}

func (r *run) observe() {
	s := r.someSet(statsset.KindDistribution, positive, signed)
	r.observeTo(s, r.anyLabels(s))
}

// observeTo sometimes writes more values than a key buffers.
func (r *run) observeTo(s *set, labels []string) {
	h := handle(r, s, labels, s.distribution.Item)
	n := 1
	if r.oneIn(25) {
		n += r.rand.IntN(150)
	}
	r.notef("%s.Observe(%.20q) %d times, by handle: %v", s.name, labels, n, h != nil)
	for range n {
		v := pick(r, 0, 0.1, 0.2, 0.3, 0.004, 10, math.Pow(10, 7*r.rand.Float64()-3), r.rand.Float64())
		if s.use == signed && r.oneIn(3) {
			v = -v
		}
		switch unit := s.TimeUnit(); {
		case unit != 0 && r.oneIn(3):
			d := time.Duration(v * float64(unit))
			if r.oneIn(5) {
				d = -d
			}
			if v = float64(max(d, 0)) / float64(unit); h != nil {
				h.ObserveDuration(d)
			} else {
				s.distribution.ObserveDuration(d, labels...)
			}
		case h != nil:
			h.Observe(v)
		default:
			s.distribution.Observe(v, labels...)
		}
		r.record(s, labels, figures{times: 1, values: []float64{v}})
	}
}

func (r *run) level() (level float64, fraction bool) {
	if r.oneIn(2) {
		return float64(r.rand.Int64N(pick[int64](r, 5, 1<<40)) - 2), false
	}
	return pick(r, 0.004, 0.25, -0.0123, 3, 100*r.rand.Float64()), true
}

func (r *run) setGauge() {
	s := r.someSet(statsset.KindGauge, signed)
	labels := r.anyLabels(s)
	h := handle(r, s, labels, s.gauge.Item)
	// How an Add meets a lost amount is the business of addBalanced.
	if _, lost := s.lost[printed(labels)]; !lost && r.oneIn(3) {
		n := r.rand.Int64N(7) - 3
		r.add(s, h, n, labels)
		r.followAdd(s, n, labels)
		return
	}
	level, fraction := r.level()
	r.notef("%s.Set(%v, %.20q), as a float: %v, by handle: %v", s.name, level, labels, fraction, h != nil)
	switch {
	case h != nil && fraction:
		h.SetFloat(level)
	case h != nil:
		h.Set(int64(level))
	case fraction:
		s.gauge.SetFloat(level, labels...)
	default:
		s.gauge.Set(int64(level), labels...)
	}
	if k := r.write(s, labels, math.Abs(level)); k != nil {
		r.setLevel(s, k, level, fraction, false)
	}
}

func (r *run) add(s *set, h *statsitem.Gauge, n int64, labels []string) {
	r.notef("%s.Add(%d, %.20q), by handle: %v", s.name, n, labels, h != nil)
	if h != nil {
		h.Add(n)
	} else {
		s.gauge.Add(n, labels...)
	}
}

// addBalanced begins or ends requests in flight. Those that were folded, or that a delete
// took from the level, end too, and must not take it below zero.
func (r *run) addBalanced() {
	s := r.someSet(statsset.KindGauge, balanced)
	labels := r.labels(s)
	h, text := handle(r, s, labels, s.gauge.Item), printed(labels)
	n := 1 + r.rand.Int64N(3)
	if open := s.inFlight[text]; open > 0 && !r.oneIn(3) {
		n = -pick(r, 1, open)
	}
	s.inFlight[text] += n
	r.add(s, h, n, labels)
	r.followAdd(s, n, labels)
}

// endAfterRoomIsMade begins a request that a full set may fold, and ends it once the set has room.
func (r *run) endAfterRoomIsMade() {
	s := r.someSet(statsset.KindGauge, balanced)
	labels := r.labels(s)
	r.add(s, nil, 1, labels)
	r.followAdd(s, 1, labels)
	others := func(key []string) bool { return !slices.Equal(key, labels) }
	r.notef("%s.DeleteFunc, all but %.20q", s.name, labels)
	s.table.DeleteFunc(others)
	r.delete(s, others)
	r.add(s, nil, -1, labels)
	r.followAdd(s, -1, labels)
}

func (r *run) writeNotFinite() {
	v := pick(r, math.NaN(), math.Inf(1), math.Inf(-1))
	s := r.someSet(pick(r, statsset.KindDistribution, statsset.KindGauge), positive, signed)
	labels := r.labels(s)
	r.notef("%s gets %v for %.20q", s.name, v, labels)
	if s.kind == statsset.KindGauge {
		if h := handle(r, s, labels, s.gauge.Item); h != nil {
			h.SetFloat(v)
		} else {
			s.gauge.SetFloat(v, labels...)
		}
	} else if h := handle(r, s, labels, s.distribution.Item); h != nil {
		h.Observe(v)
	} else {
		s.distribution.Observe(v, labels...)
	}
	s.refuse("not_finite")
}

func (r *run) deleteKeys() {
	s := pick(r, r.sets...)
	labels := r.labels(s)
	var got, want int
	switch {
	case r.oneIn(4):
		label := pick(r, twoLabels...)
		value := pick(r, labelValues[label]...)
		r.notef("Delete(%s, %.20q)", label, value)
		got = r.m.Delete(label, value)
		for _, s := range r.sets {
			at := slices.Index(s.Labels, label)
			want += r.delete(s, func(key []string) bool { return at >= 0 && key[at] == value })
		}
	case r.oneIn(3):
		r.notef("%s.DeleteFunc, from %.20q on", s.name, labels)
		match := func(key []string) bool { return slices.Compare(key, labels) >= 0 }
		got, want = s.table.DeleteFunc(match), r.delete(s, match)
	default:
		r.notef("%s.Delete(%.20q)", s.name, labels)
		if s.table.Delete(labels...) {
			got = 1
		}
		want = r.delete(s, func(key []string) bool { return slices.Equal(key, labels) })
	}
	if got != want {
		r.failf("%d keys were deleted, want %d", got, want)
	}
}

func (r *run) retireKeys() {
	var got, want int
	if r.oneIn(3) {
		label := pick(r, twoLabels...)
		value := pick(r, labelValues[label]...)
		r.notef("Retire(%s, %.20q)", label, value)
		got = r.m.Retire(label, value)
		for _, s := range r.sets {
			at := slices.Index(s.Labels, label)
			want += r.retire(s, func(key []string) bool { return at >= 0 && key[at] == value })
		}
	} else {
		s := pick(r, r.sets...)
		labels := r.labels(s)
		r.notef("%s.Retire(%.20q)", s.name, labels)
		if s.table.Retire(labels...) {
			got = 1
		}
		want = r.retire(s, func(key []string) bool { return slices.Equal(key, labels) })
	}
	if got != want {
		r.failf("%d keys were retired, want %d", got, want)
	}
}

// visitBriefly retires keys as soon as they are written, so that they displace each other between ticks.
func (r *run) visitBriefly() {
	s, write := r.someSet(statsset.KindCounter, positive, signed), r.countTo
	if r.oneIn(2) {
		s, write = r.someSet(statsset.KindDistribution, positive, signed), r.observeTo
	}
	for range 5 {
		labels := r.labels(s)
		write(s, labels)
		r.notef("%s.Retire(%.20q)", s.name, labels)
		s.table.Retire(labels...)
		r.retire(s, func(key []string) bool { return slices.Equal(key, labels) })
	}
}

// runOnTime lets time pass, and wakes the sampler for each tick and period.
func (r *run) runOnTime() {
	d := r.upTo(pick(r, time.Second, 12*time.Second, 12*time.Second, 30*time.Second, 100*time.Second))
	if r.oneIn(4) {
		d = r.ticks.due.Sub(r.now)
	}
	r.notef("run for %v", d)
	for d > 0 {
		next := min(d, r.ticks.due.Sub(r.now))
		for _, p := range r.periods {
			next = min(next, p.due.Sub(r.now))
		}
		r.moveClock(next, next)
		d -= next
	}
}

// longTime is often the time until just before an hour or a day ends.
func (r *run) longTime() time.Duration {
	if r.oneIn(3) {
		end := r.rings[pick(r, hours, hours, days)].next(r.now)
		return max(end.Sub(r.now)-pick(r, 0, r.upTo(30*time.Second)), 0)
	}
	return r.upTo(pick(r, time.Minute, 5*time.Minute, 30*time.Minute, 2*time.Hour, 2*time.Hour, 30*time.Hour))
}

// pause lets time pass with no tick, as for a suspended process.
func (r *run) pause() {
	d := r.longTime()
	r.notef("pause for %v", d)
	r.moveClock(d, d)
}

func (r *run) stepClock() {
	d := pick[time.Duration](r, 1, -1) * r.upTo(pick(r, 5*time.Second, 2*time.Minute, 2*time.Hour, 26*time.Hour))
	r.notef("step the clock by %v", d)
	r.moveClock(d, 0)
}

func (r *run) restart() {
	r.close()
	owed := r.open(pick(r, 0, r.upTo(time.Minute), r.longTime(), r.longTime(), -r.upTo(time.Hour)))
	if r.opts.HistoryFile != "" && r.oneIn(3) {
		// This run fails before it has subscribed, having recorded one event.
		s := r.sets[0]
		labels := r.labels(s)
		s.counter.Inc(labels...)
		r.record(s, labels, figures{sum: 1, times: 1})
		r.close()
		owed = append(owed, r.open(0)...)
	}
	if r.oneIn(3) {
		r.count() // what comes before Start belongs to the first window
	}
	r.start(owed)
}

// crash goes on from the history that a minute's end saved, and loses what came
// after. It avoids an hour's end, whose line a crash may or may not repeat.
func (r *run) crash() {
	d := r.rings[minutes].due.Sub(r.now)
	r.notef("pause for %v, and then crash", d)
	r.moveClock(d, d)
	if r.opts.HistoryFile == "" || r.rings[minutes].open || !r.rings[hours].open {
		return
	}
	r.recoverAll()
	synctest.Wait()
	r.checkCaughtUp(r.unsteady[0])
	saved, err := os.ReadFile(r.opts.HistoryFile)
	r.must(err)
	r.sets[0].counter.Inc(r.labels(r.sets[0])...)
	r.must(r.m.Close(context.Background()))
	r.must(os.WriteFile(r.opts.HistoryFile, saved, 0o600))
	clear(r.unsteady)
	r.saw["a crash"]++
	r.start(r.open(r.longTime()))
}

func (r *run) subscribeToPeriod() {
	size := pick(r, 4*time.Second, 15*time.Second, 45*time.Second, 45*time.Second, time.Minute, 90*time.Second, 5*time.Minute)
	if r.outputs[size] == nil {
		r.notef("subscribe to every %v", size)
		r.subscribe(size)
		r.addPeriod(size)
		r.carryLevels()
	}
}
