package storestats

import (
	"strconv"

	"github.com/statroll/statroll/internal/javanum"
	"github.com/statroll/statroll/manager"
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
	over := func(w statsitem.Window) manager.Query {
		return manager.Query{Window: w, Stats: []string{stat}, Keys: []string{key}}
	}
	var figures [3]Figures
	for i, r := range b.m.ReadAll(over(statsitem.TrailingDay), over(statsitem.TrailingHour), over(statsitem.TrailingMinute)) {
		found := r.Stat(stat)
		if found == nil || found.Kind != statsset.KindCounter || len(found.Rows) == 0 {
			return View{}, false
		}
		row := found.Rows[0]
		figures[i] = Figures{Avg: row.Avg(), Sum: row.Sum(), TPS: row.TPS()}
	}
	return View{Day: figures[0], Hour: figures[1], Minute: figures[2]}, true
}
