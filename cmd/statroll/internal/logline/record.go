package logline

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// record is the fields of a wrapper. A nested member is named by its path, with dots.
type record []field

type field struct{ name, value string }

// The names of fields that collectors use, in lower case and the best first.
var (
	messageFields = []string{"message", "msg", "log", "line", "body", "short_message", "textpayload", "_raw"}
	timeFields    = []string{"time", "ts", "timestamp", "@timestamp", "_source_realtime_timestamp", "__realtime_timestamp", "_time", "date"}
	podFields     = []string{"kubernetes.pod_name", "kubernetes.pod.name", "k8s.pod.name", "pod_name", "pod"}
	hostFields    = []string{"host.name", "host.hostname", "hostname", "_hostname", "host", "host_name", "agent.hostname", "beat.hostname", "instance", "broker", "server", "node"}
	programFields = []string{"kubernetes.container_name", "kubernetes.container.name", "container_name", "container.name", "container", "_systemd_unit"}
	fileFields    = []string{"log.file.path"}
	// groupings are members that only gather others.
	groupings = []string{"_source", "fields", "resource", "attributes", "attrs", "labels", "stream", "result"}
)

// ungrouped takes the groupings off the front of a field's path.
func ungrouped(path string) string {
	for {
		first, rest, dotted := strings.Cut(path, ".")
		if !dotted || !slices.Contains(groupings, first) {
			return path
		}
		path = rest
	}
}

// get returns the value of the first of names that the record has.
func (r record) get(names []string) string {
	for _, name := range names {
		for _, f := range r {
			if len(f.name) == len(name) && f.value != "" && f.value != "-" && strings.EqualFold(f.name, name) {
				return f.value
			}
		}
	}
	return ""
}

// message returns the field with the stat lines. A collector may keep a second
// copy of them in another.
func (r record) message() string {
	if usual := r.get(messageFields); findMarker([]byte(usual)) >= 0 {
		return usual
	}
	for _, f := range r {
		if findMarker([]byte(f.value)) >= 0 {
			return f.value
		}
	}
	return ""
}

func (r record) origin() string {
	origin := cmp.Or(r.get(podFields), r.get(hostFields))
	if program := strings.Trim(r.get(programFields), "/"); program != "" {
		origin += "/" + program
	}
	return strings.Trim(origin, "/")
}

func (r record) stamp() Stamp { return wrapperStamp(r.get(timeFields)) }

// file tells apart the brokers of one host. A pod's path only says its name again.
func (r record) file() string {
	if r.get(podFields) != "" {
		return ""
	}
	return r.get(fileFields)
}

// zapRecord decodes the time, level, caller, message and JSON fields that zap's
// console encoder puts tabs between.
func zapRecord(text []byte, ended bool) (record, error) {
	r := record{}
	if at := bytes.LastIndex(text, []byte("\t{")); at >= 0 && !isJSONRow(nil, text[at:]) {
		var err error
		if r, _, err = jsonRecord(text[at:]); err != nil {
			return nil, &WrapperError{"the JSON fields after the message cannot be read: " + err.Error()}
		}
		text = text[:at]
	} else if !ended {
		return nil, nil // As a bare line, it is trusted only as far as it is whole.
	}
	for i, part := range strings.Split(string(text), "\t") {
		if r = append(r, field{value: part}); i == 0 {
			r = append(r, field{"ts", part})
		}
	}
	return r, nil
}
