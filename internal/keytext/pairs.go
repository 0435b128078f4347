package keytext

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A key of a set with open labels prints as name=value pairs, sorted by name and joined
// by commas. A number or a boolean stands bare, and so does a string that could not be
// taken for another type. Any other string is in quotes, and JSON follows jsonPrefix.

// Type is the type of an open label's value.
type Type uint8

// The types.
const (
	String Type = iota
	Int
	Float
	Bool
	JSON
	Folded // it stands for many values, and its text is Overflow
)

const jsonPrefix = "json:"

// Pair is one label of a key, with its value as text.
type Pair struct {
	Name, Value string
	Type        Type
}

// Exported returns the value for an output that quotes text itself, such as JSON or a
// Prometheus label. Distinct strings stay distinct, and distinct from a folded label.
func (p Pair) Exported() string {
	if p.Value == Overflow && p.Type != Folded {
		return escapedOverflow
	}
	return ValidUTF8(p.Value)
}

// JoinPairs returns the printed key. Of pairs with one name the last counts, and a value
// that is not of its type counts as a string. It reorders the pairs.
func JoinPairs(pairs []Pair) string {
	slices.SortStableFunc(pairs, func(a, b Pair) int { return strings.Compare(a.Name, b.Name) })
	key := make([]byte, 0, 256)
	for i, p := range pairs {
		if i+1 < len(pairs) && pairs[i+1].Name == p.Name {
			continue
		}
		if len(key) > 0 {
			key = append(key, ',')
		}
		key = AppendPair(key, p)
	}
	return string(key)
}

// AppendPair appends one part of a key.
func AppendPair(dst []byte, p Pair) []byte {
	dst = append(AppendPairText(dst, p.Name), '=')
	switch value, ok := canonical(p.Value, p.Type); {
	case ok && p.Type == JSON:
		return AppendPairText(append(dst, jsonPrefix...), value)
	case ok:
		return append(dst, value...)
	case typeOf(p.Value) != String && p.Value != Overflow:
		return append(AppendPairText(append(dst, '"'), p.Value), '"')
	}
	return AppendPairText(dst, p.Value)
}

// AppendPairText appends a name or a value as it prints in a pair, without quotes.
func AppendPairText(dst []byte, s string) []byte {
	if s == Overflow {
		return append(dst, escapedOverflow...)
	}
	return AppendEscaped(dst, s, func(r rune) bool { return breaksField(r) || r == ',' || r == '=' || r == '"' })
}

// canonical returns the one way to print a value of a type other than String, if it is one.
func canonical(value string, t Type) (string, bool) {
	switch t {
	case Int:
		n, err := strconv.ParseInt(value, 10, 64)
		return strconv.FormatInt(n, 10), err == nil
	case Float:
		v, err := strconv.ParseFloat(value, 64)
		text := strconv.FormatFloat(v, 'g', -1, 64)
		if !strings.ContainsAny(text, ".e") && !math.IsNaN(v) && !math.IsInf(v, 0) {
			text += ".0"
		}
		return text, err == nil
	case Bool:
		return value, value == "true" || value == "false"
	case JSON:
		return value, json.Valid([]byte(value))
	case Folded:
		return Overflow, true
	}
	return "", false
}

// typeOf returns the type that a value without quotes is read as.
func typeOf(text string) Type {
	if strings.HasPrefix(text, jsonPrefix) {
		return JSON
	}
	if text == Overflow {
		return Folded
	}
	switch text {
	case "true", "false":
		return Bool
	case "NaN", "+Inf", "-Inf":
		return Float
	}
	// Parsing allocates its error, so most strings are ruled out first, addresses among them.
	if text != "" && strings.Trim(text, "0123456789+-.e") == "" && strings.Count(text, ".") <= 1 {
		for _, t := range []Type{Int, Float} {
			if same, ok := canonical(text, t); ok && same == text {
				return t
			}
		}
	}
	return String
}

// bare strips a printed value of its quotes or prefix.
func bare(printed string) string {
	if strings.HasPrefix(printed, `"`) {
		return strings.Trim(printed, `"`)
	}
	return strings.TrimPrefix(printed, jsonPrefix)
}

// SplitPairs undoes JoinPairs. It returns false for the overflow row.
func SplitPairs(key string) (pairs []Pair, ok bool) {
	if key == "" {
		return nil, true
	}
	for part := range strings.SplitSeq(key, ",") {
		name, value, ok := strings.Cut(part, "=")
		if !ok {
			return nil, false
		}
		pairs = append(pairs, Pair{Unescape(name), Unescape(bare(value)), typeOf(value)})
	}
	return pairs, true
}

// IsPairs reports whether JoinPairs could have returned key.
func IsPairs(key string) bool {
	pairs, ok := SplitPairs(key)
	return ok && JoinPairs(pairs) == key
}

// PairValue returns the value that a key has for a name, both as AppendPairText gives them.
func PairValue(key, name string) (string, bool) {
	for part := range strings.SplitSeq(key, ",") {
		if got, value, ok := strings.Cut(part, "="); ok && got == name {
			return bare(value), true
		}
	}
	return "", false
}
