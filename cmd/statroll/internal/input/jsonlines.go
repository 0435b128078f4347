package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

// jsonDocument matches the start of indented records, or of an array with several on a line.
// The anchor stands outside the alternatives, or else regexp would try every offset.
var jsonDocument = regexp.MustCompile(`^(\s*(\[\s*)?\{\s*\n|\[\{".*\}, ?\{")`)

func isJSONDocument(head []byte) bool { return jsonDocument.Match(head) && logline.MayHoldStats(head) }

// jsonLines reads JSON records that do not have a line each, and gives them one.
type jsonLines struct {
	limit   *io.LimitedReader
	decoder *json.Decoder
	inArray bool
	line    bytes.Buffer
}

func newJSONLines(r io.Reader, head []byte) *jsonLines {
	j := &jsonLines{limit: &io.LimitedReader{R: r, N: logline.MaxRecord}, inArray: bytes.TrimSpace(head)[0] == '['}
	if j.decoder = json.NewDecoder(j.limit); j.inArray {
		_, _ = j.decoder.Token() // It is the bracket in head.
	}
	return j
}

func (j *jsonLines) Read(p []byte) (int, error) {
	if j.line.Len() == 0 {
		if err := j.next(); err != nil {
			return 0, err
		}
	}
	return j.line.Read(p)
}

func (j *jsonLines) next() error {
	j.limit.N = logline.MaxRecord
	if j.inArray && !j.decoder.More() {
		if _, err := j.decoder.Token(); err != nil {
			return errors.New("the JSON array does not close")
		}
		j.inArray = false
	}
	var record json.RawMessage
	switch err := j.decoder.Decode(&record); {
	case errors.Is(err, io.EOF) && !j.inArray:
		return io.EOF
	case err != nil && j.limit.N == 0:
		return fmt.Errorf("a JSON record is longer than %d MiB", logline.MaxRecord>>20)
	case err != nil:
		// Unwrapped, a record that is cut off does not pass for a gzip file that is.
		return errors.New("a JSON record cannot be read: " + err.Error())
	}
	_ = json.Compact(&j.line, record) // It is valid.
	return j.line.WriteByte('\n')
}
