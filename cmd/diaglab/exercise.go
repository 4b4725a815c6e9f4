package main

import (
	"math/rand/v2"

	"github.com/spf13/cobra"
)

func exerciseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exercise",
		Short: "Practise diagnosis blind: name the cause, and prove it",
		Example: `  diaglab exercise play                                  practise in a browser
  diaglab exercise new --family B                        one case, for the command line
  diaglab exercise new --count 10 --key class.key.json   cases to hand out`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(playCommand(), newCasesCommand(), hintCommand(), answerCommand(), gradeCommand(), repairCommand(), submitCommand())
	return cmd
}

// seedFlag is --seed, which is random unless it is given.
type seedFlag struct{ given uint64 }

func (f *seedFlag) addTo(cmd *cobra.Command) {
	cmd.Flags().Uint64Var(&f.given, "seed", 0, "the same seed draws the same cases (default: a random one)")
}

func (f *seedFlag) value(cmd *cobra.Command) uint64 {
	if cmd.Flags().Changed("seed") {
		return f.given
	}
	return rand.Uint64()
}
