package text

import (
	"fmt"
	"path/filepath"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab/record"
)

// Check writes each probe's result: its promises if it is healthy, and otherwise the whole diagnosis.
func (p *Printer) Check(c *record.Check) {
	var found []diagnosis.Cause
	accepted := 0
	for _, run := range c.Probes {
		d := run.Diagnosis
		lead := p.In(Strong, fmt.Sprintf("%-7s ", run.Title()))
		if d.Verdict == diagnosis.Healthy {
			p.Wrap(lead+p.verdict(d.Verdict)+"  ", Plain, byStatus(d.Promises))
			p.Wrap("  ", Plain, d.Summary+" "+d.Next)
			continue
		}
		p.diagnosis(lead, d, run.Accepted)
		p.labelled("Report", Plain, filepath.Join(run.Dir, record.ReportFile))
		p.Line("")
		found, accepted = append(found, d.Causes()...), accepted+len(run.Accepted)
	}
	for _, skip := range c.Skipped {
		p.Line("%s", p.In(Faint, "skipped "+skip.Title()+": "+skip.Reason))
	}
	note := ""
	if accepted > 0 {
		note = ", apart from " + evidence.Plural(accepted, "accepted finding")
	}
	p.Line("%s %s%s", p.In(Strong, "Verdict:"), p.verdict(c.Verdict), note)
	if len(found) > 0 {
		p.Try("diaglab explain " + string(found[0]))
	}
}
