package rules

import (
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// AcceptedWorkLost shows as a job with no row, or a request that the stop cut short.
const AcceptedWorkLost = promises.AcceptedWorkLost

var acceptedWorkLost = &Rule{
	Cause:    AcceptedWorkLost,
	Doc:      "Work accepted before the signal is dropped.",
	Repair:   "On the signal stop accepting, wait for accepted work, and only then cancel workers and close pools.",
	Explains: symptoms(promises.WorkLost),
	Prove: func(p *Pass) *Finding {
		s := p.Stop
		// A service that drops what came before the signal drops what came after it too.
		p.ties(promises.JobTwoLost)
		return p.narrow().
			Not(DrainNeverEnds, "it did not wait: it ended by itself", s.Exit.If(s.Overdue() == nil)).
			Not(AcceptedAfterStop, "the lost work came before it had stopped accepting", s.JobOne, s.Slow).
			Hence(s.Exit.Exit.Signal != "" && !s.Killed() && p.ties(promises.FilesLeft), "It ran no cleanup, so its files remain.")
	},
	Absent: Absence{evidence.Stop, "the work under way at the signal was finished", func(p *Pass) shown { return shown{p.Stop.RowsOne, p.Stop.Slow} }},
}
