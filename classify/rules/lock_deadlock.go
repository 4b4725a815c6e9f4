package rules

import (
	"fmt"
	"slices"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// LockDeadlock is proved by a later dump and the lack of recovery, since nothing in a dump marks a lock's holder.
const LockDeadlock diagnosis.Cause = "lock-deadlock"

var lockDeadlock = &Rule{
	Cause:    LockDeadlock,
	Doc:      "Tasks wait for each other's locks, for good.",
	Repair:   "Take locks in one order everywhere, and never take a read lock twice.",
	Explains: starved,
	Suspect:  suspectDeadlock,
	Prove: func(p *Pass) *Finding {
		s := p.Starve
		if s.Later == nil || len(s.Views) == 0 || s.After.Succeeded() && len(s.Slow.Succeeded()) > 0 {
			return nil
		}
		suspects, unanswered := suspectDeadlock(s.Later.Stacks), s.After.If(!s.After.Succeeded())
		if len(suspects) == 0 {
			return nil
		}
		during, later, stuck := s.Views[0], s.Later.Observation, suspects[0].Waiters
		return p.found("The slow requests wait for locks, and nothing that could hold those is at work.").
			From(s.Health).Showing(during.Observation, during.Load.Doing(stacks.Locking)).Showing(later, stuck).From(unanswered).At(stuck).
			Not(LockHeldAcrossWait, "no holder is at work, and the same waiters are there later", later, unanswered).
			Not(NestedPoolAcquire, "they wait on a mutex, not in a pool's acquire", during.Observation).
			Hence(s.Starved(), "%s. %s", s.Symptom(), s.Course())
	},
	Absent: Absence{evidence.Starve, "the slow requests ended and health answers afterwards", func(p *Pass) shown { return shown{p.Starve.After} }},
}

func suspectDeadlock(s *facts.Stacks) (suspects []Suspect) {
	if s.Deadlocked {
		return allAsleep(s)
	}
	for _, lock := range s.Locks {
		waiters, lasting := lock.Waiters, s.Lasting(lock.Waiters...)
		suspect := Suspect{
			At: waiters[0].Site(), Role: diagnosis.Waiter, Waiters: waiters, Weight: likely,
			Why:   fmt.Sprintf("Nobody is at work under the lock for which %s wait%s: it was taken twice, or never released.", evidence.Counted(waiters), lasting),
			Check: "See which locks that function and its callers already hold.",
		}
		if c := lock.Cycle; c.Found() {
			suspect.At, suspect.Role, suspect.Holders, suspect.Weight = c.Members[0].Site(), diagnosis.Holder, c.Members, specific
			suspect.Why = fmt.Sprintf("%s Blocked: %s%s.", c.Why, evidence.Counted(waiters), lasting)
		}
		switch {
		case lock.Cycle.Named && len(lock.Cycle.Members) > 1 && len(lock.Cycle.Members.With(stacks.TimesOut)) == 0:
			suspect.Proof = diagnosis.Found(LockDeadlock, "The runtime names the holders: each of %s waits for a lock that the next one holds.", evidence.Counted(lock.Cycle.Members)).
				Not(LockHeldAcrossWait, "every holder waits for a lock itself, with no time limit", s.Cited())
		case lock.Odds == facts.Convincing && !lock.Cycle.Found():
			continue
		case lock.Odds == facts.Convincing:
			suspect.Weight = likely
		case lock.Odds == facts.Likely:
			suspect.Weight = possible
		case lock.Odds == facts.NoHolder && !lock.Cycle.Named && nobodyCanRelease(s, lock):
			suspect.Proof = diagnosis.Found(LockDeadlock, "Nobody is at work who could release the lock that blocks %s%s.", evidence.Counted(waiters), lasting).
				Not(LockHeldAcrossWait, "no other task is in code that could have taken the lock", s.Cited())
		}
		suspects = append(suspects, suspect)
	}
	return suspects
}

// nobodyCanRelease holds if the waiters have stayed, and a whole dump shows no other task of the program's.
// Any could hold the lock, however idle it looks. If main.main itself does while it is parked, it will never let go.
func nobodyCanRelease(s *facts.Stacks, lock facts.Lock) bool {
	if len(lock.Waiters.Lacking(stacks.Leaked)) == 0 {
		return true
	}
	waiting := lock.Waiters.Set()
	return s.Whole && s.Stuck(lock.Waiters...) && !slices.ContainsFunc(s.Tasks, func(g *stacks.Group) bool {
		if waiting[g] {
			// A library's lock may be held by one of its own tasks, and only Go's waits are known to have no time limit.
			return facts.LockFrame(g).Library() || g.Runtime != stacks.Go
		}
		return (g.Activity != stacks.Housekeeping || g.Depth() > 0) && (!g.Is(stacks.Main) || g.Depth() > 1 || !facts.Idle(g))
	})
}

// allAsleep takes the runtime at its word.
func allAsleep(s *facts.Stacks) []Suspect {
	proof := diagnosis.Found(LockDeadlock, "The runtime found every goroutine blocked, with none left to wake another.").
		Not(LockHeldAcrossWait, "no timer, I/O or running goroutine could end any wait", s.Cited())
	// One that waits for the others to finish is their victim.
	active := s.Tasks.Active()
	waiters := slices.Concat(active.Doing(stacks.Locking).LargestFirst(),
		active.Where(func(g *stacks.Group) bool { return g.Activity != stacks.Locking && g.Activity != stacks.Joining }), active.Doing(stacks.Joining))
	if len(waiters) == 0 {
		return nil
	}
	if waiters[0].Activity != stacks.Locking {
		proof.Repair = "Give each send a receiver and each Wait its Done, and close a channel when its sender has finished."
	}
	return []Suspect{{
		At: waiters[0].Site(), Role: diagnosis.Waiter, Waiters: waiters, Weight: specific, Proof: proof,
		Why: fmt.Sprintf("It is %s, and the runtime says that all goroutines are asleep.", waiters[0].Activity),
	}}
}
