package bridge

import "github.com/statroll/statroll/internal/core"

// Shortcut lets a bridge that keeps many handles write straight to their cells.
type Shortcut = core.Shortcut

// The types behind statsitem's handles, with which a Shortcut is aimed.
type (
	CounterHandle      = core.CounterHandle
	DistributionHandle = core.DistributionHandle
)
