package rules

import (
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// AcceptedAfterStop explains a drain that hangs too, unless something else was still open.
const AcceptedAfterStop diagnosis.Cause = "accepted-after-stop"

var acceptedAfterStop = &Rule{
	Cause:    AcceptedAfterStop,
	Doc:      "It accepts a job after the stop began, and never runs it.",
	Repair:   "Decide to stop and to accept under one lock, and give back the place of a refused job.",
	Explains: symptoms(promises.JobTwoLost),
	Prove: func(p *Pass) *Finding {
		s := p.Stop
		f := p.narrow().Not(AcceptedWorkLost, "the job from before the signal was finished", s.RowsOne.If(facts.Stored(s.RowsOne)))
		if !s.Killed() || s.StreamOutlived() {
			return f
		}
		return p.killed(f.Not(DrainNeverEnds, "the stream had ended, so the drain waits on no work", s.Stream).
			Hence(p.ties(promises.Killed), "The drain waited for it until SIGKILL."))
	},
	Absent: Absence{evidence.Stop, "job two was turned away, or else finished", func(p *Pass) shown { return shown{p.Stop.JobTwo, p.Stop.RowsTwo} }},
}
