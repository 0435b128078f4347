package logindex

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/cmd/statroll/internal/input"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// line is a counter's line, stamped so many minutes after 1970 began.
func line(minute int64, key, window string, sum int64) string {
	return fmt.Sprintf("%s INFO - [S] [%s] Stats In One %s, SUM: %d TPS: 1.00 AVGPT: 1.00\n",
		time.Unix(minute*60, 0).UTC().Format(time.DateTime), key, window, sum)
}

func minutes(first, last int64, key string, sum int64) (lines string) {
	for m := first; m <= last; m++ {
		lines += line(m, key, "Minute", sum)
	}
	return lines
}

func load(t *testing.T, q Query, files map[string]string) *Log {
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	found, err := input.Find([]string{dir}, func(err error) { t.Error(err) })
	require.NoError(t, err)
	q.MaxKeys, q.Warn, q.Note, q.Progress = 1000, func(m string) { t.Error(m) }, func(string) {}, func(int64) {}
	log, err := Load(found, q)
	require.NoError(t, err)
	t.Cleanup(log.Close)
	return log
}

func total(t *testing.T, log *Log, span when.Range) (sum int64, tally Tally) {
	last := int64(math.MinInt64)
	tally = log.Each(span, func(r *Record) {
		require.GreaterOrEqual(t, r.Stamp, last, "records come in order of time")
		sum, last = sum+r.Sum, r.Stamp
	})
	require.NoError(t, log.Err())
	return sum, tally
}

func TestOverlappingCopiesCountOnce(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 1))
		var lines []string
		var want int64
		for i := range int64(300) {
			sum := random.Int64N(3)
			lines, want = append(lines, line(1+i/3, fmt.Sprint(i%3), "Minute", sum)), want+sum
		}
		files, copied := make(map[string]string), 0
		for from := 0; from < len(lines); {
			start, to := max(0, from-random.IntN(30)), min(len(lines), from+1+random.IntN(80))
			files[fmt.Sprintf("stats.%d.log", random.Uint32())] = strings.Join(lines[start:to], "")
			from, copied = to, copied+from-start
		}
		sum, tally := total(t, load(t, Query{}, files), when.Always())
		require.Equal(t, want, sum, "seed %d", seed)
		require.EqualValues(t, copied, tally.Repeats, "seed %d", seed)
	}
}

func TestAStepBackBeginsARunAndALateHourDoesNot(t *testing.T) {
	log := load(t, Query{}, map[string]string{"stats.log": minutes(1, 61, "k", 1) + line(60, "k", "Hour", 60) + minutes(62, 70, "k", 1) + minutes(65, 80, "k", 2)})
	require.Len(t, log.stretches, 3)
	assert.Same(t, log.stretches[0], log.stretches[1].main)
	assert.Same(t, log.stretches[2], log.stretches[0].after)
	sum, _ := total(t, log, when.Always())
	assert.EqualValues(t, 70+32, sum, "runs that disagree are no copies")
}

func TestCoverageTakesOneWindowForEachTime(t *testing.T) {
	log := load(t, Query{}, map[string]string{"stats.log": minutes(1, 10, "k", 1) + line(60, "k", "Hour", 10) + line(120, "k", "Hour", 500) + minutes(131, 140, "k", 1)})
	assert.Equal(t, Ranges{{From: 0, To: 600}, {From: 3600, To: 7200}, {From: 7800, To: 8400}}, log.Covered(log.Sources[0], Keyed))
	assert.Equal(t, Ranges{{From: 0, To: 600}, {From: 7800, To: 8400}}, log.Sources[0].Minutes(Keyed))

	sum, tally := total(t, log, when.Always())
	assert.EqualValues(t, 520, sum)
	assert.EqualValues(t, 1, tally.Unused[logline.Hour])
	sum, tally = total(t, log, when.Range{From: 5400, To: 8100})
	assert.EqualValues(t, 5, sum)
	assert.EqualValues(t, 1, tally.Straddling)
}

func TestRangesAgreeWithCountingSeconds(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 3))
	// Even ends keep clear of the holes of one second that Union closes.
	some := func() when.Range {
		from := 2 * random.Int64N(40)
		return when.Range{From: from, To: from + 2*random.Int64N(10)}
	}
	for range 500 {
		ranges, span := []when.Range{some(), some(), some(), some()}, some()
		var want int64
		for s := span.From; s < span.To; s++ {
			if slices.ContainsFunc(ranges, func(r when.Range) bool { return r.From <= s && s < r.To }) {
				want++
			}
		}
		union := Union(ranges)
		require.Equal(t, want, union.Seconds(span))
		require.Equal(t, span.Seconds()-want, union.Holes(span).Seconds(span))
	}
}

func TestTheSpoolReturnsFiguresUnchanged(t *testing.T) {
	rows := []logline.Figures{
		{Has: logline.HasSum | logline.HasTPS | logline.HasAvg, Sum: math.MinInt64, TPS: -0.125, Avg: 15.97},
		{Kind: logline.Timing, Window: logline.Period, Has: logline.HasTimes | logline.HasP99 | logline.HasSpan | logline.HasLength, Times: 3, P99: 1e300, Span: 0.7, Length: 10},
		{Kind: logline.Gauge, Has: logline.HasValue | logline.HasAge, Value: 0.004, Age: 3},
	}
	var s spool
	defer s.close()
	var data []byte
	for i := range rows {
		data = appendFigures(data, &rows[i])
	}
	onDisk := s.append(data)
	s.append(make([]byte, spoolMemory))
	for _, offset := range []int64{onDisk, s.append(data)} {
		d := decoder{data: make([]byte, len(data))}
		require.NoError(t, s.read(d.data, offset))
		for _, want := range rows {
			var got logline.Figures
			d.figures(&got)
			assert.Equal(t, want, got)
		}
	}
	assert.Positive(t, s.flushed)
}
