package storestats

import (
	"strconv"

	"github.com/statroll/statroll/internal/javanum"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// View is one key's trailing day, hour and minute, up to the latest tick. Its
// JSON is RocketMQ's answer to ViewBrokerStatsData.
type View struct {
	Day    Figures `json:"statsDay"`
	Hour   Figures `json:"statsHour"`
	Minute Figures `json:"statsMinute"`
}

// Figures is the AVGPT, SUM and TPS of a line, unrounded.
type Figures struct {
	Avg float64 `json:"avgpt"`
	Sum int64   `json:"sum"`
	TPS float64 `json:"tps"`
}

// MarshalJSON writes the fractions as Java does: 2.0, not 2.
func (f Figures) MarshalJSON() ([]byte, error) {
	b := javanum.AppendDouble([]byte(`{"avgpt":`), f.Avg)
	b = strconv.AppendInt(append(b, `,"sum":`...), f.Sum, 10)
	b = javanum.AppendDouble(append(b, `,"tps":`...), f.TPS)
	return append(b, '}'), nil
}

// View returns the figures of a key as stats.log prints it, such as
// "orders@billing", in any counter of the manager. For an unknown stat or key, a
// gauge or a distribution it returns false, and creates and logs nothing.
func (b *Broker) View(stat, key string) (View, bool) {
	set, found := b.m.Lookup(stat)
	if !found || set.Kind() != statsset.KindCounter {
		return View{}, false
	}
	read := func(w statsitem.Window) Figures {
		s, held := set.ReadKey(w, key)
		found = found && held
		return Figures{Avg: s.Avg(), Sum: s.Sum(), TPS: s.TPS()}
	}
	// Shortest first, so that a tick in between cannot put the minute above the hour.
	v := View{Minute: read(statsitem.TrailingMinute), Hour: read(statsitem.TrailingHour), Day: read(statsitem.TrailingDay)}
	if !found {
		return View{}, false
	}
	return v, true
}
