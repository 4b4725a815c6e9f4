package rules

import (
	"fmt"
	"slices"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// PileUp is only ever a suspect: a crowd of high rank that no other rule explains.
const PileUp diagnosis.Cause = "pile-up"

var pileUp = &Rule{
	Cause: PileUp,
	Doc:   "Many tasks stand on one line, and no rule says why.",
	Signs: "A group ranks by its size, its share of all tasks, its growth from dump to dump, how long it has waited, and whether whatever started it has ended. " +
		"Looking idle, or like a stream, a pool or a library's own work, only lowers the rank. If it waits for other tasks, the suspect is the last in that chain.",
	Repair:   "Find what should end that wait. If it never comes, close or cancel on every way out; if it is slow, add a deadline and a limit.",
	Fallback: true,
	Suspect:  func(s *facts.Stacks) []Suspect { return notable(s, true) },
}

// pile is the size from which a crowd is a pile-up, and below which it is stuck.
const pile = 10

// notable makes a suspect of each crowd of high rank, among the large ones or the small.
func notable(s *facts.Stacks, large bool) (suspects []Suspect) {
	for _, c := range s.Crowds {
		if c.Rank < facts.Notable || len(suspects) == MaxSuspects {
			break
		}
		if c.Count() >= pile != large || slices.Contains(s.InTurn, c.Tasks[0]) {
			continue
		}
		g := c.Tasks[0]
		suspect := Suspect{
			At: g.Site(), Role: diagnosis.Waiter, Waiters: c.Tasks, Weight: Weight(c.Rank) - facts.Notable + broad,
			Why:   fmt.Sprintf("It has %s %s%s%s.", evidence.Counted(c.Tasks), g.Doing(), inCall(g), s.Lasting(c.Tasks...)),
			Check: "Find what should end that wait, and whether it has a timeout.",
		}
		if large {
			suspect.Why += fmt.Sprintf(" That is %d%% of all.", 100*c.Count()/s.Tasks.Count())
		}
		if counts, _ := s.Growth(c.Tasks...); counts != nil {
			suspect.Why += fmt.Sprintf(" They grew from dump to dump: %s.", evidence.Series(counts))
		}
		if s.Abandoned(c.Tasks) {
			suspect.Why, suspect.Role, suspect.Check = suspect.Why+" Most have outlived what they were started for.", diagnosis.Leaked, checkGrowth
		}
		if root := s.Root(g); root != g {
			suspect.At, suspect.Role, suspect.Holders = root.Site(), diagnosis.Holder, stacks.Tasks{root}
			suspect.Why = fmt.Sprintf("It is %s%s%s. Behind it, waiting for %s: %s in %s%s.",
				root.Doing(), inCall(root), s.Lasting(root), s.Awaited(g), evidence.Counted(c.Tasks), g.Site().Name(), s.Lasting(c.Tasks...))
		}
		suspects = append(suspects, suspect)
	}
	return suspects
}
