// Package classify names the cause behind a bundle of observations.
//
// Its rules read mechanisms: wait states, well-known frames, counts and order.
// They never read the service's own names or counters, and the package uses no
// network, process or clock. Missing evidence is never taken for health.
package classify

import (
	"fmt"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
)

var readers = map[evidence.Probe]func(*evidence.Bundle) diagnosis.Diagnosis{
	evidence.Starve:  readStarve,
	evidence.Retry:   readRetry,
	evidence.Cancel:  readCancel,
	evidence.Stop:    readStop,
	evidence.Rollout: readRollout,
	evidence.Config:  readConfig,
}

// Bundle diagnoses the observations of one run.
func Bundle(b *evidence.Bundle) diagnosis.Diagnosis {
	d := read(b)
	// A secret in a log is proved by the log alone, whatever else the run showed.
	if leak := secretInLog(b.Observations); leak != nil {
		if d.Verdict != diagnosis.Fault {
			unproved, missedWindow := doubtIn(&d), d.MissedWindow
			d = diagnosis.Diagnosis{Verdict: diagnosis.Fault, Unproved: unproved, MissedWindow: missedWindow}
		}
		d.Findings = append(d.Findings, leak.finding())
	}
	return d
}

func read(b *evidence.Bundle) diagnosis.Diagnosis {
	reader, known := readers[b.Probe]
	switch {
	case b.Probe == evidence.Capture:
		return Capture(b).Diagnosis
	case !b.Complete:
		return undecided("Run the probe again.", "The run did not finish: %s", b.Interruption)
	case b.Probe == evidence.NoProbe:
		return undecided("Declare slow, write, stream or traffic.", "The service starts and answers health, but no probe ran.")
	case !known:
		return undecided("Use a newer release.", "This release knows no probe %q.", b.Probe)
	}
	gaps := b.Observations.Of(evidence.KindGap)
	if gap := gaps.Where(func(o *evidence.Observation) bool { return o.Gap.MissedWindow }).First(); gap != nil {
		return missed("The window for %s was missed: %s.", gap.Gap.What, gap.Gap.Why)
	}
	d := reader(b)
	if gap := gaps.First(); gap != nil && d.Verdict == diagnosis.Inconclusive {
		d.Summary += fmt.Sprintf(" In %s, %s.", gap.ID, gap.Describe())
	}
	return d
}

// rule returns a finding, or nil if the facts do not prove its cause.
type rule[Facts any] func(Facts) *claim

// firstOf applies rules whose causes exclude or explain those after them.
func firstOf[Facts any](facts Facts, rules ...rule[Facts]) *claim {
	for _, rule := range rules {
		if c := rule(facts); c != nil {
			return c
		}
	}
	return nil
}

// allOf applies rules whose causes can stand side by side.
func allOf[Facts any](facts Facts, rules ...rule[Facts]) []*claim {
	var claims []*claim
	for _, rule := range rules {
		if c := rule(facts); c != nil {
			claims = append(claims, c)
		}
	}
	return claims
}
