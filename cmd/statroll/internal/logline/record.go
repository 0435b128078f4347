package logline

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// record is the fields of a JSON object, a CSV row or a logfmt line. A nested member is
// named by its path, with dots.
type record []field

type field struct {
	name, value string
	// A field of JSON or of slog's text stands between from and to, in that form.
	form     form
	from, to int
	// member is set once the record has been read as a row.
	member member
}

// role is what a collector's field says of the lines in its record.
type role uint8

const (
	messageRole role = iota
	timeRole
	podRole
	hostRole
	programRole
	processRole
	fileRole
	roles
)

// roleNames has the names that collectors use, in lower case and the best first.
var roleNames = [roles]string{
	messageRole: "message msg log line body short_message textpayload _raw",
	timeRole:    "time ts timestamp @timestamp _source_realtime_timestamp __realtime_timestamp _time date",
	podRole:     "kubernetes.pod_name kubernetes.pod.name k8s.pod.name pod_name pod",
	hostRole:    "host.name host.hostname hostname _hostname host host_name agent.hostname beat.hostname instance broker server node",
	programRole: "kubernetes.container_name kubernetes.container.name container_name container.name container _systemd_unit",
	processRole: "_pid process.pid pid procid",
	fileRole:    "log.file.path",
}

type rankedRole struct {
	role role
	rank int
}

var roleByName = func() map[string]rankedRole {
	byName := make(map[string]rankedRole)
	for r, names := range roleNames {
		for rank, name := range strings.Fields(names) {
			byName[name] = rankedRole{role(r), rank}
		}
	}
	return byName
}()

// groupings are members that only gather others.
var groupings = []string{"_source", "fields", "resource", "attributes", "attrs", "labels", "stream", "result"}

func roleOf(path string) (r rankedRole, ok bool) {
	for {
		first, rest, dotted := strings.Cut(path, ".")
		if !dotted || !slices.Contains(groupings, first) {
			r, ok = roleByName[strings.ToLower(path)]
			return r, ok
		}
		path = rest
	}
}

// envelope holds the best field that a record has for each role.
type envelope struct {
	values [roles]string
	ranks  [roles]int
}

func (e *envelope) add(f *field) {
	if r, ok := roleOf(f.name); ok && f.value != "" && f.value != "-" && (e.values[r.role] == "" || r.rank < e.ranks[r.role]) {
		e.values[r.role], e.ranks[r.role] = f.value, r.rank
	}
}

func (r record) envelope() (e envelope) {
	for i := range r {
		e.add(&r[i])
	}
	return e
}

// message returns the field with the stat lines. A collector may keep a second
// copy of them in another.
func (r record) message(e *envelope) string {
	if usual := e.values[messageRole]; findMarker([]byte(usual)) >= 0 {
		return usual
	}
	for _, f := range r {
		if findMarker([]byte(f.value)) >= 0 {
			return f.value
		}
	}
	return ""
}

// open moves what an envelope says into w.
func (p *Parser) open(w *wrapped, e *envelope) {
	origin := cmp.Or(e.values[podRole], e.values[hostRole])
	if program := strings.Trim(e.values[programRole], "/"); program != "" {
		origin += "/" + program
	}
	w.addOrigin(p.name([]byte(strings.Trim(origin, "/"))))
	w.process = cmp.Or(p.name([]byte(e.values[processRole])), w.process)
	w.setStamp(p.stamps[0].of(e.values[timeRole]))
	// A file tells apart the brokers of one host. A pod's path only says its name again.
	if e.values[podRole] == "" {
		w.file = cmp.Or(p.name([]byte(e.values[fileRole])), w.file)
	}
}

// zapRecord decodes the time, level, caller, message and JSON fields that zap's
// console encoder puts tabs between.
func (p *Parser) zapRecord(text []byte, ended bool) (record, error) {
	r := record{}
	if at := bytes.LastIndex(text, []byte("\t{")); at >= 0 {
		var err error
		if r, _, err = p.jsonRecord(text[at:]); err != nil {
			return nil, &WrapperError{"the JSON fields after the message cannot be read: " + err.Error()}
		}
		text = text[:at]
	} else if !ended {
		return nil, nil // As a bare line, it is trusted only as far as it is whole.
	}
	for i, part := range strings.Split(string(text), "\t") {
		if r = append(r, field{value: part}); i == 0 {
			r = append(r, field{name: "ts", value: part})
		}
	}
	return r, nil
}
