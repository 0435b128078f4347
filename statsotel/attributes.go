package statsotel

import (
	"encoding/base64"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.opentelemetry.io/otel/attribute"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/statsset"
)

// keyOf returns the key that stands for a set of attributes.
func keyOf(attrs attribute.Set) string { return string(appendKey(make([]byte, 0, keyRoom), attrs)) }

// keyRoom holds the keys of otelhttp and otelgrpc.
const keyRoom = 256

// appendKey allocates only for a float, a list, a map or bytes. A set is sorted, as a key is.
func appendKey(key []byte, attrs attribute.Set) []byte {
	for i := range attrs.Len() {
		if i > 0 {
			key = append(key, ',')
		}
		if kv, _ := attrs.Get(i); kv.Value.Type() == attribute.INT64 {
			key = strconv.AppendInt(append(keytext.AppendPairText(key, string(kv.Key)), '='), kv.Value.AsInt64(), 10)
		} else {
			key = keytext.AppendPair(key, pairOf(kv))
		}
	}
	return key
}

func pairOf(kv attribute.KeyValue) keytext.Pair {
	l := keytext.Pair{Name: string(kv.Key)}
	switch v := kv.Value; v.Type() {
	case attribute.STRING:
		l.Value = v.AsString()
	case attribute.FLOAT64:
		l.Value, l.Type = v.String(), keytext.Float
	case attribute.BOOL:
		l.Value, l.Type = v.String(), keytext.Bool
	default:
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(toJSON(v)) // toJSON leaves nothing that JSON lacks
		l.Value, l.Type = strings.TrimSpace(text.String()), keytext.JSON
	}
	return l
}

// attributesOf undoes keyOf, and gives the keys of other sets their labels as strings. A
// folded row has the labels that it kept, and the SDK's mark of an overflow.
func attributesOf(stat *statsset.Stat, key string) attribute.Set {
	labels, ok := stat.Pairs(key)
	attrs := make([]attribute.KeyValue, len(labels), len(labels)+1)
	for i, l := range labels {
		attrs[i] = attribute.KeyValue{Key: attribute.Key(validText(l.Name)), Value: valueOf(l)}
		ok = ok && l.Type != statsset.LabelFolded
	}
	if !ok {
		attrs = append(attrs, overflowAttribute.Bool(true))
	}
	return attribute.NewSet(attrs...)
}

// valueOf ignores errors, since a key has only values that are of their type.
func valueOf(l statsset.Label) attribute.Value {
	switch l.Type {
	case statsset.LabelInt:
		n, _ := strconv.ParseInt(l.Value, 10, 64)
		return attribute.Int64Value(n)
	case statsset.LabelFloat:
		v, _ := strconv.ParseFloat(l.Value, 64)
		return attribute.Float64Value(v)
	case statsset.LabelBool:
		return attribute.BoolValue(l.Value == "true")
	case statsset.LabelJSON:
		var v any
		decoder := json.NewDecoder(strings.NewReader(l.Value))
		decoder.UseNumber()
		_ = decoder.Decode(&v)
		return fromJSON(v)
	}
	if l.Value == statsset.OverflowKey { // a real one must not pass for a folded one
		return attribute.StringValue(keytext.Pair{Value: l.Value, Type: keytext.Type(l.Type)}.Exported())
	}
	return attribute.StringValue(validText(l.Value))
}

// validText escapes text that is not UTF-8, one byte of which fails a whole OTLP request.
// Other text keeps its backslashes, as in the SDK.
func validText(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return keytext.ValidUTF8(s)
}

// What JSON has no form for is an object with one of these as its only member. A real
// member whose name starts with the mark gets a second one.
const (
	tagMark  = "$"
	bytesTag = tagMark + "bytes"
	floatTag = tagMark + "float"
)

