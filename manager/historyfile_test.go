package manager_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/checkpoint"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

func soundFile(t *testing.T) []byte {
	h := newHost(t)
	r := h.start(noon)
	r.Counter("PUTS", byTopic).Add(1000, "orders")
	r.close()
	return h.read()
}

// sealed gives a file's header and payload their checksum.
func sealed(body []byte) []byte {
	return binary.LittleEndian.AppendUint32(body[:len(body):len(body)], crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)))
}

// fileWith returns a sound file with one payload.
func fileWith(t *testing.T, payload []byte) []byte {
	h := newHost(t)
	file, err := checkpoint.Open(h.path)
	require.NoError(t, err)
	require.NoError(t, file.Save(payload))
	return h.read()
}

func payloadsOf(t testing.TB, file []byte) (version uint32, payloads [][]byte) {
	version, payloads, err := checkpoint.Parse(file)
	require.NoError(t, err)
	return version, payloads
}

func TestDamagedFileIsSetAside(t *testing.T) {
	sound := soundFile(t)
	flipped := func(i int) []byte { data := append([]byte(nil), sound...); data[i] ^= 0x10; return data }
	_, payloads := payloadsOf(t, sound)
	cutPayload, h := fileWith(t, payloads[0][:len(payloads[0])-5]), newHost(t)
	for i, data := range [][]byte{{}, sound[:5], sound[:len(sound)-1], flipped(9), flipped(len(sound) / 2), sealed(sound[:len(sound)-9]), cutPayload} {
		h.write(data)
		r := h.start(noon)
		require.Zero(t, r.Counter("PUTS", byTopic).Len())
		r.close()
		aside := h.path + ".corrupt-" + strconv.Itoa(i+1)
		kept, err := os.ReadFile(aside)
		require.NoError(t, err)
		require.Equal(t, data, kept)
		require.EqualValues(t, 1, own(r.Manager, "STATROLL_HISTORY_FAULTS", "corrupt"))
		require.Len(t, r.warnings.lines(filepath.Base(aside)), 1)
	}
}

func TestNewerFileIsLeftAlone(t *testing.T) {
	body := soundFile(t)
	body[9]++
	newer, h := sealed(body[:len(body)-4]), newHost(t)
	h.write(newer)
	r := h.start(noon)
	r.Counter("PUTS", byTopic).Add(42, "orders")
	r.run(90 * time.Second)
	r.close()
	require.Equal(t, newer, h.read())
	h.log.requireAddsUp(t, "PUTS", 42)
	require.EqualValues(t, 1, own(r.Manager, "STATROLL_HISTORY_FAULTS", "newer"))
	require.Len(t, r.warnings.lines("newer version"), 1)
}

func TestUnusableHistoryPath(t *testing.T) {
	h := newHost(t)
	r := h.start(noon)
	r.run(time.Minute)
	for path, want := range map[string]string{
		filepath.Dir(h.path): "not a regular file", filepath.Join(h.path, "below"): "",
	} {
		_, err := manager.New(manager.Options{HistoryFile: path})
		require.ErrorContains(t, err, "HistoryFile "+strconv.Quote(path))
		require.ErrorContains(t, err, want)
	}
	r.close()
	h.start(noon).close()
}

// TestVersion1Opens holds every later version to the first one's file. It has three rounds of
// records, 45 minutes apart from noon: 2^41 and -5 to two keys, 1 to the overflow row, and one of 10,
// 20 and 900 ms.
func TestVersion1Opens(t *testing.T) {
	const fixture = "testdata/version1.history"
	gets := statsset.Options{Labels: []string{"topic", "group"}, MaxKeys: 2}
	rt := statsset.Options{Labels: []string{"topic"}, Unit: "ms", Buckets: []float64{10, 100}}
	h := newHost(t)
	data, err := os.ReadFile(fixture)
	require.NoError(t, err)
	h.write(data)
	r := h.start(noon.Add(150 * time.Minute))
	require.Equal(t, []int64{1, 1, 1}, r.Distribution("RT", rt).Total(statsitem.ThisDay).Buckets())
	var hours []int64
	r.Counter("GETS", gets)
	for _, p := range r.slots("GETS", statsitem.TrailingDay, "orders@billing") {
		hours = append(hours, p.Sum())
	}
	require.Equal(t, []int64{1 << 42, 1 << 41, 0}, hours)
	r.close()
	h.start(noon.Add(24 * time.Hour)).close()
	require.Equal(t, []string{
		"2026-03-02 00:00:00 INFO - [GETS] [(other)] Stats In One Day, SUM: 3 TPS: 0.00 AVGPT: 1.00 SPAN: 8100s",
		`2026-03-02 00:00:00 INFO - [GETS] [a\x20b@c\x40d] Stats In One Day, SUM: -15 TPS: -0.00 AVGPT: -2.50 SPAN: 8100s`,
		"2026-03-02 00:00:00 INFO - [GETS] [orders@billing] Stats In One Day, SUM: 6597069766656 TPS: 814453057.61 AVGPT: 2199023255552.00 SPAN: 8100s",
	}, h.log.lines("- [GETS]", "One Day"))
	require.Equal(t, []string{
		"2026-03-02 00:00:00 INFO - [RT] [orders] Stats In One Day, TIMES: 3 AVGRT: 310.00 P50: 20.00 P99: 900.00 P999: 900.00 MAX: 900.00 SPAN: 8100s",
	}, h.log.lines("- [RT]", "One Day"))
}

