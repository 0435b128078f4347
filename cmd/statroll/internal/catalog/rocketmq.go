package catalog

import (
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

// IsBrokers reports whether a stat is one of RocketMQ's.
func IsBrokers(stat string) bool {
	_, known := brokerStats[stat]
	return known
}

func brokerTraits(name, unit string) Traits {
	return Traits{
		Rank: slices.Index([]string{Gets, Puts}, name) + 1, Default: name == Puts, ByKey: true,
		Derived: unit == "bytes" || strings.HasPrefix(name, "QUEUE_") || strings.HasPrefix(name, "BROKER_"),
		Waits:   name == "PULL_RT", Expires: name == FallSize || name == FallTime,
		Retries: name == "SNDBCK_PUT_NUMS" || name == "SNDBCK2DLQ_TIMES" || name == "DLQ_PUT_NUMS",
	}
}

// Defaults returns the stats of a question that names none: the usual one, and the one for groups.
func Defaults() []string { return []string{Puts, Gets} }

// Rates returns the keys of logline.StoreRates.
func Rates() []string { return logline.RateKeys[:] }

// Rate describes one key of logline.StoreRates.
func Rate(key string) (Stat, bool) {
	s, ok := rates[logline.RateKey(key)]
	return s, ok
}

// Spellings returns typed keys, with the one that is read for each that RocketMQ has renamed.
func Spellings(keys []string) []string {
	all := slices.Clone(keys)
	for _, key := range keys {
		all = append(all, logline.RateKey(key))
	}
	return all
}

// Subject returns the group of a retry or dead-letter topic, and any other key as it is.
func Subject(key string) string {
	return strings.TrimPrefix(strings.TrimPrefix(key, "%RETRY%"), "%DLQ%")
}
