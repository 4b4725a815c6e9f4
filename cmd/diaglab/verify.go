package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/report/text"
)

const (
	maxRepeat = 1000
	// Each job may hold a dozen connections of the private cluster.
	maxJobs = 24
)

type verified struct {
	Passed bool          `json:"passed"`
	Runs   []*record.Run `json:"runs"`
}

func verifyCommand() *cobra.Command {
	var (
		profiles     []string
		repeat, jobs int
		database     databaseFlag
		xml          junitFlag
		out          string
	)
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Run both twins of each fault and hold them to their expectations",
		Example: `  diaglab verify
  diaglab verify --profile A,B,C --repeat 5 --junit results.xml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			entries, err := faults.Select(profiles)
			if err == nil && (repeat < 1 || repeat > maxRepeat || jobs < 1) {
				err = fmt.Errorf("--repeat must be from 1 to %d, and --jobs at least 1", maxRepeat)
			}
			if err != nil {
				return err
			}
			if err := xml.begin(); err != nil {
				return err
			}
			scenarios := slices.Repeat(faults.Scenarios(entries), repeat)
			var runs []*record.Run
			err = database.withLab(func(l *lab.Lab) (err error) {
				runs, err = l.Verify(cmd.Context(), scenarios, min(jobs, maxJobs), lab.Options{Out: outFolder(out)},
					func(done int) { progress("%d of %d scenarios", done, len(scenarios)) })
				return err
			})
			progress("")
			if err := cmp.Or(keptIn(err, runs...), xml.end(cmd, runs, nil, err)); err != nil {
				return err
			}
			status := record.Worst(runs)
			return cmp.Or(show(cmd, verified{status == record.Passed, runs}, func(p *text.Printer) {
				p.Twins(runs, time.Since(xml.began).Seconds())
				p.Try(fmt.Sprintf("diaglab report %s %s --out twins.html", text.Quote(runs[0].Dir), text.Quote(runs[1].Dir)))
			}), exitFor(status))
		},
	}
	cmd.Flags().StringSliceVar(&profiles, "profile", nil, "only these faults, such as A,B,C (default: all)")
	_ = cmd.RegisterFlagCompletionFunc("profile", completeProfiles)
	cmd.Flags().IntVar(&repeat, "repeat", 1, "run each scenario this many times")
	cmd.Flags().IntVar(&jobs, "jobs", lab.DefaultJobs(), fmt.Sprintf("run this many scenarios at once, at most %d", maxJobs))
	database.addTo(cmd)
	xml.addTo(cmd)
	addOutFlag(cmd, &out)
	return cmd
}
