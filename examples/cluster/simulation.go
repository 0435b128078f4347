package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/subscriberstats"
)

// outage is a part of each minute of the run.
type outage struct{ from, to time.Duration }

var (
	statestoreAway = outage{6 * time.Second, 9 * time.Second}
	leadershipLost = outage{20 * time.Second, 35 * time.Second}
	supervisorAway = outage{45 * time.Second, 58 * time.Second}
)

// simulation stands in for a cluster, and follows the script above.
type simulation struct {
	out        io.Writer
	began      time.Time
	tasks      []*task
	subscriber *subscriberstats.Subscriber
}

func newSimulation(m *manager.Manager, out io.Writer) (*simulation, error) {
	s := &simulation{out: out, began: time.Now(), tasks: newTasks(m), subscriber: subscriberstats.New(m, subscriberstats.Options{})}
	return s, pollCluster(m, s.summarise, s.leads)
}

func (s *simulation) during(o outage) bool {
	at := time.Since(s.began) % time.Minute
	return o.from <= at && at < o.to
}

func (s *simulation) leads() bool { return !s.during(leadershipLost) }

func (s *simulation) properties() map[string]string {
	return map[string]string{"simulated": "true", "leader": strconv.FormatBool(s.leads())}
}

// run returns when ctx has ended and everything has stopped.
func (s *simulation) run(ctx context.Context) {
	var wg sync.WaitGroup
	for _, t := range s.tasks {
		wg.Go(func() { t.run(ctx) })
	}
	wg.Go(func() { s.subscribe(ctx) })
	s.narrate(ctx)
	wg.Wait()
}

func (s *simulation) narrate(ctx context.Context) {
	script := []struct {
		outage
		begins, ends string
		on           bool
	}{
		{outage: statestoreAway, begins: "the subscriber lost its connection", ends: "the subscriber can register again"},
		{outage: leadershipLost, begins: "lost leadership: the cluster's rows vanish", ends: "regained leadership"},
		{outage: supervisorAway, begins: "a supervisor left: its rows vanish", ends: "the supervisor is back"},
	}
	for sleep(ctx, 100*time.Millisecond) {
		for i := range script {
			if scene := &script[i]; scene.on != s.during(scene.outage) {
				text := scene.ends
				if scene.on = !scene.on; scene.on {
					text = scene.begins
				}
				fmt.Fprintf(s.out, "%s %s\n", time.Now().Format(time.TimeOnly), text)
			}
		}
	}
}

// emitted returns the tasks' own count. Call it after run.
func (s *simulation) emitted() (n int64) {
	for _, t := range s.tasks {
		n += t.emitted
	}
	return n
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// about returns d, give or take a half.
func about(d time.Duration) time.Duration { return d/2 + rand.N(d) }
