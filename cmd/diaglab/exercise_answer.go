package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/diaglab/diaglab/internal/exercise"
	"github.com/diaglab/diaglab/internal/report/text"
)

// keyFlag is --key, for the commands that read one.
type keyFlag struct{ path string }

func (f *keyFlag) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.path, "key", "", "the key file, if the cases were made with --key")
}

// load finds the key of a case or a batch.
func (f *keyFlag) load(id string) (*exercise.Key, error) {
	if f.path != "" {
		return exercise.LoadKey(f.path)
	}
	state, err := exercise.UserState()
	if err != nil {
		return nil, err
	}
	return state.Key(id)
}

// open takes a case's id, or its folder, which is named after it.
func (f *keyFlag) open(name string) (solution exercise.Solution, state exercise.State, err error) {
	dir, err := filepath.Abs(strings.TrimSpace(name))
	if err != nil {
		return solution, state, err
	}
	id := filepath.Base(dir)
	key, err := f.load(id)
	if err == nil {
		solution, err = key.Solution(id)
	}
	if err == nil {
		state, err = exercise.UserState()
	}
	return solution, state, err
}

func hintCommand() *cobra.Command {
	var key keyFlag
	cmd := &cobra.Command{
		Use:   "hint CASE",
		Short: "Pay for a case's next hint",
		Args:  arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			solution, state, err := key.open(args[0])
			if err != nil {
				return err
			}
			help, err := state.Hint(solution)
			if err != nil {
				return err
			}
			return show(cmd, help, func(p *text.Printer) {
				for _, h := range help.Hints {
					p.Wrap(p.In(text.Faint, fmt.Sprintf("Hint %d, %3d points  ", h.Stage, -h.Cost)), text.Plain, h.Text)
				}
				if help.NextCost == 0 {
					p.Line("There are no more.")
				} else {
					p.Line("The next costs %d points.", help.NextCost)
				}
			})
		},
	}
	key.addTo(cmd)
	return cmd
}

// answered is what exercise answer prints.
type answered struct {
	exercise.Grade
	// First is false for a case that was answered before, whose solution was known.
	First   bool   `json:"first"`
	Cause   string `json:"cause"`
	Profile string `json:"profile"`
	// Also is the profile of a hard case's second fault.
	Also    string `json:"also,omitempty"`
	Variant string `json:"variant"`
	Summary string `json:"summary"`
}

func answerCommand() *cobra.Command {
	var (
		key    keyFlag
		answer exercise.Answer
	)
	cmd := &cobra.Command{
		Use:   "answer CASE --cause CAUSE --evidence ID,...",
		Short: "Answer a case, and see its grade and its solution",
		Example: `  diaglab exercise answer ghjkmnpq-01 --cause lease-not-released --evidence o38,o40,o41
  diaglab exercise answer diaglab-cases/ghjkmnpq-02 --cause healthy --evidence o9,o14`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, state, err := key.open(args[0])
			if err != nil {
				return err
			}
			if len(answer.Causes) == 0 {
				return errors.New("name the cause with --cause: choose from " + strings.Join(s.Choices, ", "))
			}
			grade, first, err := state.Answer(s, answer)
			if err != nil {
				return err
			}
			result := answered{grade, first, s.Cause, s.Profile, s.Also, s.Variant, s.Summary}
			return show(cmd, result, result.print)
		},
	}
	cmd.Flags().StringSliceVar((*[]string)(&answer.Causes), "cause", nil, "one of the case's choices, or several in a hard case; healthy means that nothing is wrong")
	cmd.Flags().StringSliceVar(&answer.Evidence, "evidence", nil, "the observations that prove it and rule out its nearest rival")
	key.addTo(cmd)
	return cmd
}

func (a answered) print(p *text.Printer) {
	style, profiles := text.Bad, strings.Fields(a.Profile+" "+a.Also)
	if a.Right {
		style = text.Good
	}
	p.Line("%s It was %s.", p.In(style, fmt.Sprintf("%d of 100.", a.Score)), p.In(text.Strong, strings.Join(profiles, " and ")+" "+a.Variant))
	p.Wrap("", text.Plain, a.Summary)
	p.Line("")
	for _, m := range a.Marks {
		lead := fmt.Sprintf("%-7s %3d", m.For, m.Points)
		if m.OutOf > 0 {
			lead += fmt.Sprint(" of ", m.OutOf)
		}
		printReasons(p, lead, m.Reasons)
	}
	if len(a.Ticks) > 0 {
		p.Heading("What you cited")
	}
	for _, t := range a.Ticks {
		printReasons(p, fmt.Sprintf("%-7s %3d", t.ID, t.Points), t.Reasons)
	}
	if p.Line(""); !a.First {
		p.Line("This case was answered before, and only that answer counts towards your progress.")
	}
	for _, profile := range profiles {
		p.Try("diaglab explain " + text.Quote(profile))
	}
}

func printReasons(p *text.Printer, lead string, reasons []string) {
	for _, reason := range reasons {
		p.Wrap(p.In(text.Faint, fmt.Sprintf("  %-20s", lead)), text.Plain, reason)
		lead = ""
	}
}
