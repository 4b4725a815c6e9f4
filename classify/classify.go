// Package classify names the cause behind a bundle of observations: it derives
// the facts, tests the promises, and has the rules narrow the cause of each that is broken.
//
// It uses no network, process or clock. Missing evidence is never taken for health.
package classify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/evidence"
)

// Bundle diagnoses the observations of one run.
func Bundle(b *evidence.Bundle) diagnosis.Diagnosis {
	if b.Probe == evidence.Capture {
		return Capture(b).Diagnosis
	}
	return diagnose(b, rules.All)
}

// judgement is a diagnosis being made.
type judgement struct {
	diagnosis.Diagnosis
	facts *facts.Facts
	// open is the breaches that no finding accounts for yet.
	open  []*promises.Breach
	doubt *facts.Doubt
	// proof gathers what shows the probe's own promises kept.
	proof diagnosis.Finding
	// fromTrials has, by promise, the findings that a sweep or a race has confirmed.
	fromTrials map[string][]*promises.Breach
}

func diagnose(b *evidence.Bundle, all []*rules.Rule) diagnosis.Diagnosis {
	j := &judgement{facts: facts.Of(b), Diagnosis: diagnosis.Diagnosis{Findings: []diagnosis.Finding{}}}
	j.doubt = j.facts.Doubt
	if j.facts.Search != nil {
		j.readTrials(all)
	}
	for _, p := range promises.All {
		if p.Probe == b.Probe || p.Probe == "" {
			j.test(p)
		}
	}
	for _, rule := range all {
		j.narrow(rule)
	}
	for i, breach := range j.open {
		j.report(breach.After(j.open[:i]))
		j.Next = cmp.Or(j.Next, breach.Next)
	}
	for i := range j.Findings {
		j.locate(&j.Findings[i])
	}
	j.conclude(all)
	return j.Diagnosis
}

func (j *judgement) test(p promises.Promise) {
	t := &promises.Test{Facts: j.facts}
	if p.Probe == "" || j.facts.Doubt == nil {
		p.Check(t)
	} else {
		t.Doubt = j.facts.Doubt
	}
	t.Breaches = append(t.Breaches, j.fromTrials[p.Name]...)
	j.open, j.doubt = append(j.open, t.Breaches...), cmp.Or(j.doubt, t.Doubt)

	seen := diagnosis.Found("", "")
	switch {
	case len(t.Breaches) > 0:
		for i, breach := range t.Breaches {
			merge(seen, breach.After(t.Breaches[:i]))
		}
	case t.Doubt != nil:
		seen.Summary = t.Doubt.Why
	case t.Proof == nil:
		seen.Summary = "Nothing in this run put it to the test."
	default:
		if seen = t.Proof; p.Probe != "" {
			merge(&j.proof, seen)
		}
	}
	j.Promises = append(j.Promises, diagnosis.Promise{Name: p.Name, Status: t.Status(), Summary: seen.Summary, Evidence: seen.Evidence})
}

// narrow gives a rule its turn, if one of its symptoms is still unexplained.
func (j *judgement) narrow(rule *rules.Rule) {
	pass := &rules.Pass{Facts: j.facts, Rule: rule, Open: j.open, Explained: slices.Clone(rule.Explains)}
	explained := func(b *promises.Breach) bool { return slices.Contains(pass.Explained, b.Symptom) }
	if !slices.ContainsFunc(j.open, explained) {
		return
	}
	if f := rule.Prove(pass); f != nil {
		for _, b := range j.open {
			if explained(b) && slices.Contains(rule.Explains, b.Symptom) {
				f.Subject = cmp.Or(f.Subject, b.Subject)
			}
		}
		j.report(f)
		j.open = slices.DeleteFunc(j.open, explained)
	} else {
		j.doubt = cmp.Or(j.doubt, pass.Doubt)
	}
}

// report keeps to one finding for each cause and request.
func (j *judgement) report(f *diagnosis.Finding) {
	if name := j.facts.Repeated(); name != "" {
		f.Request, f.Trial = name, name+"/"+string(evidence.Repeat)
	}
	if i := slices.IndexFunc(j.Findings, func(other diagnosis.Finding) bool { return other.Title() == f.Title() }); i >= 0 {
		merge(&j.Findings[i], f)
		return
	}
	f.Repair = rules.For(f.Cause).Repair
	j.Findings = append(j.Findings, *f)
}

// locate says where to look, as far as the finding's rule has not: at the request's route, and the line that served it.
func (j *judgement) locate(f *diagnosis.Finding) {
	var cited evidence.Observations
	for _, c := range f.Evidence {
		cited = append(cited, j.facts.Observations.Where(func(o *evidence.Observation) bool { return o.ID == c.ID })...)
	}
	request := j.facts.Work(cited)
	switch {
	case f.Cause == promises.SecretInLog:
	case request != nil:
		f.Route = request.HTTP.Method + " " + request.HTTP.Path
		if table := j.facts.Table(); table != "" && request.HTTP.Role == evidence.RoleWrite {
			f.Subject = cmp.Or(f.Subject, "the table "+table)
		}
		// What brought a service down need not be where a request waits.
		if f.Location == nil && f.Cause != promises.ServiceCrashed {
			f.At(j.facts.Serving(request))
		}
	case j.facts.Stop != nil:
		f.Subject = cmp.Or(f.Subject, "the handling of "+j.facts.Stop.Signal.Event.SignalName())
	case f.Cause == promises.ServiceCrashed && j.facts.Probe == evidence.Stop:
		f.Subject = "the service's output"
	}
}

func merge(into, f *diagnosis.Finding) {
	into.Cite(f.Evidence...).Timed(into.Timing && f.Timing)
	into.Summary, into.Location = strings.TrimSpace(into.Summary+" "+f.Summary), cmp.Or(into.Location, f.Location)
	into.Subject = cmp.Or(into.Subject, f.Subject)
}

// conclude puts findings before a doubt, and a doubt before the proof of health.
func (j *judgement) conclude(all []*rules.Rule) {
	j.MissedWindow = j.doubt != nil && j.doubt.MissedWindow
	switch {
	case len(j.Findings) > 0:
		if j.Verdict = diagnosis.Fault; j.doubt != nil {
			j.Unproved = j.doubt.Why + " " + j.doubt.Next
		}
	case j.doubt != nil:
		j.Verdict, j.Summary, j.Next = diagnosis.Inconclusive, j.doubt.Why, j.doubt.Next
		if gap := j.facts.Observations.Of(evidence.KindGap).First(); gap != nil && !gap.Gap.MissedWindow {
			j.Summary += fmt.Sprintf(" In %s, %s.", gap.ID, gap.Describe())
		}
	default:
		for _, rule := range all {
			if absent := rule.Absent; absent.Probe == j.facts.Probe {
				j.proof.Not(rule.Cause, absent.Because, absent.Shown(&rules.Pass{Facts: j.facts})...)
			}
		}
		j.Verdict, j.Summary, j.Evidence, j.RuledOut = diagnosis.Healthy, j.proof.Summary, j.proof.Evidence, j.proof.RuledOut
	}
}
