package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/faults/blocking"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/lease"
	"github.com/diaglab/diaglab/internal/report/text"
)

// broader are the causes that stand for a whole family when stacks cannot narrow it down.
var broader = map[diagnosis.Cause]*fault.Family{rules.HealthStarved: blocking.Family, rules.LeakAfterDisconnect: lease.Family}

type broaderLesson struct {
	Cause   diagnosis.Cause `json:"cause"`
	Symptom string          `json:"symptom"`
	Repair  string          `json:"repair"`
	// Narrower says what decides each cause that it may turn out to be.
	Narrower map[diagnosis.Cause]string `json:"narrower"`
}

func explainCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "explain CAUSE|PROFILE",
		Short:             "Show a fault's lesson, with the bug beside its repair",
		Example:           "  diaglab explain B\n  diaglab explain nested-pool-acquire",
		Args:              arguments(1, 1),
		ValidArgsFunction: completeProfiles,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cause := diagnosis.Cause(strings.ToLower(args[0])); broader[cause] != nil {
				return explainBroader(cmd, cause, broader[cause])
			}
			e, err := faults.Find(args[0])
			if err != nil {
				return err
			}
			lesson, err := e.Explain()
			if err != nil {
				return err
			}
			return show(cmd, lesson, func(p *text.Printer) {
				p.Lesson(lesson)
				p.Try(fmt.Sprintf("diaglab serve --profile %s --variant buggy", e.Profile))
			})
		},
	}
}

func explainBroader(cmd *cobra.Command, cause diagnosis.Cause, family *fault.Family) error {
	lesson := broaderLesson{cause, family.Symptom, rules.For(cause).Repair, map[diagnosis.Cause]string{}}
	for _, f := range family.Faults {
		lesson.Narrower[f.Cause] = f.Lesson.Decides
	}
	return show(cmd, lesson, func(p *text.Printer) {
		p.Line("%s: %s", p.In(text.Strong, string(cause)), family.Symptom)
		p.Wrap("  ", text.Plain, "The symptom is proved, but there are no stacks or they match no rule. "+lesson.Repair+" It may turn out to be:")
		for _, f := range family.Faults {
			p.Heading(f.Profile + ": " + string(f.Cause))
			p.Wrap("  ", text.Plain, f.Lesson.Decides)
		}
	})
}
