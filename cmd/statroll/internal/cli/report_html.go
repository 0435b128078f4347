package cli

import (
	"bytes"
	_ "embed"
	"html/template"
	"os"
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

//go:embed report.html
var reportHTML string

const (
	// pageSteps is the most steps in one of the page's charts.
	pageSteps = 432
	// maxPageCharts is how many episodes get a chart, and maxPageSources how many
	// sources have one each in the overview.
	maxPageCharts, maxPageSources = 100, 4
)

// page is what report.html shows. All its strings are plain text.
type page struct {
	Scope, EpisodesTitle string
	Warnings, Remarks    []string
	Tables               []pageTable
	Overview             template.HTML
	Episodes             []pageEpisode
	Omitted              string
}

type pageTable struct {
	Heading, More string
	// Rows begins with the header.
	Rows [][]pageCell
}

type pageCell struct {
	Text   string
	Number bool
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
	Kind, Period, Where, Subject, Summary, Command string
	Chart                                          template.HTML
}

func (r *report) writeHTML(path string) error {
	shown := r.shown()
	charts := pageCharts{report: r, byStat: make(map[*logindex.Stat][]*pagePanel)}
	overview := charts.overview()
	details := make([]*plot, len(shown))
	for i, e := range shown[:min(len(shown), maxPageCharts)] {
		details[i] = charts.detail(e)
	}
	if _, err := r.EachEverywhere(when.Always(), charts.add); err != nil {
		return err
	}

	p := page{
		Scope: render.Safe(strings.TrimPrefix(r.headingOver("", r.bounds(), r.Sources), ", ")), EpisodesTitle: r.episodesTitle(), Remarks: r.broker.buckets.remarks(),
		Warnings: names(r.caveats, render.Safe), Overview: charts.draw(overview, r.episodes...),
	}
	if loss := r.lossWarning(r.tally); loss != "" {
		p.Warnings = append(p.Warnings, render.Safe("Warning: "+loss))
	}
	for _, table := range r.digest.tables() {
		p.Tables = append(p.Tables, newPageTable(table))
		p.Remarks = slices.Concat(table.remarks, p.Remarks)
	}
	for i, e := range shown {
		p.Episodes = append(p.Episodes, pageEpisode{
			string(e.Kind), r.period(e.Range), render.Safe(r.where(e)), render.Safe(subject(e)), render.Safe(r.summary(e)),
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

func newPageTable(ans *answer) pageTable {
	table := pageTable{Heading: ans.heading}
	if ans.omitted > 0 {
		table.More = moreStats(ans.omitted)
	}
	rows := [][]render.Cell{nil}
	for _, column := range ans.columns {
		rows[0] = append(rows[0], render.Text(column.Title))
	}
	for _, row := range ans.rows {
		rows = append(rows, row())
	}
	for _, row := range rows {
		var cells []pageCell
		for i, column := range ans.columns {
			if strings.TrimSpace(column.Title) != "" {
				cells = append(cells, pageCell{row[i].String(), column.Number})
			}
		}
		table.Rows = append(table.Rows, cells)
	}
	return table
}
