package cli

import (
	"fmt"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/meaning"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
)

// This file has what explanations, hints and warnings say only of RocketMQ.

const brokerZone = "RocketMQ's stamps are always GMT+8."

const lossCure = "RocketMQ drops lines when a burst fills its log's queue: set discardingThreshold to 0 on the AsyncAppender of stats.log."

// rocketMQHints says where RocketMQ has a name that is not in its stats.log, or is nil.
func (s *session) rocketMQHints(name string) []string {
	switch _, rate := catalog.Rate(name); {
	case rate:
		return []string{"Did you mean --stat " + logline.StoreRates + " --key " + name + "?"}
	case name == catalog.FallSize:
		return []string{"They are printed only every five minutes."}
	case name != logline.PutLatency && name != logline.StoreRates:
		return nil
	}
	hints := []string{"RocketMQ writes them to store.log."}
	if timing := s.foremost(meaning.MeasuresTime); timing != nil && name == logline.PutLatency {
		hints = append(hints, fmt.Sprintf(`Other timings go to "top" or "plot", as in "statroll top --stat %s".`, shellQuote(timing.Name)))
	}
	return hints
}

// topicMeaning explains a retry or a dead-letter topic, and is empty for any other value.
func topicMeaning(value string) string {
	if group, ok := strings.CutPrefix(value, "%RETRY%"); ok {
		return "The topic of the messages that the group " + group + " failed on and will try again."
	} else if group, ok := strings.CutPrefix(value, "%DLQ%"); ok {
		return "The topic of the messages on which the group " + group + " ran out of retries."
	}
	return ""
}

// storeRows explains the rows of a line of store.log, and returns false for any other.
func (e *explanation) storeRows(line *logline.Line) bool {
	switch line.Stat {
	case logline.StoreRates:
		for _, row := range line.Rows {
			rate, _ := catalog.Rate(string(row.Key))
			value := "missing"
			if row.Has&logline.HasTPS != 0 {
				value = render.Float(row.TPS).String()
			}
			e.say(string(row.Key), value, rate.Means+" "+rate.Caveat)
		}
	case logline.PutLatency:
		var buckets putBuckets
		for i := range line.Rows {
			buckets[i].AddLine(&line.Rows[i].Figures)
		}
		e.say("TotalPut", exact(buckets.from(0)).String(), "Writes to the commit log, of one message or a batch each.")
		e.say("slow", exact(buckets.from(bucketFrom(defaultSlow))).String(), "Those that took 100 ms or more. A common rule calls a minute slow above 20.")
	default:
		return false
	}
	return true
}
