package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"path"
	"regexp"
	"strings"
)

// facts maps the name of each line, JSON field, series or flag in a file to its value.
type facts map[string]string

// add keeps repeats apart, so that each must be given again.
func (f facts) add(name, value string) {
	for f[name] != "" {
		name += " (again)"
	}
	f[name] = value
}

// linePatterns split a line into its name and value, by the file's extension.
var linePatterns = map[string]*regexp.Regexp{
	".log": regexp.MustCompile(`^(.*? Stats [^,]*|.*?)(?:, |: |\] put_tps )(.*)$`),
	// Storm's stamp and uptime come from the real clock, so only their form is held.
	".metrics": regexp.MustCompile(`^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3} [\d ]{8} (.*)\t(.*)$`),
	".prom":    regexp.MustCompile(`^(# \w+ \S+|[^#].*) (.*)$`),
}

// A flag's name, short form, type and default are promised, and its description is not.
var flagLine = regexp.MustCompile(`^ +((?:-\w, )?--\S+(?: \S+)?)  .*?(\(default .*\))?$`)

func parse(file string, lines []string) facts {
	f, ext := facts{}, path.Ext(file)
	if ext == ".json" || ext == ".jsonl" {
		if err := f.addJSON(strings.Join(lines, "")); err != nil {
			log.Fatalf("%s: %v", file, err)
		}
		return f
	}
	for _, line := range lines {
		line = strings.TrimSuffix(line, "\n")
		if ext == ".help" {
			if m := flagLine.FindStringSubmatch(line); m != nil {
				f.add(m[1], "a flag "+m[2])
			}
		} else if m := linePatterns[ext].FindStringSubmatch(line); m != nil {
			f.add(m[1], m[2])
		} else {
			f.add(line, "a line")
		}
	}
	return f
}

func (f facts) addJSON(text string) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	for {
		var value any
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		f.addValue(members(value, "time", "window", "stat", "key"), value)
	}
}

func (f facts) addValue(name string, value any) {
	switch value := value.(type) {
	case map[string]any:
		f.add(name, "an object")
		for member, v := range value {
			f.addValue(name+"."+member, v)
		}
	case []any:
		f.add(name, "an array")
		for i, v := range value {
			// New stats and routes may come between the old. All else keeps its place.
			place := fmt.Sprint(i)
			if strings.HasSuffix(name, ".stats") {
				place = members(v, "stat")
			} else if strings.HasSuffix(name, ".routes") {
				place = fmt.Sprint(v)
			}
			f.addValue(name+"["+place+"]", v)
		}
	case string:
		f.add(name, `"`+value+`"`)
	default:
		f.add(name, fmt.Sprint(value))
	}
}

// members joins those of an object's named members that are text.
func members(value any, names ...string) string {
	object, _ := value.(map[string]any)
	var found []string
	for _, name := range names {
		if text, ok := object[name].(string); ok {
			found = append(found, text)
		}
	}
	return strings.Join(found, " ")
}
