package main

import (
	"bytes"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/diaglab/diaglab/classify"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/report"
	"github.com/diaglab/diaglab/internal/report/text"
)

func reportCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "report RUN [TWIN_RUN] --out FILE",
		Short: "Draw a run, or two twins side by side, as one offline HTML page",
		Long: `Draw a run, or two twins side by side, as one offline HTML page.

RUN is a run's folder or a bare bundle. Its checksums are checked and its
evidence is classified afresh: no stored verdict is taken on trust.`,
		Example: `  diaglab report diaglab-runs/*-B-buggy diaglab-runs/*-B-fixed --out twins.html`,
		Args:    arguments(1, 2),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			if out == "" {
				return errors.New("name the page to write with --out, such as --out twins.html")
			}
			if err := writeReport(out, dirs...); err != nil {
				return err
			}
			return show(cmd, map[string]string{"report": out}, func(p *text.Printer) { p.Line("Wrote %s", p.In(text.Code, out)) })
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "the HTML file to write")
	_ = cmd.MarkFlagFilename("out", "html")
	return cmd
}

func writeReport(out string, dirs ...string) error {
	return writePage(out, dirs, func() ([]byte, error) {
		var subjects []report.Subject
		for _, dir := range dirs {
			subject, err := rejudge(dir)
			if err != nil {
				return nil, err
			}
			subjects = append(subjects, subject)
		}
		return report.Page(subjects...)
	})
}

// writePage writes the page that shows the sources.
func writePage(out string, sources []string, render func() ([]byte, error)) error {
	file := outputFile{"--out", out, "a report", isReport}
	if err := file.check(); err != nil {
		return err
	}
	page, err := render()
	if err != nil {
		return err
	}
	return file.write(page, pageMode(sources))
}

// rejudge loads a run and replaces all that run.json concluded, which no checksum covers.
func rejudge(dir string) (report.Subject, error) {
	run, bundle, err := record.Load(dir)
	if err != nil {
		return report.Subject{}, err
	}
	run.Probe, run.Diagnosis, run.Expectations = bundle.Probe, classify.Bundle(bundle), nil
	if bundle.Probe == evidence.Capture {
		analysis := classify.Capture(bundle)
		run.Suspects, run.Notices = analysis.Suspects, analysis.Notices
	}
	entry, unknownProfile := faults.Find(run.Profile)
	variant, unknownVariant := faults.ParseVariant(run.Variant)
	switch {
	case unknownProfile != nil || !bundle.Complete || entry.Family.Probe != bundle.Probe:
	case run.Variant == lab.Submitted:
		lab.JudgeRepair(run, bundle, entry)
	case unknownVariant == nil:
		s := faults.Scenario{Entry: entry, Variant: variant}
		run.Expectations = append(lab.Expect(s, bundle), lab.ExpectDiagnosis(s.Answer(), run))
	}
	return report.Subject{Run: run, Bundle: bundle}, nil
}

// isReport tells a report from other pages, even an exercise's, by its title and its navigation.
func isReport(content []byte) bool {
	return bytes.HasPrefix(content, []byte("<!doctype html>")) && bytes.Contains(content, []byte(" · diaglab</title>")) &&
		bytes.Contains(content, []byte(`<nav aria-label="Sections">`))
}

// pageMode lets no more people read the page than can read the runs that it shows.
func pageMode(sources []string) os.FileMode {
	mode := os.FileMode(0o666)
	for _, dir := range sources {
		if info, err := os.Stat(dir); err == nil {
			mode &= info.Mode().Perm() | 0o600
		}
	}
	return mode
}
