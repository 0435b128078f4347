package bridge

import "github.com/statroll/statroll/internal/core"

// Shortcut lets a bridge that keeps many handles write straight to their cells.
type Shortcut = core.Shortcut

// CounterHandle is a statsitem.Counter, as a Shortcut is aimed with it.
type CounterHandle = core.CounterHandle

// DistributionHandle is a statsitem.Distribution, likewise.
type DistributionHandle = core.DistributionHandle
