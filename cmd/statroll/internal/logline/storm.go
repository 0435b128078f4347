package logline

import (
	"bytes"
	"errors"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/statroll/statroll/internal/keytext"
)

// epochBefore reports whether a Unix time stands before the first separator in text.
func epochBefore(text []byte, separator string) bool {
	const epochDigits = 10
	at := bytes.Index(text, []byte(separator))
	if at <= epochDigits || text[at-epochDigits-1] != ' ' {
		return false
	}
	_, rest := digits(text[at-epochDigits : at])
	return len(rest) == 0
}

func isStorm(text []byte) bool {
	return epochBefore(text, "\t") && (hasStamp(text) || bytes.Count(text, []byte("\t")) >= 4)
}

// Storm's lines do not say whether a whole number counts what happened since the line before,
// or is a level. These match the names that are known to be one or the other.
var (
	stormLevels = regexp.MustCompile(`^(memory/|uptimeSecs|startTimeSecs|threadCount|kafkaOffset|__(receive|sendqueue|transfer)($|\.))|(^|[^a-zA-Z])lag$|Lag$`)
	stormCounts = regexp.MustCompile(`(?i)count|^(__skipped|GC/|newWorkerEvent)`)
	timeOfDay   = regexp.MustCompile(`(?:^| )(\d\d):(\d\d):(\d\d)\b`)
)

// IsStormCount reports whether one of Storm's metrics is a count by its name, and not only
// for want of a sign that it is a level.
func IsStormCount(name string) bool { return stormCounts.MatchString(name) }

// storm reads "stamp uptime epoch", host, task, name and value, with tabs between. In local
// mode the console's prefix stands before the epoch. A task's whole numbers are taken for
// counts, and all else for levels. A value that is no number gives no row.
func (p *Parser) storm(text []byte, ended bool) error {
	fields := strings.SplitN(string(text), "\t", 5)
	isMap := len(fields) == 5 && strings.HasPrefix(fields[4], "{")
	if len(fields) < 5 || (isMap || !ended) && !strings.HasSuffix(fields[4], "}") {
		return ErrCut
	}
	if strings.Contains(fields[4], "\t") && hasStamp([]byte(fields[4])) {
		return ErrGlued
	}
	if err := p.readFront([]byte(fields[0])); err != nil {
		return err
	}
	// The stamp is when the line was written, and the epoch when its window ended.
	epoch, _ := parseWhole([]byte(fields[0][strings.LastIndexByte(fields[0], ' ')+1:]))
	ahead := p.line.Stamp.Wall - epoch
	if !p.line.Stamp.Dated {
		ahead = 0
		if clock := timeOfDay.FindSubmatch([]byte(fields[0])); clock != nil {
			const day, westmost = 86400, 11 * 3600
			ahead = (twoDigits(clock[1])*3600+twoDigits(clock[2])*60+twoDigits(clock[3])-epoch%day+day+westmost)%day - westmost
		}
	}
	if offset := math.Round(float64(ahead)/900) * 900; math.Abs(offset) <= 14*3600 {
		p.line.Stamp = Stamp{Wall: epoch + int64(offset), Offset: int32(offset), Dated: true, Zoned: true}
	}

	host, owner, name := strings.TrimSpace(fields[1]), strings.TrimSpace(fields[2]), strings.TrimSpace(fields[3])
	p.line.Stat, p.line.Task = p.statName(name), p.name([]byte(host+" "+owner))
	var labels []string
	task, component, isTask := strings.Cut(owner, ":")
	switch {
	case isTask:
		p.line.Origin, p.line.Labels, labels = host, []string{"component", "task"}, []string{keytext.Unescape(component), task}
	case host != "<cluster>":
		p.line.Origin, p.line.Labels, labels = host, []string{"supervisor"}, []string{keytext.Unescape(owner)}
	}
	entries := [][2]string{{"", fields[4]}}
	if isMap {
		var err error
		if entries, err = stormEntries(fields[4]); err != nil {
			return err
		}
		p.line.Labels = append(p.line.Labels, "entry")
	}

	counts := isTask && !stormLevels.MatchString(name)
	for _, entry := range entries {
		f := Figures{Kind: Gauge}
		if f.setLevel([]byte(entry[1])) {
			counts = counts && f.Has&HasWhole != 0 && !strings.HasSuffix(entry[0], "poutLag")
			p.addRow(keytext.Append(nil, slices.Concat(labels, entry[:1])[:len(p.line.Labels)]), f)
		}
	}
	for i, row := range p.line.Rows {
		if counts {
			p.line.Rows[i].Figures = Figures{Kind: Counter, Has: HasSum, Sum: row.Sum}
		}
	}
	return nil
}

// stormEntry matches a map's next entry. Java quotes nothing, so a name runs up to the first
// equals sign that a value or a nested map follows.
var stormEntry = regexp.MustCompile(`^(.*?)=(?:(\{\}|\[.*?\]|[^,={}]*)(\}*)(?:, |$)|(\{)[^{}]*=)`)

var errStormMap = errors.New("the map's names cannot be told from its values, as a name has a brace beside an equals sign")

// stormEntries returns the names and values in "{a=1, b={c=2}}", as a and b.c.
func stormEntries(text string) (entries [][2]string, err error) {
	path := []string{""}
	for text = strings.TrimPrefix(text, "{"); text != "}" || len(entries) > 0; {
		at := stormEntry.FindStringSubmatchIndex(text)
		if at == nil || len(path) > maxMemberDepth {
			return nil, errStormMap
		}
		name := path[len(path)-1] + keytext.Unescape(text[:at[3]])
		if at[8] >= 0 {
			path, text = append(path, name+"."), text[at[9]:]
			continue
		}
		entries = append(entries, [2]string{name, text[at[4]:at[5]]})
		open := len(path) - (at[7] - at[6])
		if text = text[at[1]:]; open == 0 && text == "" {
			break
		} else if open <= 0 {
			return nil, errStormMap
		}
		path = path[:open]
	}
	return entries, nil
}
