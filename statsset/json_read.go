package statsset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/rowjson"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/statsitem"
)

// reportJSON is a report as it is read.
type reportJSON struct {
	rowjson.Window
	Source map[string]string `json:"source"`
	Length float64           `json:"length_seconds"`
	Stats  []figuresJSON     `json:"stats"`
}

type figuresJSON struct {
	statJSON
	Total *rowJSON  `json:"total"`
	Rows  []rowJSON `json:"rows"`
}

// UnmarshalJSON reads what [Report.MarshalJSON] wrote, or the body that statshttp
// forwards. A distribution that came without its histogram has its sum and its
// count, and no spread. Figures that contradict each other, and a key that no set
// could have printed, are errors, after which r is unchanged.
func (r *Report) UnmarshalJSON(text []byte) error {
	var in *reportJSON
	if err := json.Unmarshal(text, &in); err != nil || in == nil {
		return err
	}
	report, err := readReport(in)
	if err != nil {
		return fmt.Errorf("statsset: reading a report: %w", err)
	}
	*r = report
	return nil
}

func readReport(in *reportJSON) (r Report, err error) {
	r = Report{Start: in.Start, End: in.Time, Partial: in.Partial, Source: convertMap(in.Source, keytext.Unescape)}
	for windowName(r.Window) != in.Name && r.Window.String() != in.Name {
		if r.Window++; r.Window > max(statsitem.Period, statsitem.Minutes) {
			return r, fmt.Errorf("unknown window %.40q", in.Name)
		}
	}
	if r.Elapsed, err = duration(in.Seconds); err != nil {
		return r, err
	}
	if r.Length, err = duration(in.Length); err != nil {
		return r, err
	}
	for i := range in.Stats {
		stat, err := readStat(&in.Stats[i], in.Seconds)
		if err != nil {
			return r, fmt.Errorf("stat %.100q: %w", in.Stats[i].Stat, err)
		}
		r.Stats = append(r.Stats, stat)
	}
	return r, sortUnique(r.Stats, "stat", func(s Stat) string { return s.Name })
}

// maxSeconds is 18 years, which a Summary's elapsed time has room for.
const maxSeconds = 18 * 365 * 24 * 60 * 60

func duration(seconds float64) (time.Duration, error) {
	if seconds < 0 || seconds > maxSeconds {
		return 0, fmt.Errorf("%v seconds are not from 0 to 18 years", seconds)
	}
	whole, fraction := math.Modf(seconds)
	return time.Duration(whole)*time.Second + time.Duration(math.Round(fraction*1e9)), nil
}

func sortUnique[E any](list []E, what string, name func(E) string) error {
	slices.SortFunc(list, func(a, b E) int { return strings.Compare(name(a), name(b)) })
	for i := 1; i < len(list); i++ {
		if name(list[i-1]) == name(list[i]) {
			return fmt.Errorf("%s %.100q is there twice", what, name(list[i]))
		}
	}
	return nil
}

func readStat(in *figuresJSON, seconds float64) (s Stat, err error) {
	s = Stat{Name: keytext.Unescape(in.Stat), Kind: KindCounter, Minutes: in.Minutes}
	for s.Kind.String() != in.Kind {
		if s.Kind++; s.Kind > KindGauge {
			return s, fmt.Errorf("unknown kind %.40q", in.Kind)
		}
	}
	if err := sortUnique(in.Rows, "key", func(row rowJSON) string { return row.Key }); err != nil {
		return s, err
	}
	s.Options = Options(in.Options).convertText(keytext.Unescape)
	s.inferLabels(in.Rows)
	s.inferDecimals(in)
	spec := core.NewSpec(s.Name, summary.Kind(s.Kind), core.Options(s.Options))
	if err := spec.Check(); err != nil {
		return s, err
	}

	// A gauge's total is the distribution of its levels.
	totalKind := s.Kind
	if totalKind == KindGauge {
		totalKind = KindDistribution
	}
	if in.Total != nil {
		if s.Total, err = in.Total.summary(totalKind, s.Options, seconds); err != nil {
			return s, fmt.Errorf("total: %w", err)
		}
	}
	keys := in.IdleKeys
	for _, row := range in.Rows {
		figures, err := row.summary(s.Kind, s.Options, seconds)
		if err != nil {
			return s, fmt.Errorf("key %.100q: %w", row.Key, err)
		}
		s.Rows, keys = append(s.Rows, Row{row.Key, figures}), append(keys, row.Key)
		if row.Start != nil {
			s.Starts = append(s.Starts, *row.Start)
		}
	}
	if len(s.Starts) != 0 && len(s.Starts) != len(s.Rows) {
		return s, errors.New("only some rows have a start")
	}
	// Outputs print a key as it is, so one that is not escaped could forge a line.
	if i := slices.IndexFunc(keys, func(key string) bool { return !spec.IsKey(key) }); i >= 0 {
		return s, fmt.Errorf("key %.100q is not the printed form of this stat's labels", keys[i])
	}
	s.Keys = slices.Values(keys)
	return s, sortUnique(keys, "key", func(key string) string { return key })
}

// inferLabels takes the names of the labels from a row, since the reports that
// earlier releases forward do not list them. They are open if the row's key is more than their values.
func (s *Stat) inferLabels(rows []rowJSON) {
	i := slices.IndexFunc(rows, func(row rowJSON) bool { return len(row.Labels) > 0 })
	if i < 0 || len(s.Options.Labels) > 0 || s.Options.OpenLabels {
		return
	}
	// A map would lose the order of the names.
	var names, values []string
	object := json.NewDecoder(bytes.NewReader(rows[i].Labels))
	for _, err := object.Token(); err == nil && object.More(); {
		var value any
		name, _ := object.Token()
		err = object.Decode(&value)
		names, values = append(names, keytext.Unescape(fmt.Sprint(name))), append(values, keytext.Unescape(fmt.Sprint(value)))
	}
	parts, _ := keytext.Parts(rows[i].Key, len(values))
	if s.Options.OpenLabels = !slices.EqualFunc(parts, values, func(part, value string) bool { return keytext.Unescape(part) == value }); !s.Options.OpenLabels {
		s.Options.Labels = names
	}
}

// inferDecimals counts the decimals of a counter's sums, for the same reports.
func (s *Stat) inferDecimals(in *figuresJSON) {
	if s.Kind != KindCounter || s.Options.Decimals != 0 || in.Total == nil {
		return
	}
	_, fraction := splitDecimal(in.Total.Sum)
	s.Options.Decimals = len(fraction)
	for _, row := range in.Rows {
		_, fraction = splitDecimal(row.Sum)
		s.Options.Decimals = max(s.Options.Decimals, len(fraction))
	}
}
