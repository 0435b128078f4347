package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/storestats"
)

const fleetMinutes = 2 * 24 * 60

var (
	brokers = []string{"mq-a", "mq-b", "mq-c"}
	// topicRates are messages a minute, on average.
	topicRates = map[string]float64{"audit": 200, "clicks": 9000, "orders": 2500}
	topics     = []string{"audit", "clicks", "orders"}
	groups     = []string{"billing", "search"}
)

// planted is an episode that a fleet's logs are to hold.
type planted struct {
	// broker is empty for all of them.
	kind, broker, topic, group string
	// from and to count minutes. A restart has its seconds down in factor.
	from, to int
	factor   float64
}

func (p planted) key() string { return strings.TrimSuffix(p.topic+"@"+p.group, "@") }

// plant gives each episode a stretch of its own, in a random order.
func plant(random *rand.Rand) (all []planted) {
	kinds := strings.Fields("spike spike spike drop drop stall stall falling_behind falling_behind slow slow overflow restart restart gap gap")
	stretch := fleetMinutes / len(kinds)
	between := func(lo, hi float64) float64 { return lo + (hi-lo)*random.Float64() }
	for i, place := range random.Perm(len(kinds)) {
		p := planted{kind: kinds[i], broker: brokers[random.IntN(len(brokers))]}
		length := 8 + random.IntN(100)
		p.from = place*stretch + 15 + random.IntN(stretch-length-40)
		p.to = p.from + length
		switch topic, group := topics[random.IntN(len(topics))], groups[random.IntN(len(groups))]; p.kind {
		case "spike":
			if p.topic, p.factor = topic, between(3.5, 20); i == 0 {
				p.broker = ""
			}
		case "drop":
			p.topic, p.factor = topic, max(0, between(-0.1, 0.25))
		case "stall":
			p.topic, p.group = topic, group
		case "falling_behind":
			p.topic, p.group, p.factor = topic, group, between(0.2, 0.6)
		case "slow":
			p.factor = between(0.1, 0.6)
		case "restart":
			p.to, p.factor = p.from+1, float64((i%2)*random.IntN(100))
		}
		all = append(all, p)
	}
	return all
}

// broker runs the kit as a broker with steady readers would.
type broker struct {
	t       *testing.T
	random  *rand.Rand
	name    string
	dir     string
	planted []planted

	clock   *statstest.Clock
	manager *manager.Manager
	kit     *storestats.Kit
	unread  map[string]int
}

func (b *broker) start() {
	var err error
	b.manager = statstest.NewManager(b.t, manager.Options{Clock: b.clock})
	b.kit, err = storestats.New(b.manager, storestats.Options{MaxKeys: 8, IdleAfter: 5 * time.Minute, NoQueueDetail: true})
	require.NoError(b.t, err)
	require.NoError(b.t, b.kit.OpenLogs(b.dir, statslog.Options{}))
	b.manager.Start()
}

func (b *broker) passTo(end time.Time) {
	d := end.Sub(b.clock.Now())
	b.clock.Move(d, d)
	require.NoError(b.t, b.manager.Sync(b.t.Context()))
}

func (b *broker) during(minute int, kind, key string) (planted, bool) {
	for _, p := range b.planted {
		if p.kind == kind && p.key() == key && p.from <= minute && minute < p.to && (p.broker == "" || p.broker == b.name) {
			return p, true
		}
	}
	return planted{}, false
}

func (b *broker) run() {
	begin := at("00:00")
	b.clock, b.unread = statstest.NewClock(begin), make(map[string]int)
	b.start()
	for minute := 0; minute < fleetMinutes; minute++ {
		b.traffic(minute)
		gap, isGap := b.during(minute, "gap", "")
		if restart, ok := b.during(minute, "restart", ""); ok || isGap {
			b.passTo(b.clock.Now().Add(time.Duration(1+b.random.IntN(58)) * time.Second))
			require.NoError(b.t, b.manager.Close(b.t.Context()))
			down := time.Duration(restart.factor)*time.Second + time.Duration(gap.to-gap.from)*time.Minute
			b.clock.Move(down, down)
			b.start()
			minute = int(b.clock.Now().Sub(begin) / time.Minute)
			b.traffic(minute)
		}
		b.passTo(begin.Add(time.Duration(minute+1) * time.Minute))
	}
	require.NoError(b.t, b.manager.Close(b.t.Context()))
}

