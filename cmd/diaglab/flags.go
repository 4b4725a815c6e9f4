package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/report"
)

const maxHold = time.Minute

// databaseFlag is --database-url, for the commands that run a lab.
type databaseFlag struct{ url string }

func (f *databaseFlag) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.url, "database-url", "", "use this PostgreSQL server, not a private one (or set DIAGLAB_DATABASE_URL)")
}

// withLab runs do, and cleans up after it whatever happens.
func (f *databaseFlag) withLab(do func(*lab.Lab) error) error {
	l, err := lab.New(cmp.Or(f.url, os.Getenv("DIAGLAB_DATABASE_URL")), report.RunPage)
	if err != nil {
		return err
	}
	return cmp.Or(do(l), l.Close())
}

func addOutFlag(cmd *cobra.Command, out *string) {
	cmd.Flags().StringVar(out, "out", "diaglab-runs", "the folder in which each run makes its own")
	_ = cmd.MarkFlagDirname("out")
}

// outFolder keeps an empty --out, as from an unset variable, from meaning "save nothing".
func outFolder(out string) string { return cmp.Or(out, ".") }

// scenarioFlags are --profile, --variant and --hold.
type scenarioFlags struct {
	profile, variant string
	hold             time.Duration
}

func (f *scenarioFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.profile, "profile", "", "the fault, such as A or B3 (see diaglab list)")
	cmd.Flags().StringVar(&f.variant, "variant", "buggy", "buggy or fixed")
	cmd.Flags().DurationVar(&f.hold, "hold", 0, "how long slow work takes, or a write is held (default: the family's own)")
	_ = cmd.RegisterFlagCompletionFunc("profile", completeProfiles)
	_ = cmd.RegisterFlagCompletionFunc("variant", cobra.FixedCompletions([]string{"buggy", "fixed"}, cobra.ShellCompDirectiveNoFileComp))
}

func (f *scenarioFlags) scenario() (s faults.Scenario, err error) {
	if f.profile == "" {
		return s, errors.New("name a fault with --profile, such as --profile B (diaglab list describes them)")
	}
	if f.hold < 0 || f.hold > maxHold {
		return s, fmt.Errorf("--hold must be from 0s to %s", maxHold)
	}
	if s.Entry, err = faults.Find(f.profile); err != nil {
		return s, err
	}
	s.Variant, err = faults.ParseVariant(f.variant)
	return s, err
}

func completeProfiles(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var names []cobra.Completion
	for _, e := range faults.All() {
		names = append(names, cobra.CompletionWithDesc(e.Profile, string(e.Cause)))
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// arguments accepts from least to most arguments, and otherwise shows the command's usage line.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
}
