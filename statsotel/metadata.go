package statsotel

import (
	"encoding/json"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/instrumentation"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/statroll/statroll/statsset"
)

// A consumer sees only reports, so what it needs of an instrument travels in the
// Metadata of the instrument's set, under metadataKey, as JSON.
const metadataKey = "otel"

// ownScope is the scope of the sets that are no instruments.
const ownScope = "github.com/statroll/statroll"

// The kinds of instrument.
const (
	counterKind           = sdkmetric.InstrumentKindCounter
	upDownKind            = sdkmetric.InstrumentKindUpDownCounter
	histogramKind         = sdkmetric.InstrumentKindHistogram
	gaugeKind             = sdkmetric.InstrumentKindGauge
	observableCounterKind = sdkmetric.InstrumentKindObservableCounter
	observableUpDownKind  = sdkmetric.InstrumentKindObservableUpDownCounter
	observableGaugeKind   = sdkmetric.InstrumentKindObservableGauge
)

type scopeID struct {
	Name, Version, SchemaURL string
	Attributes               string // as a key
}

func (s scopeID) scope() instrumentation.Scope {
	scope := instrumentation.Scope{Name: validText(s.Name), Version: validText(s.Version), SchemaURL: validText(s.SchemaURL)}
	if s.Attributes != "" {
		scope.Attributes = attributesOf(&statsset.Stat{Options: statsset.Options{OpenLabels: true}}, s.Attributes)
	}
	return scope
}

// identity tells a meter's instruments apart, once Name is in lower case.
type identity struct {
	Name, Description, Unit string
	Kind                    sdkmetric.InstrumentKind
	Float                   bool
}

// descriptor is what a set is exported as.
type descriptor struct {
	identity
	Scope scopeID
	// Edges is a histogram's own edges, or nil if the exporter chooses them.
	Edges []float64
}

func (d descriptor) metadata() map[string]string {
	text, _ := json.Marshal(d) // the edges are finite, so it cannot fail
	return map[string]string{metadataKey: string(text)}
}

// describe returns a set's descriptor, and whether the set is an instrument.
func describe(stat *statsset.Stat) (d descriptor, isInstrument bool) {
	if json.Unmarshal([]byte(stat.Options.Metadata[metadataKey]), &d) == nil && d.Kind != 0 && setKind(d.Kind) == stat.Kind {
		return d, true
	}
	d = descriptor{Scope: scopeID{Name: ownScope}}
	if len(stat.Options.Buckets) > 0 {
		d.Edges = stat.Options.Buckets
	}
	d.Name, d.Description, d.Unit = stat.Name, stat.Options.Help, ucumUnit(stat.Options.Unit)
	switch stat.Kind {
	case statsset.KindCounter:
		d.Kind, d.Float = counterKind, stat.Options.Decimals > 0
	case statsset.KindDistribution:
		d.Kind, d.Float = histogramKind, true
	default:
		d.Kind = observableGaugeKind // every report has its levels, written lately or not
	}
	return d, false
}

func setKind(kind sdkmetric.InstrumentKind) statsset.Kind {
	switch kind {
	case counterKind, observableCounterKind:
		return statsset.KindCounter
	case histogramKind:
		return statsset.KindDistribution
	}
	return statsset.KindGauge
}

func isObservable(kind sdkmetric.InstrumentKind) bool {
	return kind == observableCounterKind || kind == observableUpDownKind || kind == observableGaugeKind
}

func isGauge(kind sdkmetric.InstrumentKind) bool {
	return kind == gaugeKind || kind == observableGaugeKind
}

// setUnit returns a set's unit for one of UCUM, whose times are spelled like ours.
func setUnit(ucum string) string {
	switch ucum {
	case "By":
		return "bytes"
	case "1":
		return ""
	}
	return strings.NewReplacer("{", "", "}", "").Replace(ucum)
}

func ucumUnit(unit string) string {
	switch unit {
	case "bytes":
		return "By"
	case "µs":
		return "us"
	}
	return unit
}

// overflowAttribute marks a point that has what a full set, or Top, has folded.
const overflowAttribute attribute.Key = "otel.metric.overflow"

// overflowKey is the key of a record that has that attribute alone.
const overflowKey = string(overflowAttribute) + "=true"
