// Package report renders runs as one offline HTML page.
package report

import (
	"bytes"
	"html/template"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/lab/record"
)

// Subject is one run to show.
type Subject struct {
	Run    *record.Run
	Bundle *evidence.Bundle
}

// Page renders one run, or two twins side by side.
func Page(subjects ...Subject) ([]byte, error) {
	var page bytes.Buffer
	err := template.Must(template.New("").Parse(`<!doctype html><meta charset="utf-8">{{range .}}<h1>{{.Run.Title}}: {{.Run.Diagnosis.Verdict}}</h1>`+
		`<ol>{{range .Bundle.Observations}}<li id="{{.ID}}">{{.Describe}}{{end}}</ol>{{end}}`)).Execute(&page, subjects)
	return page.Bytes(), err
}
