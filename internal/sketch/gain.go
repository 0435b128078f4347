package sketch

// Gain returns the histogram of the values that later has beyond those of earlier, which may
// be nil. Its Min, Max and moments are later's, so only its counts are exact.
func Gain(earlier, later *Histogram) *Histogram {
	if earlier == nil || later == nil {
		return later
	}
	// Past maxBins, later has in zero's bin what earlier had in bins of their own.
	var lost int64
	gains := func(yield func(bin int32, gain int64)) {
		old := earlier.bins()
		more := old.next()
		for bin, count := range later.NumberedBins() {
			for ; more && old.bin < bin; more = old.next() {
				yield(old.bin, -old.count)
			}
			if more && old.bin == bin {
				count -= old.count
				more = old.next()
			}
			yield(bin, count)
		}
		for ; more; more = old.next() {
			yield(old.bin, -old.count)
		}
	}
	gains(func(_ int32, gain int64) { lost -= min(gain, 0) })
	var w binWriter
	gains(func(bin int32, gain int64) {
		if bin == 0 {
			gain -= lost
		}
		if gain > 0 {
			w.put(bin, gain)
		}
	})

	exact := later.AppendExact(nil)
	if before := earlier.AppendExact(nil); len(before) == len(exact) {
		for i, count := range before {
			exact[i] -= count
		}
	}
	h := *later
	h.Count -= earlier.Count
	h.m2 *= float64(h.Count) / float64(later.Count)
	return h.withData(w.packed(), exact)
}
