package rules

import (
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// LeaseNotReleased shows as open files or taken places, with no task left that could be using them.
const LeaseNotReleased diagnosis.Cause = "lease-not-released"

var leaseNotReleased = &Rule{
	Cause:    LeaseNotReleased,
	Doc:      "The stream ends, but its permit and open file are kept.",
	Repair:   "Release the permit and the file exactly once on every way out of the stream.",
	Explains: symptoms(promises.KeptOpenFiles, promises.StreamsRefused),
	Prove: func(p *Pass) *Finding {
		c := p.Cancel
		if c.OpenFiles.Kept == nil || !c.NoHolderLeft() {
			return nil
		}
		f := p.found("The streams' handlers have returned, yet their places are still taken.")
		if c.OpenFiles.Grows {
			f = p.found("The streams' handlers have returned, yet it still has %s.", c.OpenFiles).From(c.OpenFiles.Last, c.Files.Last.If(c.Files.Grows))
		}
		if c.Refused() {
			// So few streams do not tell these from a pool that is filling.
			p.ties(promises.KeptSockets)
			p.ties(promises.KeptSessions)
		}
		return f.From(c.Final().Stream.If(c.Refused())).
			Not(DisconnectNotNoticed, "no handler is left", c.Handlers.Last).
			Not(CleanupFailed, "the files are still open, not merely undeleted", c.OpenFiles.Last.If(c.OpenFiles.Grows && !c.ClosedFiles.Grows)).
			Hence(c.Refused(), "After %s, streams are refused.", c.Load()).Timed(!c.OpenFiles.Grows)
	},
	Absent: Absence{evidence.Cancel, "descriptors do not grow, and no round is refused for long", func(p *Pass) shown { return shown{p.Cancel.Final().Descriptors, p.Cancel.Final().Stream} }},
}
