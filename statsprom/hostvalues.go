package statsprom

import (
	"time"

	"github.com/statroll/statroll/storestats"
)

// HostValues is what RocketMQ's families need and only the broker
// knows. Every field is optional: one left nil gives no series, and not zeros.
// Topics named "%RETRY%group" and "%DLQ%group" go to the retry and dead-letter
// families.
type HostValues struct {
	// TopicOffsets has, for each topic, the sum of its queues' largest offsets.
	TopicOffsets map[string]int64
	// Progress has how far each group has come on each of its topics.
	Progress map[storestats.TopicGroup]Progress
	// Groups has the consumer groups, by name.
	Groups map[string]Group
	// Producers has the number of connected producers in each producer group.
	Producers map[string]int
	// ReplicaLag has, for each replica's host:port, how many bytes of the commit
	// log it lacks.
	ReplicaLag map[string]int64

	// SendPool, PullPool and QueryPool are the queues of those requests.
	SendPool, PullPool, QueryPool *Pool
	CommitLog                     *CommitLog
	Disk                          *Disk
	WritePath                     *WritePath
}

// Progress is one group's position in one topic, over all its queues.
type Progress struct {
	// Offset is the sum of the committed offsets.
	Offset int64
	// Backlog is how many messages the group has yet to consume.
	Backlog int64
	// Age is that of the oldest of them. With a backlog, 0 means unknown.
	Age time.Duration
}

func (p Progress) hasAge() bool { return p.Age != 0 || p.Backlog == 0 }

// Group is a consumer group.
type Group struct {
	// Members is the consumers that are connected.
	Members []Member
	// Broadcast says that every member gets every message. Such a group has no
	// backlog or latency series.
	Broadcast bool
}

// Member is one connected consumer.
type Member struct {
	// Addr is its host:port, and ID its client id.
	Addr, ID string
	// Status is what it last reported of itself, by topic, if anything.
	Status map[string]storestats.ConsumeStatus
}

// Pool is the queue in front of a pool of workers.
type Pool struct {
	// Size is how many requests wait, and Capacity how many may.
	Size, Capacity int
	// HeadWait is how long the first of them has waited.
	HeadWait time.Duration
}

// CommitLog is the extent of the stored messages.
type CommitLog struct {
	// MinOffset and MaxOffset are positions in bytes.
	MinOffset, MaxOffset int64
	// Earliest is when the oldest message was stored. Zero gives no series.
	Earliest time.Time
}

// Disk is the room for stored messages.
type Disk struct {
	// TotalBytes and FreeBytes are those of the commit log's file system.
	TotalBytes, FreeBytes int64
	// CommitLogRatio and ConsumeQueueRatio are the used shares, from 0 to 1, of
	// the file systems of the commit log and of its index.
	CommitLogRatio, ConsumeQueueRatio float64
}

// WritePath is the state of writes on their way to the disk.
type WritePath struct {
	// UnflushedBytes are not yet on disk, and UndispatchedBytes not yet indexed.
	UnflushedBytes, UndispatchedBytes int64
	// FreeBuffers is how many transient write buffers are left.
	FreeBuffers int
	// LockHeld is how long the write in progress has held the commit log's lock.
	LockHeld time.Duration
	// AcceptFrom is when the broker begins to accept writes. Zero means always.
	AcceptFrom time.Time
}
