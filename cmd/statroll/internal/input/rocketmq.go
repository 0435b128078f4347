package input

import (
	"path/filepath"
	"strings"
)

// Folder returns the folder that identifies the writer of a log file: its own,
// or for RocketMQ's archives the one that they were rolled from. Standard input
// counts as a file in the working directory, where grep's prefixes start from.
func Folder(path string) string {
	dir := realPath(filepath.Dir(path))
	switch parent := filepath.Dir(dir); {
	case isArchive(dir):
		return parent
	case isArchive(parent): // isolateLogEnable rolls BROKER/ into otherdays/BROKER/.
		return realPath(filepath.Join(filepath.Dir(parent), filepath.Base(dir)))
	}
	return dir
}

func isArchive(dir string) bool {
	name := strings.ToLower(filepath.Base(dir))
	return name == "otherdays" || name == "other_days"
}
