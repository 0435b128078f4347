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
	programPart = `(?P<program>[^\s\[:]+)(?:\[(?P<pid>\d+)\])?`
	// Kubernetes allows few characters in a name. A pod's has a dash, unless it was made by hand.
	namePart    = `[a-z0-9][a-z0-9.-]*`
	podPart     = `(?P<host>[a-z0-9]+-` + namePart + `)`
	linePart    = `(?P<line>\d{4}[-/]\d\d|\{"|time=)`
	isoTimePart = `\d{4}-\d\d-\d\dT\S+`
)

// prefixes are what programs that merge several hosts' logs put before a line.
var prefixes = []*regexp.Regexp{
	// kubectl logs --prefix
	regexp.MustCompile(`^\[pod/(?P<host>[^/\]]+)/(?P<program>[^\]]+)\] `),
	// syslog, RFC 5424
	regexp.MustCompile(`^(?:<\d+>)?1 (?P<time>\S+) (?P<host>\S+) (?P<program>\S+) (?P<pid>\S+) \S+ (?:-|(?:\[(?:[^\]\\]|\\.)*\])+) `),
	// syslog, RFC 3164, and as rsyslog and journalctl write it
	regexp.MustCompile(`^(?:<\d+>)?(?P<time>[A-Z][a-z]{2} [ \d]?\d \d\d:\d\d:\d\d(?:\.\d+)?|` + isoTimePart + `) ` + hostPart + ` ` + programPart + `: `),
	// journalctl's short-full, short-unix and short-monotonic
	regexp.MustCompile(`^(?:[A-Z][a-z]{2} (?P<time>[-\d]{10} [:\d]{8}) \S+|(?P<time>\d{10}\.\d+)|\[ *\d+\.\d+\]) ` + hostPart + ` ` + programPart + `: `),
	// stern, kail and kubetail
	regexp.MustCompile(`^(?:(?P<namespace>` + namePart + `) )?` + podPart + ` (?P<program>` + namePart + `) ` + linePart),
	regexp.MustCompile(`^` + namePart + `/(?P<host>` + namePart + `)\[(?P<program>` + namePart + `)\]: `),
	regexp.MustCompile(`^\[` + podPart + `(?: (?P<program>` + namePart + `))?\] ` + linePart),
	// docker compose logs, and docker service logs
	regexp.MustCompile(`^(?P<host>\w[\w.@-]*) +\| `),
	// pdsh and clush
	regexp.MustCompile(`^(?P<host>[A-Za-z][\w.-]*|\d+(?:\.\d+){3}): `),
	// kubectl logs --timestamps, and the files of containerd and CRI-O
	regexp.MustCompile(`^(?P<time>` + isoTimePart + `) (?:std(?:out|err) (?:F|(?P<partial>P)) )?`),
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
		text := w.text[from:]
		match := prefix.FindSubmatchIndex(text)
		if match == nil {
			continue
		}
		var origin []string
		var namespace string
		end := match[1]
		for i, name := range prefix.SubexpNames() {
			if name == "" || match[2*i] < 0 {
				continue
			}
			switch part := string(text[match[2*i]:match[2*i+1]]); {
			case name == "time":
				if w.setStamp(wrapperStamp(part)); isoStampEnd(text, match[2*i]) == match[2*i+1] {
					w.timeFromEnd = len(text) - match[2*i]
				}
			case name == "line":
				end = match[2*i]
			case name == "partial":
				w.partial = true
			case name == "namespace":
				namespace = part
			case name == "pid":
				w.process = strings.Trim(part, "-")
			case !notHost.MatchString(part):
				origin = append(origin, part)
			case name == "host" && prefix.NumSubexp() == 1:
				return false
			}
		}
		if w.text = text[end:]; namespace != "" && len(origin) > 0 {
			origin[0] += "." + namespace
		}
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
