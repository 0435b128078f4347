package catalog

import "github.com/statroll/statroll/cmd/statroll/internal/logline"

// The stats that a broker's questions ask for by name.
const (
	Puts     = "TOPIC_PUT_NUMS"
	Gets     = "GROUP_GET_NUMS"
	FallSize = "GROUP_GET_FALL_SIZE"
	FallTime = "GROUP_GET_FALL_TIME"
)

const (
	caveatBytes   = "These are bytes, not messages: TPS is bytes a second."
	caveatNoTimes = "RocketMQ prints an AVGPT of 0.00 here whatever the traffic."
	caveatStale   = "The value is set when the group reads. RocketMQ prints the last one for ever, so a stopped group keeps its old reading."
	caveatMillis  = "SUM and TPS, where printed, are milliseconds and not requests. Read the average."
)

func billing(unit, means string) Stat {
	return stat("owner@topic@group@type", unit, "call", means, "A billing stat, which only vendors' builds feed.")
}

var brokerStats = map[string]Stat{
	Puts: stat("topic", "msgs", "send", "Messages written to the topic.",
		"AVGPT is the batch size, not a time. Retries are written to a topic of their own, %RETRY%group."),
	"TOPIC_PUT_SIZE":    stat("topic", "bytes", "send", "Bytes written to the topic.", caveatBytes),
	"TOPIC_PUT_LATENCY": stat("queue@topic", "ms", "send", "Time that the broker spent on writes to the queue.", caveatMillis),
	Gets: stat("topic@group", "msgs", "pull", "Messages that the group read from the topic on this broker.",
		"Read is not consumed: a message that is read again counts again, and reads from a replica are in the replica's log."),
	"GROUP_GET_SIZE": stat("topic@group", "bytes", "pull", "Bytes that the group read from the topic on this broker.", caveatBytes),
	"GROUP_GET_LATENCY": stat("queue@topic@group topic@group", "ms", "pull", "Time that the broker spent on the group's reads.",
		"It is not consumer lag. "+caveatMillis),
	"SNDBCK_PUT_NUMS": stat("topic@group", "msgs", "call", "Messages that the group failed to consume and sent back for a retry.",
		"The topic is the original one. A message counts each time that it fails."),
	"SNDBCK2DLQ_TIMES": stat("owner@topic@group@type", "msgs", "call", "Messages that ran out of retries and went to the dead-letter topic.", ""),
	"DLQ_PUT_NUMS":     stat("topic@group", "msgs", "call", "Messages written to a dead-letter topic.", ""),
	FallSize: stat("queue@topic@group", "bytes", "", "Commit-log bytes between the group's last read of the queue and the end of the log.",
		"The bytes include every other topic's. "+caveatStale),
	FallTime: stat("queue@topic@group", "ms", "", "Age of the message that the group last read from the queue.", caveatStale),

	"QUEUE_PUT_NUMS": stat("topic@queue", "msgs", "send", "Messages written to the queue.", "They are in TOPIC_PUT_NUMS too."),
	"QUEUE_PUT_SIZE": stat("topic@queue", "bytes", "send", "Bytes written to the queue.", caveatBytes),
	"QUEUE_GET_NUMS": stat("topic@queue@group", "msgs", "pull", "Messages read from the queue.", "RocketMQ counts only the delivery of delayed messages here."),
	"QUEUE_GET_SIZE": stat("topic@queue@group", "bytes", "pull", "Bytes read from the queue.", caveatBytes),
	"GROUP_ACK_NUMS": stat("topic@group", "msgs", "call", "Messages that the group acknowledged in pop mode.", ""),
	"GROUP_CK_NUMS":  stat("topic@group", "checkpoints", "call", "Checkpoints written for the group in pop mode.", ""),

	"GROUP_GET_FROM_DISK_NUMS":  stat("topic@group", "msgs", "pull", "Messages that the group read from disk and not from the page cache.", ""),
	"GROUP_GET_FROM_DISK_SIZE":  stat("topic@group", "bytes", "pull", "Bytes that the group read from disk and not from the page cache.", caveatBytes),
	"BROKER_GET_FROM_DISK_NUMS": stat("cluster", "msgs", "", "Messages read from disk and not from the page cache.", ""),
	"BROKER_GET_FROM_DISK_SIZE": stat("cluster", "bytes", "", "Bytes read from disk and not from the page cache.", caveatBytes),

	"BROKER_PUT_NUMS":                      stat("cluster", "msgs", "", "Messages written to this broker. The key is its cluster's name.", caveatNoTimes),
	"BROKER_GET_NUMS":                      stat("cluster", "msgs", "", "Messages read from this broker. The key is its cluster's name.", caveatNoTimes),
	"BROKER_PUT_NUMS_WITHOUT_SYSTEM_TOPIC": stat("cluster", "msgs", "", "Messages written to this broker, less those of system topics.", caveatNoTimes),
	"BROKER_GET_NUMS_WITHOUT_SYSTEM_TOPIC": stat("cluster", "msgs", "", "Messages read from this broker, less those of system topics.", caveatNoTimes),
	"BROKER_ACK_NUMS":                      stat("cluster", "msgs", "", "Messages acknowledged in pop mode on this broker.", caveatNoTimes),
	"BROKER_CK_NUMS":                       stat("cluster", "checkpoints", "", "Checkpoints written in pop mode on this broker.", caveatNoTimes),
	"CONSUMER_REGISTER_TIME":               stat("cluster", "ms", "call", "Time spent registering consumers.", caveatMillis),
	"PRODUCER_REGISTER_TIME":               stat("cluster", "ms", "call", "Time spent registering producers.", caveatMillis),
	"CHANNEL_ACTIVITY":                     stat("event", "events", "", "Client connections that opened, closed, went idle or failed.", ""),

	"COMMERCIAL_SEND_TIMES":    billing("calls", "Billed sends."),
	"COMMERCIAL_SEND_SIZE":     billing("bytes", "Billed bytes sent."),
	"COMMERCIAL_RCV_TIMES":     billing("calls", "Billed reads."),
	"COMMERCIAL_RCV_SIZE":      billing("bytes", "Billed bytes read."),
	"COMMERCIAL_RCV_EPOLLS":    billing("calls", "Billed reads that found nothing."),
	"COMMERCIAL_SNDBCK_TIMES":  billing("calls", "Billed messages sent back for a retry."),
	"COMMERCIAL_PERM_FAILURES": billing("calls", "Requests refused for want of permission."),

	"PULL_TPS": stat("topic@group", "msgs", "pull", "Messages that this client fetched.", "Despite the name, SUM is a count."),
	"PULL_RT": stat("topic@group", "ms", "pull", "Time that this client's pulls took.",
		"It includes the time that the broker held a pull while waiting for messages, so a quiet topic looks slow."),
	"CONSUME_RT":         stat("topic@group", "ms", "call", "Time that the application's listener took in this client.", caveatMillis),
	"CONSUME_OK_TPS":     stat("topic@group", "msgs", "call", "Messages that this client consumed successfully.", "Despite the name, SUM is a count."),
	"CONSUME_FAILED_TPS": stat("topic@group", "msgs", "call", "Messages that this client failed to consume.", "Despite the name, SUM is a count."),

	logline.StoreRates: stat("rate", "", "", "The store's rates a second over the last minute, for all topics.",
		"A blank rate is missing, not 0: the store had not run for a minute yet."),
	logline.PutLatency: stat("bucket", "puts", "", "Writes to the commit log in the last minute, by the time that they took.",
		"A batch is one put. A bucket includes its lower edge, and [<=0ms] means under 1 ms."),
	logline.DailyTotals: stat("total", "msgs", "", "Messages written to (put) or read from (get) this broker on the day before the stamp.",
		"In RocketMQ it starts again from 0 at a restart, and leaves out system topics from 5.1 on."),
}

var rates = map[string]Stat{
	"put_tps":       stat("", "msgs", "", "Messages written a second.", ""),
	"get_found_tps": stat("", "reads", "", "Reads a second that found messages.", "These are requests; one may return many messages."),
	"get_miss_tps": stat("", "reads", "", "Reads a second that found no new message.",
		"Nothing was lost: consumers that have caught up keep asking."),
	"get_transferred_tps": stat("", "msgs", "", "Messages handed to consumers a second.", ""),
}
