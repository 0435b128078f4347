package statsitem_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The speed of a record hangs on what the compiler inlines, which a small edit can undo
// unseen. This reads a host's machine code, and lists every call on each record's way. In a
// function that has the write itself, they are all for rare cases.
func TestRecordsMakeNoOtherCalls(t *testing.T) {
	host := filepath.Join(t.TempDir(), "host")
	build := exec.Command("go", "build", "-o", host, "./testdata/host")
	build.Env = append(os.Environ(), "GOOS=linux", "GOARCH=amd64", "CGO_ENABLED=0")
	out, err := build.CombinedOutput()
	require.NoError(t, err, "%s", out)
	out, err = exec.Command("go", "tool", "objdump", "-s", `^main\.main\.func|/internal/core\.\(\*(Set|\w+Handle)\)`, host).Output()
	require.NoError(t, err)

	code := map[string]string{}
	for _, function := range strings.Split(string(out), "TEXT ")[1:] {
		name, _, _ := strings.Cut(function, "(SB)")
		code[name[strings.LastIndexByte(name, '/')+1:]] = function
	}
	call := regexp.MustCompile(`CALL (?:\S*/)?(\S+?)(?:\(SB\))?\s`)
	for function, want := range map[string]struct {
		atomic bool // the write is in this function, and is a locked instruction
		calls  []string
	}{
		"main.main.func1": {true, []string{"core.(*CounterHandle).AddRest"}},
		"main.main.func2": {true, []string{"core.(*CounterHandle).AddRest"}},
		"main.main.func3": {false, []string{"core.(*CounterHandle).Add"}},
		"main.main.func4": {false, []string{"core.(*DistributionHandle).Observe"}},
		"main.main.func5": {false, []string{"core.(*GaugeHandle).Set"}},
		"main.main.func6": {true, []string{"core.(*GaugeHandle).AddLevel", "core.(*GaugeHandle).finishAdd"}},
		"main.main.func7": {false, []string{"core.(*Set).Add"}},
		"main.main.func8": {false, []string{"core.(*Set).Observe"}},
		"main.main.func9": {false, []string{"core.(*Set).SetWhole"}},

		"core.(*CounterHandle).AddRest":      {true, []string{"core.(*CounterHandle).addUnusual", "core.(*CounterHandle).finish", "core.(*CounterHandle).finishOnce"}},
		"core.(*CounterHandle).Add":          {true, []string{"core.(*CounterHandle).addUnusual", "core.(*CounterHandle).finish"}},
		"core.(*DistributionHandle).Observe": {true, []string{"core.(*DistributionHandle).observeSlowly"}},
		"core.(*GaugeHandle).Set":            {false, []string{"core.(*GaugeHandle).SetLevel", "core.(*GaugeHandle).finishSet"}},
		"core.(*Set).Add":                    {true, []string{"core.(*Set).addUnits", "core.(*Set).addUnusual", "core.(*Set).finishAdd"}},
		"core.(*Set).Observe":                {true, []string{"core.(*Set).observeSlowly"}},
		"core.(*Set).SetWhole":               {false, []string{"core.(*Set).SetLevel"}},
	} {
		require.Contains(t, code, function)
		var calls []string
		for _, match := range call.FindAllStringSubmatch(code[function], -1) {
			callee := match[1]
			if regexp.MustCompile(`^[A-Z]+\d*$`).MatchString(callee) {
				callee = "core.(*CounterHandle).AddRest" // the one call through a register
			}
			if !strings.HasPrefix(callee, "runtime.panic") && !strings.HasPrefix(callee, "runtime.morestack") {
				calls = append(calls, callee)
			}
		}
		slices.Sort(calls)
		assert.Equal(t, want.calls, calls, function)
		assert.Equal(t, want.atomic, strings.Contains(code[function], "LOCK XADD") || strings.Contains(code[function], "XCHG"), function)
	}
}
