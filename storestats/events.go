package storestats

import (
	"strconv"
	"time"
	"unsafe"
)

// Put is one write request.
type Put struct {
	Topic string
	Queue int
	// Messages and Bytes cover the whole batch.
	Messages, Bytes int
	// Latency is how long the write took.
	Latency time.Duration
	// Failed says that nothing was stored. Only the store counts such a put: its
	// failure and its latency.
	Failed bool
}

// Get is one read request.
type Get struct {
	Topic, Group string
	Queue        int
	// Messages and Bytes are what the read returned. A read without messages is
	// a miss, which only the store counts.
	Messages, Bytes int
	// Latency is how long the broker took over the read. It is not the lag.
	Latency time.Duration
	// HasLag says that LagBytes and LagAge are known, even if they are 0. They
	// are then recorded as the Bytes and Age of a [Lag], for a miss too.
	HasLag   bool
	LagBytes int64
	LagAge   time.Duration
}

// Lag is how far a group has fallen behind on one queue.
type Lag struct {
	Topic, Group string
	Queue        int
	// Bytes is how much is stored past the group's read position.
	Bytes int64
	// Age is the age of the message at that position.
	Age time.Duration
}

// TopicGroup is a consumer group on one topic.
type TopicGroup struct{ Topic, Group string }

// ChannelEvent is something that happens to a client's connection.
type ChannelEvent string

// The keys of CHANNEL_ACTIVITY.
const (
	ChannelConnect   ChannelEvent = "CONNECT"
	ChannelClose     ChannelEvent = "CLOSE"
	ChannelIdle      ChannelEvent = "IDLE"
	ChannelException ChannelEvent = "EXCEPTION"
)

// millis rounds a lag's age to the whole milliseconds that RocketMQ prints.
func millis(d time.Duration) int64 {
	// Halving twice cannot overflow, as adding half a millisecond could.
	return int64(uint64(max(d, 0))/uint64(time.Millisecond/2)+1) / 2
}

// digits is room on the stack for a queue's label. The engine copies the labels
// that it keeps.
type digits [20]byte

func (d *digits) of(queue int) string {
	if uint(queue) < 100 {
		return strconv.Itoa(queue) // these are constants; larger ones would allocate
	}
	return unsafe.String(&d[0], len(strconv.AppendInt(d[:0], int64(queue), 10)))
}
