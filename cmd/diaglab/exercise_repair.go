package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/internal/exercise"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/repair"
	"github.com/diaglab/diaglab/internal/report/text"
	"github.com/diaglab/diaglab/internal/scratch"
)

func repairCommand() *cobra.Command {
	var profile, out string
	cmd := &cobra.Command{
		Use:     "repair --profile P [--out DIR]",
		Short:   "Write a small Go module with a fault in it, for you to mend",
		Example: `  diaglab exercise repair --profile B3 --out shop`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := (&scenarioFlags{profile: profile, variant: string(fault.Buggy)}).scenario()
			if err != nil {
				return err
			}
			return writeModule(cmd, s, cmp.Or(out, "repair-"+s.Profile))
		},
	}
	cmd.Flags().StringVar(&profile, "profile", "", "the fault, such as A or B3 (see diaglab list)")
	cmd.Flags().StringVar(&out, "out", "", "the module's folder, which must be new or empty (default: repair-P)")
	_ = cmd.RegisterFlagCompletionFunc("profile", completeProfiles)
	_ = cmd.MarkFlagDirname("out")
	return cmd
}

func writeModule(cmd *cobra.Command, s faults.Scenario, dir string) error {
	files, err := repair.Files(s)
	if err != nil {
		return err
	}
	if err := repair.Write(dir, files); err != nil {
		return err
	}
	return show(cmd, struct {
		Profile string   `json:"profile"`
		Dir     string   `json:"dir"`
		Symptom string   `json:"symptom"`
		Files   []string `json:"files"`
	}{s.Profile, dir, s.Family.Symptom, slices.Sorted(maps.Keys(files))}, func(p *text.Printer) {
		p.Line("The complaint: %s.\nRead %s, mend the service, and submit it.", s.Family.Symptom, p.In(text.Code, filepath.Join(dir, "README.md")))
		p.Try(text.Command("diaglab", "exercise", "submit", dir))
	})
}

// submission is a run, or the reason why the module could not be run to the end.
type submission struct {
	*record.Run
	Error  string `json:"error,omitempty"`
	bundle *evidence.Bundle
}

func submitCommand() *cobra.Command {
	var (
		database databaseFlag
		out      string
	)
	cmd := &cobra.Command{
		Use:   "submit DIR",
		Short: "Build a mended module, and replay the probe on it",
		Long: `Build a mended module, and replay the probe on it.

It exits 0 if every promise is kept and the service still does its job, 1 if
not, and 3 if the evidence cannot tell.`,
		Example: `  diaglab exercise submit shop`,
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			module, err := repair.Open(dirs[0])
			if err != nil {
				return err
			}
			var result submission
			err = database.withLab(func(l *lab.Lab) (err error) {
				result, err = submit(cmd.Context(), l, module, outFolder(out))
				return err
			})
			if progress(""); err != nil {
				return keptIn(err, result.Run)
			}
			if result.Passed {
				recordRepair(cmd, module.Profile)
			}
			return cmp.Or(show(cmd, result, result.print), exitFor(result.Status))
		},
	}
	database.addTo(cmd)
	addOutFlag(cmd, &out)
	return cmd
}

func submit(ctx context.Context, l *lab.Lab, module repair.Module, out string) (result submission, err error) {
	dir, err := scratch.New()
	if err != nil {
		return result, err
	}
	defer func() { err = cmp.Or(err, dir.Close()) }()
	program := filepath.Join(dir.Path, "shop")
	result.Run = &record.Run{Profile: module.Profile, Probe: module.Family.Probe, Symptom: module.Family.Symptom}
	progress("building %s", module.Profile)
	if err = module.Build(ctx, program); err == nil {
		progress("running %s", module.Profile)
		result.Run, result.bundle, err = module.Submit(ctx, l, program, out)
	}
	switch {
	case errors.As(err, new(repair.BuildError)):
		result.Error = "The module does not build:\n" + err.Error()
	case errors.As(err, new(lab.ServiceError)):
		result.Error = "The service could not be probed: " + keptIn(err, result.Run).Error()
	default:
		return result, err
	}
	result.Conclude(record.Failed)
	return result, nil
}

func (s submission) print(p *text.Printer) {
	if s.Error != "" {
		p.Line("%s\n%s", text.Clean(s.Error), p.In(text.Bad, "FAILED"))
		return
	}
	p.Run(s.Run, s.bundle)
	if s.Passed {
		p.Try("diaglab explain " + s.Profile)
	}
}

// recordRepair only warns if it cannot, since the repair is sound all the same.
func recordRepair(cmd *cobra.Command, profile string) {
	state, err := exercise.UserState()
	if err == nil {
		err = state.Repaired(profile)
	}
	if err != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "diaglab: the repair is not in your progress:", text.Clean(err.Error()))
	}
}
