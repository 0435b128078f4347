package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
	"github.com/statroll/statroll/storestats"
)

func pageSliver(t *testing.T, b browser) {
	// The first tick also ends a minute and an hour.
	s := startPageServerAt(t, noon.Add(-50*time.Millisecond), "")
	s.kit.Put(storestats.Put{Topic: "early", Messages: 5, Latency: time.Second})
	s.pass(50 * time.Millisecond)
	for range 400 {
		s.kit.Put(storestats.Put{Topic: "orders", Messages: 2, Latency: 4 * time.Millisecond})
	}
	s.kit.Put(storestats.Put{Topic: "orders", Messages: 5, Latency: 4 * time.Millisecond})
	s.pass(4 * time.Second)

	p := b.open(t, s.url)
	for _, span := range []string{"Hour", "Minute"} {
		p.click(fmt.Sprintf(`[data-span=%q i]`, span))
		p.expectText(".choice [aria-current]", span)
		p.expectText(`.tile[data-id="TOPIC_PUT_NUMS"] strong`, "200/s")
		p.expectText(`.tile[data-id="STORE_PUT_LATENCY"] strong`, "4 ms p99")
		p.expectText(`.rankings [data-id="TOPIC_PUT_NUMS"] tbody th`, "orders", "early")
		p.expectText(".heading > .note", "Since start: 11:59:59 to 12:00:04 UTC")
	}
}

// expectPieces waits until a chart's pieces are these: a bar, one with a part missing, an idle
// stretch or a gap, each with its width on the screen in units of which the chart has length.
func (p *tab) expectPieces(chart, length int, want ...string) {
	p.t.Helper()
	p.expect(fmt.Sprintf(`[...document.querySelectorAll(".chart .plot")[%d]?.querySelectorAll(".slot") ?? []].map((slot) => {
		const kind = getComputedStyle(slot).backgroundImage !== "none" ? (slot.firstChild ? "part" : "gap") : slot.firstChild ? "bar" : "idle";
		return kind + " " + Math.round(%d * slot.getBoundingClientRect().width / slot.parentElement.clientWidth);
	})`, chart, length), want)
}

func pageShortStop(t *testing.T, b browser) {
	s := startPageServerAt(t, noon, filepath.Join(t.TempDir(), "history"))
	s.kit.Put(storestats.Put{Topic: "orders", Messages: 100})
	s.tick(2)
	s.restart(33 * time.Second)
	s.kit.Put(storestats.Put{Topic: "orders", Messages: 140})
	s.pass(7 * time.Second)

	p := b.open(t, s.url+putsView+"&key=orders")
	p.click(".chart summary")
	p.onBothScreens("key", func() {
		p.expectPieces(0, 60, "bar 10", "idle 10", "gap 33", "bar 7")
		p.expectText(".chart tbody tr > *", "12:00:00 to 12:00:10", "10/s", "12:00:10 to 12:00:20", "0/s",
			"12:00:20 to 12:00:53", "no record for 33 s", "12:00:53 to 12:01:00", "20/s")
		p.expectText(".chart:nth-child(2) tbody tr > *", "11:10 to 12:00", "no record", "12:00 to 12:01", "8.89/s, in the 27 s on record")
	})
}

func pageTwoStops(t *testing.T, b browser) {
	s := startPageServerAt(t, noon, filepath.Join(t.TempDir(), "history"))
	for _, down := range []time.Duration{30 * time.Second, 50 * time.Second} {
		s.kit.Put(storestats.Put{Topic: "orders", Messages: 100})
		s.tick(2)
		s.restart(down)
	}
	s.tick(1)
	p := b.open(t, s.url+putsView+"&key=orders")
	p.onBothScreens("key", func() {
		p.expectText(".chart:nth-child(2) tbody tr:nth-child(2) > *", "12:00 to 12:02:10", "4/s, in the 50 s on record")
	})
}

// A kill leaves the history file as it was last saved, at the end of a minute.
func pageKilled(t *testing.T, b browser) {
	s := startPageServerAt(t, noon, filepath.Join(t.TempDir(), "history"))
	s.eachTick(1, func(int) { s.kit.Put(storestats.Put{Topic: "orders", Messages: 100}) })
	saved, err := os.ReadFile(s.history)
	require.NoError(t, err)
	s.kit.Put(storestats.Put{Topic: "orders", Messages: 100})
	s.tick(2)
	s.history += "-as-killed"
	require.NoError(t, os.WriteFile(s.history, saved, 0o600))
	s.restart(10 * time.Second)
	s.tick(1)
	p := b.open(t, s.url+putsView+"&key=orders")
	p.onBothScreens("key", func() {
		p.expectPieces(0, 60, "bar 10", "bar 10", "gap 30", "idle 10")
		p.expectText(".chart tbody tr:nth-child(3) > *", "12:01:00 to 12:01:30", "no record for 30 s")
	})
}

