package rules

import (
	"fmt"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// LockHeldAcrossWait shows as waiters for a mutex, and a task at work that could be holding it.
const LockHeldAcrossWait diagnosis.Cause = "lock-held-across-wait"

var lockHeldAcrossWait = &Rule{
	Cause:    LockHeldAcrossWait,
	Doc:      "Health needs a mutex that is held through slow work.",
	Repair:   "Do the slow work outside the lock; hold the lock only to read or publish the result.",
	Explains: symptoms(promises.HealthLate),
	Suspect:  suspectHolders,
	Prove: proveSuspect(func(p *Pass, v *facts.View, s Suspect) *Finding {
		// Without a recovery or a later dump, these may be the first steps of a deadlock.
		after, later := p.Starve.After, p.Starve.Later
		if !v.WhileHealthWaited || !after.Succeeded() && (later == nil || later.Stalled) {
			return nil
		}
		return p.found("%s for a lock whose likely holder is itself %s.", p.Starve.Symptom(), s.Holders[0].Doing()).
			From(p.Starve.Health).Showing(v.Observation, s.Waiters).Showing(v.Observation, s.Holders).At(s.Holders).
			Not(LockDeadlock, "a holder is at work, and health recovers once it is done", after.If(after.Succeeded())).
			Not(BlockingOnExecutor, "health got a worker, and waits on a mutex", v.Observation).
			Hence(true, "%s", p.Starve.Course())
	}),
}

func suspectHolders(s *facts.Stacks) (suspects []Suspect) {
	for _, lock := range s.Locks {
		weight, named := weightOf[lock.Odds]
		if !named {
			continue
		}
		h := lock.Holder
		if h.Nearness == facts.Named {
			weight = specific
		}
		where := map[facts.Nearness]string{
			facts.Named:       ", and holds the lock",
			facts.Unrelated:   ", and is the likeliest holder outside the lock's own code",
			facts.PastTheLock: ", further on in a function that takes the lock",
			facts.SameType:    ", in a method of the type whose lock is wanted",
			facts.SamePackage: ", in the package whose lock is wanted",
		}[h.Nearness]
		check := "See whether that line runs between a Lock and its Unlock; /debug/pprof/mutex names holders, where it is switched on."
		if h.Runtime != stacks.Go {
			check = "See whether that call needs to be made under the lock."
		}
		suspects = append(suspects, Suspect{
			Check: check, At: h.Place(), Role: diagnosis.Holder, Holders: stacks.Tasks{h.Group}, Waiters: lock.Waiters, Weight: weight,
			Why: fmt.Sprintf("It is %s%s%s%s. Behind it: %s in %s%s.", h.Doing(), inCall(h.Group), s.Lasting(h.Group), where,
				evidence.Counted(lock.Waiters), facts.LockFrame(lock.Waiters[0]).Name(), s.Lasting(lock.Waiters...)),
		})
	}
	return suspects
}
