package logline

import (
	"bytes"
	"cmp"
	"regexp"
	"strings"
)

// The parts of prefixes. Each that captures is named for what it says of a line.
const (
	hostPart    = `(?P<host>\w[\w.:-]*)`
	programPart = `(?P<program>[^\s\[:]+)(?:\[\d+\])?`
	isoTimePart = `\d{4}-\d\d-\d\dT\S+`
)

// prefixes are what programs that merge several hosts' logs put before a line.
var prefixes = []*regexp.Regexp{
	// kubectl logs --prefix
	regexp.MustCompile(`^\[pod/(?P<host>[^/\]]+)/(?P<program>[^\]]+)\] `),
	// syslog, RFC 5424
	regexp.MustCompile(`^(?:<\d+>)?1 (?P<time>\S+) (?P<host>\S+) (?P<program>\S+) \S+ \S+ (?:-|(?:\[(?:[^\]\\]|\\.)*\])+) `),
	// syslog, RFC 3164, and as rsyslog and journalctl write it
	regexp.MustCompile(`^(?:<\d+>)?(?P<time>[A-Z][a-z]{2} [ \d]?\d \d\d:\d\d:\d\d(?:\.\d+)?|` + isoTimePart + `) ` + hostPart + ` ` + programPart + `: `),
	// docker compose logs, and docker service logs
	regexp.MustCompile(`^(?P<host>\w[\w.@-]*) +\| `),
	// pdsh and clush
	regexp.MustCompile(`^(?P<host>[A-Za-z][\w.-]*|\d+(?:\.\d+){3}): `),
	// kubectl logs --timestamps, and the files of containerd and CRI-O
	regexp.MustCompile(`^(?P<time>` + isoTimePart + `) (?:std(?:out|err) F )?`),
}

var (
	grepPrefix = regexp.MustCompile(`^[^\s:"{\[<]+:(?:\d+:){0,2}`)
	// notHost matches the words that stand where a host may, and are none.
	notHost = regexp.MustCompile(`(?i)^(-|trace|debug|info|notice|warn(ing)?|error|stdout|stderr|true|false|null)$|\.(log|txt|jsonl?|gz)(\.|$)`)
)

// stripPrefixes moves what the prefixes of w's text say into w.
func (p *Parser) stripPrefixes(w *wrapped) {
	for range maxNesting {
		w.text = bytes.TrimPrefix(w.text, []byte("\ufeff"))
		if isStamp(w.text) && w.text[len("0000-00-00")] == ' ' || !mayHavePrefix(w.text) {
			return
		}
		if w.stripPrefix(0) {
			continue
		}
		path := grepPrefix.Find(w.text)
		if path == nil || !w.stripPrefix(len(path)) {
			return
		}
		w.file = cmp.Or(p.fileName(path), w.file)
	}
}

// mayHavePrefix spares records the patterns: no prefix begins with a brace or a
// quote, or with one of logfmt's usual first fields.
func mayHavePrefix(text []byte) bool {
	for _, start := range []string{"{", `"`, "time=", "ts=", "level="} {
		if _, ok := cut(text, start); ok {
			return false
		}
	}
	return true
}

// stripPrefix removes one prefix that begins at from, and all before it.
func (w *wrapped) stripPrefix(from int) bool {
	for _, prefix := range prefixes {
		match := prefix.FindSubmatch(w.text[from:])
		if match == nil {
			continue
		}
		var origin []string
		for i, name := range prefix.SubexpNames() {
			switch part := string(match[i]); {
			case name == "time":
				w.setStamp(wrapperStamp(part))
			case name != "" && !notHost.MatchString(part):
				origin = append(origin, part)
			case name == "host" && prefix.NumSubexp() == 1:
				return false
			}
		}
		w.text = w.text[from+len(match[0]):]
		w.addOrigin(strings.Join(origin, "/"))
		return true
	}
	return false
}

// TailHeader returns the path in a line such as "==> a/stats.log <==", which
// tail and head print before each of several files.
func TailHeader(text []byte) (path string, ok bool) {
	if text, ok = cut(text, "==> "); !ok {
		return "", false
	}
	return strings.CutSuffix(string(trimRight(text)), " <==")
}
