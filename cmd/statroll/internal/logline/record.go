package logline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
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
	groupings = regexp.MustCompile(`^((_source|fields|resource|attributes|attrs|labels|stream|result)\.)+`)
)

// get returns the value of the first of names that the record has.
func (r record) get(names []string) string {
	for _, name := range names {
		for _, f := range r {
			if f.value != "" && f.value != "-" && strings.EqualFold(f.name, name) {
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
	return strings.Trim(cmp.Or(r.get(podFields), r.get(hostFields))+"/"+strings.Trim(r.get(programFields), "/"), "/")
}

func (r record) stamp() Stamp { return wrapperStamp(r.get(timeFields)) }

// file tells apart the brokers of one host. A pod's path only says its name again.
func (r record) file() string {
	if r.get(podFields) != "" {
		return ""
	}
	return r.get(fileFields)
}

// jsonRecord decodes the object with which text begins, and returns any further
// objects of the same array.
func jsonRecord(text []byte) (r record, rest []byte, err error) {
	var members map[string]json.RawMessage
	dec := json.NewDecoder(bytes.NewReader(text))
	if err := dec.Decode(&members); err != nil {
		return nil, nil, err
	}
	return record{}.addMembers("", members, 0), bytes.TrimLeft(text[dec.InputOffset():], ", ]"), nil
}

// maxMemberDepth is how far down in nested objects fields are looked for.
const maxMemberDepth = 8

func (r record) addMembers(path string, members map[string]json.RawMessage, depth int) record {
	for _, name := range slices.Sorted(maps.Keys(members)) {
		raw := members[name]
		if name = path + name; strings.Contains(name, ".") {
			name = groupings.ReplaceAllString(name, "")
		}
		var inner map[string]json.RawMessage
		if raw[0] == '{' && depth < maxMemberDepth && json.Unmarshal(raw, &inner) == nil && (inner["window"] == nil || inner["stat"] == nil) {
			r = r.addMembers(name+".", inner, depth+1)
		} else {
			r = append(r, field{name, jsonText(raw)})
		}
	}
	return r
}

// jsonText returns a string, the journal's array of bytes or Elasticsearch's
// array of strings as text, and any other value as it is written.
func jsonText(raw json.RawMessage) string {
	var text string
	var octets []byte
	var texts []string
	switch {
	case (raw[0] == '"' || raw[0] == 'n') && json.Unmarshal(raw, &text) == nil:
		return text
	case raw[0] == '[' && json.Unmarshal(raw, &octets) == nil:
		return string(octets)
	case raw[0] == '[' && json.Unmarshal(raw, &texts) == nil:
		return strings.Join(texts, "\n")
	}
	return string(raw)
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

var logfmtName = regexp.MustCompile(`(?:^|[\s:])([\w.@-]+)=`)

// logfmtRecord decodes name=value and name="value". A value with no quotes runs
// up to the next name, since logrus can be told to leave them out. What comes
// before the first name is its terminal format: level, time and message.
func logfmtRecord(text []byte, ended bool) (record, error) {
	if !ended && !bytes.HasSuffix(text, []byte(`"`)) {
		return nil, ErrCut
	}
	if again := bytes.LastIndex(text, []byte(`time="2`)); again > 0 && bytes.Contains(text[:again], []byte(`time="`)) && text[again-1] != '_' {
		r, err := logfmtRecord(text[again:], ended)
		return r, cmp.Or(err, ErrGlued)
	}
	var r record
	name, rest := "", string(text)
	for {
		value, quoted := "", strings.HasPrefix(rest, `"`)
		if quoted {
			literal, err := strconv.QuotedPrefix(rest)
			if err != nil {
				return nil, &WrapperError{fmt.Sprintf("the quotes of the field %s do not close", name)}
			}
			value, _ = strconv.Unquote(literal)
			rest = rest[len(literal):]
		}
		next := logfmtName.FindStringSubmatchIndex(rest)
		if next == nil {
			next = []int{len(rest), len(rest), len(rest), len(rest)}
		}
		if !quoted {
			value = strings.TrimSpace(rest[:next[0]])
		}
		if at := firstStamp([]byte(value)); name == "" && at >= 0 {
			r = append(r, field{"date", value[at:]})
		}
		r = append(r, field{name, value})
		if name, rest = rest[next[2]:next[3]], rest[next[1]:]; name == "" {
			return r, nil
		}
	}
}
