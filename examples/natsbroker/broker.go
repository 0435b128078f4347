package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/storestats"
)

const (
	brokerName = "broker-a"
	loopback   = "127.0.0.1"

	// A connection's name is one of these and then its group's.
	producerPrefix = "producer:"
	consumerPrefix = "consumer:"
)

// broker is the NATS server. A topic is a stream with one subject, and a group
// is a durable consumer on each of its topics.
type broker struct {
	server  *server.Server
	store   string // the folder of its messages, which last only for this run
	admin   *nats.Conn
	streams map[string]jetstream.Stream
}

func startBroker() (*broker, error) {
	store, err := os.MkdirTemp("", "natsbroker-")
	if err != nil {
		return nil, err
	}
	b := &broker{store: store, streams: make(map[string]jetstream.Stream)}
	if err := b.start(); err != nil {
		return nil, errors.Join(fmt.Errorf("starting NATS: %w", err), b.stop())
	}
	return b, nil
}

func (b *broker) start() (err error) {
	b.server, err = server.NewServer(&server.Options{
		ServerName: brokerName, Host: loopback, Port: server.RANDOM_PORT, JetStream: true, StoreDir: b.store, NoSigs: true,
	})
	if err != nil {
		return err
	}
	b.server.Start()
	if !b.server.ReadyForConnections(patience) {
		return errors.New("it takes no connections")
	}
	if b.admin, err = nats.Connect(b.server.ClientURL()); err != nil {
		return err
	}
	return patiently(b.createTopics)
}

func (b *broker) createTopics(ctx context.Context) error {
	js, err := jetstream.New(b.admin)
	if err != nil {
		return err
	}
	for _, t := range topics {
		// The slow group never catches up, so the stream must have an end.
		b.streams[t.name], err = js.CreateStream(ctx, jetstream.StreamConfig{Name: t.name, MaxMsgs: 50_000})
		if err != nil {
			return err
		}
		for _, g := range t.groups {
			if _, err := js.CreateConsumer(ctx, t.name, jetstream.ConsumerConfig{Durable: g.name}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *broker) stop() error {
	b.admin.Close()
	if b.server != nil {
		b.server.Shutdown()
		b.server.WaitForShutdown()
	}
	return os.RemoveAll(b.store)
}

// state returns JetStream's own account of its streams and their consumers.
func (b *broker) state() (streams []server.StreamDetail, err error) {
	info, err := b.server.Jsz(&server.JSzOptions{Streams: true, Consumer: true})
	if err != nil {
		return nil, err
	}
	for _, account := range info.AccountDetails {
		streams = append(streams, account.Streams...)
	}
	return streams, nil
}

// printCounts prints what the minute lines of this run add up to.
func (b *broker) printCounts(out io.Writer) error {
	streams, err := b.state()
	if err != nil {
		return err
	}
	var lines []string
	for _, s := range streams {
		lines = append(lines, fmt.Sprintf("  stored     %-20s %8d\n", s.Name, s.State.LastSeq))
		for _, c := range s.Consumer {
			lines = append(lines, fmt.Sprintf("  delivered  %-20s %8d\n", s.Name+"@"+c.Name, c.Delivered.Consumer))
		}
	}
	slices.Sort(lines)
	_, err = fmt.Fprintf(out, "\nJetStream's own counts, to compare with GROUP_GET_NUMS and TOPIC_PUT_NUMS:\n%s", strings.Join(lines, ""))
	return err
}

// hostValues gives the exporter's families what only the broker knows.
func (b *broker) hostValues(ctx context.Context) (statsprom.HostValues, error) {
	v := statsprom.HostValues{
		TopicOffsets: make(map[string]int64), Progress: make(map[storestats.TopicGroup]statsprom.Progress),
		Groups: make(map[string]statsprom.Group), Producers: make(map[string]int),
	}
	streams, err := b.state()
	if err != nil {
		return v, err
	}
	for _, s := range streams {
		v.TopicOffsets[s.Name] = int64(s.State.LastSeq)
		for _, c := range s.Consumer {
			p := statsprom.Progress{Offset: int64(c.AckFloor.Stream), Backlog: int64(c.NumPending) + int64(c.NumAckPending)}
			if p.Backlog > 0 {
				p.Age = b.age(ctx, s.Name, max(c.AckFloor.Stream+1, s.State.FirstSeq))
			}
			v.Progress[storestats.TopicGroup{Topic: s.Name, Group: c.Name}] = p
		}
	}
	return v, b.listClients(&v)
}

// age returns 0, for unknown, if the stream has dropped the message meanwhile.
func (b *broker) age(ctx context.Context, topic string, sequence uint64) time.Duration {
	stream, ours := b.streams[topic]
	if !ours {
		return 0
	}
	msg, err := stream.GetMsg(ctx, sequence)
	if err != nil {
		return 0
	}
	return time.Since(msg.Time)
}

func (b *broker) listClients(v *statsprom.HostValues) error {
	list, err := b.server.Connz(nil)
	if err != nil {
		return err
	}
	for _, c := range list.Conns {
		if name, is := strings.CutPrefix(c.Name, producerPrefix); is {
			v.Producers[name]++
		} else if name, is := strings.CutPrefix(c.Name, consumerPrefix); is {
			member := statsprom.Member{Addr: net.JoinHostPort(c.IP, strconv.Itoa(c.Port)), ID: strconv.FormatUint(c.Cid, 10)}
			v.Groups[name] = statsprom.Group{Members: append(v.Groups[name].Members, member)}
		}
	}
	return nil
}
