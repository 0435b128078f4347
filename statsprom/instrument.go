package statsprom

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/prometheus/otlptranslator"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/statsset"
)

// instrument is what statsotel says of an OpenTelemetry instrument, in its set's Metadata.
// Such a set is exported as OpenTelemetry's own Prometheus exporter would, so that the
// dashboards made for that keep working.
type instrument struct {
	Name, Unit, Description string
	Kind                    int
	Edges                   []float64 // nil for the set's Buckets
	Scope                   struct{ Name, Version, SchemaURL, Attributes string }

	metricType otlptranslator.MetricType
}

// The values of Kind that the set's kind does not imply.
const (
	upDownKind           = 2
	observableUpDownKind = 5
)

// overflowLabel marks the series that has what was folded.
const overflowLabel = "otel.metric.overflow"

// instrumentOf returns nil for a stat that is none, or that the exporter could not name.
func instrumentOf(stat *statsset.Stat) *instrument {
	text, in := stat.Options.Metadata["otel"], new(instrument)
	if text == "" || !stat.Options.OpenLabels || json.Unmarshal([]byte(text), in) != nil {
		return nil
	}
	switch {
	case stat.Kind == statsset.KindCounter:
		in.metricType = otlptranslator.MetricTypeMonotonicCounter
	case stat.Kind == statsset.KindDistribution:
		in.metricType = otlptranslator.MetricTypeHistogram
	case in.Kind == upDownKind || in.Kind == observableUpDownKind:
		in.metricType = otlptranslator.MetricTypeNonMonotonicCounter
	default:
		in.metricType = otlptranslator.MetricTypeGauge
	}
	if in.baseName("", "") == "" {
		return nil
	}
	return in
}

// baseName returns the family's name, without a counter's _total.
func (in *instrument) baseName(prefix, hash string) string {
	namer := otlptranslator.NewMetricNamer(strings.TrimSuffix(prefix, "_"), otlptranslator.UnderscoreEscapingWithSuffixes)
	name, _ := namer.Build(otlptranslator.Metric{Name: in.Name + "." + hash, Unit: in.Unit, Type: in.metricType}) // empty on an error
	if in.metricType == otlptranslator.MetricTypeMonotonicCounter {
		return strings.TrimSuffix(name, totalSuffix)
	}
	return name
}

// sharesFamiliesWith reports whether two stats are one instrument in scopes that their labels tell apart.
func (s *exportedStat) sharesFamiliesWith(other *exportedStat) bool {
	if s.instrument == nil || other.instrument == nil || s.Kind != other.Kind || s.base != other.base {
		return false
	}
	names, values := s.instrument.scopeLabels()
	otherNames, otherValues := other.instrument.scopeLabels()
	return !slices.Equal(names, otherNames) || !slices.Equal(values, otherValues)
}

const scopePrefix = "otel_scope_"

// scopeLabels returns the labels that all of an instrument's series have. Nil has none.
func (in *instrument) scopeLabels() (names, values []string) {
	if in == nil {
		return nil, nil
	}
	names = []string{scopePrefix + "name", scopePrefix + "version", scopePrefix + "schema_url"}
	values = []string{in.Scope.Name, in.Scope.Version, in.Scope.SchemaURL}
	pairs, _ := keytext.SplitPairs(in.Scope.Attributes)
	for _, pair := range pairs {
		name := scopePrefix + attributeName(pair.Name)
		switch i := slices.Index(names, name); {
		case pair.Value == "":
		case i < 0:
			names, values = append(names, name), append(values, attributeValue(pair))
		case i >= 3:
			values[i] += ";" + attributeValue(pair)
		}
	}
	return names, values
}

// attributeNames returns the labels of a series' attributes. Several may have one label.
func attributeNames(attributes []string) []string {
	names := make([]string, len(attributes))
	for i, attribute := range attributes {
		// The exporter fails on these, or gives a series that Prometheus misreads.
		name := attributeName(attribute)
		if name == "le" || name == keyLabel || strings.HasPrefix(name, "__") || strings.HasPrefix(name, scopePrefix) {
			name = "key_" + name
		}
		names[i] = name
	}
	return names
}

func attributeName(attribute string) string {
	name, err := new(otlptranslator.LabelNamer).Build(attribute)
	if err != nil {
		return "key"
	}
	return name
}

func attributeValue(pair keytext.Pair) string {
	switch {
	case pair.Type == keytext.Float:
		return strings.Replace(strings.TrimPrefix(strings.TrimSuffix(pair.Value, ".0"), "+"), "Inf", "Infinity", 1)
	case pair.Value != keytext.Overflow && utf8.ValidString(pair.Value):
		return pair.Value
	}
	return pair.Exported()
}
