// Command fleet writes the logs of three brokers over two days with the kit, and
// prints the episodes that it planted in them as JSON. It is a program, and no part
// of the test that reads the logs, since the race detector makes it ten times as slow.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/storestats"
)

func main() {
	dir := flag.String("dir", "fleet", "where the brokers' folders go")
	seed := flag.Uint64("seed", 0, "the seed of the traffic and the episodes")
	calm := flag.Bool("calm", false, "plant nothing")
	flag.Parse()

	random, all := rand.New(rand.NewPCG(*seed, 18)), []planted(nil)
	if !*calm {
		random = rand.New(rand.NewPCG(*seed, 17))
		all = plant(random)
	}
	for _, name := range brokers {
		(&broker{random: random, name: name, dir: filepath.Join(*dir, name), planted: all}).run()
	}

	var episodes []map[string]string
	wall := func(minute int) string {
		return begin.Add(time.Duration(minute) * time.Minute).Format("2006-01-02T15:04:05")
	}
	for _, p := range all {
		episodes = append(episodes, map[string]string{"kind": p.kind, "source": p.broker, "key": p.key(), "start": wall(p.from), "end": wall(p.to)})
	}
	check(json.NewEncoder(os.Stdout).Encode(episodes))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

const fleetMinutes = 2 * 24 * 60

var (
	begin   = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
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
	b.manager, err = manager.New(manager.Options{Clock: b.clock, Tick: time.Minute, Location: time.UTC, Logger: slog.New(slog.DiscardHandler)})
	check(err)
	b.kit, err = storestats.New(b.manager, storestats.Options{MaxKeys: 8, IdleAfter: 5 * time.Minute, NoQueueDetail: true})
	check(err)
	check(b.kit.OpenLogs(b.dir, statslog.Options{}))
	b.manager.Start()
}

func (b *broker) passTo(end time.Time) {
	d := end.Sub(b.clock.Now())
	b.clock.Move(d, d)
	check(b.manager.Sync(context.Background()))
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
	b.clock, b.unread = statstest.NewClock(begin), make(map[string]int)
	b.start()
	for minute := 0; minute < fleetMinutes; minute++ {
		b.traffic(minute)
		gap, isGap := b.during(minute, "gap", "")
		if restart, ok := b.during(minute, "restart", ""); ok || isGap {
			b.passTo(b.clock.Now().Add(time.Duration(1+b.random.IntN(58)) * time.Second))
			check(b.manager.Close(context.Background()))
			down := time.Duration(restart.factor)*time.Second + time.Duration(gap.to-gap.from)*time.Minute
			b.clock.Move(down, down)
			b.start()
			minute = int(b.clock.Now().Sub(begin) / time.Minute)
			b.traffic(minute)
		}
		b.passTo(begin.Add(time.Duration(minute+1) * time.Minute))
	}
	check(b.manager.Close(context.Background()))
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