func pageFinishedAfterARestart(t *testing.T, b browser) {
	s := startPageServerAt(t, noon, filepath.Join(t.TempDir(), "history"))
	s.kit.Put(storestats.Put{Topic: "orders", Messages: 80})
	s.tick(4)
	s.restart(30 * time.Second)
	p := b.open(t, s.url+putsView+"&mode=last")
	p.onBothScreens("keys", func() {
		p.expectText(tableSums, "80")
		p.expectText(".heading > .note", "Last finished minute: 12:00:00 to 12:00:40 UTC, all before the restart at 12:01:10")
	})
}

func pageLongStop(t *testing.T, b browser) {
	s := startPageServerAt(t, noon.In(time.FixedZone("", 5*3600+1800)).Add(30*time.Minute), filepath.Join(t.TempDir(), "history"))
	s.kit.Put(storestats.Put{Topic: "orders", Messages: 600})
	s.pass(30 * time.Minute)
	s.restart(23 * time.Hour)
	s.kit.Put(storestats.Put{Topic: "orders", Messages: 20})
	s.tick(1)

	p := b.open(t, s.url+putsView+"&key=orders&span=day")
	p.onBothScreens("day", func() {
		p.expectPieces(2, 48, "part 2", "gap 45", "bar 1")
		p.expectText(".chart:nth-child(3) .axis span", "1 Mar 18:00", "2 Mar 18:00")
		p.expectText(".chart:nth-child(3) tbody tr > *", "1 Mar 18:00 to 1 Mar 19:00", "0.333/s, in the 30 min on record",
			"1 Mar 19:00 to 2 Mar 17:30", "no record for 22 h 30 min")
		p.expectPieces(0, 60, "gap 50", "bar 10")
		p.expectText(".chart .axis span", "17:29:10", "17:30:10")
	})

	p.run(`location.hash += "&mode=last&span=hour"`)
	p.onBothScreens("hour", func() {
		p.expectText(".heading > .note", "Last finished hour: 16:00:00 to 17:00:00 UTC+05:30, of which there is no record")
		p.expectText(`[data-id="figures"] > *`, "No value")
	})
}

func pageFollower(t *testing.T, b browser) {
	s := startPageServer(t)
	cluster, byHost := s.m.Gauge("SUPERVISORS", statsset.Options{}), s.m.Gauge("SLOTS", statsset.Options{Labels: []string{"host"}})
	require.NoError(t, s.m.Poll("cluster", func(_ context.Context, batch *manager.Batch) error {
		batch.Set(cluster, 3)
		batch.Set(byHost, 4, "a")
		return nil
	}, manager.PollOptions{Leader: func() bool { return false }}))
	s.m.Gauge("ZERO", statsset.Options{}).Set(0)
	s.tick(2)

	p := b.open(t, s.url)
	for stat, want := range map[string]string{"SUPERVISORS": "No value", "SLOTS": "No value", "ZERO": "0"} {
		p.expectText(fmt.Sprintf(`[data-id="all"] [data-id=%q] td`, stat), want)
	}
	for _, stat := range []string{"SLOTS", "SUPERVISORS"} {
		p.click(fmt.Sprintf(`nav [data-id=%q] a`, stat))
		p.expectText("h1", stat)
		p.expectText(".card > p", "No value")
		p.expectCount("dd", 0)
	}
}

func pageNoHourYet(t *testing.T, b browser) {
	p := b.open(t, startBusyPageServer(t).url+putsView+"&span=hour&mode=last")
	p.expectText(".heading > .note", "Last finished hour: none has finished yet")
	p.expectText(`[data-id="total"] > p`, "No value")
	p.expect(`/\d/.test([...document.querySelectorAll('[data-id="keys"] td, main dd')].map((cell) => cell.textContent).join())`, false)

	p.click("#identity a")
	p.expectText(".tile strong", "No value", "No value", "No value", "No value", "No value", "2 KiB")
	p.expectText(`[data-id="all"] [data-id="TOPIC_PUT_NUMS"] td`, "No value")
}
