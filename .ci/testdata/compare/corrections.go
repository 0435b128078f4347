package main

import "regexp"

// A correction allows the differences that mend one wrong result of the first
// release. Its pattern is matched against "FILE: NAME: RELEASED => TODAY".
type correction struct {
	mode    string // in which it must be seen
	reason  string
	pattern *regexp.Regexp
	uses    int
}

func allow(reason, pattern string) *correction {
	return &correction{mode: "outputs", reason: reason, pattern: regexp.MustCompile(pattern)}
}

var corrections = []*correction{
	allow("a negative duration counts as 0",
		`^corrected/.*(NEGATIVE|negative_seconds).*: (.*-1660.* => .*6\.6[67].*|-5000 => 0|-4980 => 20|-4\.98 => 0\.02|2361\.7\d+ => 4\.714\d+)$`),
	allow("a figure under 1 gets three significant digits",
		`^corrected/.*\[SMALL_(TIME|LEVEL)\].* 0\.00 .*=> .* 0\.004\b`),
	allow("a level that Add left away from zero does not expire",
		`^corrected/.*((EXPIRING|expiring).*[ =]-5}? => .*\b7}?|(STATROLL_EVICTED|statroll_evicted).* => (nothing|0))$`),
	allow("the kit carries a latency's fraction of a millisecond, which was rounded off",
		`^corrected/.*(?i:PRODUCER_REGISTER_TIME).*(SUM: 0 .* => SUM: 4 .*|{east=0} => {east=4}|: 0 => (4|0\.4|0\.004)|tps: 0 => [\d.]+)$`),
	allow("the cluster's own topics are system topics",
		`^corrected/.*((?i:WITHOUT_SYSTEM_TOPIC)|yesterday put|msg_put_?total).*(\b30\b.* => .*\b10\b.*|: 3 => 1|tps: [\d.]+ => [\d.]+)$`),
	allow("a dead-letter topic has no consumer offset or latency, and a broadcast group no latency",
		`^corrected/text.prom: rocketmq_(consumer_offset.*%DLQ%|group_get_latency_by_storetime.*(%DLQ%|everyone)).* => nothing$`),
	allow("the help of STATROLL_EVICTED left out the keys that a full set gives up",
		`: "?Keys evicted as idle\..* => "?Keys evicted as idle, or to make room for others\.`),
	{
		mode: "command", reason: "backlog leaves out the minute of a group's reads that a delete discarded, which counted as zero",
		pattern: regexp.MustCompile(`^logs backlog.json: \[4\]\.(produced: 9482 => 9397|shortfall: 7121 => 7036|ratio: 0\.2489\d+ => 0\.2512\d+|shortfall_tps: 0\.0820\d+ => 0\.0811\d+)$`),
	},
}

func corrected(difference string) bool {
	for _, c := range corrections {
		if c.pattern.MatchString(difference) {
			c.uses++
			return true
		}
	}
	return false
}
