package manager_test

import (
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

const journalKeys = 2000

// recordMinutes adds 3 to each of many keys, in every tick.
func (r *rig) recordMinutes(minutes int) {
	puts := r.Counter("PUTS", statsset.Options{Labels: byTopic.Labels, NoLines: true})
	for range 6 * minutes {
		for key := range journalKeys {
			puts.Add(3, strconv.Itoa(key))
		}
		r.run(10 * time.Second)
	}
}

// requireMinutes checks that the next run finds so many of recordMinutes' in its day, for every key.
func (h *host) requireMinutes(at time.Time, minutes int64) {
	h.t.Helper()
	r := h.start(at)
	stat := r.Read(manager.Query{Window: statsitem.ThisDay, Stats: []string{"PUTS"}}).Stats[0]
	require.Len(h.t, stat.Rows, journalKeys)
	for _, row := range stat.Rows {
		require.Equal(h.t, 18*minutes, row.Sum())
	}
	require.Equal(h.t, 18*minutes*journalKeys, stat.Total.Sum())
	r.close()
	require.Empty(h.t, r.warnings.lines("history"))
}

func (h *host) records() int {
	_, payloads := payloadsOf(h.t, h.read())
	return len(payloads)
}

func TestCrashAfterAnyMinuteKeepsIt(t *testing.T) {
	h := newHost(t)
	r := h.start(noon.Add(55 * time.Minute))
	rewrites := 0
	for minute := range int64(16) {
		before, _ := os.ReadFile(h.path)
		r.recordMinutes(1)
		h.crash().requireMinutes(r.Now(), minute+1)
		if h.records() == 1 {
			rewrites++
		} else if now := h.read(); len(now) > len(before)+journalKeys && string(now[:len(before)]) == string(before) {
			torn := newHost(t)
			torn.write(now[:len(before)+journalKeys])
			torn.requireMinutes(r.Now(), minute)
		}
	}
	require.Contains(t, []int{2, 3}, rewrites)
	r.close()
	require.Equal(t, 1, h.records())
}

func TestFileThatIsRemovedIsWrittenWholeAgain(t *testing.T) {
	h := newHost(t)
	r := h.start(noon)
	r.recordMinutes(2)
	require.Equal(t, 2, h.records())
	require.NoError(t, os.Remove(h.path))
	r.recordMinutes(1)
	h.crash().requireMinutes(r.Now(), 3)
	require.Zero(t, own(r.Manager, "STATROLL_HISTORY_FAULTS", "save"))
}

func TestSecondProcessAddsToAJournalsFigures(t *testing.T) {
	h := newHost(t)
	first := h.start(noon)
	first.recordMinutes(2)
	second, journal := h.start(first.Now()), h.read()
	second.recordMinutes(1)
	require.Equal(t, journal, h.read())
	first.close()
	h.write(journal) // as if the first had crashed
	second.recordMinutes(3)
	require.Equal(t, 3, h.records())
	h.crash().requireMinutes(second.Now(), 6)
}

func TestWaitingReportIsWrittenOnce(t *testing.T) {
	h := newHost(t)
	r := h.start(noon.Add(58 * time.Minute))
	for key := range journalKeys {
		r.Counter("PUTS", byTopic).Add(3, strconv.Itoa(key))
	}
	r.close()
	r = h.unsubscribed(noon.Add(61 * time.Minute))
	r.Start()
	r.run(time.Minute)
	size := len(h.read())
	r.run(2 * time.Minute)
	require.Equal(t, 3, h.records())
	require.Less(t, len(h.read())-size, 2*journalKeys)

	next := h.crash()
	next.start(r.Now()).close()
	require.EqualValues(t, 3*journalKeys, next.log.sum(t, "- [PUTS]", "One Hour"))

	// Once it is consumed, no crash repeats it.
	h.subscribe(r)
	r.run(10 * time.Second)
	require.Greater(t, h.records(), 1)
	next = h.crash()
	next.start(r.Now()).close()
	require.EqualValues(t, 3*journalKeys, next.log.sum(t, "- [PUTS]", "One Hour"))
}
