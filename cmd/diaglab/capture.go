package main

import (
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/driver/capture"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/report"
	"github.com/diaglab/diaglab/internal/report/text"
)

type captured struct {
	diagnosis.Analysis
	Dir string `json:"dir"`
}

func captureCommand() *cobra.Command {
	var (
		options capture.Options
		out     string
	)
	cmd := &cobra.Command{
		Use:   "capture --pid N",
		Short: "Take read-only snapshots of a running process, and classify them",
		Long: `Take read-only snapshots of a running process, and classify them.

Stacks come from --pprof for Go, from a JVM by itself, and from Python where py-spy is on PATH.
On Linux it attaches to a JVM as jcmd does: one SIGQUIT starts a listener thread that stays, and
each dump pauses the JVM briefly. It signals no other process, and py-spy does not pause Python.

SQL literals and thread names are masked, and only you can read the bundle.`,
		Example: `  diaglab capture --pid 4242
  diaglab capture --pid 4242 --pprof http://127.0.0.1:6060/debug/pprof
  diaglab capture --pid 4242 --database-url postgres://shop@127.0.0.1/shop --every 10s`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case options.PID < 1 || options.PID > 1<<30:
				return errors.New("name a running process with --pid")
			case options.Snapshots < 1 || options.Snapshots > 100 || options.Every <= 0:
				return errors.New("--snapshots must be from 1 to 100, and --every more than 0s")
			case options.Pprof != "" && !strings.Contains(options.Pprof, "://"):
				options.Pprof = "http://" + options.Pprof
			}
			run, analysis, err := lab.Capture(cmd.Context(), options, outFolder(out), report.RunPage, func(n int) { progress("snapshot %d of %d", n, options.Snapshots) })
			if progress(""); err != nil {
				return keptIn(err, run)
			}
			return show(cmd, captured{analysis, run.Dir}, func(p *text.Printer) {
				p.Analysis(analysis)
				p.Line("\nEvidence and report: %s", p.In(text.Plain, filepath.Join(run.Dir, record.ReportFile)))
			})
		},
	}
	cmd.Flags().IntVar(&options.PID, "pid", 0, "the process to look at, with its descendants")
	cmd.Flags().StringVar(&options.Pprof, "pprof", "", "its net/http/pprof address, for the stacks of Go")
	cmd.Flags().StringVar(&options.DatabaseURL, "database-url", "", "its database, for pg_stat_activity")
	cmd.Flags().IntVar(&options.Snapshots, "snapshots", 3, "how many to take")
	cmd.Flags().DurationVar(&options.Every, "every", 2*time.Second, "the time between them")
	addOutFlag(cmd, &out)
	return cmd
}
