package storestats

import (
	"fmt"
	"maps"
	"math"
	"strconv"
	"time"

	"github.com/statroll/statroll/internal/javanum"
	"github.com/statroll/statroll/statsitem"
)

// Runtime is the part of RocketMQ's runtime info that stats can give. No figure
// is ever missing: one with nothing behind it yet is 0.
type Runtime struct {
	// Boot is when the store stats were made, and Uptime how long ago that was.
	Boot   time.Time
	Uptime time.Duration

	// PutMessages, PutBytes and PutFailures run from the start to this instant.
	PutMessages, PutBytes, PutFailures int64
	// PutAverageSize is PutBytes over PutMessages.
	PutAverageSize float64

	// PutTPS and TransferredTPS count messages. FoundTPS and MissTPS count reads,
	// and GetTPS is their sum.
	PutTPS, TransferredTPS, FoundTPS, MissTPS, GetTPS Rates

	// PutMax and GetMax are the longest write and read from the start to this
	// instant, and PutMinuteMax and GetMinuteMax those of the last finished minute.
	PutMax, GetMax, PutMinuteMax, GetMinuteMax time.Duration
	// PutP99 and PutP999 are quantiles of that minute's writes, within 2%.
	PutP99, PutP999 time.Duration
	// PutBuckets counts that minute's writes as [PAGECACHERT] does: under 1, 10,
	// 50, 100, 200 and 500 ms, under 1, 2, 3, 4, 5 and 10 s, and the rest. The
	// counts are not cumulative.
	PutBuckets [13]int64

	// PutMarks and GetMarks are the daily totals.
	PutMarks, GetMarks Marks

	v4 bool
}

// Runtime returns the runtime info. It may wait for a tick, so keep it off hot paths.
func (k *Kit) Runtime() Runtime {
	s := k.Store
	rates, minute := s.recent.rates(), s.putLatency.Read(statsitem.LastMinute)
	found, miss := rates[foundCount], rates[missCount]
	r := Runtime{
		Boot: s.boot, Uptime: max(s.m.Now().Sub(s.boot), 0),
		PutMessages: total(s.puts), PutBytes: total(s.bytes), PutFailures: total(s.failures),
		PutTPS: rates[putCount], TransferredTPS: rates[transferredCount], FoundTPS: found, MissTPS: miss,
		GetTPS:       Rates{found.Over10 + miss.Over10, found.Over60 + miss.Over60, found.Over600 + miss.Over600},
		PutMinuteMax: fromMillis(minute.Max()),
		GetMinuteMax: fromMillis(s.getLatency.Read(statsitem.LastMinute).Max()),
		PutMax:       fromMillis(s.putLatency.Read(statsitem.SinceStart).Max()),
		GetMax:       fromMillis(s.getLatency.Read(statsitem.SinceStart).Max()),
		PutP99:       fromMillis(minute.Quantile(0.99)),
		PutP999:      fromMillis(minute.Quantile(0.999)),
		PutBuckets:   bucketsOf(minute),
		v4:           s.opts.V4,
	}
	r.PutMarks, r.GetMarks = k.Daily.marks()
	if r.PutMessages > 0 {
		r.PutAverageSize = float64(r.PutBytes) / float64(r.PutMessages)
	}
	return r
}

func fromMillis(ms float64) time.Duration {
	if ns := math.Round(ms * float64(time.Millisecond)); ns < math.MaxInt64 {
		return time.Duration(ns)
	}
	return math.MaxInt64
}

// Map returns a new map with RocketMQ's keys and formats. It also has the keys of
// host, which may be nil: those that only the broker knows, such as
// "brokerVersion" and "commitLogMaxOffset". A key in both has the host's value.
func (r Runtime) Map(host map[string]string) map[string]string {
	whole := func(n int64) string { return strconv.FormatInt(n, 10) }
	fixed2 := func(d time.Duration) string { return string(javanum.AppendFixed2(nil, inMillis(d))) }
	transferred := "getTransferredTps"
	if r.v4 {
		transferred = "getTransferedTps"
	}
	all := map[string]string{
		"bootTimestamp":            whole(r.Boot.UnixMilli()),
		"runtime":                  uptime(r.Uptime),
		"putMessageTimesTotal":     whole(r.PutMessages),
		"putMessageSizeTotal":      whole(r.PutBytes),
		"putMessageAverageSize":    javanum.Double(r.PutAverageSize),
		"putMessageFailedTimes":    whole(r.PutFailures),
		"putMessageEntireTimeMax":  whole(r.PutMax.Milliseconds()),
		"getMessageEntireTimeMax":  whole(r.GetMax.Milliseconds()),
		"putMessageDistributeTime": bucketList(r.PutBuckets),
		"putLatency99":             fixed2(r.PutP99),
		"putLatency999":            fixed2(r.PutP999),
		"dispatchMaxBuffer":        "0",

		"putTps":      r.PutTPS.text(),
		"getFoundTps": r.FoundTPS.text(),
		"getMissTps":  r.MissTPS.text(),
		"getTotalTps": r.GetTPS.text(),
		transferred:   r.TransferredTPS.text(),

		"msgPutTotalYesterdayMorning": whole(r.PutMarks.YesterdayMorning),
		"msgPutTotalTodayMorning":     whole(r.PutMarks.TodayMorning),
		"msgPutTotalTodayNow":         whole(r.PutMarks.TodayNow),
		"msgGetTotalYesterdayMorning": whole(r.GetMarks.YesterdayMorning),
		"msgGetTotalTodayMorning":     whole(r.GetMarks.TodayMorning),
		"msgGetTotalTodayNow":         whole(r.GetMarks.TodayNow),
	}
	maps.Copy(all, host)
	return all
}

func (r Rates) text() string {
	return javanum.Double(r.Over10) + " " + javanum.Double(r.Over60) + " " + javanum.Double(r.Over600)
}

func uptime(d time.Duration) string {
	seconds := int64(d / time.Second)
	days := strconv.FormatInt(seconds/86400, 10)
	if cut := len(days) - 3; cut > 0 { // a Duration ends before a second comma
		days = days[:cut] + "," + days[cut:]
	}
	return fmt.Sprintf("[ %s days, %d hours, %d minutes, %d seconds ]", days, seconds/3600%24, seconds/60%60, seconds%60)
}
