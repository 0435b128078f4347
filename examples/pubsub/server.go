package main

import (
	"net"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/redcon"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// Clients choose the names of channels and their own, so each set has a cap, and
// places beyond it for the busy ones.
const (
	maxKeys = 1000
	hotKeys = 64
)

type server struct {
	addr     *net.TCPAddr
	listener net.Listener
	channels redcon.PubSub
	running  sync.WaitGroup // the accepting goroutine, and each connection that can publish

	m                                     *manager.Manager
	channelMsgs, channelBytes, clientMsgs *statsset.Counter
	publishes                             *statsset.Counter
}

// startServer serves on a free port of loopback, and disconnects a client that takes
// no data for writeTimeout. With a nil manager it records nothing.
func startServer(m *manager.Manager, writeTimeout time.Duration) (*server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	counter := func(name, label, unit, help string) *statsset.Counter {
		return m.Counter(name, statsset.Options{Labels: []string{label}, Unit: unit, Help: help, MaxKeys: maxKeys, HotKeys: hotKeys})
	}
	s := &server{
		addr: listener.Addr().(*net.TCPAddr), listener: listener, m: m,
		channelMsgs:  counter("CHANNEL_MSGS", "channel", "", "Messages published to a channel."),
		channelBytes: counter("CHANNEL_BYTES", "channel", "bytes", "Size of the messages published to a channel."),
		clientMsgs:   counter("CLIENT_MSGS", "client", "", "Messages published by a client, by its name or else its address."),
		// In a flood of channels only that label is folded, so each client's count stays exact.
		publishes: m.Counter("PUBLISHES", statsset.Options{Labels: []string{"client", "channel"}, MaxKeys: maxKeys, Help: "Messages by client and channel."}),
	}
	s.running.Go(func() {
		// It returns nil once the listener is closed, and retries after any other error.
		_ = redcon.Serve(clientListener{listener, writeTimeout}, s.handle, s.connected, s.disconnected)
	})
	return s, nil
}

// stop returns once nothing more can be recorded.
func (s *server) stop() error {
	defer s.running.Wait()
	return s.listener.Close()
}

func (s *server) publish(c *client, channel, message string) (receivers int) {
	s.channelMsgs.Inc(channel)
	s.channelBytes.Add(int64(len(message)), channel)
	if c.msgs == nil {
		c.msgs = s.clientMsgs.Item(c.name)
	}
	c.msgs.Inc()
	s.publishes.Inc(c.name, channel)
	return s.channels.Publish(channel, message)
}

// retire lets the client's key go as soon as its place is needed. Until then it stays in the lines.
func (s *server) retire(c *client) {
	if c.msgs != nil {
		s.m.Retire("client", c.name)
		c.msgs = nil
	}
}

func (s *server) connected(redcon.Conn) bool {
	s.running.Add(1)
	return true
}

// disconnected is also called when a client subscribes, after which it cannot publish.
func (s *server) disconnected(conn redcon.Conn, _ error) {
	s.retire(conn.NetConn().(*client))
	s.running.Done()
}

func (s *server) handle(conn redcon.Conn, cmd redcon.Command) {
	c, args := conn.NetConn().(*client), cmd.Args[1:]
	is := func(word []byte, name string) bool { return strings.EqualFold(string(word), name) }
	switch name := cmd.Args[0]; {
	case is(name, "publish") && len(args) == 2:
		conn.WriteInt(s.publish(c, string(args[0]), string(args[1])))
	case is(name, "subscribe") && len(args) > 0:
		for _, channel := range args {
			s.channels.Subscribe(conn, string(channel))
		}
	case is(name, "client") && len(args) == 2 && is(args[0], "setname"):
		s.retire(c)
		c.name = string(args[1])
		conn.WriteString("OK")
	case is(name, "config") && len(args) == 2 && is(args[0], "get"): // redis-benchmark warns without it
		conn.WriteArray(2)
		conn.WriteBulk(args[1])
		conn.WriteBulkString("")
	case is(name, "ping") && len(args) == 0:
		conn.WriteString("PONG")
	case is(name, "quit"):
		conn.WriteString("OK")
		_ = conn.Close() // the client has nothing more to learn
	default:
		conn.WriteError("ERR this server knows PUBLISH channel message, SUBSCRIBE channel..., CLIENT SETNAME name, PING and QUIT")
	}
}

// client is a connection. Only the goroutine that handles its commands uses name and msgs.
type client struct {
	net.Conn
	writeTimeout time.Duration
	name         string
	msgs         *statsitem.Counter // made by its first message
}

// Write gives up on a client that does not read, since publishers wait for subscribers.
func (c *client) Write(p []byte) (n int, err error) {
	if err = c.SetWriteDeadline(time.Now().Add(c.writeTimeout)); err == nil {
		n, err = c.Conn.Write(p)
	}
	if err != nil {
		_ = c.Close() // the write's error says more
	}
	return n, err
}

type clientListener struct {
	net.Listener
	writeTimeout time.Duration
}

func (l clientListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &client{Conn: conn, writeTimeout: l.writeTimeout, name: conn.RemoteAddr().String()}, nil
}
