package rollfile

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func startingWith(letters string) func() func([]byte) bool {
	return func() func([]byte) bool {
		return func(line []byte) bool { return strings.IndexByte(letters, line[0]) >= 0 }
	}
}

var archived = Options{MaxSize: 1000, Backups: 1, Gzip: true, Archive: []Tier{
	{"hours", 24 * time.Hour, startingWith("hd")}, {"days", 7 * 24 * time.Hour, startingWith("d")},
}}

func TestArchivesKeepToTheirSizeAndLoseHoursFirst(t *testing.T) {
	for rolls, wantFirstDay := range map[int]bool{20: true, 200: false} {
		path := tempLog(t)
		f := open(t, path, archived)
		write(t, f, "day 0\n")
		for range rolls {
			var hour strings.Builder
			for range 30 {
				hour.WriteString(rand.Text())
			}
			write(t, f, "h"+hour.String()+"\nminute\nday\n")
		}
		require.NoError(t, f.Close())
		archives, err := f.backups.listArchives()
		require.NoError(t, err)
		var size int64
		for _, a := range archives {
			size += a.size
		}
		require.InDelta(t, 4700, size, 305)
		require.Equal(t, wantFirstDay, strings.Contains(strings.Join(texts(t, path), ""), "day 0\n"))
	}
}

func TestArchivingFinishesAfterACrashAtAnyStep(t *testing.T) {
	const text = "minute\nhour\nday\n"
	packed := func(text string) []byte {
		at := newBackups(tempLog(t), roomy).at(time.Now())
		put(t, at.plain, text)
		require.NoError(t, at.finishCompression(true))
		data, err := os.ReadFile(at.gzipped)
		require.NoError(t, err)
		return data
	}
	masked := func(text string) string { return maskedMagic + string(packed(text)[len(maskedMagic):]) }
	cut := packed(text + "day 1")
	for name, leave := range map[string]func(at backup){
		"not compressed":   func(at backup) { put(t, at.plain, text) },
		"while packing":    func(at backup) { put(t, at.gzipped, string(packed(text))); put(t, at.temp, masked("hour\n")) },
		"after the rename": func(at backup) { put(t, at.gzipped, masked("hour\nday\n")) },
		"cut short":        func(at backup) { put(t, at.gzipped, string(cut[:len(cut)-6])) },
	} {
		path, now := tempLog(t), time.Now().UTC()
		b := newBackups(path, archived)
		at := b.at(now.Add(-time.Hour))
		leave(at)
		require.NoError(t, os.Chmod(filepath.Join(filepath.Dir(path), names(t, path)[len(names(t, path))-1]), 0o600))
		put(t, b.at(now).plain, "newer\n")
		require.NoError(t, open(t, path, archived).Close(), name)
		require.Equal(t, []string{"hour\nday\n", "newer\n", ""}, texts(t, path), name)
		info, err := os.Stat(at.archives[0])
		require.NoError(t, err, name)
		if canLock {
			require.EqualValues(t, 0o600, info.Mode().Perm(), name)
		}
	}
}
