package failure

import (
	"slices"
	"strings"
)

// Pair is a stat that counts failures, and the stat of the calls that they are among.
type Pair struct {
	// Calls is empty if the errors stand alone, and so have no share.
	Errors, Calls string
	// Apart says that Calls counts only successes, so that all calls are the sum of the two.
	Apart bool
}

var (
	errorWords   = strings.Fields("error err errored failure failed fail")
	successWords = strings.Fields("ok success successes successful succeeded")
	// callWords are in order of preference.
	callWords = strings.Fields("request call attempt attempted operation op querie job task message sent processed handled started all")
)

// Pairs finds the errors stats among the names of a host's counters, in their order:
//
//	HTTP_ERRORS                       among HTTP_REQUESTS
//	caddy_http_request_errors_total   among caddy_http_requests_total
//	etcd_server_health_failures       apart from etcd_server_health_success
func Pairs(names []string) (pairs []Pair) {
	all, successes := map[string]string{}, map[string]string{}
	for _, name := range slices.Backward(names) {
		w := stem(name)
		if rest, ok := without(w, successWords); ok {
			successes[strings.Join(rest, " ")] = name
		} else {
			all[strings.Join(w, " ")] = name
		}
	}
	for _, name := range names {
		rest, ok := without(stem(name), errorWords)
		if !ok {
			continue
		}
		p := Pair{Errors: name, Calls: all[strings.Join(rest, " ")]}
		for i := 0; p.Calls == "" && i < len(callWords); i++ {
			p.Calls = all[strings.Join(append(rest, callWords[i]), " ")]
		}
		if p.Calls == "" {
			p.Calls, p.Apart = successes[strings.Join(rest, " ")]
		}
		pairs = append(pairs, p)
	}
	return pairs
}

// stem returns a name's words without their plural s, less those that only say
// that it counts.
func stem(name string) []string {
	w := words(name)
	for i := range w {
		w[i] = strings.TrimSuffix(w[i], "s")
	}
	return slices.DeleteFunc(w, func(word string) bool { return word == "total" || word == "count" || word == "num" })
}

// without returns a stem less one of the given words, if it has one.
func without(stem, oneOf []string) (rest []string, ok bool) {
	i := slices.IndexFunc(stem, func(word string) bool {
		return slices.Contains(oneOf, word) || slices.Contains(oneOf, word+"s")
	})
	if i < 0 {
		return nil, false
	}
	return slices.Concat(stem[:i], stem[i+1:]), true
}
