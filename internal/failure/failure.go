// Package failure is the one rule for what counts as a failed call, which the
// page and the command share.
//
// A stat tells of failures by its own labels ([Of]). One whose labels tell
// nothing may have an errors stat beside it ([Pairs]). The calls are a
// distribution's times, or a counter's sum.
package failure

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Outcome is what labels say of how calls ended. That of a row is the max of
// those of its labels.
type Outcome uint8

const (
	// Untold is the outcome by a label that is about something else. Where other
	// rows of the stat are OK or Failed, such a row's calls did not fail.
	Untold Outcome = iota
	// OK is any end but the server's failure, and so includes a client's mistake
	// or its leaving: 404, 499, NotFound, Canceled.
	OK
	// Unknown is the outcome by a label that was folded, and of the row in which
	// all are. Its calls are on neither side of a share.
	Unknown
	// Failed is a failure.
	Failed
)

// folded is the value of a folded label.
const folded = "(other)"

// role is the way in which a label tells an outcome.
type role uint8

const (
	noRole      role = iota
	statusRole       // a number or words: status=503, result=timeout
	grpcRole         // likewise, or gRPC's number for a status
	errorRole        // anything but "none": error.type=io.EOF, exit_code=1
	successRole      // success=false
)

var roles = map[string]role{
	"status": statusRole, "result": statusRole, "outcome": statusRole, "code": statusRole, "rcode": statusRole,
	"statuscode": statusRole, "status code": statusRole, "status class": statusRole, "code class": statusRole,
	"response code": statusRole, "result code": statusRole, "http code": statusRole, "grpc code": statusRole, "rpc code": statusRole,

	"error": errorRole, "err": errorRole, "errno": errorRole, "exception": errorRole, "failed": errorRole, "failure": errorRole,
	"error type": errorRole, "error code": errorRole, "error kind": errorRole, "error class": errorRole, "error reason": errorRole,
	"exception type": errorRole, "failure reason": errorRole, "exit code": errorRole, "exit status": errorRole,

	"success": successRole, "successful": successRole, "succeeded": successRole, "ok": successRole,
}

// roleOf goes by the last words of a name, so http.response.status_code is a status.
func roleOf(label string) role {
	w := words(label)
	if len(w) == 0 {
		return noRole
	}
	r := roles[strings.Join(w[max(0, len(w)-2):], " ")]
	// A country_code is no status.
	if last := w[len(w)-1]; r == noRole && last != "code" {
		r = roles[last]
	}
	if r == statusRole && slices.Contains(w, "grpc") {
		return grpcRole
	}
	return r
}

// IsLabel reports whether a label of this name can tell an outcome.
func IsLabel(name string) bool { return roleOf(name) != noRole }

// grpcStatuses are in the order of their numbers. Those that fail are the ones
// that OpenTelemetry's conventions hold against a server.
var grpcStatuses = []struct {
	name    string
	outcome Outcome
}{
	{"ok", OK}, {"cancelled", OK}, {"unknown", Failed}, {"invalidargument", OK}, {"deadlineexceeded", Failed},
	{"notfound", OK}, {"alreadyexists", OK}, {"permissiondenied", OK}, {"resourceexhausted", OK},
	{"failedprecondition", OK}, {"aborted", OK}, {"outofrange", OK}, {"unimplemented", Failed},
	{"internal", Failed}, {"unavailable", Failed}, {"dataloss", Failed}, {"unauthenticated", OK},
}

var (
	noError    = strings.Fields("0 false no none nil null noerror ok success unset")
	clientLeft = strings.Fields("499 canceled cancelled contextcanceled")
	goodWords  = strings.Fields("ok success successful succeeded done completed accepted noerror")
	badWords   = strings.Fields(`error errors err errored fail failed failure fault exception panic panicked crashed fatal
		timeout timedout unavailable unreachable unsuccessful refused servfail nok`)
)

// Of returns what one label says of a row's calls.
func Of(label, value string) Outcome {
	r := roleOf(label)
	if r == noRole {
		return Untold
	}
	if value == folded {
		return Unknown
	}
	w := words(value)
	whole := strings.Join(w, "")
	switch {
	case slices.Contains(clientLeft, whole):
		return OK
	case r == errorRole:
		return failedIf(whole != "" && !slices.Contains(noError, whole))
	case r == successRole:
		return failedIf(whole == "false" || whole == "0" || whole == "no")
	case len(value) == 3 && '1' <= value[0] && value[0] <= '5' && strings.Trim(value[1:], "0123456789xX") == "":
		return failedIf(value[0] == '5')
	case value == "unknown" && r != grpcRole:
		// gRPC writes Unknown or UNKNOWN. Others use this for "we cannot tell".
		return Untold
	}
	for number, status := range grpcStatuses {
		if whole == status.name || r == grpcRole && value == strconv.Itoa(number) {
			return status.outcome
		}
	}
	return ofWords(w)
}

// ofWords judges a status such as FLUSH_DISK_TIMEOUT, timedOut or not_ok.
func ofWords(w []string) Outcome {
	outcome := Untold
	for i, word := range w {
		before := ""
		if i > 0 {
			before = w[i-1]
		}
		negated := before == "no" || before == "not" || before == "non"
		switch {
		case before == "client" || before == "user":
			outcome = max(outcome, OK)
		case slices.Contains(badWords, word) || slices.Contains(badWords, before+word):
			outcome = max(outcome, failedIf(!negated))
		case slices.Contains(goodWords, word) || negated && word == "available":
			outcome = max(outcome, failedIf(negated))
		}
	}
	return outcome
}

func failedIf(failed bool) Outcome {
	if failed {
		return Failed
	}
	return OK
}

// words splits snake_case, dotted.names and camelCase into words in lower case.
func words(s string) []string {
	var spaced strings.Builder
	var last rune
	for _, r := range s {
		switch {
		case !unicode.IsLetter(r) && !unicode.IsDigit(r):
			r = ' '
		case unicode.IsUpper(r) && unicode.IsLower(last):
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		last = r
	}
	return strings.Fields(spaced.String())
}
