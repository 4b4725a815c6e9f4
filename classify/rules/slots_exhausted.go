package rules

import (
	"fmt"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/evidence"
)

// SlotsExhausted is only ever a suspect, since a dump does not show how many slots there are.
const SlotsExhausted diagnosis.Cause = "slots-exhausted"

var slotsExhausted = &Rule{
	Cause: SlotsExhausted,
	Doc:   "A semaphore, gate or limited group has no slot left.",
	Signs: "Tasks wait at a semaphore or a limited errgroup, or at a line that others have got past. Those others have the slots, and are the suspect. " +
		"If they wait for a slot themselves, or every thread of an executor waits for another task, none will come free. If nobody is past the gate, its slots have leaked or its limit is 0.",
	Repair: "Release the slot on every way out, do no slow work in it, and never wait for a second slot, or for work that needs one, while holding the first.",
	Suspect: func(s *facts.Stacks) (suspects []Suspect) {
		for _, gate := range s.Gates {
			waiting := evidence.Counted(gate.Waiters) + s.Lasting(gate.Waiters...)
			suspect := Suspect{
				At: gate.Waiters[0].Site(), Role: diagnosis.Waiter, Holders: gate.Holders, Waiters: gate.Waiters, Weight: likely,
				Why:   fmt.Sprintf("Nobody is seen to have a slot, yet there is none for %s: a release may be missing, or the limit may be 0.", waiting),
				Check: "Find the limit, and see that every way out gives the slot back.",
			}
			if len(gate.Holders) > 0 {
				h := gate.Holders[0]
				suspect.At, suspect.Role, suspect.Weight = h.Site(), diagnosis.Holder, strong
				suspect.Why = fmt.Sprintf("It has a slot, and is %s%s%s. Waiting for one in %s: %s.", h.Doing(), inCall(h), s.Lasting(h), gate.Waiters[0].Site().Name(), waiting)
			}
			if gate.Nested() {
				// A helper that takes the slot says less than who asks it twice.
				if h := gate.Holders[0]; h != gate.Waiters[0] && h.Site() == gate.Waiters[0].Site() && h.Caller() != nil {
					suspect.At = *h.Caller()
				}
				suspect.Why, suspect.Weight = fmt.Sprintf("All that have a slot wait for another, so none comes free. Waiting: %s.", waiting), specific
			}
			suspects = append(suspects, suspect)
		}
		for _, e := range s.Starved {
			suspects = append(suspects, Suspect{
				At: e.Workers.Largest().Site(), Role: diagnosis.Holder, Holders: e.Workers, Waiters: e.Workers, Weight: strong,
				Why:   fmt.Sprintf("All %s of %s wait for other tasks, which may be queued behind them.", evidence.Counted(e.Workers), e.Name),
				Check: "See which executor runs the work that this line waits for.",
			})
		}
		return suspects
	},
}
