package watch_test

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/cmd/statroll/internal/cli"
	"github.com/statroll/statroll/cmd/statroll/internal/watch"
	_ "github.com/statroll/statroll/internal/statstest" // for -update
)

// TestDocs watches the shop of docs/attaching.md, and compares what the page shows of it.
func TestDocs(t *testing.T) {
	path, err := filepath.Abs("../../../../docs/attaching.md")
	require.NoError(t, err)
	t.Chdir(t.TempDir())

	var seconds atomic.Int64
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		n := seconds.Load()
		failed := min(max(n-20*60, 0), 3*60) / 2
		const series = "http_requests_total{code=\"%d\",route=%q} %d\n"
		fmt.Fprintf(w, series+series+series, 200, "/items", 10*n, 200, "/pay", 2*n-failed, 503, "/pay", failed)
	})
	s := watch.NewStepped(t, watch.Options{Dir: "logs", Targets: []string{"shop=" + url}})
	for n := int64(0); n <= 30*60+30; n += 30 {
		seconds.Store(n)
		require.Equal(t, "up", s.Scrape(noon.Add(time.Duration(n)*time.Second)))
	}
	table := strings.TrimPrefix(watch.Table(80, 24, s), "\n")
	s.Close()
	log, err := os.ReadFile("logs/shop/stats.log")
	require.NoError(t, err)
	var report strings.Builder
	require.Zero(t, cli.Run(t.Context(), []string{"report", "logs"}, cli.Env{Stdout: &report, Stderr: &report}))

	page, err := os.ReadFile(path)
	require.NoError(t, err)
	shown := strings.ReplaceAll(string(page), "\r\n", "\n")
	printed := shown
	for command, output := range map[string]string{
		"statroll watch shop=127.0.0.1:8080":         table,
		"grep -m 1 'route=/pay' logs/shop/stats.log": regexp.MustCompile(`.*route=/pay.*\n`).FindString(string(log)),
		"statroll report logs":                       report.String(),
	} {
		block := regexp.MustCompile("(?s)" + regexp.QuoteMeta("$ "+command+"\n") + ".*?```")
		require.Regexp(t, block, shown)
		printed = block.ReplaceAllLiteralString(printed, "$ "+command+"\n"+output+"```")
	}
	if flag.Lookup("update").Value.String() == "true" {
		require.NoError(t, os.WriteFile(path, []byte(printed), 0o644))
		return
	}
	assert.Equal(t, printed, shown, "-update rewrites it")
}
