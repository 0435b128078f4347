package statslog_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

func declaringHost(t *testing.T) *statstest.Rig {
	clock := statstest.NewClock(time.Date(2026, 3, 1, 8, 0, 0, 0, time.FixedZone("CST", 8*3600)))
	return statstest.New(t, clock, manager.Options{Source: map[string]string{"host": "mq 1"}})
}

var (
	hostsStats = manager.SubscribeOptions{Deny: []string{"^STATROLL_"}}
	runName    = regexp.MustCompile(`(run=|"run":")[\w-]+`)
)

func TestALogSaysWhatItKnowsInEachFormat(t *testing.T) {
	m := declaringHost(t)
	var text, lines, records statstest.Log
	require.NoError(t, m.Subscribe("log", statslog.Consumer(&text, statslog.Options{}), hostsStats))
	require.NoError(t, m.Subscribe("log", statslog.Consumer(&lines, statslog.Options{JSON: true}), hostsStats))
	require.NoError(t, m.Subscribe("log", statslog.SlogConsumer(slog.New(slog.NewJSONHandler(&records, nil)), statslog.SlogOptions{}), hostsStats))
	m.Start()
	m.Counter("PUTS", statsset.Options{Labels: []string{"topic", "a,b"}, Unit: "msgs", Help: "Up to 500 [C++] puts."}).Inc("t", "x")
	m.Run(90 * time.Second)
	require.NoError(t, m.Close(t.Context()))

	named := func(lines []string) string { return runName.ReplaceAllString(strings.Join(lines, "\n"), "${1}R") }
	assert.Equal(t, `2026-03-01 08:01:00 INFO - #statroll report=minute run=R subscription=log seq=1 from=2026-03-01T08:00:00+08:00 to=2026-03-01T08:01:00+08:00 zone=CST rows=1 source.host=mq\x201
2026-03-01 08:01:00 INFO - #statroll declare=PUTS kind=counter unit=msgs labels=topic,a\x2cb help=Up+to+500+\x5bC\x2b\x2b\x5d+puts. offset=+08:00
2026-03-01 08:01:30 INFO - #statroll report=minute run=R subscription=log seq=2 from=2026-03-01T08:01:00+08:00 to=2026-03-01T08:01:30+08:00 span=30 zone=CST rows=0 closed=true source.host=mq\x201`,
		named(text.Lines("#statroll")[:3]))
	assert.Equal(t, `{"time":"2026-03-01T08:01:00+08:00","statroll":{"report":"minute","run":"R","subscription":"log","seq":1,"from":"2026-03-01T08:00:00+08:00","to":"2026-03-01T08:01:00+08:00","zone":"CST","rows":1,"source.host":"mq 1"}}
{"time":"2026-03-01T08:01:00+08:00","statroll":{"declare":"PUTS","kind":"counter","unit":"msgs","labels":"topic,a\\x2cb","help":"Up to 500 [C++] puts."}}`,
		named(lines.Lines(`"statroll"`)[:2]))

	want, got := lines.Lines(`"statroll"`), records.Lines(`"statroll"`)
	require.Len(t, got, len(want))
	for i := range want {
		var line, record struct{ Time, Statroll json.RawMessage }
		require.NoError(t, json.Unmarshal([]byte(want[i]), &line))
		require.NoError(t, json.Unmarshal([]byte(got[i]), &record))
		assert.Equal(t, line, record)
		assert.NotContains(t, got[i], `"msg":"stats"`)
	}

	for _, line := range text.Lines("#statroll") {
		assert.NotContains(t, line, "[", "scripts take the first two brackets for the stat and the key")
		for _, field := range strings.Fields(line)[5:] {
			assert.Regexp(t, `^[a-z_.]+=`, field, "awk must take no field for a number")
		}
	}
}

func TestAReaderMayBeginAnywhere(t *testing.T) {
	m := declaringHost(t)
	var log statstest.Log
	require.NoError(t, m.Subscribe("log", statslog.Consumer(&log, statslog.Options{}), hostsStats))
	m.Start()
	for minute := range 43 {
		for _, every := range []int{1, 3, 7, 20} {
			if minute%every == 0 {
				m.Counter(fmt.Sprint("EVERY_", every), statsset.Options{}).Inc()
			}
		}
		m.Run(time.Minute)
	}
	require.NoError(t, m.Close(t.Context()))

	lines, rows := log.Lines(), 0
	stamp := func(line string) time.Time {
		at, err := time.Parse(time.DateTime, line[:len(time.DateTime)])
		require.NoError(t, err)
		return at
	}
	for _, row := range lines {
		if !strings.Contains(row, "] Stats ") {
			continue
		}
		rows++
		declarations := log.Lines("declare=" + strings.Trim(strings.Fields(row)[4], "[]") + " ")
		require.False(t, stamp(declarations[0]).After(stamp(row)), "a stat is declared before its first row")
		soon := false
		for _, d := range declarations {
			wait := stamp(d).Sub(stamp(row))
			soon = soon || wait >= 0 && wait <= 5*time.Minute
		}
		require.True(t, soon, row)
	}
	assert.Greater(t, rows, 80)
	assert.LessOrEqual(t, len(log.Lines("declare=EVERY_1 ")), 43/5+4)
}

func TestIdleStatsAreNotDeclared(t *testing.T) {
	m := declaringHost(t)
	var log statstest.Log
	require.NoError(t, m.Subscribe("log", statslog.Consumer(&log, statslog.Options{}), hostsStats))
	m.Start()
	for i := range 300 {
		m.Counter(fmt.Sprint("S", i), statsset.Options{Help: "A stat."}).Inc()
	}
	m.Run(10 * time.Minute)
	before := len(log.Lines())
	m.Run(40 * time.Minute)
	assert.Len(t, log.Lines(), before+40, "a header a minute")
}

func TestEveryRolledFileDescribesItsRows(t *testing.T) {
	dir, m := t.TempDir(), declaringHost(t)
	file, err := statslog.OpenFile(filepath.Join(dir, "stats.log"), statslog.FileOptions{MaxSize: 3000, Backups: 100, NoGzip: true})
	require.NoError(t, err)
	require.NoError(t, m.Subscribe("log", statslog.Consumer(file, statslog.Options{}), manager.SubscribeOptions{Cleanup: file.Close}))
	m.Start()
	for range 4 {
		for i := range 50 {
			m.Counter("S"+strconv.Itoa(i%3), statsset.Options{Labels: []string{"k"}}).Inc(strconv.Itoa(i))
		}
		m.Run(time.Minute)
	}
	require.NoError(t, m.Close(t.Context()))

	paths, err := filepath.Glob(filepath.Join(dir, "*.log"))
	require.NoError(t, err)
	require.Greater(t, len(paths), 10)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		before, header := "", ""
		for line := range strings.Lines(string(text)) {
			if before += line; strings.Contains(line, "#statroll report=") {
				header = line
			} else if fields := strings.Fields(line); fields[4] != "#statroll" {
				require.Contains(t, before, "declare="+strings.Trim(fields[4], "[]")+" ", path)
				require.Contains(t, header, fields[1]+" INFO - #statroll report="+strings.ToLower(strings.TrimSuffix(fields[9], ",")), path)
			}
		}
	}
}
