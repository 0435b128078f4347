package cli

import (
	"bytes"
	_ "embed"
	"html/template"
	"os"
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/episode"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

var (
	//go:embed report.html
	reportHTML string
	//go:embed report.css
	reportCSS string
)

const (
	// pageSteps is the most steps in one of the page's charts.
	pageSteps = 432
	// maxPageCharts is how many episodes get a chart, and maxPageSources how many
	// sources have one each in the overview.
	maxPageCharts, maxPageSources = 100, 4
)

// page is what report.html shows. All its strings are plain text.
type page struct {
	Style                                template.CSS
	Servers, Period, Zone, EpisodesTitle string
	Warnings, Remarks                    []string
	Tables                               []pageTable
	Overview                             template.HTML
	Episodes                             []pageEpisode
	Omitted                              string
}

type pageTable struct {
	Heading string
	Header  []pageCell
	Rows    [][]pageCell
	Notes   []string
}

// Wide reports whether the table needs the page's whole width.
func (t pageTable) Wide() bool { return len(t.Header) > 4 }

type pageCell struct {
	// Title is that of its column.
	Title, Text string
	Number      bool
}

// Under reports whether the cell is a key in the rows below its stat.
func (c pageCell) Under() bool { return strings.HasPrefix(c.Text, " ") }

// Parts splits the text where a line may break: between the labels of a key.
func (c pageCell) Parts() []string {
	if c.Number {
		return []string{c.Text}
	}
	return strings.SplitAfter(strings.TrimSpace(c.Text), ",")
}

type pageEpisode struct {
	Kind, Tone, Period, Where, Subject, Summary, Command string
	Chart                                                template.HTML
}

func (r *report) writeHTML(path string) error {
	shown := r.shown()
	charts := pageCharts{report: r, byStat: make(map[*logindex.Stat][]*pagePanel)}
	overview := charts.overview()
	details := make([]*plot, len(shown))
	for i, e := range shown[:min(len(shown), maxPageCharts)] {
		details[i] = charts.detail(e)
	}
	if r.EachEverywhere(when.Always(), charts.add); r.Err() != nil {
		return r.Err()
	}

	p := page{
		Style: template.CSS(reportCSS), Servers: render.Safe(some(names(r.Sources, (*logindex.Source).Server), 6)), Zone: "Times are as the log writes them.",
		EpisodesTitle: r.episodesTitle(), Remarks: r.broker.buckets.remarks(),
		Warnings: names(r.caveats, render.Safe), Overview: charts.draw(overview, r.episodes...),
	}
	if !r.bounds().Empty() {
		p.Period = r.period(r.bounded(r.bounds()))
	}
	if zone := r.ZoneName(); zone != "" {
		p.Zone = "The zone is " + render.Safe(zone) + "."
	}
	if loss := r.lossWarning(r.tally); loss != "" {
		p.Warnings = append(p.Warnings, render.Safe("Warning: "+loss))
	}
	for _, table := range r.digest.tables() {
		p.Tables = append(p.Tables, newPageTable(table))
	}
	for i, e := range shown {
		p.Episodes = append(p.Episodes, pageEpisode{
			string(e.Kind), tone(e), r.period(e.Range), render.Safe(r.where(e)), render.Safe(subject(e)), render.Safe(r.summary(e)),
			render.Safe(strings.Join(r.command(e), " ")), charts.draw(details[i], e),
		})
	}
	if omitted := len(r.episodes) - len(shown); omitted > 0 {
		p.Omitted = omission(omitted)
	}
	var b bytes.Buffer
	if err := template.Must(template.New("report").Parse(reportHTML)).Execute(&b, p); err != nil {
		return err
	}
	return os.WriteFile(path, b.Bytes(), 0o666)
}

// tone is "bad" for what users notice, and "warn" for the rest.
func tone(e *episode.Episode) string {
	if slices.Index(severity, e.Kind) <= slices.Index(severity, episode.Slow) && e.Cause != logindex.Stopped || e.Cause == logindex.Crashed || e.WatchCause != "" {
		return "bad"
	}
	return "warn"
}

func newPageTable(ans *answer) pageTable {
	table := pageTable{Heading: ans.heading, Notes: ans.remarks}
	if ans.omitted > 0 {
		table.Notes = append(table.Notes, moreStats(ans.omitted))
	}
	cells := func(text func(column int) string) (cells []pageCell) {
		for i, column := range ans.columns {
			if strings.TrimSpace(column.Title) != "" {
				cells = append(cells, pageCell{column.Title, text(i), column.Number})
			}
		}
		return cells
	}
	table.Header = cells(func(i int) string { return ans.columns[i].Title })
	for _, makeRow := range ans.rows {
		row := makeRow()
		table.Rows = append(table.Rows, cells(func(i int) string { return row[i].String() }))
	}
	return table
}
