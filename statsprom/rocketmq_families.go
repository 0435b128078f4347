package statsprom

import (
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

// runtimePrefix has one r in the middle. Like every uneven spelling below, it is
// the exporter's, and dashboards depend on it.
const runtimePrefix = "brokeruntime_"

const rocketMQPrefix = "rocketmq_"

// rocketMQFamilies maps a name, without "rocketmq_", to its description.
type rocketMQFamilies map[string]description

type description struct {
	kind   dto.MetricType
	help   string
	labels []string
}

func (f rocketMQFamilies) describe(ch chan<- *prometheus.Desc) {
	for name, d := range f {
		ch <- prometheus.NewDesc(rocketMQPrefix+name, d.help, d.labels, nil)
	}
}

// The runtime families that come in rows, in the order of their values.
var (
	rateNames   = [...]string{"put", "getfound", "getmiss", "gettotal", "gettransfered"}
	rateSpans   = [...]string{"10", "60", "600"}
	bucketNames = [...]string{
		"0ms", "0to10ms", "10to50ms", "50to100ms", "100to200ms", "200to500ms", "500to1s",
		"1to2s", "2to3s", "3to4s", "4to5s", "5to10s", "10stomore",
	}
)

func newRocketMQFamilies() rocketMQFamilies {
	f := rocketMQFamilies{}
	f.declare(gauge, "", []string{"cluster", "broker", "topic"}, map[string]string{
		"producer_tps":          "Messages put a second, over the trailing minute.",
		"producer_message_size": "Bytes put a second, over the trailing minute.",
		"producer_offset":       "Sum of the largest offsets of a topic's queues.",
		"topic_retry_offset":    "Sum of the largest offsets of a retry topic's queues.",
	})
	f.declare(gauge, "", []string{"cluster", "broker", "topic", "group"}, map[string]string{
		"consumer_tps":                   "Messages read a second, over the trailing minute.",
		"consumer_message_size":          "Bytes read a second, over the trailing minute.",
		"send_back_nums":                 "Messages sent back for another try in the trailing minute.",
		"group_consume_tps":              "Messages read a second, over the trailing minute, retry and dead-letter topics included.",
		"consumer_offset":                "Sum of a group's committed offsets.",
		"group_consume_total_offset":     "Sum of a group's committed offsets.",
		"group_get_latency_by_storetime": "Age in milliseconds of the oldest message that a group has yet to consume.",
	})
	f.declare(gauge, "", []string{"cluster", "broker", "group"}, map[string]string{
		"topic_dlq_offset": "Sum of the largest offsets of a group's dead-letter queues.",
		"producer_count":   "Connected producers.",
	})
	f.declare(gauge, "", []string{"cluster", "brokerIP", "broker"}, map[string]string{
		"broker_tps":            "Messages put a second to all topics, over the trailing minute.",
		"broker_qps":            "Messages read a second from all topics, over the trailing minute.",
		"broker_commitlog_diff": "Bytes of the commit log that a replica lacks.",
	})
	f.declare(gauge, "", []string{"group", "topic", "countOfOnlineConsumers", "msgModel"}, map[string]string{
		"group_diff":      "Messages that a group has yet to consume.",
		"group_retrydiff": "Messages that a group has yet to consume from a retry topic.",
		"group_dlqdiff":   "Messages that a group has yet to consume from a dead-letter topic.",
	})
	f.declare(gauge, "", []string{"caddr", "localaddr", "group"}, map[string]string{
		"group_count": "Connected consumers.",
	})
	f.declare(gauge, "client_", []string{"clientAddr", "clientId", "group", "topic"}, map[string]string{
		"consume_fail_msg_count": "Messages that a consumer failed to handle in the trailing hour.",
		"consume_fail_msg_tps":   "Messages that a consumer failed to handle a second, over the trailing minute.",
		"consume_ok_msg_tps":     "Messages that a consumer handled a second, over the trailing minute.",
		"consume_rt":             "Mean milliseconds that a consumer spent on handling messages.",
		"consumer_pull_rt":       "Mean milliseconds that a consumer's pulls took, over the trailing minute.",
		"consumer_pull_tps":      "Messages that a consumer pulled a second, over the trailing minute.",
	})
	f.declare(gauge, runtimePrefix, []string{"cluster", "brokerIP", "brokerHost", "des", "boottime", "broker_version"}, runtimeHelp())
	return f
}

func runtimeHelp() map[string]string {
	help := map[string]string{
		"put_latency_99":                "99th percentile of the last minute's writes, in milliseconds.",
		"put_latency_999":               "99.9th percentile of the last minute's writes, in milliseconds.",
		"putmessage_times_total":        "Messages put since the start.",
		"put_message_size_total":        "Bytes put since the start.",
		"put_message_average_size":      "Mean bytes of a message put since the start.",
		"putmessage_entire_time_max":    "Longest write since the start, in milliseconds.",
		"getmessage_entire_time_max":    "Longest read since the start, in milliseconds.",
		"dispatch_maxbuffer":            "Always 0, as in RocketMQ.",
		"msg_put_total_today_now":       "Running total of messages put.",
		"msg_puttotal_todaymorning":     "Running total of messages put, at the last midnight.",
		"msg_puttotal_yesterdaymorning": "Running total of messages put, at the midnight before the last.",
		"msg_gettotal_today_now":        "Running total of messages read.",
		"msg_gettotal_todaymorning":     "Running total of messages read, at the last midnight.",
		"msg_gettotal_yesterdaymorning": "Running total of messages read, at the midnight before the last.",

		"send_threadpool_queue_size":               "Send requests that wait.",
		"pull_threadpoolqueue_size":                "Pull requests that wait.",
		"query_threadpoolqueue_size":               "Query requests that wait.",
		"send_threadpoolqueue_capacity":            "Send requests that may wait.",
		"pull_threadpoolqueue_capacity":            "Pull requests that may wait.",
		"query_threadpool_queue_capacity":          "Query requests that may wait.",
		"send_threadpoolqueue_headwait_timemills":  "Milliseconds that the first send request has waited.",
		"pull_threadpoolqueue_headwait_timemills":  "Milliseconds that the first pull request has waited.",
		"query_threadpoolqueue_headwait_timemills": "Milliseconds that the first query request has waited.",

		"commitlog_minoffset":                "First position in the commit log, in bytes.",
		"commitlog_maxoffset":                "Last position in the commit log, in bytes.",
		"earliest_message_timestamp":         "When the oldest message was stored, in Unix milliseconds.",
		"commitlog_disk_ratio":               "Used share of the commit log's file system.",
		"consumequeue_disk_ratio":            "Used share of the index's file system.",
		"commitlogdir_capacity_total":        "Bytes in the commit log's file system.",
		"commitlogdir_capacity_free":         "Free bytes in the commit log's file system.",
		"remain_howmanydata_toflush":         "Bytes that are not yet on disk.",
		"remain_transientstore_buffer_numbs": "Transient write buffers that are left.",
		"dispatch_behind_bytes":              "Bytes that are not yet indexed.",
		"pagecache_lock_time_mills":          "Milliseconds that the write in progress has held the commit log's lock.",
		"start_accept_sendrequest_time":      "When the broker begins to accept writes, in Unix milliseconds.",
	}
	counted := [len(rateNames)]string{"Messages put", "Reads that found messages", "Reads that found nothing", "Reads", "Messages read"}
	for i, name := range rateNames {
		for _, span := range rateSpans {
			help[name+"_tps"+span] = counted[i] + ", a second, over the last " + span + " seconds."
		}
	}
	for _, name := range bucketNames {
		help["pmdt_"+name] = "Writes of the last minute in the latency bucket " + name + "."
	}
	return help
}

func (f rocketMQFamilies) declare(kind dto.MetricType, prefix string, labels []string, help map[string]string) {
	for name, text := range help {
		f[prefix+name] = description{kind, text, labels}
	}
}
