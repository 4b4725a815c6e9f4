package main

import (
	"github.com/spf13/cobra"

	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/report/text"
)

func serveCommand() *cobra.Command {
	var (
		chosen   scenarioFlags
		database databaseFlag
	)
	cmd := &cobra.Command{
		Use:   "serve --profile P [--variant buggy|fixed]",
		Short: "Keep one scenario running, to examine with curl, psql and lsof",
		Example: `  diaglab serve --profile A --variant buggy
  diaglab serve --profile B --variant fixed --hold 5s`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := chosen.scenario()
			if err != nil {
				return err
			}
			return database.withLab(func(l *lab.Lab) error {
				return l.Serve(cmd.Context(), s, lab.Options{Hold: chosen.hold}, func(served lab.Served) error {
					return show(cmd, served, func(p *text.Printer) {
						p.Line("%s: %s", p.In(text.Strong, s.String()), s.Family.Symptom)
						printServed(p, served)
					})
				})
			})
		},
	}
	chosen.addTo(cmd)
	database.addTo(cmd)
	return cmd
}

func printServed(p *text.Printer, served lab.Served) {
	p.Heading("Paste these into another terminal")
	for _, v := range served.Variables {
		p.Line("  %s", p.In(text.Code, v.Name+"="+text.Quote(v.Value)))
	}
	p.Heading("Then provoke the symptom and look")
	p.Commands(served.Commands)
	p.Line("\nCtrl-C stops the service and removes what it made.")
}
