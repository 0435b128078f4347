package statshttp_test

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsset"
)

var topicLabel = statsset.Options{Labels: []string{"topic"}}

// rig is a manager that was started at noon, with its handler.
type rig struct {
	*statstest.Rig
	t    testing.TB
	page http.Handler
}

func newRig(t testing.TB, opts statshttp.Options) *rig {
	noon := statstest.NewClock(time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC))
	r := statstest.New(t, noon, manager.Options{Source: map[string]string{"host": "broker-a"}})
	r.Start()
	return &rig{r, t, statshttp.Handler(r.Manager, opts)}
}

func (r *rig) run(d time.Duration) { r.Run(d) }

// object is a JSON object whose numbers keep their digits.
type object = map[string]any

// reply is the part of the routes' replies that tests look into.
type reply struct {
	Time    string
	Matched int
	Total   object
	Row     object
	Rows    []object
	Stats   []reply
	Stat    string
	History map[string][]object
}

func (r *rig) get(route string) (got reply) {
	r.t.Helper()
	w := fetch(r.page, "/api/"+route)
	require.Equal(r.t, http.StatusOK, w.Code, "%s: %s", route, w.Body)
	decoder := json.NewDecoder(w.Body)
	decoder.UseNumber()
	require.NoError(r.t, decoder.Decode(&got))
	return got
}

func (r reply) keys() []string {
	keys := []string{}
	for _, row := range r.Rows {
		keys = append(keys, row["key"].(string))
	}
	return keys
}
