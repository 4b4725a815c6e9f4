package main

import (
	"cmp"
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

// causeLesson explains a cause that has no fault in the catalogue.
type causeLesson struct {
	Cause   diagnosis.Cause `json:"cause"`
	Means   string          `json:"means"`
	Symptom string          `json:"symptom,omitempty"`
	Signs   string          `json:"signs,omitempty"`
	Repair  string          `json:"repair"`
	// Narrower says what decides each cause that it may turn out to be.
	Narrower map[diagnosis.Cause]string `json:"narrower,omitempty"`
}

func explainCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "explain CAUSE|PROFILE",
		Short:             "Explain a cause; for a fault of the lab, show the bug beside its repair",
		Example:           "  diaglab explain B\n  diaglab explain nested-pool-acquire",
		Args:              arguments(1, 1),
		ValidArgsFunction: completeProfiles,
		RunE: func(cmd *cobra.Command, args []string) error {
			e, err := faults.Find(args[0])
			if err != nil {
				if rule := rules.For(diagnosis.Cause(strings.ToLower(strings.TrimSpace(args[0])))); rule != nil {
					return explainCause(cmd, rule)
				}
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

func explainCause(cmd *cobra.Command, rule *rules.Rule) error {
	family := cmp.Or(broader[rule.Cause], &fault.Family{})
	lesson := causeLesson{rule.Cause, rule.Doc, family.Symptom, rule.Signs, rule.Repair, map[diagnosis.Cause]string{}}
	for _, f := range family.Faults {
		lesson.Narrower[f.Cause] = f.Lesson.Decides
	}
	return show(cmd, lesson, func(p *text.Printer) {
		p.Line("%s", p.In(text.Strong, string(rule.Cause)))
		p.Wrap("  ", text.Plain, rule.Doc)
		if rule.Signs != "" {
			p.Heading("What makes it a suspect in a dump")
			p.Wrap("  ", text.Plain, rule.Signs)
		}
		p.Heading("The repair")
		p.Wrap("  ", text.Plain, rule.Repair)
		if len(family.Faults) > 0 {
			p.Line("\nWith stacks that match a rule, it may turn out to be one of these.")
		}
		for _, f := range family.Faults {
			p.Heading(f.Profile + ": " + string(f.Cause))
			p.Wrap("  ", text.Plain, f.Lesson.Decides)
		}
	})
}
