package main

import (
	"errors"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/diaglab/diaglab/classify"
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/report"
	"github.com/diaglab/diaglab/internal/report/text"
)

// classifier holds the flags of classify.
type classifier struct {
	all bool
	out string
}

func classifyCommand() *cobra.Command {
	var c classifier
	cmd := &cobra.Command{
		Use:   "classify PATH...",
		Short: "Diagnose a saved bundle, a run's folder, or Go, JVM or Python dumps",
		Long: `Diagnose a saved bundle, a run's folder, or Go, JVM or Python dumps.

Give several dumps of one process in the order in which they were taken, to see
what grew and what never moved, or give the folder that holds them. "-", or no
path, reads standard input.`,
		Example: `  diaglab classify evidence/reference/B-buggy
  diaglab classify before.txt after.txt --out dumps.html
  jstack -l 4242 | diaglab classify --all`,
		RunE: c.run,
	}
	cmd.Flags().BoolVar(&c.all, "all", false, "list every suspect and every group of a dump, with whole stacks")
	cmd.Flags().StringVar(&c.out, "out", "", "also write the report to this HTML file")
	_ = cmd.MarkFlagFilename("out", "html")
	return cmd
}

func (c *classifier) run(cmd *cobra.Command, paths []string) error {
	switch {
	case len(paths) == 0 && term.IsTerminal(int(os.Stdin.Fd())):
		return errors.New("name a bundle, a run's folder or dumps, or pipe a dump in")
	case len(paths) == 0:
		paths = []string{"-"}
	case len(paths) == 1 && isRecord(paths[0]):
		return c.bundle(cmd, paths[0])
	case len(paths) > 1 && slices.ContainsFunc(paths, isDir):
		return errors.New("classify reads one folder at a time, or any number of dump files")
	}
	// Nearly all that is read stays in use, so past this soft limit the collector's usual headroom would only double the memory.
	debug.SetMemoryLimit(115 << 20)
	analysis, err := lab.AnalyzeDumps(cmd.Context(), paths, cmd.InOrStdin())
	if err == nil && c.out != "" {
		err = writePage(c.out, paths, func() ([]byte, error) { return report.DumpsPage(analysis) })
	}
	if err != nil {
		return err
	}
	return c.show(cmd, analysis)
}

func (c *classifier) show(cmd *cobra.Command, analysis diagnosis.Analysis) error {
	if c.all {
		analysis.AddStacks()
	}
	return show(cmd, analysis, func(p *text.Printer) {
		p.Analysis(analysis)
		c.sayWhere(p)
	})
}

func (c *classifier) sayWhere(p *text.Printer) {
	if c.out != "" {
		p.Line("\nReport: %s", p.In(text.Code, c.out))
	}
}

func (c *classifier) bundle(cmd *cobra.Command, dir string) error {
	bundle, err := record.LoadBundle(dir)
	if err == nil && c.out != "" {
		err = writeReport(c.out, dir)
	}
	if err != nil {
		return err
	}
	if bundle.Probe == evidence.Capture {
		return c.show(cmd, classify.Capture(bundle))
	}
	d := classify.Bundle(bundle)
	return show(cmd, d, func(p *text.Printer) {
		p.Line("%s, probe %s", p.In(text.Plain, dir), p.In(text.Plain, string(bundle.Probe)))
		p.Story(bundle)
		p.Diagnosis(&record.Run{Diagnosis: d})
		c.sayWhere(p)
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
