package main

import (
	"github.com/spf13/cobra"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/internal/report/text"
)

type listed struct {
	Profile string          `json:"profile"`
	Probe   evidence.Probe  `json:"probe"`
	Cause   diagnosis.Cause `json:"cause"`
	Symptom string          `json:"symptom"`
}

func listCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the faults, and every other cause",
		Example: "  diaglab list\n  diaglab list --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var all []listed
			for _, e := range faults.All() {
				all = append(all, listed{e.Profile, e.Family.Probe, e.Cause, e.Family.Symptom})
			}
			return show(cmd, all, func(p *text.Printer) {
				p.Catalogue()
				p.Try("diaglab run --profile B --variant buggy")
			})
		},
	}
}
