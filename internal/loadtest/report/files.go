package report

import (
	"bytes"
	_ "embed" // for the page
	"encoding/json"
	"html/template"
	"os"
	"path/filepath"

	"github.com/integrationserver/integrationserver/internal/loadtest"
)

//go:embed page.html
var pageSource string

// Write puts the result in a folder as SCENARIO.json and SCENARIO.html, and returns their paths.
func Write(dir string, r *loadtest.Result) (jsonPath, htmlPath string, err error) {
	base := filepath.Join(dir, r.Scenario)
	jsonPath, htmlPath = base+".json", base+".html"
	data, err := json.MarshalIndent(r, "", "  ")
	if err == nil {
		err = os.WriteFile(jsonPath, append(data, '\n'), 0o644)
	}
	if err == nil {
		data, err = html(r)
	}
	if err == nil {
		err = os.WriteFile(htmlPath, data, 0o644)
	}
	return jsonPath, htmlPath, err
}

type page struct {
	*loadtest.Result
	Outcome                     string
	Measures, Books, Thresholds table
	Sweeps, AllNotes            []string
	Sections                    []section
}

type section struct {
	*loadtest.Run
	Number int
	Charts []chart
}

// html is one file with no script, which fetches nothing.
func html(r *loadtest.Result) ([]byte, error) {
	p := page{
		Result: r, Outcome: Outcome(r), Sweeps: findings(r), AllNotes: notes(r),
		Measures: measuresTable(r), Books: booksTable(r), Thresholds: thresholdsTable(r),
	}
	for i, run := range r.Runs {
		p.Sections = append(p.Sections, section{Run: run, Number: i + 1})
	}
	for _, plot := range plots() {
		scale := plot.scale(r.Runs)
		for i, run := range r.Runs {
			p.Sections[i].Charts = append(p.Sections[i].Charts, plot.chart(run, scale))
		}
	}
	layout, err := template.New("page").Parse(pageSource)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = layout.Execute(&out, p)
	return out.Bytes(), err
}
