package catalog

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/storestats"
)

func TestLabels(t *testing.T) {
	latency, _ := Lookup("GROUP_GET_LATENCY")
	grown := Stat{Declared: true, Layouts: [][]string{{"tenant"}, {"tenant", "queue"}}}
	for _, c := range []struct {
		stat Stat
		key  string
		want []Label
	}{
		{latency, "3@t@g", []Label{{"queue", "3"}, {"topic", "t"}, {"group", "g"}}},
		{latency, "t@g", []Label{{"topic", "t"}, {"group", "g"}}},
		{latency, "t", nil},
		{latency, "(other)@g", []Label{{"topic", "(other)"}, {"group", "g"}}},
		{grown, "(other)", nil},
		{grown, "a@q", []Label{{"tenant", "a"}, {"queue", "q"}}},
		{grown, "a@b@c", []Label{{"tenant", "a@b@c"}}},
		{grown, "a=1", []Label{{"tenant", "a=1"}}},
		{Stat{}, "code=200,route=/a", []Label{{"code", "200"}, {"route", "/a"}}},
		{Stat{}, "/a?b=1", nil},
		{Stat{Declared: true}, "code=200", nil},
		{Stat{Declared: true, Open: true}, "a=(other),b=1", []Label{{"a", "(other)"}, {"b", "1"}}},
	} {
		assert.Equal(t, c.want, c.stat.Labels(c.key), c.key)
	}
	assert.True(t, Label{"a", "(other)"}.Folded())
	assert.False(t, Label{"a", `\x28other)`}.Folded())
}

// The kit's log has no declarations, so the catalog must say what they would.
func TestItKnowsTheLabelsThatTheKitsDeclare(t *testing.T) {
	m := statstest.NewManager(t, manager.Options{})
	_, err := storestats.New(m, storestats.Options{})
	require.NoError(t, err)
	statshttp.Middleware(m, http.NewServeMux(), statshttp.MiddlewareOptions{})
	checked := 0
	for _, stat := range m.Read(manager.Query{NoRows: true}).Stats {
		known, ok := Named(stat.Name)
		if stat.Options.NoLines {
			continue
		}
		require.True(t, ok, stat.Name)
		if checked++; len(stat.Options.Labels) > 0 {
			assert.True(t, slices.ContainsFunc(known.Layouts, func(l []string) bool { return len(l) == len(stat.Options.Labels) }), stat.Name)
		}
		assert.Equal(t, stat.Options.TimeUnit() != 0, known.IsTime(), stat.Name)
	}
	assert.Greater(t, checked, 25)
}

func TestEveryNameIsExplained(t *testing.T) {
	for _, name := range slices.Concat(Names(), Faults()) {
		known, ok := Named(name)
		require.True(t, ok, name)
		assert.True(t, strings.HasSuffix(known.Means, "."), name)
	}
	for _, key := range logline.RateKeys {
		_, ok := Rate(key)
		assert.True(t, ok, key)
	}
	for name, derived := range map[string]bool{Puts: false, "TOPIC_PUT_SIZE": true, "QUEUE_PUT_NUMS": true, "BROKER_GET_NUMS": true} {
		known, _ := Lookup(name)
		assert.Equal(t, derived, known.Derived, name)
	}
	assert.False(t, IsBrokers(Heartbeat))
}

func TestTheMiddlewareIsKnownOnlyByLinesThatFit(t *testing.T) {
	all, none := func(string) bool { return true }, func(string) bool { return false }
	assert.Equal(t, Latency, MiddlewareRole("HTTP_LATENCY", none))
	assert.Equal(t, Latency, MiddlewareRole("ADMIN_LATENCY", all))
	assert.Empty(t, MiddlewareRole("DB_LATENCY", none))

	for key, fits := range map[string]bool{"/a@200": true, "(other)": true, "/a@(other)": true, "GET@/a": false, "": false} {
		_, ok := Requests.Describe(logline.Counter, []string{"/b@500", key})
		assert.Equal(t, fits, ok, key)
	}
	_, ok := Latency.Describe(logline.Counter, []string{"/a"})
	assert.False(t, ok)
}

func TestNearest(t *testing.T) {
	names := []string{"TOPIC_PUT_NUMS", "orders", "a"}
	for typed, want := range map[string]string{"topic_put_num": "TOPIC_PUT_NUMS", "ordres": "orders", "put_n": "TOPIC_PUT_NUMS", "zz": "", "payments": ""} {
		assert.Equal(t, want, Nearest(typed, names), typed)
	}
}
