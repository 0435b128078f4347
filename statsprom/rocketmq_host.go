package statsprom

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/statroll/statroll/storestats"
)

// clustering is the exporter's msgModel for a group whose members share the work.
const clustering = "1"

// hostValues sends the families that need the host.
func (e *emitter) hostValues(h *HostValues) {
	for topic, offset := range h.TopicOffsets {
		e.topicOffset(topic, float64(offset))
	}
	for tg, progress := range h.Progress {
		e.progress(tg, progress, h.Groups[tg.Group])
	}
	for name, group := range h.Groups {
		e.members(name, group.Members)
	}
	for group, n := range h.Producers {
		e.keyed("producer_count", float64(n), labelValue(group))
	}
	for addr, lag := range h.ReplicaLag {
		e.gauge("broker_commitlog_diff", float64(lag), e.cluster, labelValue(addr), e.broker)
	}
	e.pool(h.SendPool, "send_threadpool_queue_size", "send_threadpoolqueue_capacity", "send_threadpoolqueue_headwait_timemills")
	e.pool(h.PullPool, "pull_threadpoolqueue_size", "pull_threadpoolqueue_capacity", "pull_threadpoolqueue_headwait_timemills")
	e.pool(h.QueryPool, "query_threadpoolqueue_size", "query_threadpool_queue_capacity", "query_threadpoolqueue_headwait_timemills")
	e.storage(h)
}

func (e *emitter) topicOffset(topic string, offset float64) {
	if group, dead := strings.CutPrefix(topic, deadLetterPrefix); dead {
		e.keyed("topic_dlq_offset", offset, labelValue(group))
	} else if strings.HasPrefix(topic, retryPrefix) {
		e.keyed("topic_retry_offset", offset, labelValue(topic))
	} else {
		e.keyed("producer_offset", offset, labelValue(topic))
	}
}

func (e *emitter) progress(tg storestats.TopicGroup, p Progress, of Group) {
	topic, group := labelValue(tg.Topic), labelValue(tg.Group)
	dead := strings.HasPrefix(topic, deadLetterPrefix)
	e.keyed("group_consume_total_offset", float64(p.Offset), topic, group)
	if !dead {
		e.keyed("consumer_offset", float64(p.Offset), topic, group)
	}
	if of.Broadcast {
		return
	}
	if !dead && p.hasAge() {
		e.keyed("group_get_latency_by_storetime", wholeMillis(max(p.Age, 0)), topic, group)
	}
	family := "group_diff"
	switch {
	case strings.HasPrefix(topic, retryPrefix):
		family = "group_retrydiff"
	case dead:
		family = "group_dlqdiff"
	}
	e.gauge(family, float64(p.Backlog), group, topic, strconv.Itoa(len(of.Members)), clustering)
}

// members sorts them, so that the series stays the same while they do.
func (e *emitter) members(group string, members []Member) {
	var addrs, ids []string
	for _, m := range slices.SortedFunc(slices.Values(members), func(a, b Member) int {
		return cmp.Or(strings.Compare(a.Addr, b.Addr), strings.Compare(a.ID, b.ID))
	}) {
		addrs, ids = append(addrs, labelValue(m.Addr)), append(ids, labelValue(m.ID))
	}
	e.gauge("group_count", float64(len(members)), strings.Join(addrs, ","), strings.Join(ids, ","), labelValue(group))
}

func (e *emitter) pool(p *Pool, size, capacity, headWait string) {
	if p != nil {
		e.runtime(size, float64(p.Size))
		e.runtime(capacity, float64(p.Capacity))
		e.runtime(headWait, wholeMillis(p.HeadWait))
	}
}

func (e *emitter) storage(h *HostValues) {
	if log := h.CommitLog; log != nil {
		e.runtime("commitlog_minoffset", float64(log.MinOffset))
		e.runtime("commitlog_maxoffset", float64(log.MaxOffset))
		if !log.Earliest.IsZero() {
			e.runtime("earliest_message_timestamp", float64(log.Earliest.UnixMilli()))
		}
	}
	if disk := h.Disk; disk != nil {
		e.runtime("commitlogdir_capacity_total", float64(disk.TotalBytes))
		e.runtime("commitlogdir_capacity_free", float64(disk.FreeBytes))
		e.runtime("commitlog_disk_ratio", disk.CommitLogRatio)
		e.runtime("consumequeue_disk_ratio", disk.ConsumeQueueRatio)
	}
	if w := h.WritePath; w != nil {
		e.runtime("remain_howmanydata_toflush", float64(w.UnflushedBytes))
		e.runtime("dispatch_behind_bytes", float64(w.UndispatchedBytes))
		e.runtime("remain_transientstore_buffer_numbs", float64(w.FreeBuffers))
		e.runtime("pagecache_lock_time_mills", wholeMillis(w.LockHeld))
		e.runtime("start_accept_sendrequest_time", float64(max(w.AcceptFrom.UnixMilli(), 0)))
	}
}

// reportedStatuses copies what the groups' members have reported.
func reportedStatuses(groups map[string]Group) map[statusKey]storestats.ConsumeStatus {
	statuses := map[statusKey]storestats.ConsumeStatus{}
	for name, group := range groups {
		for _, m := range group.Members {
			for topic, status := range m.Status {
				statuses[statusKey{m.Addr, m.ID, storestats.TopicGroup{Topic: topic, Group: name}}] = status
			}
		}
	}
	return statuses
}
