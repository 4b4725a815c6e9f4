// Package promises says what a sound service does, and whether the facts show
// it kept, broken or untested. A broken promise is a finding whether or not any rule knows why.
package promises

import (
	"slices"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/evidence"
)

// Promise is one thing that one probe puts to the test.
type Promise struct {
	// Name is fixed: scripts use it.
	Name string
	// Probe is empty for a promise that every probe tests.
	Probe evidence.Probe
	Check func(*Test)
}

// The names of the promises that trials test.
const (
	isDone       = "acknowledged-is-done"
	isWhole      = "all-or-nothing"
	isOnce       = "once"
	canRetry     = "retry-can-finish"
	givesAllBack = "gives-back"
	letsGo       = "lets-go"
	isSerial     = "one-at-a-time"
	stillUp      = "stays-up"
)

// All lists the promises in the order in which they are reported.
var All = []Promise{
	{"health-answers", evidence.Starve, healthAnswers},
	{"requests-end", evidence.Starve, requestsEnd},
	{isOnce, evidence.Retry, once},
	{isDone, evidence.Retry, writesAreDone},
	{isWhole, evidence.Retry, allOrNothing},
	{canRetry, evidence.Retry, retryCanFinish},
	{givesAllBack, evidence.Cancel, streamsGiveBack},
	{isDone, evidence.Stop, workIsFinished},
	{"stops-in-time", evidence.Stop, stopsInTime},
	{"stops-cleanly", evidence.Stop, stopsCleanly},
	{"serves-through-a-rollout", evidence.Rollout, servesThroughRollout},
	{"health-answers", evidence.Rollout, healthOutlivesDependency},
	{"settings-apply", evidence.Config, settingsApply},
	{isDone, evidence.Sweep, keptInTrials("Whatever it acknowledged was done.")},
	{isWhole, evidence.Sweep, keptInTrials("Whatever failed left all of its work or none.")},
	{isOnce, evidence.Sweep, keptInTrials("Nothing was done twice.")},
	{canRetry, evidence.Sweep, retriesFinish},
	{givesAllBack, evidence.Sweep, keptInTrials("Nothing stayed held, and the next request worked.")},
	{letsGo, evidence.Sweep, letsGoOfCalls},
	{isSerial, evidence.Race, keptInTrials("Two requests at once left what one after the other leaves.")},
	{givesAllBack, evidence.Repeat, requestsGiveBack},
	{stillUp, "", staysUp},
	{"keeps-secrets", "", keepsSecrets},
}

// The broad causes, which a broken promise has until a rule narrows it.
const (
	HealthStarved         diagnosis.Cause = "health-starved"
	DuplicateWrite        diagnosis.Cause = "duplicate-write-on-retry"
	AcknowledgedWriteLost diagnosis.Cause = "acknowledged-write-lost"
	EffectLost            diagnosis.Cause = "effect-lost"
	PartialWrite          diagnosis.Cause = "partial-write"
	RetryRefused          diagnosis.Cause = "retry-refused"
	LeakAfterDisconnect   diagnosis.Cause = "leak-after-disconnect"
	LeakPerRequest        diagnosis.Cause = "leak-per-request"
	AcceptedWorkLost      diagnosis.Cause = "accepted-work-lost"
	DrainNeverEnds        diagnosis.Cause = "drain-never-ends"
	CleanupSkipped        diagnosis.Cause = "cleanup-skipped"
	RolloutDropsRequests  diagnosis.Cause = "rollout-drops-requests"
	ConfigPrecedence      diagnosis.Cause = "config-precedence"
	NotSerializable       diagnosis.Cause = "not-serializable"
	NoDeadline            diagnosis.Cause = "no-deadline"
	RetryStorm            diagnosis.Cause = "retry-storm"
	ServiceCrashed        diagnosis.Cause = "service-crashed"
	SecretInLog           diagnosis.Cause = "secret-in-log"
)

// Symptom is one way in which a promise is broken. Rules say which they explain.
type Symptom string

// Breach is a symptom that was seen, as a finding of its broad cause.
type Breach struct {
	Symptom Symptom
	*diagnosis.Finding
	// Next says what would narrow the cause, if no rule does.
	Next string
	// also, if set, is the summary for use after another breach of the same cause.
	also string
}

// After is the breach's finding, worded to follow those of earlier breaches.
func (b *Breach) After(earlier []*Breach) *diagnosis.Finding {
	f := *b.Finding
	if b.also != "" && slices.ContainsFunc(earlier, func(other *Breach) bool { return other.Cause == b.Cause }) {
		f.Summary = b.also
	}
	return &f
}

// Test is one promise being judged. A check that reports nothing leaves it
// untested and in no doubt, as when the target declares nothing to test it with.
type Test struct {
	*facts.Facts
	Breaches []*Breach
	// Doubt stands in the way of health, even if every breach is accepted.
	Doubt *facts.Doubt
	// Proof shows the promise kept. It has no cause.
	Proof *diagnosis.Finding
}

// Status is what became of the promise.
func (t *Test) Status() diagnosis.Status {
	switch {
	case len(t.Breaches) > 0:
		return diagnosis.Broken
	case t.Doubt != nil || t.Proof == nil:
		return diagnosis.Untested
	}
	return diagnosis.Kept
}

func (t *Test) broken(symptom Symptom, cause diagnosis.Cause, format string, args ...any) *Breach {
	b := &Breach{Symptom: symptom, Finding: diagnosis.Found(cause, format, args...)}
	t.Breaches = append(t.Breaches, b)
	return b
}

// kept counts only if nothing is broken or in doubt.
func (t *Test) kept(format string, args ...any) *diagnosis.Finding {
	t.Proof = diagnosis.Found("", format, args...)
	return t.Proof
}

// seekStacks is Next for a breach whose cause stacks could narrow.
func (t *Test) seekStacks() string {
	if len(t.Observations.Of(evidence.KindStacks)) > 0 {
		return "No rule narrows this cause; read the cited dumps."
	}
	return "Stacks would locate it: in Go, serve net/http/pprof on a port of its own and name it under pprof; " +
		"otherwise take a thread dump with your runtime's tool while the symptom shows."
}

// timedOut reports whether a request was ended by a time limit, the service's or the driver's.
func timedOut(o *evidence.Observation) bool {
	return o.HTTP.Outcome == evidence.GaveUp || o.HTTP.Status == 503 || o.HTTP.Status == 504
}