func toJSON(v attribute.Value) any {
	switch v.Type() {
	case attribute.FLOAT64:
		if !finite(v.AsFloat64()) {
			return map[string]string{floatTag: v.String()}
		}
		text := v.String()
		if !strings.ContainsAny(text, ".e") {
			text += ".0" // or it would come back as an integer
		}
		return json.Number(text)
	case attribute.BYTESLICE:
		return map[string][]byte{bytesTag: append([]byte{}, v.AsByteSlice()...)}
	case attribute.FLOAT64SLICE:
		return mapped(v.AsFloat64Slice(), func(f float64) any { return toJSON(attribute.Float64Value(f)) })
	case attribute.SLICE:
		return mapped(v.AsSlice(), toJSON)
	case attribute.MAP:
		members := map[string]any{}
		for _, kv := range v.AsMap() {
			name := string(kv.Key)
			if strings.HasPrefix(name, tagMark) {
				name = tagMark + name
			}
			members[name] = toJSON(kv.Value)
		}
		return members
	}
	return v.AsInterface()
}

func fromJSON(v any) attribute.Value {
	switch v := v.(type) {
	case bool:
		return attribute.BoolValue(v)
	case string:
		return attribute.StringValue(v)
	case json.Number:
		if n, err := v.Int64(); err == nil {
			return attribute.Int64Value(n)
		}
		f, _ := v.Float64()
		return attribute.Float64Value(f)
	case []any:
		return listOf(mapped(v, fromJSON))
	case map[string]any:
		return mapOf(v)
	}
	return attribute.Value{}
}

// listOf gives values of one type that type's slice. OTLP has one form for all lists.
func listOf(values []attribute.Value) attribute.Value {
	common := attribute.STRING
	for i, v := range values {
		if i > 0 && v.Type() != common {
			return attribute.SliceValue(values...)
		}
		common = v.Type()
	}
	switch common {
	case attribute.STRING:
		return attribute.StringSliceValue(mapped(values, attribute.Value.AsString))
	case attribute.INT64:
		return attribute.Int64SliceValue(mapped(values, attribute.Value.AsInt64))
	case attribute.FLOAT64:
		return attribute.Float64SliceValue(mapped(values, attribute.Value.AsFloat64))
	case attribute.BOOL:
		return attribute.BoolSliceValue(mapped(values, attribute.Value.AsBool))
	}
	return attribute.SliceValue(values...)
}

func mapOf(members map[string]any) attribute.Value {
	if text, ok := members[bytesTag].(string); ok && len(members) == 1 {
		if data, err := base64.StdEncoding.DecodeString(text); err == nil {
			return attribute.ByteSliceValue(data)
		}
	}
	if text, ok := members[floatTag].(string); ok && len(members) == 1 {
		if f, err := strconv.ParseFloat(text, 64); err == nil {
			return attribute.Float64Value(f)
		}
	}
	var kvs []attribute.KeyValue
	for name, member := range members {
		if strings.HasPrefix(name, tagMark+tagMark) {
			name = name[len(tagMark):]
		}
		kvs = append(kvs, attribute.KeyValue{Key: attribute.Key(name), Value: fromJSON(member)})
	}
	return attribute.MapValue(kvs...)
}

func mapped[From, To any](from []From, convert func(From) To) []To {
	to := make([]To, len(from))
	for i, v := range from {
		to[i] = convert(v)
	}
	return to
}

func finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

// withRaw adds the attributes of the API's experimental WithUnsafeAttributes, which the
// API's own reading of options passes over.
func withRaw[Option any](attrs attribute.Set, opts []Option) attribute.Set {
	for _, o := range opts {
		if raw, ok := any(o).(interface{ RawAttributes() []attribute.KeyValue }); ok {
			attrs = joined(attrs, raw.RawAttributes())
		}
	}
	return attrs
}

// joined returns a set with more attributes, which win over its own.
func joined(attrs attribute.Set, more []attribute.KeyValue) attribute.Set {
	return attribute.NewSet(append(attrs.ToSlice(), more...)...)
}
