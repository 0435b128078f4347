package logline

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// maxMemberDepth is how far down in nested objects fields are looked for.
const maxMemberDepth = 8

// jsonRecord decodes the object with which text begins, and returns any further
// objects of the same array.
func jsonRecord(text []byte) (r record, rest []byte, err error) {
	// Into an interface, the decoder needs no reflection and reads nested objects once.
	var object any
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	if err := dec.Decode(&object); err != nil {
		return nil, nil, err
	}
	members, _ := object.(map[string]any)
	text, rest = text[:dec.InputOffset()], text[dec.InputOffset():]
	r = make(record, 0, len(members)).addMembers(text, make([]string, 0, maxMemberDepth+1), "", members)
	return r, bytes.TrimLeft(rest, ", ]"), nil
}

// addMembers adds the members of the object at a path in text, in the order of their names.
func (r record) addMembers(text []byte, path []string, prefix string, members map[string]any) record {
	names := make([]string, 0, 16)
	for name := range members {
		names = append(names, name)
	}
	slices.Sort(names)
	var written map[string]json.RawMessage
	for _, name := range names {
		dotted := ungrouped(prefix + name)
		// One of our own rows stays whole.
		if inner, ok := members[name].(map[string]any); ok && len(path) < maxMemberDepth && (inner["window"] == nil || inner["stat"] == nil) {
			r = r.addMembers(text, append(path, name), dotted+".", inner)
			continue
		}
		value, ok := jsonText(members[name])
		if !ok {
			if written == nil {
				written = membersAsWritten(text, path)
			}
			value = string(written[name])
		}
		r = append(r, field{dotted, value})
	}
	return r
}

// membersAsWritten returns the members of the object at a path in valid JSON. Encoding
// a decoded row again would lose the order of its labels.
func membersAsWritten(text []byte, path []string) (members map[string]json.RawMessage) {
	_ = json.Unmarshal(text, &members)
	if len(path) > 0 {
		return membersAsWritten(members[path[0]], path[1:])
	}
	return members
}

// jsonText returns a scalar, the journal's array of bytes or Elasticsearch's array of
// strings as text.
func jsonText(value any) (text string, ok bool) {
	switch v := value.(type) {
	case nil:
		return "", true
	case string:
		return v, true
	case json.Number:
		return string(v), true
	case bool:
		return strconv.FormatBool(v), true
	case []any:
		var octets []byte
		var lines []string
		for _, item := range v {
			number, _ := item.(json.Number)
			if line, ok := item.(string); ok {
				lines = append(lines, line)
			} else if octet, err := strconv.ParseUint(string(number), 10, 8); err == nil {
				octets = append(octets, byte(octet))
			} else if item != nil {
				return "", false
			}
		}
		return string(octets) + strings.Join(lines, "\n"), octets == nil || lines == nil
	}
	return "", false
}
