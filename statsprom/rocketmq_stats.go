package statsprom

import (
	"strconv"
	"strings"
	"time"

	"github.com/statroll/statroll/internal/javanum"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/storestats"
)

const (
	retryPrefix      = "%RETRY%"
	deadLetterPrefix = "%DLQ%"

	brokerPuts = "BROKER_PUT_NUMS"
	brokerGets = "BROKER_GET_NUMS"
)

// brokerStats sends the families of the trailing minute, all as of one tick.
func (e *emitter) brokerStats(m *manager.Manager) {
	rate := func(s statsitem.Summary) float64 { return javanum.Round2(s.TPS()) }
	keyed := []struct {
		family, stat string
		value        func(statsitem.Summary) float64
		allTopics    bool
	}{
		{"producer_tps", "TOPIC_PUT_NUMS", rate, false},
		{"producer_message_size", "TOPIC_PUT_SIZE", rate, false},
		{"consumer_tps", "GROUP_GET_NUMS", rate, false},
		{"consumer_message_size", "GROUP_GET_SIZE", rate, false},
		{"send_back_nums", "SNDBCK_PUT_NUMS", statsitem.Summary.Value, false},
		{"group_consume_tps", "GROUP_GET_NUMS", rate, true},
	}
	query := manager.Query{Window: statsitem.TrailingMinute, Stats: []string{brokerPuts, brokerGets}}
	for _, k := range keyed {
		query.Stats = append(query.Stats, k.stat)
	}
	report := m.Read(query)

	for _, k := range keyed {
		stat := report.Stat(k.stat)
		if stat == nil {
			continue
		}
		var key []string
		for _, row := range stat.Rows {
			if key = appendKeyLabels(key[:0], stat, row.Key); k.allTopics || isOrdinary(key[0]) {
				e.keyed(k.family, k.value(row.Summary), key...)
			}
		}
	}
	for family, name := range map[string]string{"broker_tps": brokerPuts, "broker_qps": brokerGets} {
		if stat := report.Stat(name); stat != nil {
			e.gauge(family, rate(stat.Total), e.cluster, e.addr, e.broker)
		}
	}
}

func isOrdinary(topic string) bool {
	return !strings.HasPrefix(topic, retryPrefix) && !strings.HasPrefix(topic, deadLetterPrefix)
}

// runtimeStats sends the runtime families that need no host value, with the
// figures that the exporter would read from the runtime map.
func (e *emitter) runtimeStats(r *storestats.Runtime) {
	for i, rates := range [len(rateNames)]storestats.Rates{r.PutTPS, r.FoundTPS, r.MissTPS, r.GetTPS, r.TransferredTPS} {
		for j, rate := range [len(rateSpans)]float64{rates.Over10, rates.Over60, rates.Over600} {
			e.runtime(rateNames[i]+"_tps"+rateSpans[j], rate)
		}
	}
	for i, name := range bucketNames {
		e.runtime("pmdt_"+name, float64(r.PutBuckets[i]))
	}
	e.runtime("put_latency_99", twoDecimalMillis(r.PutP99))
	e.runtime("put_latency_999", twoDecimalMillis(r.PutP999))
	e.runtime("putmessage_times_total", float64(r.PutMessages))
	e.runtime("put_message_size_total", float64(r.PutBytes))
	e.runtime("put_message_average_size", r.PutAverageSize)
	e.runtime("putmessage_entire_time_max", wholeMillis(r.PutMax))
	e.runtime("getmessage_entire_time_max", wholeMillis(r.GetMax))
	e.runtime("dispatch_maxbuffer", 0)
	e.runtime("msg_put_total_today_now", float64(r.PutMarks.TodayNow))
	e.runtime("msg_puttotal_todaymorning", float64(r.PutMarks.TodayMorning))
	e.runtime("msg_puttotal_yesterdaymorning", float64(r.PutMarks.YesterdayMorning))
	e.runtime("msg_gettotal_today_now", float64(r.GetMarks.TodayNow))
	e.runtime("msg_gettotal_todaymorning", float64(r.GetMarks.TodayMorning))
	e.runtime("msg_gettotal_yesterdaymorning", float64(r.GetMarks.YesterdayMorning))
}

func wholeMillis(d time.Duration) float64 { return float64(d.Milliseconds()) }

// twoDecimalMillis rounds as the runtime map does, which is not the exporter's way.
func twoDecimalMillis(d time.Duration) float64 {
	text := javanum.AppendFixed2(nil, float64(d)/float64(time.Millisecond))
	ms, _ := strconv.ParseFloat(string(text), 64) // it is always a number
	return ms
}

// statusKey is one consumer's part in a group.
type statusKey struct {
	addr, id string
	storestats.TopicGroup
}

func (e *emitter) clientStats(statuses map[statusKey]storestats.ConsumeStatus) {
	for key, s := range statuses {
		labels := []string{labelValue(key.addr), labelValue(key.id), labelValue(key.Group), labelValue(key.Topic)}
		e.gauge("client_consume_fail_msg_count", float64(s.ConsumeFailedMsgs), labels...)
		e.gauge("client_consume_fail_msg_tps", s.ConsumeFailedTPS, labels...)
		e.gauge("client_consume_ok_msg_tps", s.ConsumeOKTPS, labels...)
		e.gauge("client_consume_rt", s.ConsumeRT, labels...)
		e.gauge("client_consumer_pull_rt", s.PullRT, labels...)
		e.gauge("client_consumer_pull_tps", s.PullTPS, labels...)
	}
}