// traffic records a minute: a daily rhythm of ±70%, with noise of 12% and that of chance.
func (b *broker) traffic(minute int) {
	noisy := func(n, noise float64) int {
		return int(max(0, n*(1+noise*b.random.NormFloat64())+math.Sqrt(n)*b.random.NormFloat64()))
	}
	slow, _ := b.during(minute, "slow", "")
	put := func(topic string, messages int) {
		took := time.Duration(b.random.ExpFloat64() * float64(3*time.Millisecond))
		if b.random.Float64() < max(0.0005, slow.factor) {
			took += time.Duration(100+b.random.IntN(900)) * time.Millisecond
		}
		b.kit.Put(storestats.Put{Topic: topic, Messages: messages, Bytes: 200 * messages, Latency: took})
	}
	for _, topic := range topics {
		rate := topicRates[topic] * (1 - 0.7*math.Cos(2*math.Pi*float64(minute-200)/1440))
		for _, kind := range []string{"spike", "drop"} {
			if p, ok := b.during(minute, kind, topic); ok {
				rate *= p.factor
			}
		}
		written := noisy(rate, 0.12)
		for batches, left := 20, written; left > 0; batches-- {
			n := (left + batches - 1) / batches
			put(topic, n)
			left -= n
		}
		for _, group := range groups {
			key := topic + "@" + group
			b.unread[key] += written
			// A group leaves a little for the next minute, and catches up at three times the rate.
			read := min(b.unread[key]-b.random.IntN(1+written/10), max(3*written, int(topicRates[topic])))
			if p, ok := b.during(minute, "falling_behind", key); ok {
				read = min(read, noisy(p.factor*float64(written), 0.1))
			} else if _, ok := b.during(minute, "stall", key); ok {
				read = 0
			}
			b.unread[key] -= read
			b.kit.Get(storestats.Get{Topic: topic, Group: group, Messages: read, Bytes: 200 * read, Latency: time.Duration(b.random.IntN(4)) * time.Millisecond})
		}
	}
	if _, ok := b.during(minute, "overflow", ""); ok {
		for i := range 20 {
			put(fmt.Sprint("tmp-", minute, "-", i), 1)
		}
	}
}

func writeFleet(t *testing.T, random *rand.Rand, all []planted) string {
	dir := t.TempDir()
	for _, name := range brokers {
		(&broker{t: t, random: random, name: name, dir: filepath.Join(dir, name), planted: all}).run()
	}
	return dir
}

func TestReportFindsPlantedEpisodes(t *testing.T) {
	for seed := range uint64(max(1, *seeds/9)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 17))
			all := plant(random)
			got := run(t, "report", "--format", "json", writeFleet(t, random, all))
			assert.NotRegexp(t, "warning|adds up to", got.stderr)
			found := got.rows(t)
			for _, p := range all {
				near := func(field string, minute int) func(row) bool {
					return func(r row) bool {
						return at(strings.Replace(r[field], "T", " ", 1)).Sub(at("00:00").Add(time.Duration(minute)*time.Minute)).Abs() <= 5*time.Minute
					}
				}
				i := slices.IndexFunc(found, func(r row) bool {
					return r["kind"] == p.kind && r["source"] == p.broker && r["key"] == p.key() && near("start", p.from)(r) && near("end", p.to)(r)
				})
				if assert.GreaterOrEqual(t, i, 0, "%+v, from %s, is not found", p, at("00:00").Add(time.Duration(p.from)*time.Minute)) {
					found = slices.Delete(found, i, i+1)
				}
			}
			assert.Empty(t, found, "episodes that were not planted")
		})
	}
}

func TestReportFindsNothingInACalmFleet(t *testing.T) {
	got := run(t, "report", "--format", "json", writeFleet(t, rand.New(rand.NewPCG(uint64(*seeds), 18)), nil))
	assert.Equal(t, "[]\n", got.stdout)
	assert.NotRegexp(t, "warning|adds up to", got.stderr)
}
