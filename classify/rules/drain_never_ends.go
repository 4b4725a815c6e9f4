package rules

import (
	"fmt"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// DrainNeverEnds shows as a service that outlasts its grace period.
const DrainNeverEnds = promises.DrainNeverEnds

var drainNeverEnds = &Rule{
	Cause:    DrainNeverEnds,
	Doc:      "It waits without a deadline for a request that never ends.",
	Repair:   "End open streams, idle connections and timers when the stop begins, and give the drain a deadline inside the grace period.",
	Explains: symptoms(promises.Killed),
	Suspect: func(s *facts.Stacks) []Suspect {
		if len(s.Open) == 0 {
			return nil
		}
		oldest := s.Open.Oldest()
		return []Suspect{{
			At: oldest.Site(), Role: diagnosis.Holder, Holders: s.Open, Waiters: s.Draining, Weight: strong + 10,
			Why: fmt.Sprintf("Shutdown, called from %s, waits for %s; this one is %s%s.",
				s.Draining[0].Site().Name(), evidence.Plural(s.Open.Count(), "open request"), oldest.Doing(), s.Lasting(oldest)),
			Check: "See whether Shutdown's context has a deadline, and whether anything tells this handler to end.",
		}}
	},
	Prove: func(p *Pass) *Finding {
		s, f := p.Stop.Overdue(), p.narrow()
		if s.StreamOutlived() {
			f.From(s.Stream).Summary = "The drain waited for a stream that never ends. " + f.Summary
		} else if s.KeptOpen != nil {
			f.From(s.KeptOpen).Hence(true, "It may be waiting for idle keep-alive connections, which a load balancer does not close.")
		}
		if dump := s.LastStacks; dump != nil {
			tasks := dump.Stacks.Dump.Tasks
			f.Showing(dump, tasks.Doing(stacks.Draining)).Showing(dump, tasks.With(stacks.Handler)).At(tasks.With(stacks.Handler))
			// Node exits only once no timer is left.
			if timers := tasks.Active().Doing(stacks.Sleeping); tasks.Runtime() == stacks.Node && len(tasks.With(stacks.Handler)) == 0 && len(timers) > 0 {
				f.Showing(dump, timers).At(timers).Hence(true, "No request is open, and a timer keeps the process alive.")
			}
		}
		return p.killed(f.Nor(AcceptedAfterStop, "job two was turned away, or else finished", s.JobTwo.If(!s.JobTwoLost()), s.RowsTwo.If(!s.JobTwoLost())).
			Not(SignalNotForwarded, "the stop did begin: health no longer answers", s.LastHealth.If(!s.LastHealth.Succeeded())))
	},
	Absent: Absence{evidence.Stop, "it ended by itself within the grace period", func(p *Pass) shown { return shown{p.Stop.Exit} }},
}

// killed ties what follows from SIGKILL to the finding that explains it.
func (p *Pass) killed(f *Finding) *Finding {
	return f.Hence(p.ties(promises.WorkKilled), "SIGKILL cut a request short.").Hence(p.Stop.Killed() && p.ties(promises.FilesLeft), "Its files remain.")
}
