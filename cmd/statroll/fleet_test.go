package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReportOnAFleet(t *testing.T) {
	fleet := build(t, "./testdata/fleet")
	// The cache of test results knows only the files that the test itself looks at.
	require.FileExists(t, "testdata/fleet/main.go")
	report := func(t *testing.T, args ...string) (got result, planted []row) {
		dir := t.TempDir()
		cmd := exec.Command(fleet, append(args, "-dir", dir)...)
		cmd.Stderr = os.Stderr
		out, err := cmd.Output()
		require.NoError(t, err)
		got = run(t, "report", "--format", "json", dir)
		assert.NotRegexp(t, "warning|adds up to", got.stderr)
		return got, result{stdout: string(out)}.rows(t)
	}
	near := func(a, b string) bool {
		return at(strings.Replace(a, "T", " ", 1)).Sub(at(strings.Replace(b, "T", " ", 1))).Abs() <= 5*time.Minute
	}

	for seed := range max(1, *seeds/9) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			got, planted := report(t, "-seed", fmt.Sprint(seed))
			require.Len(t, planted, 16)
			found := got.rows(t)
			for _, p := range planted {
				i := slices.IndexFunc(found, func(r row) bool {
					return r["kind"] == p["kind"] && r["source"] == p["source"] && r["key"] == p["key"] && near(r["start"], p["start"]) && near(r["end"], p["end"])
				})
				if assert.GreaterOrEqual(t, i, 0, "%v is not found", p) {
					found = slices.Delete(found, i, i+1)
				}
			}
			assert.Empty(t, found, "episodes that were not planted")
		})
	}
	// Most of a fleet with episodes is calm too, so these run only with more seeds than usual.
	for seed := range *seeds / 18 {
		t.Run(fmt.Sprint("calm ", seed), func(t *testing.T) {
			got, _ := report(t, "-calm", "-seed", fmt.Sprint(18+seed))
			assert.Equal(t, "[]\n", got.stdout)
		})
	}
}
