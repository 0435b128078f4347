package summary

import (
	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/sketch"
)

// Gain returns what a counter or a distribution recorded between two readings since start,
// or the zero Summary if that is nothing. The earlier one may be the zero Summary.
func Gain(earlier, later Summary) Summary {
	if later.Kind() == Distribution {
		if later.times <= earlier.times {
			return Summary{}
		}
		d := cell.Delta{Times: later.times - earlier.times, Float: later.Value() - earlier.Value()}
		d.Histogram = sketch.Gain(earlier.histogram, later.histogram)
		return OfDistribution(d, 0)
	}
	if later.histogram == nil {
		return counterGain(earlier, later)
	}
	earlierAdded, earlierSubtracted := earlier.Split()
	added, subtracted := later.Split()
	added, subtracted = counterGain(earlierAdded, added), counterGain(earlierSubtracted, subtracted)
	if subtracted == (Summary{}) {
		return added
	}
	return Merge(added, subtracted.negated()).WithSplit(added, subtracted)
}

// counterGain takes figures that never fall.
func counterGain(earlier, later Summary) Summary {
	gain := Merge(earlier.negated(), later).WithElapsed(0)
	if gain.Kind() == 0 || gain.Empty() || gain.times < 0 || gain.Value() < 0 {
		return Summary{}
	}
	return gain
}

func (s Summary) negated() Summary {
	if s.form() == floatSumForm {
		return OfFloatSum(-s.Value(), -s.times, 0)
	}
	return Summary{number: -s.number, times: -s.times, meta: s.meta}
}
