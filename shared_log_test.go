package statroll_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll"
	"github.com/statroll/statroll/statsconfig"
	"github.com/statroll/statroll/storestats"
)

func TestALogThatIsOpenedTwiceGetsEachLineOnce(t *testing.T) {
	configure := func(t *testing.T, m *statroll.Manager, dir, entries string) {
		config, err := statsconfig.Parse([]byte("statroll.consumer.register: ["+entries+"]"), statsconfig.Options{Dir: dir})
		require.NoError(t, err)
		require.NoError(t, config.Apply(m))
	}
	for name, again := range map[string]func(t *testing.T, m *statroll.Manager, kit *storestats.Kit, dir string){
		"by the kit": func(*testing.T, *statroll.Manager, *storestats.Kit, string) {},
		"by the kit, twice": func(t *testing.T, _ *statroll.Manager, kit *storestats.Kit, dir string) {
			require.NoError(t, kit.OpenLogs(dir, statroll.LineOptions{}))
		},
		"through a link": func(t *testing.T, _ *statroll.Manager, kit *storestats.Kit, dir string) {
			link := filepath.Join(t.TempDir(), "link")
			if err := os.Symlink(dir, link); err != nil {
				t.Skip(err)
			}
			require.NoError(t, kit.OpenLogs(link, statroll.LineOptions{}))
		},
		"by a config file": func(t *testing.T, m *statroll.Manager, _ *storestats.Kit, dir string) {
			configure(t, m, dir, "{class: StatsLogConsumer}")
		},
		"by entries whose filters overlap": func(t *testing.T, m *statroll.Manager, _ *storestats.Kit, dir string) {
			configure(t, m, dir, "{class: StatsLogConsumer, whitelist: [TOPIC]}, {class: StatsLogConsumer}")
			require.NoError(t, m.Unsubscribe(t.Context(), "log"))
			require.NoError(t, m.Unsubscribe(t.Context(), "stats.log"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir := t.TempDir()
				m, err := statroll.Open(dir, statroll.Options{Manager: statroll.ManagerOptions{Location: time.UTC}})
				require.NoError(t, err)
				kit, err := storestats.New(m, storestats.Options{})
				require.NoError(t, err)
				require.NoError(t, kit.OpenLogs(dir, statroll.LineOptions{}))
				again(t, m, kit, dir)
				kit.Put(storestats.Put{Topic: "orders", Messages: 30})
				time.Sleep(time.Hour + time.Second)
				require.NoError(t, m.Close(context.Background()))

				for _, line := range []string{
					"[TOPIC_PUT_NUMS] [orders] Stats In One Minute, SUM: 30 ",
					"[TOPIC_PUT_NUMS] [orders] Stats In One Hour, SUM: 30 ",
					"[BROKER_PUT_NUMS] [DefaultCluster] Stats In One Minute, SUM: 30 ",
				} {
					assert.Equal(t, 1, strings.Count(read(t, dir, "stats.log"), line), line)
				}
				assert.Equal(t, 1, strings.Count(read(t, dir, "store.log"), "TotalPut 1,"))
			})
		})
	}
}

func TestOtherFilesAndOtherPeriodsGetLinesOfTheirOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		m, err := statroll.Open(dir, statroll.Options{})
		require.NoError(t, err)
		config, err := statsconfig.Parse([]byte(`statroll.consumer.register:
  - {class: StatsLogConsumer, argument: copy.log}
  - {class: StatsLogConsumer, period.secs: 5}`), statsconfig.Options{Dir: dir})
		require.NoError(t, err)
		require.NoError(t, config.Apply(m))
		m.Counter("PUTS", statroll.SetOptions{}).Add(3)
		require.NoError(t, m.Close(context.Background()))

		assert.Contains(t, read(t, dir, "copy.log"), "[PUTS] [] Stats In One Minute, SUM: 3 ")
		assert.Contains(t, read(t, dir, "stats.log"), "[PUTS] [] Stats In One Minute, SUM: 3 ")
		assert.Contains(t, read(t, dir, "stats.log"), "[PUTS] [] Stats In 5 Seconds, SUM: 3 ")
	})
}
