package statsotel

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

// closingExporter counts its shutdowns.
type closingExporter struct {
	exporter
	shutdowns int
}

func (e *closingExporter) Shutdown(context.Context) error {
	e.shutdowns++
	return nil
}

func TestExportSendsEachMinuteAndTheRestAtClose(t *testing.T) {
	r, e := newRig(t, InstrumentOptions{}), new(closingExporter)
	puts := r.Counter("PUTS", statsset.Options{})
	puts.Add(7) // before the subscription
	require.NoError(t, Export(r.Manager, e, ExportOptions{}))

	r.Run(50 * time.Second)
	require.Empty(t, e.take())
	r.Run(10 * time.Second)
	require.Equal(t, map[string]int64{"": 7}, e.take().values("PUTS"))

	puts.Add(1)
	require.NoError(t, r.Close(ctx))
	require.Equal(t, map[string]int64{"": 8}, e.take().values("PUTS"))
	require.Equal(t, 1, e.shutdowns)
	require.ErrorIs(t, Export(r.Manager, e, ExportOptions{}), manager.ErrClosed)
}

func TestCloseReturnsOnlyTheLastExportsError(t *testing.T) {
	for _, last := range []error{nil, errors.New("refused at the end")} {
		r, e := newRig(t, InstrumentOptions{}), new(closingExporter)
		r.CloseMayFail = true
		require.NoError(t, Export(r.Manager, e, ExportOptions{}))
		e.intercept(func(context.Context) error { return errors.New("refused earlier") })
		r.Run(90 * time.Second)
		e.intercept(func(context.Context) error { return last })
		require.ErrorIs(t, r.Close(ctx), last)
		require.Equal(t, 1, e.shutdowns)
	}
	require.ErrorIs(t, Export(nil, nil, ExportOptions{}), errNoExporter)
}
