package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// otherNames lists what else a program is installed as.
var otherNames = map[string][]string{
	"chromium": {"chromium-browser", "google-chrome", "google-chrome-stable"},
}

// need returns the path of a program. If it is not on PATH the test is skipped
// with a notice, or fails if CI=true.
func need(t testing.TB, program string) (path string) {
	t.Helper()
	for _, name := range append([]string{program}, otherNames[program]...) {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is not on PATH, and nothing is skipped in CI", program)
	}
	if !testing.Verbose() {
		announce(fmt.Sprintf("SKIP\te2e %s: %s is not on PATH\n", t.Name(), program))
	}
	t.Skipf("%s is not on PATH", program)
	return ""
}

// announce shows a line to whoever ran the tests. Without -v, go test discards
// what a passing package prints, so the line goes to the go command's own
// standard error where /proc names it, and otherwise to the terminal.
func announce(line string) {
	outlets := []string{"/dev/tty", "CONOUT$"}
	parent := fmt.Sprintf("/proc/%d/", os.Getppid())
	if exe, _ := os.Readlink(parent + "exe"); filepath.Base(exe) == "go" && !sameRegularFile(parent+"fd/1", parent+"fd/2") {
		outlets = append([]string{parent + "fd/2"}, outlets...)
	}
	for _, outlet := range outlets {
		if f, err := os.OpenFile(outlet, os.O_WRONLY|os.O_APPEND, 0); err == nil {
			fmt.Fprint(f, line)
			_ = f.Close() // a lost notice must not fail the test
			return
		}
	}
	fmt.Fprint(os.Stderr, line)
}

// sameRegularFile detects "go test >file 2>&1", where the go command would write
// its next line over ours.
func sameRegularFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && first.Mode().IsRegular() && os.SameFile(first, second)
}
