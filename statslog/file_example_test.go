package statslog_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/statroll/statroll/statslog"
)

func ExampleOpenFile() {
	dir, err := os.MkdirTemp("", "statslog")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	file, err := statslog.OpenFile(filepath.Join(dir, "stats.log"), statslog.FileOptions{MaxSize: 1 << 10, Backups: 2})
	if err != nil {
		log.Fatal(err)
	}
	for i := range 1000 {
		fmt.Fprintln(file, "line", i)
	}
	if err := file.Close(); err != nil {
		log.Fatal(err)
	}

	backups, _ := filepath.Glob(filepath.Join(dir, "stats-*.log.gz"))
	fmt.Println(len(backups), "backups,", file.Lost(), "lines lost")
	// Output: 2 backups, 0 lines lost
}
