package bridge

import (
	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/sketch"
)

// ImportedAs is the name, in a set's Metadata, of the type that its Prometheus family has.
const ImportedAs = "prometheus.type"

// Set is a statsset.Table, with the writes that an import needs.
type Set core.Set

// Bucket is how many values lay between two edges.
type Bucket = sketch.Bucket

// AddGain records to a counter the difference of two finite readings of a total.
func (s *Set) AddGain(earlier, later float64, times int64, labels []string) {
	(*core.Set)(s).AddGain(earlier, later, times, labels)
}

// ObserveBuckets records to a distribution the values of ascending buckets, none of them empty.
func (s *Set) ObserveBuckets(buckets []Bucket, sum float64, labels []string) {
	(*core.Set)(s).ObserveBuckets(buckets, sum, labels)
}
