package input

import (
	"bytes"
	"regexp"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

// A container's runtime writes a long line, or one that came in several writes, as several
// records. Those of the other stream may stand between them.
var (
	// criRecord matches the front of a record of containerd or CRI-O: its stream, and P for a
	// part or F for the end.
	criRecord = regexp.MustCompile(`^(\S+: ?)?\d{4}-\d\d-\d\dT\S+ (std(?:out|err)) ([PF]) ?`)
	// dockerRecord matches a record of Docker's: its text, a newline for the end, and its stream.
	dockerRecord = regexp.MustCompile(`^\{"log":"((?:[^\\"]|\\.)*?)(\\n)?","stream":"(\w+)"`)
)

// dockerPart is the size at which Docker splits a line.
const dockerPart = 16 << 10

// joiner puts such lines together again.
type joiner struct {
	// begun holds each stream's unfinished line.
	begun map[string][]byte
	buf   []byte
}

// join returns lines with each part moved into the record that ends its line. A part leaves
// an empty line, so that the others keep their numbers.
func (j *joiner) join(lines []byte) []byte {
	if len(j.begun) == 0 && !hasParts(lines) {
		return lines
	}
	if j.begun == nil {
		j.begun = make(map[string][]byte)
	}
	j.buf = j.buf[:0]
	for line := range bytes.Lines(lines) {
		stream, from, to, whole := "", 0, 0, true
		switch {
		case bytes.HasPrefix(line, []byte(`{"log":"`)):
			if len(line) > dockerPart || len(j.begun) > 0 {
				if at := dockerRecord.FindSubmatchIndex(line); at != nil {
					stream, from, to, whole = string(line[at[6]:at[7]]), at[2], at[3], at[4] >= 0 || at[3]-at[2] < dockerPart
				}
			}
		case len(j.begun) > 0 || bytes.Contains(line, []byte(" P ")):
			if at := criRecord.FindSubmatchIndex(line); at != nil {
				stream = string(line[:max(0, at[3])]) + string(line[at[4]:at[5]])
				from, to, whole = at[1], len(bytes.TrimRight(line, "\r\n")), line[at[6]] == 'F'
			}
		}
		if begun := j.begun[stream]; whole {
			j.buf = append(append(append(j.buf, line[:from]...), begun...), line[from:]...)
			delete(j.begun, stream)
		} else if j.buf = append(j.buf, '\n'); len(begun) <= logline.MaxRecord {
			j.begun[stream] = append(begun, line[from:to]...)
		}
	}
	return append(lines[:0], j.buf...)
}

// hasParts looks closely only at lines that begin as such records do.
func hasParts(lines []byte) bool {
	if bytes.HasPrefix(lines, []byte(`{"log":"`)) {
		// A line as long as a part lies across one of the stretches of half that size.
		for ; len(lines) >= dockerPart/2; lines = lines[dockerPart/2:] {
			if bytes.IndexByte(lines[:dockerPart/2], '\n') < 0 {
				return true
			}
		}
		return false
	}
	const front = 1 << 10
	return bytes.Contains(lines[:min(len(lines), front)], []byte(" std")) && bytes.Contains(lines, []byte("P "))
}

// rest returns a line whose end has not come.
func (j *joiner) rest() []byte {
	for _, begun := range j.begun {
		return begun
	}
	return nil
}
