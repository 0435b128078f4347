package manager_test

import (
	"context"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

func TestARenamedSetKeepsItsFiguresAndHandles(t *testing.T) {
	at, opts := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), manager.Options{HistoryFile: filepath.Join(t.TempDir(), "history")}
	r := statstest.New(t, statstest.NewClock(at), opts)
	r.Start()
	item := r.Counter("A", statsset.Options{}).Item()
	r.Counter("B", statsset.Options{})
	item.Add(1)
	assert.False(t, bridge.Rename(r.Manager, "A", "B"))
	require.True(t, bridge.Rename(r.Manager, "A", "C"))
	item.Add(2)
	r.Counter("A", statsset.Options{}).Add(10)
	require.NoError(t, r.Close(context.Background()))

	next := statstest.New(t, statstest.NewClock(at.Add(time.Second)), opts)
	next.Start()
	for _, m := range []*statstest.Rig{r, next} {
		day := m.Read(manager.Query{Window: statsitem.ThisDay, Stats: []string{"A", "C"}})
		assert.EqualValues(t, 10, day.Stat("A").Total.Sum())
		assert.EqualValues(t, 3, day.Stat("C").Total.Sum())
	}
}
