package rules

import (
	"fmt"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// workersDoing makes the Suspect of the three causes that differ only in what keeps shared workers busy.
func workersDoing(activities ...stacks.Activity) func(*facts.Stacks) []Suspect {
	return func(s *facts.Stacks) (suspects []Suspect) {
		for _, q := range s.Queues {
			most := q.Workers.Doing(activities...)
			if 2*most.Count() < q.Workers.Count() {
				continue
			}
			suspect := Suspect{
				At: most.Largest().Site(), Role: diagnosis.Holder, Holders: most, Waiters: q.Queued, Weight: weightOf[q.Odds],
				Why:   fmt.Sprintf("No worker is free: %d of %d are %s.", most.Count(), q.Workers.Count(), most.Largest().Doing()),
				Check: "Time a cheap request meanwhile, and note the process's CPU use.",
			}
			if q.Pool != "" {
				g := most.Largest()
				suspect.Waiters, suspect.Why = most, fmt.Sprintf("Of the %s of %s, %d are %s%s", evidence.Plural(q.Size, g.Runtime.Noun()), q.Pool, most.Count(), g.Doing(), inCall(g))
				if g.Is(stacks.EventLoop) {
					suspect.Why += ". Other work shares those threads, so they must never wait."
				} else {
					suspect.Why += ", and none is idle."
				}
			}
			if len(q.Queued) > 0 {
				suspect.Why += fmt.Sprintf(" Behind them: %s in %s%s.", requests(q.Queued), q.Queued[0].Site().Name(), s.Lasting(q.Queued...))
			}
			suspects = append(suspects, suspect)
		}
		return suspects
	}
}

func (p *Pass) queuedBehind(v *facts.View, s Suspect, doing string) *Finding {
	return p.found("%s, behind %s %s.", p.Starve.Symptom(), evidence.Plural(s.Holders.Count(), "shared worker"), doing).
		From(p.Starve.Health).Showing(v.Observation, s.Holders).Showing(v.Observation, s.Waiters).At(s.Holders).
		Hence(true, "%s", p.Starve.Course())
}
