package render

import (
	"io"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muesli/termenv"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func table(t *testing.T, screen Screen) string {
	var out strings.Builder
	w := NewWriter(&out, Table, screen, []Column{{Title: "KEY"}, {Title: "SUM", Number: true}})
	w.Row(Text("订单"), Int(-123456))
	w.Row(Text("e\u0301"), Float(1234.005))
	w.Row(Text("x"), Int(3<<19).In("bytes"))
	w.Row(Text("none"), Cell{}.In("bytes"))
	require.NoError(t, w.Close())
	return out.String()
}

func TestTablesAlignByWidthOnScreen(t *testing.T) {
	assert.Equal(t, "KEY        SUM\n订单  -123,456\ne\u0301     1,234.01\nx      1.5 MiB\nnone         -\n", table(t, Screen{Width: 80}))
}

func TestColour(t *testing.T) {
	for name, value := range map[string]string{"TERM": "xterm", "NO_COLOR": "", "CLICOLOR": ""} {
		t.Setenv(name, value)
	}
	terminal := termenv.NewOutput(io.Discard, termenv.WithTTY(true), termenv.WithProfile(termenv.ANSI))
	assert.Contains(t, table(t, Screen{Width: 80}.onTerminal(terminal)), "\x1b[1mKEY")
	t.Setenv("NO_COLOR", "1")
	assert.NotContains(t, table(t, Screen{Width: 80}.onTerminal(terminal)), "\x1b")

	null, err := os.Open(os.DevNull)
	require.NoError(t, err)
	assert.Equal(t, Screen{Width: 80}, ScreenOf(null), "a device that is no terminal")
	require.NoError(t, null.Close())
}

func TestProgress(t *testing.T) {
	show := func(screen Screen, wait time.Duration) (shown string) {
		synctest.Test(t, func(*testing.T) {
			var out strings.Builder
			status := Status{Out: &out, Screen: screen}
			show, stop := status.Progress(4 << 20)
			time.Sleep(wait)
			show(1 << 20)
			status.Say(Plain, "warning", "hello")
			stop()
			shown = out.String()
		})
		return shown
	}
	assert.Equal(t, "warning: hello\n", show(Screen{}, progressAfter))
	assert.Equal(t, "warning: hello\n", show(Screen{Terminal: true}, progressAfter/2))
	assert.Regexp(t, `25% \|█████ +\|.*\r +\rwarning: hello\n`, show(Screen{Terminal: true}, progressAfter))
}

func TestDuration(t *testing.T) {
	for seconds, want := range map[int64]string{0: "0s", 59: "59s", 60: "1m", 61: "1m1s", 3659: "1h", 4800: "1h20m", 90000: "1d1h"} {
		assert.Equal(t, want, Duration(seconds))
	}
}
