//go:build linux || darwin

package rollfile

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// childLog holds the log's path in a process started by child.
const childLog = "ROLLFILE_TEST_LOG"

// child returns a command that runs the test again in a process of its own.
func child(t *testing.T, path string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=1m")
	cmd.Env = append(os.Environ(), childLog+"="+path)
	return cmd
}

// limitFiles makes the kernel refuse to grow any file of this process past size.
func limitFiles(t *testing.T, size uint64) (lift func()) {
	var old syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &old))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: old.Max}))
	return func() { require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &old)) }
}

func TestFullDisk(t *testing.T) {
	path := os.Getenv(childLog)
	if path == "" {
		path = tempLog(t)
		out, err := child(t, path).CombinedOutput()
		require.NoError(t, err, "%s", out)
		assert.Equal(t, []string{"SUM: 1\nSUM: 2\n", "the next log starts here\n"}, texts(t, path))
		assert.Equal(t, gzipExt, filepath.Ext(names(t, path)[0]))
		return
	}
	opts := Options{MaxSize: 32, Backups: 1, Gzip: true}
	f := open(t, path, opts)

	lift := limitFiles(t, uint64(len("SUM: 1\nSUM: 7")))
	n, err := f.Write([]byte("SUM: 1\nSUM: 700\nSUM: 3\n"))
	lift()
	require.ErrorIs(t, err, syscall.EFBIG)
	require.Equal(t, len("SUM: 1\n"), n)
	require.EqualValues(t, 2, f.Lost())
	write(t, f, "SUM: 2\n")

	// Now there is room for the new log, but not for gzip's header and trailer.
	lift = limitFiles(t, 25)
	write(t, f, "the next log starts here\n")
	err = f.Close()
	lift()
	require.ErrorIs(t, err, syscall.EFBIG)
	require.Len(t, names(t, path), 2)
	require.Equal(t, ".log", filepath.Ext(names(t, path)[0]))

	require.NoError(t, open(t, path, opts).Close())
}

func TestKilledAtRandom(t *testing.T) {
	const batch, format = 500, "line %09d\n"
	opts := Options{MaxSize: 32 << 10, Backups: 1 << 20, Gzip: true}
	if path := os.Getenv(childLog); path != "" {
		f := open(t, path, opts)
		for i := 0; ; {
			var lines []byte
			for end := i + batch; i < end; i++ {
				lines = fmt.Appendf(lines, format, i)
			}
			write(t, f, string(lines))
			fmt.Println(i)
			time.Sleep(time.Millisecond) // lets compression keep up
		}
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		path := tempLog(t)
		cmd := child(t, path)
		stdout, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		progress, written := bufio.NewReader(stdout), 0
		for range 5 + rng.IntN(20) {
			_, err = fmt.Fscanln(progress, &written)
			require.NoError(t, err)
		}
		time.Sleep(time.Duration(rng.IntN(2000)) * time.Microsecond)
		require.NoError(t, cmd.Process.Kill())
		require.ErrorContains(t, cmd.Wait(), "killed")

		seen := map[string]bool{}
		for line := range strings.Lines(strings.Join(texts(t, path), "")) {
			if seen[line] {
				require.Fail(t, "a line can be read twice", line)
			}
			seen[line] = true
		}

		require.NoError(t, open(t, path, opts).Close())
		lines := 0
		for line := range strings.Lines(strings.Join(texts(t, path), "")) {
			if want := fmt.Sprintf(format, lines); line != want {
				require.Equal(t, want, line)
			}
			lines++
		}
		require.GreaterOrEqual(t, lines, written)
		for _, name := range names(t, path) {
			require.Regexp(t, `^stats(\.log|-.*\.log\.gz)$`, name)
		}
	}
}

func TestPipeIsRefused(t *testing.T) {
	path := tempLog(t)
	require.NoError(t, syscall.Mkfifo(path, 0o644))
	_, err := Open(path, roomy)
	assert.ErrorIs(t, err, errNotRegular)
}
