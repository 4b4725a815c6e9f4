package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/report/text"
)

func runCommand() *cobra.Command {
	var (
		chosen   scenarioFlags
		database databaseFlag
		out      string
	)
	cmd := &cobra.Command{
		Use:   "run --profile P [--variant buggy|fixed]",
		Short: "Run one scenario, and tell what happened and why",
		Example: `  diaglab run --profile B --variant buggy
  diaglab run --profile A --variant fixed --hold 2s`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := chosen.scenario()
			if err != nil {
				return err
			}
			var run *record.Run
			var bundle *evidence.Bundle
			progress("running %s", s)
			err = database.withLab(func(l *lab.Lab) (err error) {
				run, bundle, err = l.Run(cmd.Context(), s, lab.Options{Hold: chosen.hold, Out: outFolder(out)})
				return err
			})
			if progress(""); err != nil {
				return keptIn(err, run)
			}
			return cmp.Or(show(cmd, run, func(p *text.Printer) {
				p.Run(run, bundle)
				p.Try(fmt.Sprintf("diaglab run --profile %s --variant %s", s.Profile, s.Other().Variant), "diaglab explain "+s.Profile)
			}), exitFor(run.Status))
		},
	}
	chosen.addTo(cmd)
	database.addTo(cmd)
	addOutFlag(cmd, &out)
	return cmd
}
