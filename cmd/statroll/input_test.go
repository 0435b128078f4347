package main

import (
	"archive/tar"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// busyLog returns three hours of lines, in which one key is steady.
func busyLog() (lines []string) {
	random := rand.New(rand.NewPCG(5, 6))
	for t := at("08:01"); !t.After(at("11:00")); t = t.Add(time.Minute) {
		for _, window := range []string{"Minute", "Hour"} {
			if window == "Minute" || t.Minute() == 0 {
				lines = append(lines,
					counted(t, "TOPIC_PUT_NUMS", "orders", window, random.Int64N(5000)),
					counted(t, "TOPIC_PUT_NUMS", "订单", window, random.Int64N(50)),
					counted(t, "TOPIC_PUT_NUMS", "%RETRY%billing", window, 6),
					counted(t, "TOPIC_PUT_SIZE", "orders", window, random.Int64N(1e6)))
			}
		}
	}
	return lines
}

func TestOneLogInManyForms(t *testing.T) {
	lines := busyLog()
	log := strings.Join(lines, "")
	part := func(from, to int) string { return strings.Join(lines[from:min(to, len(lines))], "") }
	encoded := func(enc encoding.Encoding, text string) string {
		out, err := enc.NewEncoder().String(text)
		require.NoError(t, err)
		return out
	}
	prefixed := func(form string) string {
		var b strings.Builder
		for i, line := range lines {
			fmt.Fprintf(&b, form+"%s", i+1, line)
			if i%50 == 0 {
				b.WriteString("--\n")
			}
		}
		return b.String()
	}
	crlf := strings.ReplaceAll(log, "\n", "\r\n")
	littleEndian := encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), crlf)

	// The parts split minutes, and 10 sorts before 2.
	rotated, newestFirst := files{"stats.log": part(12*57, len(lines))}, ""
	for i := range 12 {
		rotated[fmt.Sprintf("otherdays/stats.%d.log.gz", 12-i)] = gzipped(t, part(i*57, i*57+57))
		newestFirst = part(i*57, i*57+57) + newestFirst
	}
	shuffled := slices.Concat(lines, lines[100:400])
	rand.New(rand.NewPCG(7, 8)).Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })

	want := fieldSums(t, log)
	for name, form := range map[string]files{
		"plain":                {"stats.log": log},
		"byte-order mark":      {"stats.log": "\ufeff" + log},
		"marks inside":         {"stats.log": "\ufeff" + part(0, 9) + "\ufeff" + part(9, len(lines))},
		"CRLF":                 {"stats.log": crlf},
		"CR":                   {"stats.log": strings.ReplaceAll(log, "\n", "\r")},
		"no last newline":      {"stats.log": strings.TrimSpace(log)},
		"UTF-16":               {"stats.log": littleEndian},
		"UTF-16 big-endian":    {"stats.log": encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), log)},
		"UTF-16 in gzip":       {"stats.log.gz": gzipped(t, littleEndian)},
		"decimal commas":       {"stats.log": regexp.MustCompile(`\.(\d\d)`).ReplaceAllString(log, ",$1")},
		"grep -n":              {"hits.txt": prefixed("stats.log:%d:")},
		"grep -C":              {"hits.txt": prefixed("logs/stats.log-%d-")},
		"grep -H":              {"hits.txt": "stats.log:" + strings.Join(lines, "stats.log:")},
		"a title":              {"ticket.txt": "Stats of broker-a [prod], 2026-03-01\n=====\n\n" + log + "\nRegards"},
		"leading NULs":         {"stats.log": strings.Repeat("\x00", 3<<20) + log},
		"NULs throughout":      {"stats.log": part(0, 5) + strings.Repeat("\x00", 1<<20) + part(5, len(lines)) + "\x00\x00"},
		"twelve gzip parts":    rotated,
		"parts, newest first":  {"all.log": part(12*57, len(lines)) + newestFirst},
		"gzip members":         {"stats.gz": gzipped(t, part(0, 99)) + gzipped(t, part(99, len(lines)))},
		"gzip by another name": {"stats.log": gzipped(t, log)},
		"overlapping copies":   {"stats.log": part(301, len(lines)), "stats.log.bak": part(0, 502), "otherdays/stats.1.log.gz": gzipped(t, part(30, 90))},
		"a copy in UTF-16":     {"stats.log": log, "copy.txt": littleEndian},
		"a grepped copy":       {"stats.log": log, "orders.txt": strings.Join(regexp.MustCompile(`.*\[orders\].*\n`).FindAllString(log, -1), "")},
		"copies in one file":   {"all.log": part(0, 502) + part(301, len(lines)) + log},
		"copies, sorted":       {"all.log": strings.Join(slices.Sorted(slices.Values(slices.Concat(lines, lines))), "")},
		"copies, shuffled":     {"all.log": strings.Join(shuffled, "")},
		"beside other files": {
			"stats.log": log, "stats.history": "STATROLL\x00\x01\x02" + lines[0], "stats.history.lock": "", "stats.history.tmp": "\x01\x02\x03",
			"stats.history.corrupt-1": strings.Repeat("x", 1<<17), "worker.log.metrics": "2026-03-01 08:01:00,000 1 1772352060\thost:6700\t-1:__system\tTOPIC_PUT_NUMS\t{orders=5}\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := top(t, form.write(t))
			assert.ElementsMatch(t, want, got.sums(t))
			assert.Regexp(t, `^(note: dropped .* repeated lines.*\n)?$`, got.stderr)
		})
	}

	t.Run("standard input", func(t *testing.T) {
		for _, stdin := range []string{log, gzipped(t, log), littleEndian} {
			assert.ElementsMatch(t, want, runWith(t, stdin, "top", "--format", "json").sums(t))
		}
	})
	t.Run("named twice", func(t *testing.T) {
		dir := logDir(t, log)
		got := top(t, dir, filepath.Join(dir, "stats.log"), dir)
		assert.ElementsMatch(t, want, got.sums(t))
		assert.Empty(t, got.stderr)
	})
}

