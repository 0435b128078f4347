package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/storestats"
)

// showLive prints a live read until ctx ends: on a terminal each second and in
// place, and elsewhere every five. Reads reset nothing, and reach no log.
func showLive(ctx context.Context, out io.Writer, m *manager.Manager, kit *storestats.Kit) error {
	terminal, erase := isTerminal(out), ""
	for wait := 2 * time.Second; ; { // by then the store has its first rates
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
		}
		text := liveRead(m, kit)
		if _, err := io.WriteString(out, erase+text); err != nil {
			return err
		}
		if terminal {
			erase = fmt.Sprintf("\r\x1b[%dA\x1b[J", strings.Count(text, "\n"))
			wait = time.Second
		} else {
			wait = 5 * time.Second
		}
	}
}

func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func liveRead(m *manager.Manager, kit *storestats.Kit) string {
	read := func(stat string, labels ...string) (s statsitem.Summary) {
		if set, found := m.Lookup(stat); found {
			s, _ = set.Read(statsitem.SinceStart, labels...)
		}
		return s
	}
	var text strings.Builder
	info := kit.Runtime()
	fmt.Fprintf(&text, "\nLive at %s: %.0f put/s, %.0f got/s, put p99 %.2f ms, %d put today\n",
		m.Now().Format(time.TimeOnly), info.PutTPS.Over10, info.TransferredTPS.Over10,
		read("STORE_PUT_LATENCY").Quantile(0.99), info.PutMarks.TodayNow-info.PutMarks.TodayMorning)
	const row = "  %-18s %9v %9v %10v %11v %10v\n"
	fmt.Fprintf(&text, row, "TOPIC@GROUP", "PUT", "GOT", "SENT BACK", "LAG BYTES", "LAG AGE")
	for _, t := range topics {
		for _, g := range t.groups {
			age := time.Duration(read("GROUP_GET_FALL_TIME", "0", t.name, g.name).Sum()) * time.Millisecond
			fmt.Fprintf(&text, row, t.name+"@"+g.name,
				read("TOPIC_PUT_NUMS", t.name).Sum(), read("GROUP_GET_NUMS", t.name, g.name).Sum(),
				read("SNDBCK_PUT_NUMS", t.name, g.name).Sum(), read("GROUP_GET_FALL_SIZE", "0", t.name, g.name).Sum(), age)
		}
	}
	return text.String()
}
