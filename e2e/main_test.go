package e2e

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// programs is the folder of the repository's programs that the tests have built.
var programs string

func TestMain(m *testing.M) {
	// Most tests wait for another program, so more of them can run at once than there are
	// cores. The command line is parsed later, and overrides this.
	if err := flag.Set("test.parallel", "16"); err != nil {
		log.Fatal(err)
	}
	if os.Getenv(childVariable) == "" { // a child is killed, and would leave its folder behind
		var err error
		if programs, err = os.MkdirTemp("", "statroll-e2e"); err != nil {
			log.Fatal(err)
		}
		defer func() { _ = os.RemoveAll(programs) }()
	}
	m.Run()
}

var builds sync.Map // of func() error, by folder

// built returns the path of the program in a folder of the repository. Tests share one build of it.
func built(t testing.TB, folder string) (program string) {
	t.Helper()
	program = filepath.Join(programs, path.Base(folder)+".exe") // Windows needs the ending, and others ignore it
	build, _ := builds.LoadOrStore(folder, sync.OnceValue(func() error {
		// Debugging information takes most of the linker's time.
		cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", program, ".")
		cmd.Dir = filepath.Join("..", folder)
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	}))
	require.NoError(t, build.(func() error)())
	return program
}
