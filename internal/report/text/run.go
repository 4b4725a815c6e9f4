package text

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab/record"
)

// Run writes a scenario's story, its diagnosis, and how it met its expectations.
func (p *Printer) Run(run *record.Run, b *evidence.Bundle) {
	p.Line("%s: %s", p.In(Strong, run.Title()), p.In(Plain, run.Symptom))
	p.Story(b)
	p.Diagnosis(run)
	p.Line("")
	p.unmet(run)
	met := len(run.Expectations) - len(run.Unmet())
	p.Line("%s: %d of %d expectations met in %.2f s%s. Evidence and report:", p.status(run.Status), met, len(run.Expectations), run.Seconds, missedNote(run.Missed))
	p.Line("  %s", p.In(Plain, filepath.Join(run.Dir, record.ReportFile)))
}

// Try suggests commands.
func (p *Printer) Try(commands ...string) {
	lead := "Try next:"
	for _, command := range commands {
		p.Line("%-9s %s", lead, p.In(Code, command))
		lead = ""
	}
}

func (p *Printer) status(s record.Status) string {
	style := map[record.Status]Style{record.Passed: Good, record.Failed: Bad}[s]
	if style == Plain {
		style = Warn
	}
	return p.In(style, strings.ToUpper(string(s)))
}

func missedNote(missed int) string {
	if missed == 0 {
		return ""
	}
	return ", after " + evidence.Plural(missed, "missed window")
}

func (p *Printer) unmet(run *record.Run) {
	for _, e := range run.Unmet() {
		p.Wrap(p.In(Bad, "  unmet: "), Plain, e.Complaint())
	}
}

// Twins writes each fault's twins side by side, and then every run that did not
// pass. Of repeated runs it shows the first, or the first that did not pass.
func (p *Printer) Twins(runs []*record.Run, seconds float64) {
	var profiles []string
	expectations, missed, passed := 0, 0, 0
	for _, run := range runs {
		if !slices.Contains(profiles, run.Profile) {
			profiles = append(profiles, run.Profile)
		}
		expectations, missed = expectations+len(run.Expectations), missed+run.Missed
		if run.Passed {
			passed++
		}
	}
	var rows [][]string
	for _, profile := range profiles {
		// With many faults, only what differs between the twins fits on a few screens.
		rows = append(rows, p.twinRows(shown(runs, profile, "buggy"), shown(runs, profile, "fixed"), len(profiles) > 3)...)
	}
	p.Table("", rows)
	for _, run := range runs {
		if !run.Passed {
			p.Line("%s %s: %s", p.status(run.Status), p.In(Strong, run.Title()), p.In(Plain, run.Dir))
			if run.Diagnosis.Summary != "" {
				p.Wrap("  ", Plain, run.Diagnosis.Summary)
			}
			p.unmet(run)
		}
	}
	p.Line("%s: %d of %s, %s, in %.2f s%s", p.status(record.Worst(runs)), passed, evidence.Plural(len(runs), "scenario"),
		evidence.Plural(expectations, "expectation"), seconds, missedNote(missed))
}

func shown(runs []*record.Run, profile, variant string) *record.Run {
	var first *record.Run
	for _, run := range runs {
		if run.Profile == profile && run.Variant == variant && (first == nil || first.Passed && !run.Passed) {
			first = run
		}
	}
	return first
}

func (p *Printer) twinRows(buggy, fixed *record.Run, brief bool) [][]string {
	rows := [][]string{{p.In(Strong, buggy.Profile+": "+buggy.Symptom), p.In(Faint, "buggy"), p.In(Faint, "fixed")}}
	for _, pair := range record.SideBySide(buggy, fixed) {
		if b, f := pair.Left, pair.Right; !brief || b != nil && f != nil && b.Got != f.Got || b != nil && !b.Passed || f != nil && !f.Passed {
			rows = append(rows, []string{"  " + p.In(Plain, pair.Name), p.got(b), p.got(f)})
		}
	}
	return append(rows, nil)
}

func (p *Printer) got(e *record.Expectation) string {
	switch {
	case e == nil:
		return p.In(Faint, "-")
	case !e.Passed:
		return p.In(Bad, e.Got+" (want "+e.Want+")")
	case e.Detail != "":
		return p.In(Plain, e.Got) + p.In(Faint, " ("+e.Detail+")")
	}
	return p.In(Plain, e.Got)
}
