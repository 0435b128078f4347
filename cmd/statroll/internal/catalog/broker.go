package catalog

import (
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

// IsBrokers reports whether a stat is one of RocketMQ's.
func IsBrokers(stat string) bool {
	_, known := Lookup(stat)
	return known && !strings.HasPrefix(stat, "STATROLL_")
}

// DefaultStat is the stat of a question that names none.
func DefaultStat(ofGroups bool) string {
	if ofGroups {
		return Gets
	}
	return Puts
}

// Prominence is above 0 for the stats that a broker's operator asks about first.
func Prominence(stat string) int { return slices.Index([]string{Gets, Puts}, stat) + 1 }

// TimesTheStore reports whether a stat is slow whenever the store's puts are.
func TimesTheStore(stat string) bool {
	return stat == "TOPIC_PUT_LATENCY" || stat == "GROUP_GET_LATENCY"
}

// IncludesWaiting reports whether a timing grows when there is nothing to do.
func IncludesWaiting(stat string) bool { return stat == "PULL_RT" }

// Expires reports whether the kit drops a gauge's reading once nothing sets it.
func Expires(stat string) bool { return stat == FallSize || stat == FallTime }

// CountsRetries reports whether a key counts messages that consumers failed on.
func CountsRetries(stat, key string) bool {
	return Subject(key) != key || stat == "SNDBCK_PUT_NUMS" || stat == "SNDBCK2DLQ_TIMES" || stat == "DLQ_PUT_NUMS"
}

// Subject returns the group of a retry or dead-letter topic, and any other key as it is.
func Subject(key string) string {
	return strings.TrimPrefix(strings.TrimPrefix(key, "%RETRY%"), "%DLQ%")
}

// Whereabouts says where RocketMQ has a name that is not in its stats.log, or is empty.
func Whereabouts(name string) string {
	switch _, rate := Rate(name); {
	case rate:
		return "Did you mean --stat " + logline.StoreRates + " --key " + name + "?"
	case name == logline.PutLatency, name == logline.StoreRates:
		return "RocketMQ writes them to store.log."
	case name == FallSize:
		return "They are printed only every five minutes."
	}
	return ""
}
