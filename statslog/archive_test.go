package statslog_test

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

// unpacked returns the text of each file in a folder, by name.
func unpacked(t *testing.T, dir string) map[string]string {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	texts := map[string]string{}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		require.NoError(t, err)
		if filepath.Ext(entry.Name()) == ".gz" {
			zr, err := gzip.NewReader(strings.NewReader(string(data)))
			require.NoError(t, err)
			data, err = io.ReadAll(zr)
			require.NoError(t, err)
		}
		texts[entry.Name()] = string(data)
	}
	return texts
}

func TestHoursAndDaysOutliveAFloodOfMinutes(t *testing.T) {
	for _, json := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			dir := t.TempDir()
			file, err := statslog.OpenFile(filepath.Join(dir, "stats.log"), statslog.FileOptions{MaxSize: 8 << 10, Backups: 1, NoGzip: true})
			require.NoError(t, err)
			m := statstest.New(t, statstest.NewClock(time.Now().UTC()), manager.Options{})
			m.CloseMayFail = true // its last lines find the log closed
			var whole strings.Builder
			opts, puts := statslog.Options{JSON: json}, manager.SubscribeOptions{Allow: []string{"PUTS"}}
			require.NoError(t, m.Subscribe("log", statslog.Consumer(file, opts), puts))
			require.NoError(t, m.Subscribe("whole", statslog.Consumer(&whole, opts), puts))
			m.Start()
			// On the last day the log and its backup cover only a few hours.
			for hour := range 10 * 24 {
				for key := range 1 + hour/(9*24)*15 {
					m.Counter("PUTS", statsset.Options{Labels: []string{"window"}}).Inc("hour" + strconv.Itoa(key))
				}
				time.Sleep(time.Hour)
				m.Pause(time.Hour)
			}
			require.NoError(t, file.Close())

			var kept []string
			for name, text := range unpacked(t, dir) {
				kept = slices.AppendSeq(kept, strings.Lines(text))
				if strings.Contains(name, ".hours.") || strings.Contains(name, ".days.") {
					require.NotRegexp(t, `(?i)minute`, text, name)
					require.Contains(t, strings.Split(text, "\n")[1], "declare", name)
				}
			}
			count := map[string]int{}
			for _, line := range kept {
				count[line]++
			}
			checked := 0
			for line := range strings.Lines(whole.String()) {
				stamp, err := time.Parse(time.DateTime, strings.Replace(strings.TrimPrefix(line, `{"time":"`)[:19], "T", " ", 1))
				require.NoError(t, err)
				hour := strings.Contains(line, "One Hour") || strings.Contains(line, `Z","window":"hour"`)
				day := strings.Contains(line, "One Day") || strings.Contains(line, `Z","window":"day"`)
				switch age := time.Since(stamp); {
				case hour && age <= 24*time.Hour, day && age <= 7*24*time.Hour:
					require.Equal(t, 1, count[line], line)
					checked++
				case hour && age > 48*time.Hour, day && age > 9*24*time.Hour-time.Hour:
					require.Zero(t, count[line], line)
				}
			}
			require.Greater(t, checked, 24*16)
		})
	}
}
