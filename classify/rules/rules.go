// Package rules has a file and a value for each cause. A rule narrows the cause
// of a broken promise, or finds suspects in dumps that no probe stands behind.
//
// Rules read mechanisms: wait states, the traits of well-known frames, counts
// and order. They never read the service's own names or counters.
package rules

import (
	"slices"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// All lists the rules. Of two that could explain one symptom, the earlier is tried first.
var All = []*Rule{
	nestedPoolAcquire, lockDeadlock, lockHeldAcrossWait, cpuOnExecutor, upstreamOnExecutor, blockingOnExecutor, healthStarved,
	duplicateWrite, checkThenInsert, effectBeforeDedup, keyReuseSwallowed, acknowledgedWriteLost, effectLost, partialWrite, retryRefused,
	disconnectNotNoticed, producerLeftBlocked, connectionNotReturned, httpConnectionLeak, leaseNotReleased, cleanupFailed, leakAfterDisconnect, leakPerRequest,
	signalNotForwarded, acceptedWorkLost, acceptedAfterStop, drainNeverEnds, cleanupSkipped,
	readyBeforeInitialised, listenerClosedEarly, livenessTiedToUpstream, rolloutDropsRequests,
	ambiguousCommitRetried, noDeadline, retryStorm, databaseDeadlock, lostUpdate, writeSkew, notSerializable,
	configPrecedence, serviceCrashed, secretInLog,
	slotsExhausted, pileUp, stuck,
}

// Rule is all that is known of one cause.
type Rule struct {
	Cause diagnosis.Cause
	// Doc says in a short sentence what the cause means, and Repair how it is mended.
	Doc, Repair string
	// Signs says what makes a suspect of a cause that is never more.
	Signs string

	// Explains lists the symptoms that the cause has. Prove runs if one of them is not
	// explained yet. It returns nil unless the facts prove the cause, which then explains them all.
	Explains []promises.Symptom
	Prove    func(*Pass) *Finding

	// Narrows is Prove for one trial that broke a promise. It returns what shows the cause, or "".
	Narrows func(*promises.Flaw) string

	// Suspect finds the cause's pattern in a dump. Prove uses it too, where a probe has taken dumps.
	Suspect func(*facts.Stacks) []Suspect
	// Fallback drops a suspect whose tasks are part of a likelier one, or of any other rule's.
	Fallback bool

	Absent Absence
}

// Absence is what rules a cause out in a healthy run of one probe.
type Absence struct {
	Probe   evidence.Probe
	Because string
	Shown   func(*Pass) evidence.Observations
}

// Finding is what a rule proves.
type Finding = diagnosis.Finding

type shown = evidence.Observations

// For finds a cause's rule. It is nil for a name that is no cause.
func For(cause diagnosis.Cause) *Rule {
	if i := slices.IndexFunc(All, func(r *Rule) bool { return r.Cause == cause }); i >= 0 {
		return All[i]
	}
	return nil
}

// Causes lists every cause.
func Causes() (causes []diagnosis.Cause) {
	for _, r := range All {
		causes = append(causes, r.Cause)
	}
	return causes
}

// Pass is one rule's turn.
type Pass struct {
	*facts.Facts
	Rule *Rule
	// Open is the breaches that no rule has explained yet.
	Open []*promises.Breach
	// Explained is the rule's symptoms, and those that it has tied to its cause.
	Explained []promises.Symptom
	// Doubt, if the rule sets it, asks for a run that could prove its cause.
	Doubt *facts.Doubt
}

func (p *Pass) breach(symptom promises.Symptom) *promises.Breach {
	if i := slices.IndexFunc(p.Open, func(b *promises.Breach) bool { return b.Symptom == symptom }); i >= 0 {
		return p.Open[i]
	}
	return nil
}

// found starts a finding of the rule's cause.
func (p *Pass) found(format string, args ...any) *Finding {
	return diagnosis.Found(p.Rule.Cause, format, args...)
}

// narrow starts one from the broad finding of the first of the rule's symptoms that is open.
func (p *Pass) narrow() *Finding {
	b := p.Open[slices.IndexFunc(p.Open, func(b *promises.Breach) bool { return slices.Contains(p.Rule.Explains, b.Symptom) })]
	f := p.found("%s", b.Summary).Cite(b.Evidence...)
	f.Consequences = slices.Clone(b.Consequences)
	return f.Timed(b.Timing)
}

// ties has the cause explain a further symptom, and reports whether that was seen.
// Call it only where the evidence ties the two together.
func (p *Pass) ties(symptom promises.Symptom) bool {
	p.Explained = append(p.Explained, symptom)
	return p.breach(symptom) != nil
}

// leaves takes back one of the rule's own symptoms, which the evidence does not tie to its cause.
func (p *Pass) leaves(symptom promises.Symptom) {
	p.Explained = slices.DeleteFunc(p.Explained, func(s promises.Symptom) bool { return s == symptom })
}

func symptoms(list ...promises.Symptom) []promises.Symptom { return list }
