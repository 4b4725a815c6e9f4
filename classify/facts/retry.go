package facts

import (
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence"
)

// Retry is what the retry probe shows.
type Retry struct {
	// Held is key 1 under the hold, and Finished the same with the retries that followed.
	Held, Finished Attempts
	// Once is a single write of key 2, which may store several rows, and Repeat the same with its repeats.
	Once, Repeat  Attempts
	Race, Changed Attempts
	// Persisted is set if the driver retried each write until it was settled, which it did not in format 1.
	Persisted bool
	// Forwards is set if several calls for key 2 count as one effect, because they carry one key.
	Forwards bool

	// again and otherKey are the steps that compare values.
	again, otherKey evidence.Observations
}

// Attempts is some requests with one key, and the rows and calls that they left.
type Attempts struct {
	Requests evidence.Observations
	// Rows is the last count.
	Rows *evidence.Observation
	// Waiting shows the most writes at the lock, if any was there.
	Waiting *evidence.Observation
	// Effects has one call for each time that the effect happened.
	Effects evidence.Observations
	// NoEffect shows that the driver waited for one in vain.
	NoEffect *evidence.Observation
}

// Acknowledged is the first request that got a 2xx, or nil.
func (a Attempts) Acknowledged() *evidence.Observation {
	return a.Requests.Where(func(o *evidence.Observation) bool { return o.HTTP.Accepted() }).First()
}

func readRetry(all evidence.Observations) (*Retry, *Doubt) {
	r := &Retry{
		Held: newAttempts(all.In(evidence.StepHeld)), Finished: newAttempts(all.In(evidence.StepHeld, evidence.StepFinish)),
		Once: newAttempts(all.In(evidence.StepOnce)), Repeat: newAttempts(all.In(evidence.StepRepeat)),
		Race: newAttempts(all.In(evidence.StepRace)), Changed: newAttempts(all.In(evidence.StepChanged)),
		again: all.In(evidence.StepRepeatAgain), otherKey: all.In(evidence.StepOtherKey),
	}
	r.Persisted = len(r.otherKey) > 0
	// A count proves nothing unless it came after the release, and after the last request.
	release := all.In(evidence.StepHeld).Events(evidence.Released).First()
	for _, a := range []*Attempts{&r.Held, &r.Finished} {
		if release == nil || a.Rows != nil && (a.Rows.At < release.At || len(a.Requests) > 0 && a.Rows.At < a.Requests.Last().End) {
			a.Rows = nil
		}
	}
	switch {
	case r.Once.Rows == nil || r.Repeat.Rows == nil || len(r.Once.Requests) == 0 || len(r.Repeat.Requests) == 0:
		return nil, Lacking("the two writes of key 2, with a row count after each")
	case !Stored(r.Once.Rows):
		return nil, Doubtful("Check that write.request succeeds and that write.rows selects what it stores.",
			"A write left no row (%s), so there is nothing to duplicate.", r.Once.Requests[0].Describe())
	}
	r.countEffects(all)
	return r, nil
}

func newAttempts(steps evidence.Observations) Attempts {
	a := Attempts{Requests: steps.Requests(evidence.RoleWrite), Rows: steps.Of(evidence.KindRows).Last(), NoEffect: steps.Events(evidence.NoEffect).First()}
	if samples := steps.Of(evidence.KindSessions); len(samples) > 0 {
		most := slices.MaxFunc(samples, func(a, b *evidence.Observation) int { return a.Sessions.Waiting() - b.Sessions.Waiting() })
		a.Waiting = most.If(most.Sessions.Waiting() > 0)
	}
	return a
}

func (r *Retry) countEffects(all evidence.Observations) {
	calls := effects(all).Where(func(o *evidence.Observation) bool { return o.Step != evidence.StepChanged })
	// A call that names no key may be a late one for an earlier key.
	var owed []*Attempts
	count := func(a *Attempts, key int, steps ...evidence.Step) {
		keyless := distinctCalls(calls.In(steps...).Key(0), calls)
		for ; len(owed) > 0 && len(keyless) > 1; owed, keyless = owed[1:], keyless[1:] {
			owed[0].Effects = keyless[:1]
		}
		if a.Effects = append(distinctCalls(calls.Key(key), calls), keyless...); len(a.Effects) == 0 && Stored(a.Rows) {
			owed = append(owed, a)
		}
	}
	count(&r.Finished, evidence.KeyHeld, evidence.StepHeld, evidence.StepFinish)
	count(&r.Repeat, evidence.KeyRepeated, evidence.StepOnce, evidence.StepRepeat, evidence.StepRepeatAgain)
	count(&r.Race, evidence.KeyRaced, evidence.StepRace)
	r.Forwards = len(calls.Key(evidence.KeyRepeated)) > len(r.Repeat.Effects)
}

func effects(all evidence.Observations) evidence.Observations {
	return all.Where(func(o *evidence.Observation) bool { return o.Call != nil && o.Call.Effect })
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
	return a.Rows != nil && a.Rows.Rows.Count > r.Once.Rows.Rows.Count
}

// Stored reports whether a count of rows is there, and more than none.
func Stored(rows *evidence.Observation) bool { return rows != nil && rows.Rows.Count > 0 }

// NeverHeld is the doubt about a write that was not seen at the lock. One that
// failed may have been there, and left at the service's own timeout between two samples.
func NeverHeld(write *evidence.Observation) *Doubt {
	d := Doubtful("Check that write.request succeeds, and that write.table is the table that it writes to.", "The write was never seen waiting for the lock (%s).", write.Describe())
	d.MissedWindow = write.HTTP.Status >= 500 && write.Took() >= evidence.MinWindow
	return d
}
