package statsset

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/rowjson"
	"github.com/statroll/statroll/internal/sketch"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/statsitem"
)

// rowJSON is a row or a total as it is read. Rates, means and quantiles are not
// read, since they follow from the rest.
type rowJSON struct {
	Key     string          `json:"key"`
	Labels  json.RawMessage `json:"labels"`
	Start   *time.Time      `json:"start"`
	Seconds *float64        `json:"seconds"`

	Sum        json.Number     `json:"sum"`
	Times      int64           `json:"times"`
	Min        *float64        `json:"min"`
	Max        *float64        `json:"max"`
	Last       float64         `json:"last"`
	StdDev     float64         `json:"stddev"`
	Quantiles  string          `json:"quantiles"`
	Histogram  [][]json.Number `json:"histogram"`
	Buckets    []int64         `json:"bucket_times"`
	Subtracted *rowJSON        `json:"subtracted"`

	Value json.Number `json:"value"`
	Float bool        `json:"float"`
	Age   float64     `json:"age_seconds"`
}

// summary returns the row's figures, in a report that ran for so many seconds.
func (in *rowJSON) summary(kind Kind, opts Options, seconds float64) (statsitem.Summary, error) {
	if kind == KindGauge {
		seconds = in.Age
	} else if in.Seconds != nil {
		seconds = *in.Seconds
	}
	elapsed, err := duration(seconds)
	if err != nil {
		return statsitem.Summary{}, err
	}
	if (in.Min == nil) != (in.Max == nil) || in.Min != nil && *in.Min > *in.Max {
		return statsitem.Summary{}, errors.New("min and max must come together, and in order")
	}
	switch kind {
	case KindCounter:
		s, err := in.counter(opts.Decimals, elapsed)
		return statsitem.Summary(s), err
	case KindDistribution:
		values, err := in.values(len(opts.Buckets))
		return statsitem.Summary(summary.OfDistribution(values, elapsed)), err
	}
	levels, err := in.levels()
	return statsitem.Summary(summary.OfLevel(levels, elapsed)), err
}

// counter returns a counter's figures, whose sum is exact if its units fit 64 bits.
func (in *rowJSON) counter(decimals int, elapsed time.Duration) (s summary.Summary, err error) {
	whole, fraction := splitDecimal(in.Sum)
	fraction = strings.TrimRight(fraction, "0")
	sum, err := in.Sum.Float64()
	if err != nil || len(fraction) > decimals {
		return s, fmt.Errorf("sum %.40q is not a finite number with %d decimals", in.Sum, decimals)
	}
	s = summary.OfFloatSum(sum, in.Times, elapsed)
	if units, err := strconv.ParseInt(whole+fraction+strings.Repeat("0", decimals-len(fraction)), 10, 64); err == nil {
		s = summary.OfCounter(cell.Delta{Sum: units, Times: in.Times}, decimals, elapsed)
	}
	if in.Subtracted != nil {
		subtracted, err := in.Subtracted.counter(decimals, 0)
		return s.WithSplit(summary.Merge(s, subtracted), subtracted), err
	}
	return s, nil
}

// splitDecimal returns the digits before and after the point. A program that
// passed the report on may have written 0.000004 as 4e-06.
func splitDecimal(n json.Number) (whole, fraction string) {
	text := string(n)
	if strings.ContainsAny(text, "eE") {
		v, _ := n.Float64() // out of range, it is an infinity, which has no digits
		text = strconv.FormatFloat(v, 'f', -1, 64)
	}
	whole, fraction, _ = strings.Cut(text, ".")
	return whole, fraction
}

func (in *rowJSON) values(edges int) (d cell.Delta, err error) {
	d.Times = in.Times
	switch d.Float, err = in.Sum.Float64(); {
	case err != nil:
		return d, fmt.Errorf("sum %.40q is not a finite number", in.Sum)
	case d.Times < 0:
		return d, errors.New("times is negative")
	case len(in.Histogram) == 0:
		return d, nil
	case in.Min == nil && in.Quantiles != rowjson.ByBucket:
		return d, errors.New("a histogram needs min and max")
	case len(in.Buckets) > 0 && len(in.Buckets) != edges+1:
		return d, errors.New("bucket_times must have one count more than there are edges")
	}
	figures := sketch.Figures{Count: d.Times, Last: in.Last, Mean: d.Float / float64(d.Times), StdDev: in.StdDev, Exact: in.Buckets}
	if figures.Bucketed = in.Min == nil; !figures.Bucketed {
		figures.Min, figures.Max = *in.Min, *in.Max
	}
	errPair := errors.New("a histogram is a list of [value, count]")
	for _, pair := range in.Histogram {
		if len(pair) != 2 {
			return d, errPair
		}
		value, badValue := pair[0].Float64()
		count, badCount := pair[1].Int64()
		if badValue != nil || badCount != nil {
			return d, errPair
		}
		figures.Bins = append(figures.Bins, sketch.Bin{Value: value, Count: count})
	}
	d.Histogram, err = figures.Histogram()
	return d, err
}

func (in *rowJSON) levels() (r cell.Range, err error) {
	if r.Last.Whole, err = in.Value.Int64(); err != nil || in.Float {
		r.Last = cell.Level{Fraction: true}
		if r.Last.Float, err = in.Value.Float64(); err != nil {
			return r, fmt.Errorf("value %.40q is not a finite number", in.Value)
		}
	}
	if in.Min != nil {
		r.Min, r.Max, r.Known = *in.Min, *in.Max, true
	}
	return r, nil
}