// TestVersion2Opens does the same for the second, with what that added. One run, at 12:30, has 10,
// 20 and 900 ms under a key that it retires, and a cost of 0.004. The next, at 13:00, subscribes
// to nothing, and has a cost of 1 under a busy key.
func TestVersion2Opens(t *testing.T) {
	const fixture = "testdata/version2.history"
	cost := statsset.Options{OpenLabels: true, Decimals: 3, MaxKeys: 1, HotKeys: 1}
	rt := statsset.Options{Labels: []string{"topic"}, Unit: "ms", Buckets: []float64{10, 100}, MaxKeys: 1}
	h := newHost(t)
	data, err := os.ReadFile(fixture)
	require.NoError(t, err)
	h.write(data)
	r := h.start(noon.Add(61 * time.Minute))
	require.Equal(t, []string{"id=2"}, r.Counter("COST", cost).HotKeys())
	require.Equal(t, 1.004, r.Counter("COST", cost).Total(statsitem.ThisDay).Value())
	r.Distribution("RT", rt).Observe(1, "new")
	require.EqualValues(t, 1, read(t, &r.Distribution("RT", rt).Table, statsitem.ThisDay, "new").Times(), "the retired key has made room")
	require.Equal(t, []int64{2, 1, 1}, r.Distribution("RT", rt).Total(statsitem.ThisDay).Buckets())
	r.close()
	require.Len(t, h.log.lines("13:00:00", "[COST] [id=1]", "One Hour", "SUM: 0.004 "), 1)
}

// The release of version 2 wrote this file at 12:30, when "(other)" in a key was a value like any
// other. Each stat has 5 under such a key, 7 under a plain one, and 11 in the overflow row.
func TestRealOtherOfVersion2IsNoFoldedRow(t *testing.T) {
	data, err := os.ReadFile("testdata/version2-other.history")
	require.NoError(t, err)
	for stat, c := range map[string]struct {
		opts        statsset.Options
		labels      []string
		real, plain string
	}{
		"GETS": {statsset.Options{Labels: []string{"topic", "group"}, MaxKeys: 2}, []string{"(other)", "billing"}, `\x28other)@billing`, "Orders@billing"},
		"HITS": {statsset.Options{OpenLabels: true, MaxKeys: 2}, []string{`group=billing,topic=\x28other)`}, `group=billing,topic=\x28other)`, "group=billing,topic=Orders"},
	} {
		h := newHost(t)
		h.write(data)
		for run := range int64(2) { // the second reads what the first has saved
			r := h.start(noon.Add(31 * time.Minute))
			set := r.Counter(stat, c.opts)
			require.Equal(t, 2, set.Len(), stat)
			set.Add(100, c.labels...)
			require.Equal(t, 105+100*run, read(t, &set.Table, statsitem.ThisDay, c.labels...).Sum(), stat)
			matched := r.Read(manager.Query{Window: statsitem.ThisDay, Stats: []string{stat}, Match: map[string]string{"topic": "(other)"}})
			require.Equal(t, 105+100*run, matched.Stats[0].Total.Sum(), stat)
			r.close()
			require.Empty(t, r.warnings.lines("history"))
		}
		h.start(noon.Add(24 * time.Hour)).close()
		want := map[string]int64{c.real: 205, c.plain: 7, "(other)": 11}
		require.Len(t, h.log.lines("- ["+stat+"]", "One Day"), len(want))
		for key, sum := range want {
			require.Equal(t, sum, h.log.sum(t, "- ["+stat+"] ["+key+"]", "One Day"), key)
		}
	}
}

