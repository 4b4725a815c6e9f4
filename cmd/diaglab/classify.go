package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/diaglab/diaglab/classify"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/report/text"
)

func classifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "classify PATH...",
		Short: "Diagnose a saved bundle, a run's folder, or goroutine dumps",
		Long: `Diagnose a saved bundle, a run's folder, or goroutine dumps.

Give several dumps of one process in the order in which they were taken, to see
what grew and what never moved, or give the folder that holds them. "-", or no
path, reads standard input.`,
		Example: `  diaglab classify evidence/reference/B-buggy
  diaglab classify before.txt after.txt
  journalctl -u shop | diaglab classify`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			switch {
			case len(paths) == 0 && term.IsTerminal(int(os.Stdin.Fd())):
				return errors.New("name a bundle, a run's folder or goroutine dumps, or pipe a dump in")
			case len(paths) == 0:
				paths = []string{"-"}
			case len(paths) == 1 && isRecord(paths[0]):
				return classifyBundle(cmd, paths[0])
			case len(paths) > 1 && slices.ContainsFunc(paths, isDir):
				return errors.New("classify reads one folder at a time, or any number of dump files")
			}
			analysis, err := lab.AnalyzeDumps(cmd.Context(), paths, cmd.InOrStdin())
			if err != nil {
				return err
			}
			return show(cmd, analysis, func(p *text.Printer) { p.Analysis(analysis) })
		},
	}
}

func classifyBundle(cmd *cobra.Command, dir string) error {
	bundle, err := record.LoadBundle(dir)
	if err != nil {
		return err
	}
	if bundle.Probe == evidence.Capture {
		analysis := classify.Capture(bundle)
		return show(cmd, analysis, func(p *text.Printer) { p.Analysis(analysis) })
	}
	d := classify.Bundle(bundle)
	return show(cmd, d, func(p *text.Printer) {
		p.Line("%s, probe %s", p.In(text.Plain, dir), p.In(text.Plain, string(bundle.Probe)))
		p.Story(bundle)
		p.Diagnosis(&record.Run{Diagnosis: d})
	})
}

// isRecord tells a bundle or a run's folder, even a damaged one, from a folder of dumps.
func isRecord(dir string) bool {
	marks := []string{evidence.IndexFile, evidence.ObservationsFile, record.JournalFile, record.EvidenceDir}
	return slices.ContainsFunc(marks, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	})
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
