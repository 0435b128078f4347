package catalog

// The engine's own stats that commands ask for by name.
const (
	Heartbeat    = "STATROLL_TICKS"
	Overflow     = "STATROLL_OVERFLOW"
	LabelValues  = "STATROLL_LABEL_VALUES"
	ScrapeFaults = "STATROLL_SCRAPE_FAULTS"
	ScrapeGaps   = "STATROLL_SCRAPE_GAPS"
)

// The keys of ScrapeGaps that are no cause of a failed scrape.
const (
	TargetRestarted = "restarted"
	WatchPaused     = "paused"
)

// Faults returns the stats in which the engine counts what went wrong.
func Faults() []string {
	return []string{"STATROLL_CONSUMER_FAULTS", "STATROLL_POLL_FAULTS", "STATROLL_HISTORY_FAULTS", ScrapeFaults, "STATROLL_IMPORT_FAULTS"}
}

// IsEnginesCount reports whether a stat is one of the engine's own counters.
func IsEnginesCount(name string) bool {
	_, known := engineStats[name]
	return known && name != LabelValues
}

// engineStats serves explain, and the logs that have rows only.
var engineStats = map[string]Stat{
	Heartbeat:                  stat("part", "ticks", "", "The engine's heartbeat, printed every minute. A minute without it is a gap in the log.", ""),
	Overflow:                   stat("stat@cause", "writes", "", "Writes that got no key of their own, by stat and cause.", "With the cause full, labels or long_key they went to a folded row of that stat, and are not lost."),
	"STATROLL_EVICTED":         stat("stat", "keys", "", "Idle keys that the engine gave up.", "Their figures went to a folded row of that stat."),
	"STATROLL_CONSUMER_FAULTS": stat("consumer@cause", "faults", "", "Reports that a consumer failed on or fell behind on.", "If the consumer is the log, lines are missing from it."),
	"STATROLL_CONSUMER_DELAYS": stat("consumer@cause", "reports", "", "Reports that were merged in a full queue, or put off for another try.", "Nothing was lost."),
	LabelValues:                stat("stat@label", "values", "", "About how many values a label has had that a full set folds.", "It is an estimate."),
	"STATROLL_POINTS_REJECTED": stat("consumer", "points", "", "Points that a collector rejected, of a request that it took.", ""),
	"STATROLL_POLL_FAULTS":     stat("poll@cause", "faults", "", "Polls that failed.", ""),
	ScrapeFaults:               stat("cause", "faults", "", "Scrapes by statroll watch that failed.", "After a minute of them the log has a gap, and what the target counted meanwhile is in no line."),
	ScrapeGaps:                 stat("cause", "gaps", "", "Why statroll watch has no lines for the time after this one.", ""),
	"STATROLL_IMPORT_FAULTS":   stat("stat@cause", "faults", "", "Imported totals that fell without a restart, and families that could not be imported.", ""),
	"STATROLL_HISTORY_FAULTS":  stat("cause", "faults", "", "Times that the history file could not be read or written.", ""),
}
