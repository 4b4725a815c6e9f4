package text

import (
	"fmt"
	"strings"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/report/story"
)

// Diagnosis writes a verdict with its proof and what that rules out. A cause
// that the user has accepted is shown with the reason.
func (p *Printer) Diagnosis(run *record.Run) {
	p.diagnosis("\n"+p.In(Strong, "Diagnosis:")+" ", run)
}

func (p *Printer) diagnosis(lead string, run *record.Run) {
	d := run.Diagnosis
	if d.Verdict != diagnosis.Fault {
		p.Line("%s%s", lead, p.verdict(d.Verdict))
		if d.Verdict == diagnosis.Healthy {
			p.promises(d.Promises)
		} else {
			p.Wrap("  ", Plain, d.Summary)
		}
		// Every trial is part of the proof, and the coverage counts them.
		if len(d.Trials) == 0 {
			p.proof(d.Evidence, d.RuledOut)
		}
	}
	for _, f := range story.Findings(d) {
		p.Line("%s%s", lead, p.In(Bad, f.Title()))
		if p.finding(f, run); f.Drawing != nil {
			p.Line("")
			lead = strings.TrimPrefix(lead, "\n")
		}
	}
	p.trials(d)
	if d.Verdict != diagnosis.Healthy && len(d.Promises) > 0 {
		p.labelled("Promises", Plain, byStatus(d.Promises))
	}
	if d.Unproved != "" {
		p.labelled("Unproved", Warn, d.Unproved)
	}
	if d.Next != "" {
		p.labelled("Next", Plain, d.Next)
	}
}

func (p *Printer) finding(f story.Finding, run *record.Run) {
	if f.Drawing != nil {
		p.drawing(f.Drawing)
		p.labelled("Wrong", Plain, f.Summary)
	} else {
		p.Wrap("  ", Plain, f.Summary)
	}
	if where := f.Where(); where != "" {
		p.labelled("Where", Code, where)
	}
	p.proof(f.Evidence, nil)
	if f.Others > 0 {
		p.labelled("", Plain, f.Also())
	}
	p.proof(nil, f.RuledOut)
	p.labelled("Repair", Plain, f.Repair)
	// What is to be pasted is never wrapped.
	if line := f.IgnoreLine(); line != "" && run.Command != "" {
		p.labelled("", Plain, "Or, if that work is best effort, say so in diaglab.yaml:")
		p.Line("%s%s", p.label(""), p.In(Code, line))
	}
	if f.Trial != "" && run.Command != "" {
		p.Line("%s%s", p.label("Again"), p.In(Code, run.Command+" --trial "+Quote(f.Trial)))
	}
	if reason, ok := run.Accepted[f.Title()]; ok {
		p.labelled("Accepted", Warn, reason)
	}
}

// trials says how far a sweep or a race went, and shows a trial that was run alone.
func (p *Printer) trials(d diagnosis.Diagnosis) {
	if only := story.OnlyTrial(d); only != nil {
		p.labelled("Trial", Plain, d.Trials[0].ID)
		p.drawing(only)
	}
	if d.Coverage != "" {
		p.labelled("Coverage", Plain, d.Coverage)
	}
}

func (p *Printer) verdict(v diagnosis.Verdict) string {
	return p.In(map[diagnosis.Verdict]Style{diagnosis.Healthy: Good, diagnosis.Fault: Bad, diagnosis.Inconclusive: Warn}[v], string(v))
}

func (p *Printer) label(label string) string { return "  " + p.In(Faint, fmt.Sprintf("%-10s", label)) }

func (p *Printer) labelled(label string, style Style, prose string) {
	p.Wrap(p.label(label), style, prose)
}

func (p *Printer) proof(citations []diagnosis.Citation, rivals []diagnosis.Rival) {
	label := "Proof"
	for _, c := range citations {
		says := c.Says
		if c.File != evidence.ObservationsFile {
			says += fmt.Sprintf(", at %s:%d", c.File, c.Line)
		}
		p.Wrap(p.label(label)+p.In(Faint, fmt.Sprintf("%-4s ", c.ID)), Plain, says)
		label = ""
	}
	label = "Rules out"
	for _, r := range rivals {
		p.labelled(label, Plain, fmt.Sprintf("%s: %s (%s)", r.Cause, r.Because, strings.Join(r.Evidence, ", ")))
		label = ""
	}
}
