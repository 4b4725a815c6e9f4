package text

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab/record"
)

// Probes writes the results that have come since it was last called: a probe's promises if it is healthy, and otherwise the whole diagnosis.
func (p *Printer) Probes(c *record.Check) {
	refused, _ := refusals(c.Skipped)
	for _, run := range c.Probes[p.probes:] {
		p.probes++
		d := run.Diagnosis
		if run.Probe == evidence.Repeat && d.Verdict == diagnosis.Inconclusive && slices.ContainsFunc(refused, func(s record.Skip) bool { return s.Step == run.Request }) {
			continue
		}
		lead := p.In(Strong, fmt.Sprintf("%-7s ", run.Title()))
		if d.Verdict == diagnosis.Healthy {
			p.Wrap(lead+p.verdict(d.Verdict)+"  ", Plain, byStatus(d.Promises))
			if d.Coverage == "" {
				p.Wrap("  ", Plain, d.Summary+" "+d.Next)
			}
			p.trials(d)
			continue
		}
		if len(d.Findings) > 0 && d.Findings[0].Request != "" {
			lead = p.In(Strong, fmt.Sprintf("%-7s ", run.Probe)) // The findings name the request.
		}
		p.diagnosis(lead, p.doubts.once(*run))
		p.labelled("Report", Plain, filepath.Join(run.Dir, record.ReportFile))
		p.Line("")
	}
}

// Check writes what Probes has not, and the verdict.
func (p *Printer) Check(c *record.Check) {
	p.Probes(c)
	var found []diagnosis.Cause
	accepted := 0
	for _, run := range c.Probes {
		found, accepted = append(found, run.Diagnosis.Causes()...), accepted+len(run.Accepted)
	}
	refused, skipped := refusals(c.Skipped)
	for _, output := range c.Crashes {
		if c.Verdict == diagnosis.Healthy && accepted == 0 {
			break // Putting the rows back caused it, since no fresh process crashed.
		}
		p.Line("%s", p.In(Warn, "The service's output before a crash, which no bundle has:"))
		for line := range strings.Lines(output) {
			p.Line("    %s", p.In(Plain, strings.TrimRight(line, "\r\n")))
		}
	}
	for _, skip := range refused {
		p.Wrap(p.In(Warn, "not tried")+" ", Plain, skip.Step+": "+skip.Reason)
	}
	for _, skip := range skipped {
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

// refusals sets apart the requests that failed a clean run, each once however many probes met it.
func refusals(all []record.Skip) (refused, rest []record.Skip) {
	for _, skip := range all {
		switch {
		case skip.Step == "" || !slices.Contains([]evidence.Probe{evidence.Sweep, evidence.Race, evidence.Repeat}, skip.Probe):
			rest = append(rest, skip)
		case !slices.ContainsFunc(refused, func(s record.Skip) bool { return s.Step == skip.Step }):
			refused = append(refused, skip)
		}
	}
	return refused, rest
}

// doubts has, for each doubt that was written, the run that it was written for.
type doubts map[string]string

// once gives the run with a pointer in place of a doubt that an earlier one has raised.
func (said doubts) once(run record.Run) *record.Run {
	d := &run.Diagnosis
	doubt := d.Unproved
	if d.Verdict == diagnosis.Inconclusive {
		doubt = d.Summary + " " + d.Next
	}
	switch first, repeated := said[doubt]; {
	case doubt == "" || d.Coverage == "":
	case !repeated:
		said[doubt] = run.Title()
	case d.Verdict == diagnosis.Inconclusive:
		d.Summary, d.Next = "As under "+first+".", ""
	default:
		d.Unproved = "As under " + first + "."
	}
	return &run
}
