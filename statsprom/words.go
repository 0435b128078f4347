package statsprom

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// splitWords cuts a name at punctuation and at the humps of camel case, into
// lower-case ASCII words. Any other letter or digit becomes a word of its code
// point, since dropping it would make all names in another script collide.
func splitWords(name string) []string {
	var out strings.Builder
	runes := []rune(name)
	for i, r := range runes {
		switch {
		case !unicode.IsLetter(r) && !unicode.IsDigit(r):
			out.WriteByte(' ')
		case r > unicode.MaxASCII:
			fmt.Fprintf(&out, " u%04x ", r)
		default:
			if startsHump(runes, i) {
				out.WriteByte(' ')
			}
			out.WriteRune(unicode.ToLower(r))
		}
	}
	return strings.Fields(out.String())
}

// startsHump finds the R of putRate, HTTPRate and p99Rate, but not the D of
// SNDBCK2DLQ.
func startsHump(runes []rune, i int) bool {
	return i > 0 && unicode.IsUpper(runes[i]) &&
		(unicode.IsLower(runes[i-1]) || i+1 < len(runes) && unicode.IsLower(runes[i+1]))
}

// The words that promtool rejects: units that are not base units anywhere in a
// name, and abbreviations and metric types after its first word.
var (
	rejectedAnywhere = func() *regexp.Regexp {
		const (
			prefix  = `(pico|nano|micro|milli|centi|deci|deca|hecto|kilo|kibi|mega|mibi|giga|gibi|tera|tebi|peta|pebi)`
			base    = `amperes|bytes|celsius|grams|joules|kelvin|meters|metres|seconds|volts`
			nonBase = `minutes|hours|days|weeks|kelvins|fahrenheit|rankine|inches|yards|miles|bits|calories|pounds|ounces`
		)
		return regexp.MustCompile(`^(` + prefix + `(` + base + `)|` + prefix + `?(` + nonBase + `))$`)
	}()
	rejectedAfterFirst = regexp.MustCompile(`^(s|ms|us|ns|sec|b|kb|mb|gb|tb|pb|m|h|d|counter|gauge|histogram|summary)$`)
)

// filler stands where a name has no word that can come first.
const filler = "stat"

// joinWords makes a name that promtool accepts. A rejected word is joined to
// its neighbour, which keeps what it says: "us" may be a region. Leading says
// that no namespace comes before.
func joinWords(words []string, leading bool) string {
	words = slices.Clone(words)
	if len(words) == 0 || leading && unicode.IsDigit(rune(words[0][0])) {
		words = slices.Insert(words, 0, filler)
	}
	for i := 0; i < len(words); {
		switch word := words[i]; {
		case !rejectedAnywhere.MatchString(word) && (i == 0 && leading || !rejectedAfterFirst.MatchString(word)):
			i++
		case len(words) == 1:
			words[0] = filler + word
		default:
			i = max(i-1, 0)
			words = slices.Replace(words, i, i+2, words[i]+words[i+1])
		}
	}
	return strings.Join(words, "_")
}

// labelNames returns distinct names that Prometheus accepts and does not reserve.
func labelNames(declared []string) []string {
	names := make([]string, 0, len(declared))
	for _, label := range declared {
		name := strings.Join(splitWords(label), "_")
		if name == "" || name == "le" || name == "quantile" || unicode.IsDigit(rune(name[0])) {
			name = strings.TrimSuffix("label_"+name, "_")
		}
		unique := name
		for n := 2; slices.Contains(names, unique); n++ {
			unique = name + "_" + strconv.Itoa(n)
		}
		names = append(names, unique)
	}
	return names
}
