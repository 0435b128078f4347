package statroll

import (
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

type (
	// Manager owns a host's stats. [Open] returns one.
	Manager = manager.Manager
	// ManagerOptions sets up the engine, in [Options].
	ManagerOptions = manager.Options
	// LineOptions says what the log's lines look like, in [Options].
	LineOptions = statslog.Options
	// FileOptions says when the log rolls, in [Options].
	FileOptions = statslog.FileOptions

	// SetOptions declares a counter, distribution or gauge.
	SetOptions = statsset.Options
	// Counter is a set of sums, such as messages by topic.
	Counter = statsset.Counter
	// Distribution is a set of measured values, such as latencies by route.
	Distribution = statsset.Distribution
	// Gauge is a set of levels, such as lag by group.
	Gauge = statsset.Gauge

	// CounterHandle records to one key of a [Counter] without looking it up.
	CounterHandle = statsitem.Counter
	// DistributionHandle records to one key of a [Distribution] without looking it up.
	DistributionHandle = statsitem.Distribution
	// GaugeHandle records to one key of a [Gauge] without looking it up.
	GaugeHandle = statsitem.Gauge

	// PollOptions says how often a poll runs.
	PollOptions = manager.PollOptions
	// Batch takes the levels that one call of a poll finds.
	Batch = manager.Batch

	// Query says what the manager's Read reads.
	Query = manager.Query
	// SubscribeOptions says which reports a consumer gets.
	SubscribeOptions = manager.SubscribeOptions
	// Report is the figures of one window, from a read or for a consumer.
	Report = statsset.Report
	// Summary is the figures of one key, or of all keys together.
	Summary = statsitem.Summary
	// Window is the stretch of time that a read covers.
	Window = statsitem.Window
)

// The windows. [statsitem.Window] says what each covers.
const (
	SinceStart = statsitem.SinceStart
	SinceTick  = statsitem.SinceTick

	ThisMinute = statsitem.ThisMinute
	ThisHour   = statsitem.ThisHour
	ThisDay    = statsitem.ThisDay

	LastMinute = statsitem.LastMinute
	LastHour   = statsitem.LastHour
	LastDay    = statsitem.LastDay

	TrailingMinute = statsitem.TrailingMinute
	TrailingHour   = statsitem.TrailingHour
	TrailingDay    = statsitem.TrailingDay
)
