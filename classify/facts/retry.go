package facts

import (
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence"
)

// Retry is what the retry probe shows, a step at a time.
type Retry struct {
	Held, Repeat, Race, Changed Attempts
	// Once is the count after a single write, which may store several rows.
	Once *evidence.Observation
}

// Attempts is one step: its requests, and the rows and calls that they left.
type Attempts struct {
	Requests evidence.Observations
	// Rows is the step's last count.
	Rows *evidence.Observation
	// Waiting shows the most writes at the lock, if any was there.
	Waiting *evidence.Observation
	// Effects has one call for each time that the effect happened.
	Effects evidence.Observations
}

func readRetry(all evidence.Observations) (*Retry, *Doubt) {
	r := &Retry{
		Held: newAttempts(all.In(evidence.StepHeld)), Repeat: newAttempts(all.In(evidence.StepRepeat)),
		Race: newAttempts(all.In(evidence.StepRace)), Changed: newAttempts(all.In(evidence.StepChanged)),
		Once: all.In(evidence.StepRepeat).Round(1).Of(evidence.KindRows).Last(),
	}
	r.Repeat.Rows = all.In(evidence.StepRepeat).Round(2).Of(evidence.KindRows).Last()
	if release := all.In(evidence.StepHeld).Events(evidence.Released).First(); release == nil || r.Held.Rows != nil && r.Held.Rows.At < release.At {
		r.Held.Rows = nil
	}
	switch {
	case r.Once == nil || r.Repeat.Rows == nil || len(r.Repeat.Requests) < 2:
		return nil, Lacking("the two writes of key 2, with a row count after each")
	case r.Once.Rows.Count == 0:
		return nil, Doubtful("Check that write.request succeeds and that write.rows selects what it stores.",
			"A write left no row (%s), so there is nothing to duplicate.", r.Repeat.Requests[0].Describe())
	}
	r.countEffects(all)
	return r, nil
}

func newAttempts(step evidence.Observations) Attempts {
	a := Attempts{Requests: step.Requests(evidence.RoleWrite), Rows: step.Of(evidence.KindRows).Last()}
	if samples := step.Of(evidence.KindSessions); len(samples) > 0 {
		most := slices.MaxFunc(samples, func(a, b *evidence.Observation) int { return a.Sessions.Waiting() - b.Sessions.Waiting() })
		a.Waiting = most.If(most.Sessions.Waiting() > 0)
	}
	return a
}

func (r *Retry) countEffects(all evidence.Observations) {
	calls := all.Where(func(o *evidence.Observation) bool {
		return o.Call != nil && o.Call.Effect && o.Step != evidence.StepChanged
	})
	// A call that names no key may be a late one for an earlier step.
	owed := 0
	for i, a := range []*Attempts{&r.Held, &r.Repeat, &r.Race} {
		keyless := distinctCalls(calls.In([]evidence.Step{evidence.StepHeld, evidence.StepRepeat, evidence.StepRace}[i]).Key(0), calls)
		late := min(owed, len(keyless))
		a.Effects = append(distinctCalls(calls.Key(i+1), calls), keyless[late:]...)
		if owed -= late; len(a.Effects) == 0 && a.Rows != nil && a.Rows.Rows.Count > 0 {
			owed++
		}
	}
}

// distinctCalls counts the calls that carry one key once, since the dependency can
// dedup them. A header that the calls for other writes carry too is no key.
func distinctCalls(calls, all evidence.Observations) evidence.Observations {
	common, seen := map[string]bool{}, map[string]bool{}
	for _, o := range all {
		for header := range strings.FieldsSeq(o.Call.Forwarded) {
			common[header] = common[header] || !slices.Contains(calls, o)
		}
	}
	return calls.Where(func(o *evidence.Observation) bool {
		first := true
		for header := range strings.FieldsSeq(o.Call.Forwarded) {
			first, seen[header] = first && (common[header] || !seen[header]), true
		}
		return first
	})
}

// Duplicated reports whether the attempts left more rows than one write does.
func (r *Retry) Duplicated(a Attempts) bool {
	return a.Rows != nil && a.Rows.Rows.Count > r.Once.Rows.Count
}

// NeverHeld is the doubt about a write that was not seen at the lock. One that
// failed may have been there, and left at the service's own timeout between two samples.
func NeverHeld(write *evidence.Observation) *Doubt {
	d := Doubtful("Check that write.table is the table that the request writes to.", "The write was never seen waiting for the lock (%s).", write.Describe())
	d.MissedWindow = write.HTTP.Status >= 500 && write.Took() >= minWindow
	return d
}
