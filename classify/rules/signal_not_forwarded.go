package rules

import (
	"slices"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// SignalNotForwarded explains everything else about a stop, since the service never had one.
const SignalNotForwarded diagnosis.Cause = "signal-not-forwarded"

var signalNotForwarded = &Rule{
	Cause:    SignalNotForwarded,
	Doc:      "The signal never reaches the service.",
	Repair:   "Start the service with exec, so that it is the process that gets the signal.",
	Explains: symptoms(promises.Killed, promises.WorkKilled, promises.WorkLost, promises.JobTwoLost, promises.FilesLeft),
	Prove: func(p *Pass) *Finding {
		s := p.Stop
		// A main process that has the port is the service itself, whatever helpers it has.
		if !s.LastHealth.Succeeded() || slices.ContainsFunc(s.Living.Processes.List, func(p evidence.Process) bool { return p.Main && p.Listens }) {
			return nil
		}
		f := p.found("The signal went to a wrapper. The service, its child, served on as if nothing had happened.").
			From(s.Living, s.LastHealth, s.Exit.If(!s.Exit.Exit.Killed())).
			Not(DrainNeverEnds, "it never began to drain: health still answers", s.LastHealth).
			Not(AcceptedAfterStop, "job two was run as usual", s.RowsTwo.If(facts.Stored(s.RowsTwo))).
			Hence(true, "It had to be killed.").Hence(s.FilesLeft(), "Its files remain.")
		f.Subject = "the start command"
		return f
	},
}
