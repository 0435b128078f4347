package watch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

const causeMalformed = "malformed"

// parse returns all of a reply's families, or a fault.
func parse(header http.Header, body []byte) (families []*dto.MetricFamily, err error) {
	format, err := formatOf(header, body)
	if err != nil {
		return nil, err
	}
	// One target's reply must not end the watch of the others.
	defer func() {
		if recover() != nil {
			families, err = nil, &fault{causeMalformed, "the reply cannot be parsed"}
		}
	}()
	for decoder := expfmt.NewDecoder(bytes.NewReader(body), format.WithEscapingScheme(model.NoEscaping)); err == nil; {
		family := new(dto.MetricFamily)
		if err = decoder.Decode(family); err == nil {
			families = append(families, family)
		}
	}
	var bad expfmt.ParseError
	switch {
	case errors.As(err, &bad):
		return nil, &fault{causeMalformed, fmt.Sprintf("line %d is not in Prometheus's format", bad.Line)}
	case !errors.Is(err, io.EOF):
		return nil, &fault{causeMalformed, "the reply is not in Prometheus's format"}
	case len(families) == 0:
		return nil, &fault{"empty", "the reply has no metrics"}
	}
	return withoutCreated(families), nil
}

func formatOf(header http.Header, body []byte) (expfmt.Format, error) {
	format, text := expfmt.ResponseFormat(header), bytes.TrimSpace(body)
	switch {
	case format.FormatType() == expfmt.TypeProtoDelim:
		// The decoder allocates whatever length a message claims.
		for len(body) > 0 {
			length, n := binary.Uvarint(body)
			if n <= 0 || length > uint64(len(body)-n) {
				return "", &fault{causeCut, "the reply ends within a family"}
			}
			body = body[n+int(length):]
		}
		return format, nil
	case bytes.HasPrefix(text, []byte("<")):
		return "", &fault{"not_metrics", "the reply is a web page"}
	case bytes.HasPrefix(text, []byte("[")), bytes.HasPrefix(text, []byte("{")) && bytes.HasSuffix(text, []byte("}")):
		return "", &fault{"not_metrics", "the reply is JSON"}
	case bytes.HasSuffix(text, []byte("\n# EOF")): // servers often call it plain text
		return expfmt.NewFormat(expfmt.TypeOpenMetrics), nil
	case strings.HasPrefix(header.Get("Content-Type"), expfmt.OpenMetricsType):
		return "", &fault{causeCut, "the reply ends before # EOF"}
	case len(text) > 0 && !bytes.HasSuffix(bytes.TrimRight(body, " \t"), []byte("\n")):
		return "", &fault{causeCut, "the reply ends within a line"}
	}
	return expfmt.NewFormat(expfmt.TypeTextPlain), nil
}

// withoutCreated drops the gauges NAME_created, which some clients add to every total. They
// would be most of an idle server's log.
func withoutCreated(families []*dto.MetricFamily) []*dto.MetricFamily {
	totals := map[string]bool{}
	for _, f := range families {
		if t := f.GetType(); t == dto.MetricType_COUNTER || t == dto.MetricType_HISTOGRAM || t == dto.MetricType_SUMMARY {
			totals[strings.TrimSuffix(f.GetName(), "_total")+"_created"] = true
		}
	}
	return slices.DeleteFunc(families, func(f *dto.MetricFamily) bool {
		return totals[f.GetName()] && len(f.Metric) > 0 && f.Metric[0].GetGauge().GetValue()+f.Metric[0].GetUntyped().GetValue() > 1e9
	})
}
