package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"time"

	"github.com/tidwall/redcon"
	"golang.org/x/sync/errgroup"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
)

const (
	// Each client sends a batch ten times a second.
	batchEvery = 100 * time.Millisecond
	fleetBatch = 100
	noisyBatch = 20

	noisyChannel = "alarm"
)

// runTraffic floods the server with channel names until ctx ends. Once the set of channels
// is full it adds a noisy client. It prints the busiest rows, and at last the clients' own counts.
func runTraffic(ctx context.Context, s *server, out io.Writer) error {
	var fleet, noisy int
	clients, ctx := errgroup.WithContext(ctx)
	clients.Go(func() (err error) {
		fleet, err = publishUntil(ctx, s.addr, "fleet", fleetBatch, func() string { return fmt.Sprintf("device:%08x", rand.Uint32()) })
		return err
	})
	for full := false; pause(ctx, time.Second); {
		printBusiest(out, s.m)
		if !full && s.channelMsgs.Len() >= maxKeys {
			full = true
			fmt.Fprintf(out, "The set is full. The client \"noisy\" starts on the channel %q.\n", noisyChannel)
			clients.Go(func() (err error) {
				noisy, err = publishUntil(ctx, s.addr, "noisy", noisyBatch, func() string { return noisyChannel })
				return err
			})
		}
	}
	err := clients.Wait()
	fmt.Fprintf(out, "By their own count, fleet published %d and noisy published %d.\n", fleet, noisy)
	return err
}

// pause waits, and reports whether ctx is still going.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

func printBusiest(out io.Writer, m *manager.Manager) {
	// A folded row may be one of the two.
	stat := m.Read(manager.Query{Window: statsitem.ThisMinute, Stats: []string{"PUBLISHES"}, Top: 2}).Stats[0]
	fmt.Fprintf(out, "This minute: %d messages", stat.Total.Sum())
	for _, row := range stat.Rows {
		fmt.Fprintf(out, ", %d in %s", row.Sum(), row.Key)
	}
	fmt.Fprintln(out)
}

// publishUntil sends batches until ctx ends, and returns how many messages the server acknowledged.
func publishUntil(ctx context.Context, addr net.Addr, name string, batch int, channel func() string) (published int, err error) {
	conn, err := net.DialTimeout("tcp", addr.String(), patience)
	if err != nil {
		return 0, err
	}
	defer conn.Close() //nolint:errcheck // every reply has been read
	replies := bufio.NewReader(conn)
	request := appendCommand(nil, "CLIENT", "SETNAME", name)
	for more := true; more; more = pause(ctx, batchEvery) {
		for range batch {
			request = appendCommand(request, "PUBLISH", channel(), "21.5 degrees")
		}
		if _, err := conn.Write(request); err != nil {
			return published, err
		}
		for want := published + batch; published < want; {
			reply, err := replies.ReadString('\n')
			switch {
			case err != nil:
				return published, err
			case strings.HasPrefix(reply, ":"):
				published++
			case reply != "+OK\r\n":
				return published, fmt.Errorf("%s got the reply %q", name, reply)
			}
		}
		request = request[:0]
	}
	return published, nil
}

func appendCommand(b []byte, words ...string) []byte {
	b = redcon.AppendArray(b, len(words))
	for _, word := range words {
		b = redcon.AppendBulkString(b, word)
	}
	return b
}