// The releases of versions 1 and 2 wrote these files at midnight, while the subscription "stuck"
// had yet to take the hour and the day, and "late" was absent. They print the same lines from them.
func TestWaitingReportsOfEarlierVersions(t *testing.T) {
	var want []string
	for _, window := range []string{"Hour", "Day"} {
		want = append(want,
			"2026-03-02 00:00:00 INFO - [PUTS] [billing] Stats In One "+window+", SUM: 7 TPS: 0.12 AVGPT: 7.00 SPAN: 60s",
			"2026-03-02 00:00:00 INFO - [PUTS] [orders] Stats In One "+window+", SUM: 100 TPS: 1.67 AVGPT: 100.00 SPAN: 60s",
			"2026-03-02 00:00:00 INFO - [RT] [orders] Stats In One "+window+", TIMES: 2 AVGRT: 460.00 P50: 20.00 P99: 900.00 P999: 900.00 MAX: 900.00 SPAN: 60s")
	}
	for file, names := range map[string][]string{"version1-waiting": {"stuck"}, "version2-waiting": {"stuck", "late"}} {
		for _, rewritten := range []bool{false, true} {
			data, err := os.ReadFile("testdata/" + file + ".history")
			require.NoError(t, err)
			h, at := newHost(t), noon.Add(12*time.Hour+time.Minute)
			if h.write(data); rewritten {
				r := h.unsubscribed(at)
				r.Start()
				r.close()
			}
			r, logs := h.unsubscribed(at), map[string]*buffer{}
			for _, name := range names {
				logs[name] = new(buffer)
				require.NoError(t, r.Subscribe(name, statslog.Consumer(logs[name], statslog.Options{RowsOnly: true}), manager.SubscribeOptions{Deny: []string{"^STATROLL_"}}))
			}
			r.Start()
			r.close()
			for name, log := range logs {
				require.Equal(t, want, log.lines(), "%s, %s", file, name)
			}
		}
	}
}

// FuzzHistory damages the payload behind a sound checksum. Whatever the reader
// accepts must also run and print.
func FuzzHistory(f *testing.F) {
	files, err := filepath.Glob("testdata/*.history")
	require.NoError(f, err)
	for _, file := range files {
		data, err := os.ReadFile(file)
		require.NoError(f, err)
		version, payloads := payloadsOf(f, data)
		payloads = append(payloads, nil)
		f.Add(byte(version), payloads[0], payloads[1])
	}
	f.Add(byte(1), []byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f}, []byte{})
	f.Fuzz(func(t *testing.T, version byte, payload, appended []byte) {
		r, payloads := newRig(t, noon.Add(150*time.Minute), manager.Options{}, nil), [][]byte{payload}
		if version >= 3 && len(appended) > 0 {
			payloads = append(payloads, appended)
		}
		if version == 0 || version > checkpoint.Version || manager.Restore(r.Manager, uint32(version), payloads...) != nil {
			return
		}
		for _, name := range []string{"log", "stuck"} {
			require.NoError(t, r.Subscribe(name, statslog.Consumer(new(buffer), statslog.Options{JSON: true}), manager.SubscribeOptions{}))
		}
		r.Start()
		r.Distribution("RT", byTopic).Observe(1, "orders")
		r.pause(time.Minute)
		r.pause(30 * time.Hour)
		r.close()
		require.Empty(t, r.warnings.lines("consumer failed"))
	})
}

func TestHistoryFileBehindALink(t *testing.T) {
	h, target := newHost(t), filepath.Join(t.TempDir(), "elsewhere.history")
	h.path = filepath.Join(t.TempDir(), "stats.history")
	if err := os.Symlink(target, h.path); err != nil {
		t.Skip("no links on this system:", err)
	}
	h.firstRun()
	require.FileExists(t, target)
}

func TestHistoryFolderGone(t *testing.T) {
	h := newHost(t)
	r := h.start(noon)
	r.Counter("PUTS", byTopic).Add(100, "orders")
	require.NoError(t, os.RemoveAll(filepath.Dir(h.path)))
	require.NoError(t, os.WriteFile(filepath.Dir(h.path), nil, 0o600))
	require.ErrorContains(t, r.Close(t.Context()), "HistoryFile")
	h.log.requireAddsUp(t, "PUTS", 100)
}

func TestSetWithTooManyLabelsIsRefusedByName(t *testing.T) {
	const labels = 50_000
	_, payloads := payloadsOf(t, soundFile(t))
	sound := payloads[0]
	// The first set's name and kind are followed by its number of labels.
	name := []byte("\x04PUTS\x01")
	at := bytes.Index(sound, name) + len(name)
	body := binary.AppendUvarint(bytes.Clone(sound[:at]), labels+1)
	for i := range labels {
		body = fmt.Appendf(body, "\x06%06d", i)
	}
	h := newHost(t)
	h.write(fileWith(t, append(body, sound[at+1:]...)))
	r := h.start(noon)
	r.close()
	require.Len(t, r.warnings.lines("50001 labels, and the limit is 1025"), 1)
}
