package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/statroll/statroll/storestats"
)

type topic struct {
	name   string
	rate   float64 // messages a second, on average
	size   int     // of every message, so that a lag in bytes is exact
	groups []group
}

type group struct {
	name  string
	work  time.Duration // per message
	flaky bool
}

var topics = []topic{
	{"orders", 200, 512, []group{{name: "billing"}, {name: "archive", work: 10 * time.Millisecond}}},
	{"payments", 80, 256, []group{{name: "billing"}, {name: "fraud", work: time.Millisecond, flaky: true}}},
	{"clicks", 400, 96, []group{{name: "analytics"}}},
}

const (
	batchSize = 32
	maxTries  = 3
)

// workload is the producers and consumers, and all the recording. Each finishes
// its request before it stops, or the broker would count what they did not.
type workload struct {
	broker *broker
	kit    *storestats.Kit
	client *storestats.Client
}

// run runs the clients and beside until ctx ends or one of them fails.
func (w *workload) run(ctx context.Context, beside func(context.Context) error) error {
	all, ctx := errgroup.WithContext(ctx)
	all.Go(func() error { return beside(ctx) })
	for _, t := range topics {
		all.Go(func() error {
			return w.connected(producerPrefix+t.name, w.kit.Broker.RegisterProducer,
				func(js jetstream.JetStream) error { return w.produce(ctx, js, t) })
		})
		for _, g := range t.groups {
			all.Go(func() error {
				return w.connected(consumerPrefix+g.name, w.kit.Broker.RegisterConsumer,
					func(js jetstream.JetStream) error { return w.consume(ctx, js, t, g) })
			})
		}
	}
	return all.Wait()
}

// connected runs a client on a connection of its own.
func (w *workload) connected(name string, registered func(time.Duration), client func(jetstream.JetStream) error) error {
	began := time.Now()
	conn, err := nats.Connect(w.broker.server.ClientURL(), nats.Name(name))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	registered(time.Since(began))
	w.kit.Broker.Channel(storestats.ChannelConnect)
	defer w.kit.Broker.Channel(storestats.ChannelClose)
	defer conn.Close()

	js, err := jetstream.New(conn)
	if err == nil {
		err = client(js)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (w *workload) produce(ctx context.Context, js jetstream.JetStream, t topic) error {
	payload, began := make([]byte, t.size), time.Now()
	for ctx.Err() == nil {
		sent := time.Now()
		err := patiently(func(ctx context.Context) error {
			_, err := js.Publish(ctx, t.name, payload)
			return err
		})
		w.kit.Put(storestats.Put{Topic: t.name, Messages: 1, Bytes: len(payload), Latency: time.Since(sent), Failed: err != nil})
		if err != nil {
			return err
		}
		// Traffic swells and ebbs, so that the charts have something to show.
		rate := t.rate * (1 + 0.5*math.Sin(time.Since(began).Seconds()/20))
		time.Sleep(time.Duration(float64(time.Second)/rate) - time.Since(sent))
	}
	return nil
}

func (w *workload) consume(ctx context.Context, js jetstream.JetStream, t topic, g group) error {
	var consumer jetstream.Consumer
	if err := patiently(func(ctx context.Context) (err error) {
		consumer, err = js.Consumer(ctx, t.name, g.name)
		return err
	}); err != nil {
		return err
	}
	key := storestats.TopicGroup{Topic: t.name, Group: g.name}
	for ctx.Err() == nil {
		batch, err := w.fetch(consumer, key, t.size)
		for _, d := range batch {
			err = errors.Join(err, w.handle(d, key, g))
		}
		if err != nil {
			return err
		}
		if len(batch) < batchSize {
			time.Sleep(20 * time.Millisecond)
		}
	}
	return nil
}

type delivery struct {
	jetstream.Msg
	meta *jetstream.MsgMetadata
}

// fetch takes what is waiting. Finding nothing is a miss, with a lag of 0.
func (w *workload) fetch(consumer jetstream.Consumer, key storestats.TopicGroup, size int) (batch []delivery, err error) {
	began := time.Now()
	reply, err := consumer.FetchNoWait(batchSize)
	if err != nil {
		return nil, err
	}
	get := storestats.Get{Topic: key.Topic, Group: key.Group, HasLag: true}
	for msg := range reply.Messages() {
		meta, err := msg.Metadata()
		if err != nil {
			return nil, err
		}
		batch = append(batch, delivery{msg, meta})
		get.Bytes += len(msg.Data())
		get.LagBytes, get.LagAge = int64(meta.NumPending)*int64(size), time.Since(meta.Timestamp)
	}
	get.Messages, get.Latency = len(batch), time.Since(began)
	w.kit.Get(get)
	w.client.Pull(key, get.Messages, get.Latency)
	return batch, reply.Error()
}

// handle works on a message. A flaky group fails every tenth message once, and
// every fiftieth each time, until it gives that one up.
func (w *workload) handle(d delivery, key storestats.TopicGroup, g group) error {
	began := time.Now()
	time.Sleep(g.work)
	sequence, try := d.meta.Sequence.Stream, d.meta.NumDelivered
	if fails := g.flaky && (sequence%50 == 0 || sequence%10 == 0 && try == 1); !fails {
		w.client.Consume(key, 1, time.Since(began))
		w.kit.Broker.Ack(key, 1)
		return d.Ack()
	}
	w.client.Fail(key, 1, time.Since(began))
	if try < maxTries {
		w.kit.Broker.SendBack(key)
		return d.Nak()
	}
	w.kit.Broker.DeadLetter(key, "demo")
	return d.Term()
}