func TestWideTextWithoutAMarkKeepsItsTotal(t *testing.T) {
	log := steady("08:01", "08:10", "orders", 7) + steady("08:01", "08:10", "订单", 2)
	for _, enc := range []encoding.Encoding{
		unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
	} {
		wide, err := enc.NewEncoder().String(log)
		require.NoError(t, err)
		dir := logDir(t, wide)
		assert.Equal(t, []string{"orders 70"}, top(t, "--key", "orders", dir).sums(t), enc)
		assert.Equal(t, []string{"90"}, top(t, "--by", "source", dir).fields(t, "sum"), enc)
	}
}

func TestABinaryFileAddsNothing(t *testing.T) {
	noise := make([]byte, 500_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	assert.Equal(t, []string{"a 10"}, top(t, files{"stats.log": put("08:01", "a", "Minute", 10), "core": string(noise)}.write(t)).sums(t))
}

func TestDamageIsReportedAndTheRestUsed(t *testing.T) {
	first, second := put("08:01", "a", "Minute", 10), put("08:02", "a", "Minute", 200)
	half := put("08:03", "a", "Minute", 7777)
	half = half[:strings.Index(half, "77")+2]
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	require.NoError(t, w.WriteHeader(&tar.Header{Name: "stats.log", Size: int64(len(first))}))
	_, _ = w.Write([]byte(first))

	for name, c := range map[string]struct {
		files   files
		warning string
	}{
		"a bad number":          {files{"stats.log": first + strings.Replace(second, "200", "2x0", 1) + second}, `stats.log:2: skipped: cannot read "2x0" as "SUM"`},
		"in another stat":       {files{"stats.log": first + strings.NewReplacer("NUMS", "SIZE", "200", "2x0").Replace(second) + second}, `stats.log:2: skipped: cannot read "2x0"`},
		"half a last line":      {files{"stats.log": first + second + half}, "stats.log:3: skipped: the line is cut off"},
		"half a line, and NULs": {files{"stats.log": first + half + "\x00\x00\x00" + second}, "stats.log:2: skipped: half a line runs into the next"},
		"a long line":           {files{"stats.log": first + strings.Repeat("x", 3<<20) + "\n" + second}, "stats.log:2: skipped: the line is longer than 64 KiB"},
		"a long last line":      {files{"stats.log": first + second + strings.Repeat("x", 1<<20)}, "stats.log:3: skipped: the line is longer than 64 KiB"},
		"a long key":            {files{"stats.log": first + put("08:01", strings.Repeat("k", 70_000), "Minute", 1) + second}, "stats.log:2: skipped: the line is longer"},
		"far into a file":       {files{"stats.log": first + strings.Repeat("unrelated\n", 99_998) + half + "\n" + second}, "stats.log:100000: skipped"},
		"a tar file":            {files{"stats.log": first + second, "logs.tgz": gzipped(t, archive.String())}, "logs.tgz: skipped: an archive"},
		"a gzip with no body":   {files{"stats.log": first + second, "a.gz": "\x1f\x8b\x08"}, "a.gz:1: the gzip file is cut off"},
	} {
		t.Run(name, func(t *testing.T) {
			got := top(t, c.files.write(t))
			assert.Equal(t, []string{"a 210"}, got.sums(t))
			assert.Contains(t, got.stderr, c.warning)
			assert.Equal(t, 1, strings.Count(got.stderr, "\n"), got.stderr)
		})
	}

	t.Run("among many lines of another stat", func(t *testing.T) {
		var others []string
		for i := range 40 {
			others = append(others, counted(at("08:01"), "TOPIC_PUT_SIZE", fmt.Sprint(i), "Minute", 200))
		}
		others[30] = strings.Replace(others[30], "200", "2x0", 1)
		dir := logDir(t, others[0], first, strings.Join(others[1:], ""), second)
		assert.Contains(t, top(t, dir).stderr, `stats.log:32: skipped: cannot read "2x0"`)
		assert.Equal(t, []string{"2", "39"}, ask(t, "minute_lines", "list", dir))
	})
	t.Run("junk among few lines", func(t *testing.T) {
		assert.Equal(t, []string{"a 210"}, top(t, logDir(t, "\x01\x02\x03\x04\x05\x06\xff\n", first, second)).sums(t))
	})
	t.Run("many bad lines", func(t *testing.T) {
		got := top(t, logDir(t, first, strings.Repeat(half+"\n", 1000)))
		assert.Contains(t, got.stderr, "skipped 980 more lines")
		assert.Equal(t, 21, strings.Count(got.stderr, "\n"))
	})
}

func TestACutGzipGivesItsWholeLines(t *testing.T) {
	whole := gzipped(t, steady("08:01", "09:40", "a", 1111))
	cutAt := regexp.MustCompile(`:(\d+): the gzip file is cut off`)
	used := 0
	for n := 2; n < len(whole); n++ {
		got := runWith(t, whole[:n], "top", "--format", "json")
		m := cutAt.FindStringSubmatch(got.stderr)
		require.NotNil(t, m, "%d bytes: %s", n, got.stderr)
		if got.status == 0 {
			var line, sum int
			_, err := fmt.Sscan(m[1]+" "+got.rows(t)[0]["sum"], &line, &sum)
			require.NoError(t, err)
			// The last line counts if all that it lacks is its newline.
			require.Contains(t, []int{1111 * (line - 1), 1111 * line}, sum)
			used = sum / 1111
		}
	}
	assert.Equal(t, 100, used)
}

func TestACopyCutAtAnyByteChangesNothing(t *testing.T) {
	log := put("08:05", "a", "Minute", 50) + put("08:05", "b", "Minute", 50) + withSpan(put("08:05", "a", "Minute", 7), 0) +
		withSpan(put("08:05:40", "a", "Minute", 12), 23) + put("08:07", "a", "Minute", 50)
	dir := logDir(t, log)
	for n := range len(log) {
		for _, part := range []string{log[:n], log[n:]} {
			// Without all of its front, a line is one that was pasted from a ticket.
			if strings.HasPrefix(strings.TrimSpace(part), "[TOPIC") || strings.Count(part, "\n") == 1 && len(part) > 70 && part != log[:n] {
				continue
			}
			got := runWith(t, part, "top", "--one-source", "--format", "json", dir, "-")
			require.Equal(t, []string{"a 119", "b 50"}, got.sums(t), "%q", part)
		}
	}
}

func TestFindingNothingSaysWhatWasThere(t *testing.T) {
	dir := logDir(t, steady("08:01", "08:10", "orders", 5), counted(at("09:00"), "BROKER_PUT_NUMS", "c", "Hour", 50))
	own := logDir(t, keyed(at("08:01"), "LATENCY", "/", "In One Minute, TIMES: 1 AVGRT: 1.00"))
	for want, args := range map[string][]string{
		"Did you mean TOPIC_PUT_NUMS?":                  {"top", "--stat", "topic_put_num", dir},
		"The input has BROKER_PUT_NUMS, TOPIC_PUT_NUMS": {"lag", dir},
		"Did you mean --topic orders?":                  {"top", "--topic", "ordres", dir},
		"The keys are orders.":                          {"plot", "--key", "x", dir},
		"A key of TOPIC_PUT_NUMS is topic.":             {"top", "--stat", "TOPIC_PUT_NUMS", "--by", "group", dir},
		"The log covers 2026-03-01 08:00 to 09:00.":     {"export", "--day", "yesterday", dir},
		"--window hour uses them.":                      {"top", "--stat", "BROKER_PUT_NUMS", dir},
		"RocketMQ writes them to store.log.":            {"latency", dir},
		`as in "statroll top --stat LATENCY".`:          {"latency", own},
		"Choose one with --stat.":                       {"plot", own},
		"only every five minutes":                       {"lag", dir},
		"statroll: LATENCY: ":                           {"top", "LATENCY", own},
		"If that is a stat, write --stat LATENCY.":      {"top", "LATENCY", own},
		"--key zz\n  The keys are /.":                   {"top", "--stat", "LATENCY", "--key", "zz", own},
		"Choose one of BROKER_PUT_NUMS, TOPIC_PUT_NUMS": {"top", "--stat", "*_NUMS", dir},
		"no stat lines in 1 file":                       {"top", logDir(t, "hello\n")},
		"no stat lines in 0 files":                      {"top", t.TempDir()},
		"missing.log":                                   {"top", filepath.Join(dir, "missing.log")},
		`--since: cannot read "soon"`:                   {"top", "--since", "soon", dir},
		"ends before it begins":                         {"top", "--since", "1h", "--until", "2h", dir},
		`unknown zone "Mars"`:                           {"top", "--zone", "Mars", dir},
		"use table, json or csv":                        {"top", "--format", "xml", dir},
		"--limit cannot be negative":                    {"top", "--limit", "-1", dir},
		"Did you mean top?":                             {"tpo"},
		"Did you mean get_miss_tps?":                    {"explain", "get_mis_tps"},
	} {
		got := run(t, args...)
		assert.Equal(t, 1, got.status, want)
		assert.Empty(t, got.stdout, want)
		assert.Contains(t, got.stderr, want)
	}
}

// endless is a log whose keys never stop coming.
type endless struct{ keys int }

func (e *endless) Read(p []byte) (n int, err error) {
	for len(p)-n > 200 {
		e.keys++
		n += copy(p[n:], put("08:01", fmt.Sprint(e.keys), "Minute", 1))
	}
	return n + copy(p[n:], strings.Repeat("\n", 200)), nil
}

func TestTooManyKeysIsRefusedAtOnce(t *testing.T) {
	got := runFrom(t, new(endless), "top", "--max-keys", "1000")
	assert.Equal(t, 1, got.status)
	assert.Contains(t, got.stderr, "more than 1000 keys")
	assert.Contains(t, got.stderr, "--max-keys")

	var log strings.Builder
	for i := range 2000 {
		log.WriteString(put("08:01", fmt.Sprint(i), "Minute", 1))
	}
	assert.Equal(t, []string{"1999 1"}, top(t, "--max-keys", "10", "--key", "1999", logDir(t, log.String())).sums(t))
}

func TestALargeLogSpillsToDiskOrToMemory(t *testing.T) {
	dir := writeLogs(t, 16e6, brokerStats[:1])
	log, err := os.ReadFile(filepath.Join(dir, "stats.0.log"))
	require.NoError(t, err)
	files{"copy.log": string(log[bytes.IndexByte(log[5e6:], '\n')+5e6+1:])}.writeTo(t, dir)
	want, scratch := fieldSums(t, string(log)), t.TempDir()

	for _, temp := range []string{scratch, filepath.Join(scratch, "missing")} {
		t.Setenv("TMPDIR", temp)
		assert.ElementsMatch(t, want, top(t, dir).sums(t))
	}
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestBackupsInAnyPacking(t *testing.T) {
	packer, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	zst := string(packer.EncodeAll([]byte(put("08:03", "a", "Minute", 3)), nil))
	require.NoError(t, packer.Close())
	dir := files{"stats.log": put("08:05", "a", "Minute", 4000), "stats.log.3.zst": zst, "stats.log.4.gz.gz": gzipped(t, gzipped(t, put("08:04", "a", "Minute", 50_000)))}.write(t)
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/cases/packed")))
	got := top(t, "--by", "source", dir)
	assert.Equal(t, []string{"54123"}, got.fields(t, "sum"))
	assert.Empty(t, got.stderr)

	for name, text := range map[string]string{"a.zip": "PK\x03\x04\x14", "a.lz4": "\x04\x22\x4d\x18\x64", "a.zst": zst[:len(zst)-9], "a.xz": "\xfd7zXZ\x00\x00\x04", "a.bz2": "BZh91AY&SY12"} {
		got := top(t, files{"stats.log": put("08:05", "a", "Minute", 1), name: text}.write(t))
		assert.Equal(t, []string{"a 1"}, got.sums(t), name)
		assert.Regexp(t, "warning: .*"+name, got.stderr)
	}
}
