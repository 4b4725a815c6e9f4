package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab/starter"
	"github.com/diaglab/diaglab/internal/report/text"
)

// initFlags have check write a first file instead of running one.
type initFlags struct {
	init    bool
	openAPI string
}

func (f *initFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.init, "init", false, "write a commented file to start from, fitted to the project in its folder")
	cmd.Flags().StringVar(&f.openAPI, "openapi", "", "with --init, draft the requests from this OpenAPI 3 `file`")
}

func (f *initFlags) given() bool { return f.init || f.openAPI != "" }

func (f *initFlags) write(cmd *cobra.Command, path string) error {
	if !f.init {
		return errors.New("--openapi drafts a new file; add --init")
	}
	result, err := starter.Write(path, f.openAPI)
	if err != nil {
		return err
	}
	return show(cmd, result, func(p *text.Printer) {
		file := p.In(text.Plain, result.File)
		if result.Project == "" {
			p.Line("Wrote %s. Say in it how your service starts, and add the requests that it has.", file)
		} else {
			p.Line("Wrote %s for a %s project. Check how it starts, and add the requests that it has.", file, result.Project)
		}
		if f.openAPI != "" {
			p.Line("Drafted %s from the examples; %d more to finish by hand.", evidence.Plural(result.Requests, "request"), result.Unfinished)
		}
		for _, note := range result.Notes {
			p.Wrap("  ", text.Plain, note)
		}
		p.Try("diaglab check " + text.Quote(result.File))
	})
}
