// Command compare checks that a folder of today's outputs gives everything that a
// folder of the first release's does, apart from the listed corrections.
//
//	compare outputs|command|day RELEASED TODAY
//
// With "day" it looks only at the hours and days of the logs, and allows no additions.
package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"log"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

const (
	missing      = "nothing"
	shownPerFile = 8
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 4 {
		log.Fatal("usage: compare outputs|command|day RELEASED TODAY")
	}
	mode, released, today := os.Args[1], os.DirFS(os.Args[2]), os.DirFS(os.Args[3])
	files := []string{"logs/stats.log", "logs/broker.log", "json.jsonl"}
	if mode != "day" {
		files = outputs(released)
	}

	held, faults := 0, 0
	for _, file := range files {
		old, fresh := read(released, file, mode), read(today, file, mode)
		if len(old) == 0 && path.Dir(file) != "corrected" { // that short run leaves some outputs empty
			log.Fatalf("%s: the release gave nothing to compare with", file)
		}
		held += len(old)
		if path.Ext(file) != ".json" { // most lines are equal, and need no parsing
			old, fresh = without(old, fresh), without(fresh, old)
		}
		was, now := parse(file, old), parse(file, fresh)
		if mode == "day" {
			for name := range now {
				was[name] = cmp.Or(was[name], missing)
			}
		}
		faults += compare(file, was, now)
	}
	for _, c := range corrections {
		if c.uses > 0 {
			fmt.Printf("corrected %d times: %s\n", c.uses, c.reason)
		} else if mode == c.mode {
			fmt.Printf("allowed, but not seen: %s\n", c.reason)
			faults++
		}
	}
	if faults > 0 || held == 0 {
		log.Fatalf("%d differences from the first release's %d lines.", faults, held)
	}
	fmt.Printf("The first release's %d lines in %d files hold.\n", held, len(files))
}

func outputs(dir fs.FS) (files []string) {
	check(fs.WalkDir(dir, ".", func(file string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && !strings.HasPrefix(path.Base(file), "stats.history") {
			files = append(files, file)
		}
		return err
	}))
	return files
}

func read(dir fs.FS, file, mode string) []string {
	data, err := fs.ReadFile(dir, file)
	check(err)
	return slices.DeleteFunc(slices.Collect(strings.Lines(string(data))), func(line string) bool {
		// A restart's Close is one more tick.
		return mode == "day" && (!isHourOrDay(line) || strings.Contains(line, "STATROLL_TICKS"))
	})
}

func isHourOrDay(line string) bool {
	marks := []string{"Stats In One Hour", "Stats In One Day", `"window":"hour"`, `"window":"day"`, " yesterday "}
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(line, mark) })
}

// without returns the lines that have no equal of their own among others.
func without(lines, others []string) []string {
	left := map[string]int{}
	for _, line := range others {
		left[line]++
	}
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		left[line]--
		return left[line] >= 0
	})
}

// near reports whether two floats differ only as sums taken in another order do.
// Whole numbers, which hold the counts, must be equal.
func near(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return errX == nil && errY == nil && strings.Contains(a+b, ".") && x != y && math.Abs(x-y) <= 1e-12*math.Abs(x)
}

func compare(file string, was, now facts) (faults int) {
	var differences []string
	for name, old := range was {
		if value := cmp.Or(now[name], missing); value != old && !near(old, value) {
			if d := fmt.Sprintf("%s: %s: %s => %s", file, name, old, value); !corrected(d) {
				differences = append(differences, d)
			}
		}
	}
	slices.Sort(differences)
	for _, d := range differences[:min(len(differences), shownPerFile)] {
		fmt.Println(d)
	}
	if more := len(differences) - shownPerFile; more > 0 {
		fmt.Printf("%s: and %d more\n", file, more)
	}
	return len(differences)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
