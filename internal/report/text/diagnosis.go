package text

import (
	"fmt"
	"strings"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
)

// Diagnosis writes a verdict with its proof and what that rules out. A cause
// that the user has accepted is shown with the reason.
func (p *Printer) Diagnosis(d diagnosis.Diagnosis, accepted map[string]string) {
	p.diagnosis("\n"+p.In(Strong, "Diagnosis:")+" ", d, accepted)
}

func (p *Printer) diagnosis(lead string, d diagnosis.Diagnosis, accepted map[string]string) {
	if d.Verdict != diagnosis.Fault {
		p.Line("%s%s", lead, p.verdict(d.Verdict))
		if d.Verdict == diagnosis.Healthy {
			p.promises(d.Promises)
		} else {
			p.Wrap("  ", Plain, d.Summary)
		}
		p.proof(d.Evidence, d.RuledOut)
	}
	for _, f := range d.Findings {
		p.Line("%s%s", lead, p.In(Bad, f.Title()))
		p.Wrap("  ", Plain, strings.Join(append([]string{f.Summary}, f.Consequences...), " "))
		if f.Location != nil {
			p.labelled("Where", Code, f.Location.String())
		}
		if f.Trial != "" {
			p.labelled("Trial", Code, "diaglab check --trial "+Quote(f.Trial))
		}
		p.proof(f.Evidence, f.RuledOut)
		p.labelled("Repair", Plain, f.Repair)
		if reason, ok := accepted[f.Title()]; ok {
			p.labelled("Accepted", Warn, reason)
		}
	}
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
